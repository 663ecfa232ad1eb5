"""Layers that are unrelated to the records, but as smooth and as alike as the real ones."""

import numpy as np
import pandas as pd
from scipy.ndimage import distance_transform_edt, uniform_filter

from likelymap.data.lattice import Lattice
from likelymap.data.layers import Layers

# Mirroring bends a broad gradient into a V, which is easier to beat. A flipped stack is out of
# place already, so it slides less far and keeps its gradients.
FLIPPED_SLIDE = 0.4


class Surrogates:
    """Slides the whole stack of layers under the records, which stay where they are.

    The stack is mirrored at its edges and filled in at sea, so no record falls off it.
    Clustering, folds and background are then exactly those of the real study.
    """

    def __init__(self, layers: Layers, lattice: Lattice, x: np.ndarray, y: np.ndarray) -> None:
        is_land = layers.in_study_area(lattice.values)
        land = np.argwhere(is_land)
        (top, left) = land.min(axis=0)
        (bottom, right) = land.max(axis=0) + 1
        is_land = is_land[top:bottom, left:right]
        values = lattice.values[:, top:bottom, left:right]
        self.layers = layers
        self._shape = np.array(is_land.shape)[:, None]
        self._values = _filled(values, is_land, np.isin(layers.names, layers.categorical))
        cells = np.divmod(layers.grid.cells_at(x, y), layers.grid.width)
        self._places = np.array(cells) / lattice.step - [[top], [left]]

    def draw(
        self, random: np.random.Generator, rows: np.ndarray | slice = slice(None)
    ) -> np.ndarray:
        """Layers x rows."""
        period = 2 * self._shape
        is_flipped = random.random((2, 1)) < 0.5
        slide = (random.random((2, 1)) - 0.5) * np.where(is_flipped, FLIPPED_SLIDE, 1)
        shift = (is_flipped + slide) * self._shape
        moved = np.floor(self._places[:, rows] + shift).astype(int) % period
        down, across = np.minimum(moved, period - 1 - moved)
        return self._values.take(down * self._shape[1] + across, axis=0).T

    def table(self, random: np.random.Generator) -> pd.DataFrame:
        return self.layers.table(self.draw(random))


def _filled(values: np.ndarray, is_land: np.ndarray, is_class: np.ndarray) -> np.ndarray:
    """Cells x layers. At sea, classes are those of the nearest coast, and quantities are smooth.

    Mirroring the land at its coasts would break up its broad trends. The surrogates would then be
    too easy to beat, and a tenth of unrelated studies would pass for skilled.
    """
    if not is_land.all():
        coast = distance_transform_edt(~is_land, return_distances=False, return_indices=True)
        values = values.copy()
        for layer, holds_classes in zip(values, is_class, strict=True):
            if holds_classes:
                layer[...] = layer[*coast]
            else:
                known = (is_land & ~np.isnan(layer)).astype(np.float32)
                np.copyto(layer, _smoothed(np.nan_to_num(layer) * known, known), where=~is_land)
    return np.ascontiguousarray(values.reshape(len(values), -1).T)


def _smoothed(sums: np.ndarray, counts: np.ndarray) -> np.ndarray:
    """Each cell's mean or, where it has no data, that of ever coarser cells round it."""
    if sums.size == 1:
        return sums / np.maximum(counts, 1)
    height, width = sums.shape
    padded = (np.pad(part, ((0, height % 2), (0, width % 2))) for part in (sums, counts))
    halved = (
        part[::2, ::2] + part[1::2, ::2] + part[::2, 1::2] + part[1::2, 1::2] for part in padded
    )
    coarse = _smoothed(*halved).repeat(2, axis=0).repeat(2, axis=1)[:height, :width]
    return np.where(counts > 0, sums / np.maximum(counts, 1), uniform_filter(coarse, 3))
