"""Intervals that should hold nine in ten measurements, wider where the errors are larger."""

import numpy as np
from scipy.optimize import nnls
from scipy.stats import rankdata

from likelymap.summary import PredictionInterval

COVER = 0.9
# The standard errors by which the errors' size must follow the prediction, for the width to do so.
CLEAR_TREND = 3


def calibrate_intervals(
    dissimilarity: np.ndarray,
    predicted: np.ndarray,
    observed: np.ndarray,
    places: np.ndarray,
    threshold: float,
) -> PredictionInterval:
    """The terms of ``interval_end``, from held-out predictions.

    A plane through the errors' sizes gives the shape. It is then scaled, as in conformal
    prediction, to cover those of the rows inside the area of applicability.
    """
    known = ~np.isnan(dissimilarity + predicted)
    index, scores, places = dissimilarity[known], predicted[known], places[known]
    sizes = np.abs(scores - observed[known])
    sign = _trend(scores, sizes, len(np.unique(places)))
    start = scores.min() if sign > 0 else scores.max()
    terms = np.column_stack([np.ones(len(index)), index, sign * (scores - start)])
    fitted = nnls(np.minimum(terms, [1, 2 * threshold, np.inf]), sizes)[0]
    # Even a sampled place is measured with error.
    fitted[0] = max(fitted[0], 0.25 * (np.median(sizes) if sign else sizes.mean()), 1e-30)
    inside = index <= max(threshold, index.min())
    # Visits to one place err alike, so it is places that count.
    level = min(1, COVER * (1 + 1 / len(np.unique(places[inside]))))
    stretches = (sizes / (terms @ fitted))[inside]
    base, slope, rise = fitted * np.quantile(stretches, level, method="higher")
    return {
        "cover": COVER,
        "base": base,
        "slope": slope,
        "rise": sign * rise,
        "start": start,
        "most": 2 * np.ptp(observed),
        "is_never_negative": bool(observed.min() >= 0),
    }


def _trend(predicted: np.ndarray, sizes: np.ndarray, place_count: int) -> int:
    """1 if errors clearly grow with the prediction, as for counts and concentrations; -1; or 0."""
    if np.ptp(predicted) == 0 or np.ptp(sizes) == 0:
        return 0
    likeness = np.corrcoef(rankdata(predicted), rankdata(sizes))[0, 1]
    return int(np.sign(likeness)) if abs(likeness) * np.sqrt(place_count - 1) > CLEAR_TREND else 0


def interval_end(
    terms: PredictionInterval, side: int, predicted: np.ndarray, dissimilarity: np.ndarray
) -> np.ndarray:
    """The lower end for ``side`` -1, and the upper for 1."""
    half = terms["base"] + (terms["slope"] * dissimilarity if terms["slope"] else 0)
    if terms["rise"]:
        half = half + np.maximum(terms["rise"] * (predicted - terms["start"]), 0)
    ends = predicted + side * np.minimum(half, terms["most"])
    return np.maximum(ends, 0) if terms["is_never_negative"] else ends
