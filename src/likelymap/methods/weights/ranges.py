"""Ways to merge a layer's fine bins into ranges. Each returns the bins that start a new range."""

import numpy as np

from likelymap.methods.tallies import shares_of
from likelymap.methods.weights.formulas import class_weights

MOST_RANGES = 20


def even_ranges(shares: np.ndarray, count: int) -> np.ndarray:
    """Ranges that hold about equal parts of the fine bins' ``shares``."""
    filled = np.flatnonzero(shares > 0)
    if len(filled) <= count:
        return filled[1:]
    middles = (np.cumsum(shares) - shares / 2)[filled] / shares.sum()
    return filled[1:][np.diff((middles * count).astype(int)) > 0]


def automatic_ranges(areas: np.ndarray, events: np.ndarray) -> np.ndarray:
    """More ranges for more events, and narrow ones where either the land or the events crowd."""
    rarer = min(events.sum(), areas.sum() - events.sum())
    count = int(np.clip(round(1.3 * max(rarer, 0) ** (1 / 3)), 2, MOST_RANGES))
    return even_ranges(shares_of(areas) + shares_of(events), count)


def dinamica_ranges(
    areas: np.ndarray,
    events: np.ndarray,
    minimum_delta: float,
    maximum_delta: float,
    tolerance_angle: float,
    fix: bool,
) -> np.ndarray:
    """Dinamica EGO's rule: a range ends where the curve of area against area x exp(W+) bends."""
    below, found = np.cumsum(areas), np.cumsum(events)
    weights, _ = class_weights(below, found, below[-1], found[-1], "fix")
    heights = np.where(fix | ((found > 0) & (found < below)), below * np.exp(weights), 0)
    starts = []
    anchor, reference = (0.0, 0.0), 0.0  # where the last range ended, and its direction
    for edge, point in enumerate(zip(below[:-1].tolist(), heights.tolist(), strict=False)):
        gap = point[0] - anchor[0]
        direction = np.degrees(np.arctan2(point[1] - anchor[1], gap))
        is_bent = abs(direction - reference) > tolerance_angle
        if gap >= minimum_delta and (gap > maximum_delta or is_bent):
            starts.append(edge + 1)
            anchor, reference = point, direction
    return np.array(starts, int)
