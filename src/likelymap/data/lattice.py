"""A copy of the layers that is small enough to keep in memory."""

import numpy as np
from rasterio.windows import Window

from likelymap.data.grid import Grid

CELLS = 150_000


class Lattice:
    """Every ``step``-th cell each way, filled in window by window."""

    def __init__(self, grid: Grid, layer_count: int, step: int | None = None) -> None:
        self._width = grid.width
        self.step = step or int(np.ceil(np.sqrt(grid.width * grid.height / CELLS)))
        shape = layer_count, -(-grid.height // self.step), -(-grid.width // self.step)
        self.values = np.full(shape, np.nan, np.float32)

    def add(self, window: Window, values: np.ndarray) -> None:
        step = self.step
        thinned = values[:, -window.row_off % step :: step, -window.col_off % step :: step]
        top, left = -(-window.row_off // step), -(-window.col_off // step)
        self.values[:, top : top + thinned.shape[1], left : left + thinned.shape[2]] = thinned

    def with_cells(self, cells: np.ndarray, values: np.ndarray) -> Lattice:
        """Fill empty places from a sample: a thin study area can slip between the lattice's."""
        rows, columns = (part // self.step for part in np.divmod(cells, self._width))
        empty = np.isnan(self.values[:, rows, columns]).any(axis=0)
        self.values[:, rows[empty], columns[empty]] = values[:, empty]
        return self
