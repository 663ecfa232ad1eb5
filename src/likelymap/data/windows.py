"""Windows that follow the files' blocks."""

from collections.abc import Sequence

import numpy as np
from rasterio.windows import Window, intersect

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


def part_under(grid: Grid, other: Grid) -> Window:
    """The part of a grid that is needed to fill another; all of it, where no box says which."""
    west, south, east, north = other.bounds_in(grid.crs)
    left, _, right, _ = grid.bounds
    if not np.isfinite([west, south, east, north]).all():
        return grid.whole
    if grid.is_lon_lat and not left <= west < east <= right:
        west, east = left, right
    columns, rows = ~grid.transform @ np.meshgrid([west, east], [south, north])
    edges = [(int(min(one.flat)) - 2, int(max(one.flat)) + 3) for one in (rows, columns)]
    (top, bottom), (first, last) = edges
    part = Window(first, top, last - first, bottom - top)
    return part.intersection(grid.whole) if intersect(part, grid.whole) else grid.whole


def patches(grid: Grid) -> list[Window]:
    """Five patches for a first look at a grid, or all of it if it is small."""
    if grid.height * grid.width <= 5 * TILE**2:
        return [grid.whole]
    found = []
    for down, across in ((0, 0), (0.25, 0.75), (0.5, 0.5), (0.75, 0.25), (1, 1)):
        left = int(across * (grid.width - 1)) // TILE * TILE
        top = int(down * (grid.height - 1)) // TILE * TILE
        found.append(Window(left, top, TILE, TILE // 4).intersection(grid.whole))
    return found
