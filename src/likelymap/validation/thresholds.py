"""Where to cut a score into present and absent."""

import numpy as np

from likelymap.data.names import find_name
from likelymap.data.numbers import looks_numeric
from likelymap.methods.calibration import Calibration
from likelymap.summary import ThresholdRule

RULES: dict[str, ThresholdRule] = {"max-tss": "max-tss", "10th-percentile": "10th-percentile"}
MOST_GROUPS = 10


def check_threshold(threshold: str | float) -> str | float:
    if not isinstance(threshold, str) or looks_numeric(threshold):
        return float(str(threshold).replace(",", "."))
    return find_name(threshold, RULES, "threshold (or number)", "likelymap")


def choose_threshold(wanted: str | float, observed: np.ndarray, scores: np.ndarray) -> float:
    """From held-out scores: a model scores its own training presences too high.

    TSS is greatest where presences become denser than the rest. A smooth curve finds that place,
    since the raw maximum leaps about with the seed.
    """
    if not isinstance(wanted, str):
        return wanted
    if len(observed) == 0 or np.ptp(observed) == 0:
        return np.nan
    if wanted == "10th-percentile":
        return float(np.quantile(scores[observed == 1], 0.1))
    return Calibration.fit(observed, scores, is_balanced=True).score_at(0.5)


def thresholds_without(
    groups: np.ndarray, wanted: str | float, observed: np.ndarray, scores: np.ndarray
) -> np.ndarray:
    """For each row, the threshold that the other groups choose; NaN if they cannot."""
    groups = groups % MOST_GROUPS
    thresholds = np.empty(len(groups))
    for group in np.unique(groups):
        others = groups != group
        thresholds[~others] = choose_threshold(wanted, observed[others], scores[others])
    return thresholds
