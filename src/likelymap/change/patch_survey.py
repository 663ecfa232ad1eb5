"""Patch sizes from land maps of any size."""

import numpy as np
from rasterio.windows import Window

from likelymap.change.census import Pair
from likelymap.change.patches import Patches, estimate_patches
from likelymap.data.layers import Layers

# A larger map is judged from evenly spread squares that hold about this many cells together.
MOST_CELLS = 1_000_000
SIDE = 250
HECTARE = 10_000


def cell_hectares(layers: Layers) -> float:
    """The area of the cell at the map's centre."""
    centre = Window(layers.grid.width // 2, layers.grid.height // 2, 1, 1)
    return float(layers.earth.cell_areas(centre).item()) / HECTARE


def survey_patches(maps: Layers, pairs: list[Pair]) -> Patches:
    if maps.grid.width * maps.grid.height <= MOST_CELLS:
        values = maps.read()
    else:
        squares = list(maps.grid.windows(SIDE, SIDE))
        count = MOST_CELLS // SIDE**2
        # A blank row between the squares keeps their patches apart.
        values = np.full((2, count * (SIDE + 1), SIDE), np.nan, np.float32)
        # Steps of the golden ratio do not keep to one column of the map.
        chosen = np.unique((np.arange(count) * 0.618034 % 1 * len(squares)).astype(int))
        for place, index in enumerate(chosen):
            square = squares[index]
            top = place * (SIDE + 1)
            values[:, top : top + square.height, : square.width] = maps.read(square)
    return estimate_patches(values[0], values[1], pairs, cell_hectares(maps))
