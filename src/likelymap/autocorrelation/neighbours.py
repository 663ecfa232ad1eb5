"""Spatial weights, as sparse matrices of points x points."""

import numpy as np
from numpy.typing import ArrayLike
from scipy import sparse
from scipy.spatial import KDTree

from likelymap.autocorrelation.checks import checked_positions
from likelymap.data.earth import Earth, straight_distances
from likelymap.errors import InputError

type Weights = ArrayLike | sparse.sparray | sparse.spmatrix


def nearest_weights(positions: ArrayLike, neighbours: int = 8) -> sparse.csr_array:
    """Equal weights, summing to 1, for each point's nearest neighbours.

    Parameters
    ----------
    positions : array-like of shape (n, axes)
    neighbours : int, default=8

    Returns
    -------
    csr_array of shape (n, n)

    Examples
    --------
    >>> print(nearest_weights([[0], [1], [3], [9]], 2).toarray()[0])
    [0.  0.5 0.5 0. ]
    """
    places = checked_positions(positions)
    count = len(places)
    if not 0 < neighbours < count - 1:
        raise InputError(f"With {count:,} points, choose from 1 to {count - 2:,} neighbours.")
    nearest = KDTree(places).query(places, neighbours + 1)[1]
    # Among coincident points, a point need not come first in its own list, or be in it at all.
    is_own = nearest == np.arange(count)[:, None]
    is_own[~is_own.any(axis=1), -1] = True
    weights = np.full(count * neighbours, 1 / neighbours)
    starts = np.arange(count + 1) * neighbours
    return sparse.csr_array((weights, nearest[~is_own], starts), (count, count))


def distance_weights(
    positions: ArrayLike, distance: float, earth: Earth | None = None
) -> sparse.csr_array:
    """A weight of 1 between points no farther apart than ``distance``.

    Parameters
    ----------
    positions : array-like of shape (n, axes)
    distance : float
    earth : Earth, optional
        For distances over the ground, if the positions are from ``earth.positions``.

    Returns
    -------
    csr_array of shape (n, n)

    Examples
    --------
    >>> print(distance_weights([[0], [1], [3], [9]], 2).toarray()[1])
    [1. 0. 1. 0.]
    """
    places = checked_positions(positions)
    close = KDTree(places).query_pairs(straight_distances(earth, distance), output_type="ndarray")
    one_way = sparse.csr_array((np.ones(len(close)), close.T), (len(places), len(places)))
    return one_way + one_way.T


def checked_weights(weights: Weights, count: int) -> sparse.csr_array:
    matrix = sparse.csr_array(weights, dtype=float)
    if matrix.shape != (count, count) or matrix.diagonal().any() or not matrix.sum() > 0:
        raise InputError(
            f"The weights must be {count:,} x {count:,}, with 0 on the diagonal and at least one "
            "pair of neighbours. If they go by distance, try a longer one."
        )
    return matrix
