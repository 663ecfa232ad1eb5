"""A study area made of the ground near some points."""

import zlib

import numpy as np
from rasterio.windows import Window

from likelymap.data.earth import Earth, straight_distances
from likelymap.data.grid import Grid


class Buffer:
    """It is measured cell by cell, and so is right at the poles and across the antimeridian."""

    def __init__(self, earth: Earth, x: np.ndarray, y: np.ndarray, metres: float) -> None:
        from scipy.spatial import KDTree

        self._earth, self._reach = earth, straight_distances(earth, metres)
        self._points = KDTree(earth.positions(x, y))
        self.signature = metres, zlib.crc32(self._points.data)

    def beyond(self, grid: Grid, window: Window) -> np.ndarray:
        """Which cells of a window have their centres outside."""
        rows, columns = np.indices((window.height, window.width)).reshape(2, -1) + 0.5
        centres = grid.coordinates(rows + window.row_off, columns + window.col_off)
        with np.errstate(invalid="ignore"):  # the corners of a world map lie off the globe
            positions = np.nan_to_num(self._earth.positions(*centres))
        distances, _ = self._points.query(positions, distance_upper_bound=self._reach)
        return np.isinf(distances).reshape(window.height, window.width)
