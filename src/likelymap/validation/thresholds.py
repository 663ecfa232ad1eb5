"""Where to cut a score into present and absent."""

from typing import Any

import numpy as np

from likelymap.data.names import find_name
from likelymap.data.numbers import looks_numeric

RULES = ("max-tss", "10th-percentile")


def check_threshold(threshold: str | float) -> str | float:
    if not isinstance(threshold, str) or looks_numeric(threshold):
        return float(str(threshold).replace(",", "."))
    return find_name(threshold, RULES, "threshold (or number)", "likelymap")


def thresholds(
    rule: str | float, at_best_tss: float, scores: np.ndarray, observed: np.ndarray
) -> dict[str, Any]:
    """From held-out scores: a model scores its own training presences too high."""
    presences, others = (scores[(observed == label) & ~np.isnan(scores)] for label in (1, 0))
    usual = dict(zip(RULES, (at_best_tss, np.quantile(presences, 0.1)), strict=True))
    cut = usual[rule] if isinstance(rule, str) else rule
    return {
        "rule": rule if isinstance(rule, str) else "given",
        "threshold": cut,
        "thresholds": usual,
        "omission": np.mean(presences < cut),
        "flagged": np.mean(others >= cut),
    }
