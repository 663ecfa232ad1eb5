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
    affordable, width = WINDOW_BYTES // (4 * len(layers)), grid.width
    if any(layer.block[1] >= layer.grid.width for layer in layers):  # stored in whole rows
        rows = min(TILE, max(1, affordable // width))
        return list(grid.windows(rows // 16 * 16 or rows, min(width, affordable)))
    side = max(TILE, *(size for layer in layers for size in layer.block))
    while side > TILE and side**2 > 4 * affordable:
        side //= 2
    side = max(side, 2 * TILE if affordable >= 4 * TILE**2 else 0)
    return list(grid.windows(side, side))


def windows_holding(layers: Sequence[Layer], grid: Grid, cells: np.ndarray) -> list[Window]:
    """The files' blocks that hold any of some cells. Whole rows go several at a time."""
    height, width = (max(layer.block[axis] for layer in layers) for axis in (0, 1))
    usual = covering_windows(layers, grid)[0]
    height, width = min(usual.height, max(height, 16)), min(usual.width, max(width, 16))
    rows, columns = np.divmod(cells, grid.width)
    corners = np.unique(rows // height * height * grid.width + columns // width * width)
    whole = Window(0, 0, grid.width, grid.height)
    return [
        Window(left, top, width, height).intersection(whole)
        for top, left in zip(*np.array(np.divmod(corners, grid.width)).tolist(), strict=True)
    ]
