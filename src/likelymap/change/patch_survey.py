"""Patch sizes from land maps of any size."""

from collections.abc import Mapping

import numpy as np
import pandas as pd
from rasterio.windows import Window

from likelymap.change.census import Domain, Pair
from likelymap.change.patches import Patches, estimate_patches
from likelymap.data.layers import Layers

# A larger map is judged, for each transition, from squares with at most this many cells together.
MOST_CELLS = 1_000_000
SIDE = 250
HECTARE = 10_000


def cell_hectares(layers: Layers) -> float:
    """The area of the cell at the map's centre."""
    centre = Window(layers.grid.width // 2, layers.grid.height // 2, 1, 1)
    return float(layers.earth.cell_areas(centre).item()) / HECTARE


def survey_patches(maps: Layers, pairs: list[Pair], domains: Mapping[int, Domain]) -> Patches:
    hectares = cell_hectares(maps)
    if maps.grid.width * maps.grid.height <= MOST_CELLS:
        before, after = maps.read()
        return estimate_patches(before, after, pairs, hectares)
    found = []
    for start, end in pairs:
        domain = domains[start]
        before, after = _read_squares(maps, domain.cells[domain.ends == end])
        found.append(estimate_patches(before, after, [(start, end)], hectares))
    tables = zip(*((one.shares, one.expander, one.patcher) for one in found), strict=True)
    return Patches(*(pd.concat(parts, ignore_index=True) for parts in tables))


def _read_squares(maps: Layers, changed: np.ndarray) -> np.ndarray:
    """Both maps in squares that hold the change, of which ``changed`` is a sample in random order.

    Squares spread evenly over the map could miss a frontier altogether.
    """
    grid = maps.grid
    rows, columns = np.divmod(changed, grid.width)
    corners = pd.unique(rows // SIDE * SIDE * grid.width + columns // SIDE * SIDE)
    corners = np.sort(corners[: MOST_CELLS // SIDE**2])
    # A blank row between the squares keeps their patches apart.
    values = np.full((2, len(corners), SIDE + 1, SIDE), np.nan, np.float32)
    with maps.reader() as reader:
        for place, corner in enumerate(corners.tolist()):
            top, left = divmod(corner, grid.width)
            square = Window(left, top, SIDE, SIDE).intersection(grid.whole)
            values[:, place, : square.height, : square.width] = reader.read(square)
    return values.reshape(2, -1, SIDE)
