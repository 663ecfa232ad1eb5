"""The bins of all layers together: to count cells by, and to look their values up in."""

from collections.abc import Sequence

import numpy as np

from likelymap.kernels import looking_up
from likelymap.kernels.compiling import plain_array
from likelymap.kernels.looking_up import Slots, combine_rows, count_cells, sum_products
from likelymap.kernels.ranking import search_tree
from likelymap.kernels.vectors import aligned_copy
from likelymap.methods.binning import Bins
from likelymap.methods.contract import Method, State


class Lookup:
    """Cells are layers x cells. A layer's table has a row per bin, and a last one for no data."""

    def __init__(self, bins: Sequence[Bins]) -> None:
        # The search counts keys below a value, and a value on an edge belongs above it.
        trees = [search_tree(np.nextafter(one.edges, np.float32(-np.inf))) for one in bins]
        keys, starts = zip(*trees, strict=True)
        first_keys = np.cumsum([0, *map(len, keys)])
        shifted = [part + first for part, first in zip(starts, first_keys[:-1], strict=True)]
        self._slots = Slots(
            aligned_copy(np.concatenate(keys)),
            np.concatenate(shifted),
            np.cumsum([0, *map(len, starts)]),
            np.cumsum([0] + [len(one) + 1 for one in bins]),
        )

    def count(
        self, cells: np.ndarray, labels: np.ndarray, label_count: int = 2
    ) -> list[np.ndarray]:
        """For each layer, how many cells have each label (from 0) in each row of its table."""
        labels = plain_array(labels, np.uint8)
        if labels.shape != cells.shape[1:] or labels.max(initial=0) >= label_count:
            raise ValueError("each cell needs a label below the label count")
        counts = np.zeros((self._slots.first_rows[-1], label_count), np.int64)
        count_cells(self._slots, self._checked(cells), labels, counts)
        return np.split(counts, self._slots.first_rows[1:-1])

    def sum(self, cells: np.ndarray, tables: Sequence[np.ndarray]) -> np.ndarray:
        """Per cell, or cells x outputs for tables with columns: the sum over layers."""
        return self._combine(cells, tables, looking_up.SUM)

    def product(self, cells: np.ndarray, tables: Sequence[np.ndarray]) -> np.ndarray:
        return self._combine(cells, tables, looking_up.PRODUCT)

    def least(self, cells: np.ndarray, tables: Sequence[np.ndarray]) -> np.ndarray:
        return self._combine(cells, tables, looking_up.LEAST)

    def _combine(self, cells: np.ndarray, tables: Sequence[np.ndarray], how: int) -> np.ndarray:
        table = self._joined(tables).astype(float)
        columns = table.reshape(len(table), -1)
        width = columns.shape[1]
        spare = 0 if width == 1 else -width % looking_up.OUTPUT_LANES
        padded = np.pad(columns, ((0, 0), (0, spare)))
        results = np.empty((cells.shape[1], padded.shape[1]))
        combine_rows(self._slots, plain_array(padded), how, self._checked(cells), results)
        return results[:, 0] if table.ndim == 1 else results[:, :width]

    def summed_products(self, cells: np.ndarray, tables: Sequence[np.ndarray]) -> np.ndarray:
        """Per cell: the product over layers, summed over the tables' columns, of which up to 64."""
        table = self._joined(tables)
        spare = looking_up.PRODUCT_LANES - table.shape[1]
        padded = np.pad(table.astype(np.float32), ((0, 0), (0, spare)))
        results = np.empty(cells.shape[1])
        sum_products(self._slots, aligned_copy(padded), self._checked(cells), results)
        return results

    def _joined(self, tables: Sequence[np.ndarray]) -> np.ndarray:
        if not np.array_equal(list(map(len, tables)), np.diff(self._slots.first_rows)):
            raise ValueError("the tables do not match the bins")
        return np.concatenate(tables)

    def _checked(self, cells: np.ndarray) -> np.ndarray:
        if len(cells) != len(self._slots.first_rows) - 1:
            raise ValueError("the cells do not match the bins")
        return plain_array(cells, np.float32)


class LookupMethod(Method):
    """A method that learns bins and a table for each layer."""

    bins_: list[Bins]
    tables_: list[np.ndarray]

    def _set_bins(self, bins: list[Bins]) -> None:
        self.bins_ = bins
        self._lookup = Lookup(bins)

    def _state(self) -> State:
        return {"edges": [bins.edges for bins in self.bins_], "tables": self.tables_}

    def _restore(self, state: State) -> None:
        self._set_bins(list(map(Bins.at, state["edges"])))
        self.tables_ = state["tables"]


def look_up(bins: Bins, table: np.ndarray, values: np.ndarray) -> np.ndarray:
    """One layer's row of its table for each value."""
    return Lookup([bins]).sum(values[None], [table])
