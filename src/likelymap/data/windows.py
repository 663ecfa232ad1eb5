"""Windows that follow the files' blocks."""

from collections.abc import Sequence

import numpy as np
from rasterio.windows import Window

from likelymap.data.grid import Grid
from likelymap.data.layer import Layer

TILE = 256
# What one window may take in memory, before it is made narrower.
WINDOW_BYTES = 64 << 20


def covering_windows(layers: Sequence[Layer], grid: Grid) -> list[Window]:
    """Windows that cover the grid, shaped so that each block of the files is read once."""
    affordable = WINDOW_BYTES // (4 * len(layers))
    if any(layer.block[1] >= layer.grid.width for layer in layers):  # stored in whole rows
        rows = min(TILE, max(1, affordable // grid.width))
        return list(grid.windows(rows // 16 * 16 or rows, min(grid.width, affordable)))
    side = max(TILE, *(size for layer in layers for size in layer.block))
    while side > TILE and side**2 > 4 * affordable:
        side //= 2
    if affordable >= 4 * TILE**2:
        side = max(side, 2 * TILE)
    return list(grid.windows(side, side))


def windows_holding(layers: Sequence[Layer], grid: Grid, cells: np.ndarray) -> list[Window]:
    """The files' blocks that hold any of some cells. Whole rows go several at a time."""
    usual = covering_windows(layers, grid)[0]
    height = min(usual.height, max(16, *(layer.block[0] for layer in layers)))
    width = min(usual.width, max(16, *(layer.block[1] for layer in layers)))
    rows, columns = np.divmod(cells, grid.width)
    corners = np.unique(rows // height * height * grid.width + columns // width * width)
    places = [divmod(corner, grid.width) for corner in corners.tolist()]
    return [Window(left, top, width, height).intersection(grid.whole) for top, left in places]
