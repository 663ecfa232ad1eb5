"""MESS and ExDet: how far outside the training ranges, with no weights or folds.

Both take layers x cells, and ignore layers that are constant in training.
"""

import numpy as np

from likelymap.errors import InputError


def _varying(training: np.ndarray) -> np.ndarray:
    layers = np.flatnonzero(np.ptp(training, axis=1) > 0)
    if len(layers) == 0:
        raise InputError("MESS and ExDet need a numeric layer that varies. Leave out those maps.")
    return layers


def mess(training: np.ndarray, cells: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The similarity (Elith et al. 2010), negative outside a range, and the layer that sets it."""
    least = np.full(cells.shape[1], np.inf)
    culprit = np.zeros(cells.shape[1], int)
    for layer in _varying(training):
        known = np.sort(training[layer])
        values = cells[layer].astype(float)
        below = 100 * np.searchsorted(known, cells[layer], "right") / len(known)
        span = float(known[-1]) - known[0]
        margin = 100 * np.minimum(values - known[0], known[-1] - values) / span
        is_at_end = (below == 0) | (below == 100)
        similarity = np.where(is_at_end, margin, 2 * np.minimum(below, 100 - below))
        culprit[similarity < least] = layer
        least = np.minimum(least, similarity)
    return least, culprit


def exdet(training: np.ndarray, cells: np.ndarray) -> np.ndarray:
    """Mesgaran et al. (2014): below 0 outside a range, above 1 for a new combination."""
    layers = _varying(training)
    known, values = training[layers].astype(float), cells[layers].astype(float)
    low, high = known.min(axis=1, keepdims=True), known.max(axis=1, keepdims=True)
    known, values = (known - low) / (high - low), (values - low) / (high - low)
    beyond = np.minimum(np.minimum(values, 1 - values), 0).sum(axis=0)
    inverse = np.linalg.pinv(np.atleast_2d(np.cov(known)), hermitian=True)

    def squared_distances(points: np.ndarray) -> np.ndarray:
        centred = points - known.mean(axis=1, keepdims=True)
        return np.einsum("ac,ac->c", inverse @ centred, centred)

    return np.where(beyond < 0, beyond, squared_distances(values) / squared_distances(known).max())
