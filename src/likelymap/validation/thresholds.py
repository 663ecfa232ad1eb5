"""Where to cut a score into present and absent."""

import numpy as np

from likelymap.data.names import find_name
from likelymap.data.numbers import looks_numeric
from likelymap.summary import Binary, Figures, ThresholdRule
from likelymap.validation.validation import Validation

RULES: dict[str, ThresholdRule] = {"max-tss": "max-tss", "10th-percentile": "10th-percentile"}


def check_threshold(threshold: str | float) -> str | float:
    if not isinstance(threshold, str) or looks_numeric(threshold):
        return float(str(threshold).replace(",", "."))
    return find_name(threshold, RULES, "threshold (or number)", "likelymap")


def choose_threshold(validation: Validation, wanted: str | float) -> Binary:
    """From held-out scores: a model scores its own training presences too high."""
    scores = validation.predicted
    observed = validation.samples.observed
    presences = scores[(observed == 1) & ~np.isnan(scores)]
    others = scores[(observed == 0) & ~np.isnan(scores)]
    usual: Figures = {
        "max-tss": validation.summary["scores"]["threshold"],
        "10th-percentile": np.quantile(presences, 0.1),
    }
    cut = usual[wanted] if isinstance(wanted, str) else wanted
    assert cut is not None
    return {
        "rule": RULES[wanted] if isinstance(wanted, str) else "given",
        "threshold": cut,
        "thresholds": usual,
        "omission": float(np.mean(presences < cut)),
        "flagged": float(np.mean(others >= cut)),
    }
