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


def thresholds(rule: str | float, at_best_tss: float, presences: np.ndarray) -> dict[str, Any]:
    """From held-out scores: a model scores its own training presences too high."""
    usual = dict(zip(RULES, (at_best_tss, np.nanquantile(presences, 0.1)), strict=True))
    if isinstance(rule, str):
        return {"rule": rule, "threshold": usual[rule], "thresholds": usual}
    return {"rule": "given", "threshold": rule, "thresholds": usual}
