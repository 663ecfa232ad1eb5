"""Layers that are unrelated to the records, but as smooth and as alike as the real ones."""

import numpy as np
import pandas as pd
from scipy.ndimage import distance_transform_edt

from likelymap.data.lattice import Lattice
from likelymap.data.layers import Layers


class Surrogates:
    """Slides the whole stack of layers under the records, which stay where they are.

    The stack is mirrored at its edges and coasts, so no record falls off it and it has no seams.
    Clustering, folds and background are then exactly those of the real study.
    """

    def __init__(self, layers: Layers, lattice: Lattice, x: np.ndarray, y: np.ndarray) -> None:
        is_land = layers.in_study_area(lattice.values)
        land = np.argwhere(is_land)
        (top, left), (bottom, right) = land.min(axis=0), land.max(axis=0) + 1
        is_land, values = is_land[top:bottom, left:right], lattice.values[:, top:bottom, left:right]
        self._layers, self._shape = layers, np.array(is_land.shape)[:, None]
        self._values, self._sources = values.reshape(len(values), -1), _mirrored_inland(is_land)
        cells = np.divmod(layers.grid.cells_at(x, y), layers.grid.width)
        self._places = np.array(cells) / lattice.step - [[top], [left]]

    def draw(
        self, random: np.random.Generator, rows: np.ndarray | slice = slice(None)
    ) -> np.ndarray:
        """Layers x rows."""
        period = 2 * self._shape
        moved = (
            np.floor(self._places[:, rows] + random.random((2, 1)) * period).astype(int) % period
        )
        down, across = np.minimum(moved, period - 1 - moved)
        return self._values.take(self._sources[down, across], axis=1)

    def table(self, random: np.random.Generator) -> pd.DataFrame:
        return self._layers.table(self.draw(random))


def _mirrored_inland(is_land: np.ndarray) -> np.ndarray:
    """For each cell, the flat place of itself or, at sea, of its mirror image across the coast."""
    coast = distance_transform_edt(~is_land, return_distances=False, return_indices=True)
    places, period = np.indices(is_land.shape), 2 * np.array(is_land.shape)[:, None, None]
    for _ in range(8):  # an image that overshoots the land is mirrored again
        places = (2 * coast[:, places[0], places[1]] - places) % period
        places = np.minimum(places, period - 1 - places)
    return np.ravel_multi_index(coast[:, places[0], places[1]], is_land.shape)
