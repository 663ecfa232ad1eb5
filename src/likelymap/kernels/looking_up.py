"""Count cells by bin, and combine the values that their bins have in tables."""

from typing import NamedTuple

import numpy as np

from likelymap.kernels.compiling import inlined, kernel
from likelymap.kernels.ranking import rank_values
from likelymap.kernels.vectors import load, minimum, store

BATCH = 1024
OUTPUT_LANES = 4
PRODUCT_LANES = 64
SUM, PRODUCT, LEAST = range(3)


class Slots(NamedTuple):
    """Every layer's bins as rows of one table. Each layer's last row is for no data."""

    keys: np.ndarray
    level_starts: np.ndarray
    first_levels: np.ndarray  # per layer, and one past the end
    first_rows: np.ndarray  # likewise


@inlined
def _find_rows(slots: Slots, layer: int, values: np.ndarray, rows: np.ndarray) -> None:
    levels = slots.level_starts[slots.first_levels[layer] : slots.first_levels[layer + 1]]
    rank_values(slots.keys, levels, values, rows)
    first, missing = slots.first_rows[layer], slots.first_rows[layer + 1] - 1
    for cell in range(len(values)):
        rows[cell] = first + rows[cell] if values[cell] == values[cell] else missing


@kernel
def count_cells(slots: Slots, cells: np.ndarray, labels: np.ndarray, counts: np.ndarray) -> None:
    """Add each cell to ``counts`` (rows x labels), once for every layer."""
    rows = np.empty(BATCH, np.uint32)
    for start in range(0, cells.shape[1], BATCH):
        part = labels[start : start + BATCH]
        for layer in range(len(cells)):
            _find_rows(slots, layer, cells[layer, start : start + BATCH], rows)
            for cell in range(len(part)):
                counts[rows[cell], part[cell]] += 1


@kernel
def sum_products(slots: Slots, table: np.ndarray, cells: np.ndarray, results: np.ndarray) -> None:
    """Multiply each cell's rows of ``table`` together, and add up the 64 products."""
    rows, lanes = np.empty((len(cells), BATCH), np.uint32), np.empty(PRODUCT_LANES, np.float32)
    for start in range(0, cells.shape[1], BATCH):
        for layer in range(len(cells)):
            _find_rows(slots, layer, cells[layer, start : start + BATCH], rows[layer])
        for cell in range(min(BATCH, cells.shape[1] - start)):
            products = load(table, rows[0, cell] * PRODUCT_LANES, PRODUCT_LANES)
            for layer in range(1, len(cells)):
                products = products * load(table, rows[layer, cell] * PRODUCT_LANES, PRODUCT_LANES)
            store(lanes, 0, products)
            store(
                lanes,
                0,
                (load(lanes, 0, 16) + load(lanes, 16, 16))
                + (load(lanes, 32, 16) + load(lanes, 48, 16)),
            )
            store(
                lanes,
                0,
                (load(lanes, 0, 4) + load(lanes, 4, 4)) + (load(lanes, 8, 4) + load(lanes, 12, 4)),
            )
            results[start + cell] = (lanes[0] + lanes[1]) + (lanes[2] + lanes[3])


@inlined
def _merged(first: float, second: float, how: int) -> float:
    if how == LEAST:
        return minimum(first, second)
    return first * second if how == PRODUCT else first + second


@kernel
def combine_rows(
    slots: Slots, table: np.ndarray, how: int, cells: np.ndarray, results: np.ndarray
) -> None:
    """The sum, product or least over layers of each cell's rows of ``table``, as cells x outputs.

    There is one output, or a multiple of four.
    """
    rows, outputs = np.empty(BATCH, np.uint32), table.shape[1]
    for start in range(0, cells.shape[1], BATCH):
        part = results[start : start + BATCH]
        for cell in range(len(part)):
            for output in range(outputs):
                part[cell, output] = np.inf if how == LEAST else how == PRODUCT
        for layer in range(len(cells)):
            _find_rows(slots, layer, cells[layer, start : start + BATCH], rows)
            if outputs == 1:
                for cell in range(len(part)):
                    before, found = load(part, cell, 1), load(table, rows[cell], 1)
                    store(part, cell, _merged(before, found, how))
                continue
            for output in range(0, outputs, OUTPUT_LANES):
                for cell in range(len(part)):
                    so_far = load(part, cell * outputs + output, OUTPUT_LANES)
                    more = load(table, rows[cell] * outputs + output, OUTPUT_LANES)
                    store(part, cell * outputs + output, _merged(so_far, more, how))
