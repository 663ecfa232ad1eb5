"""Rows that belong together in two ways at once."""

import numpy as np
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components


def linked(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """A number for each row, shared by all that a chain of equal labels, of either kind, joins.

    >>> linked(np.array([0, 0, 1, 2]), np.array([5, 6, 6, 7])).tolist()
    [0, 0, 0, 1]
    """
    ones, others = (np.unique(labels, return_inverse=True)[1] for labels in (first, second))
    others += ones.max() + 1
    links = coo_array((np.ones(len(ones)), (ones, others)), shape=(others.max() + 1,) * 2)
    return connected_components(links, directed=False)[1][ones]
