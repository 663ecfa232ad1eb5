"""Frames round points, for work that has no layers to give it a grid."""

import numpy as np
from affine import Affine
from pyproj import CRS

from likelymap.data.earth import Earth
from likelymap.data.grid import Grid

BOX_SIDE = 44  # for about as many positions as folds are matched to


def unbroken(x: np.ndarray, crs: CRS | None) -> np.ndarray:
    """Longitudes from 0 to 360 if they lie across the antimeridian; any other x as it is."""
    is_across = crs is not None and crs.is_geographic and np.ptp(x % 360) < np.ptp(x) - 1
    return x % 360 if is_across else x


def bounding_box(points: np.ndarray, crs: CRS | None) -> tuple[Earth, np.ndarray]:
    """With no layers: how to measure the points' bounding box, and positions spread over it."""
    x = unbroken(points[:, 0], crs)
    y = points[:, 1]
    steps = np.maximum([np.ptp(x), np.ptp(y)], 1e-6) / BOX_SIDE
    grid = Grid(Affine(steps[0], 0, x.min(), 0, -steps[1], y.max()), BOX_SIDE, BOX_SIDE, crs)
    earth = Earth(grid if crs is not None else Grid(Affine.scale(1, -1), 1, 1))
    return earth, earth.positions(*grid.centres(np.arange(BOX_SIDE**2)))
