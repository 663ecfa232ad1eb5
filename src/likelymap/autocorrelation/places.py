"""True distances for points that come without a grid."""

import numpy as np
from affine import Affine
from numpy.typing import ArrayLike
from pyproj import CRS

from likelymap.autocorrelation.checks import checked_positions
from likelymap.data.earth import Earth
from likelymap.data.grid import Grid, read_crs
from likelymap.errors import InputError
from likelymap.spelling import spelled

CELLS = 100


def earth_under(x: ArrayLike, y: ArrayLike, crs: CRS | str | int | None = "EPSG:4326") -> Earth:
    """What measures distances between these points in metres.

    Parameters
    ----------
    x, y : array-like of shape (n,)
    crs : CRS, str, int or None, default="EPSG:4326"

    Returns
    -------
    Earth
        Pass ``earth.positions(x, y)`` and ``earth`` to the statistics.

    Examples
    --------
    >>> places = earth_under([0, 1], [0, 0]).positions(np.array([0, 1]), np.array([0, 0]))
    >>> round(np.linalg.norm(places[1] - places[0]) / 1000)  # km in a degree
    111
    """
    places = checked_positions(np.column_stack([x, y]))
    system = read_crs(crs)
    if system is not None and system.is_geographic and np.any(np.abs(places) > (360, 90)):
        raise InputError(
            "Some coordinates are too large for longitude and latitude. Check that x and y are not "
            f"swapped, or give their coordinate system with {spelled('crs')}."
        )
    sides = np.ptp(places, axis=0)
    across, down = np.maximum(sides, sides.max() / CELLS) / CELLS
    transform = Affine(across, 0, places[:, 0].min(), 0, -down, places[:, 1].max())
    return Earth(Grid(transform, CELLS, CELLS, system))
