"""True distances for points that come without a grid."""

from typing import Any

import numpy as np
from affine import Affine
from numpy.typing import ArrayLike

from likelymap.autocorrelation.checks import checked_positions
from likelymap.data.earth import Earth
from likelymap.data.grid import Grid, read_crs
from likelymap.errors import InputError

CELLS = 100


def earth_under(x: ArrayLike, y: ArrayLike, crs: Any = "EPSG:4326") -> Earth:
    """What measures these points in metres. Pass on ``earth.positions(x, y)`` and ``earth``."""
    places, system = checked_positions(np.column_stack([x, y])), read_crs(crs)
    if system is not None and system.is_geographic and np.any(np.abs(places) > (360, 90)):
        raise InputError(
            "Some coordinates are too large for longitude and latitude. Check that x and y are not "
            "swapped, or give their coordinate system with --crs."
        )
    sides = np.ptp(places, axis=0)
    across, down = np.maximum(sides, sides.max() / CELLS) / CELLS
    transform = Affine(across, 0, places[:, 0].min(), 0, -down, places[:, 1].max())
    return Earth(Grid(transform, CELLS, CELLS, system))
