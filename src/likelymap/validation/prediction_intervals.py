"""Intervals that should hold nine in ten measurements, wider where places are less familiar."""

import numpy as np
from scipy.optimize import nnls

COVER = 0.9


def calibrate_intervals(
    dissimilarity: np.ndarray, misses: np.ndarray, threshold: float
) -> dict[str, float]:
    """Half the interval's width is ``base`` + ``slope`` x dissimilarity.

    A line through the held-out errors' sizes gives the shape. It is then scaled, as in conformal
    prediction, to cover those of the rows inside the area of applicability.
    """
    known = ~np.isnan(dissimilarity + misses)
    index, sizes = dissimilarity[known], np.abs(misses[known])
    base, slope = nnls(
        np.column_stack([np.ones(len(index)), np.minimum(index, 2 * threshold)]), sizes
    )[0]
    base = max(base, 0.25 * sizes.mean(), 1e-30)  # even a sampled place is measured with error
    inside = index <= max(threshold, index.min())
    level = min(1, COVER * (1 + 1 / inside.sum()))
    factor = np.quantile(sizes[inside] / (base + slope * index[inside]), level, method="higher")
    return {"cover": COVER, "base": float(factor * base), "slope": float(factor * slope)}
