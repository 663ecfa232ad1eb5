"""The threshold of a map of presences, what it misses, and how sure the area above it is."""

import numpy as np

from likelymap.summary import Binary, Range
from likelymap.validation.intervals import Jackknife, parts_without_each
from likelymap.validation.thresholds import RULES, choose_threshold
from likelymap.validation.validation import Validation


def describe_binary(validation: Validation, wanted: str | float) -> Binary:
    held_out = validation.tests[0]
    observed, predicted = held_out.observed, held_out.predicted
    return {
        "rule": RULES[wanted] if isinstance(wanted, str) else "given",
        "threshold": held_out.threshold,
        "thresholds": {rule: choose_threshold(rule, observed, predicted) for rule in RULES},
        "omission": 1 - held_out.share_flagged(1),
        "flagged": held_out.share_flagged(0),
        "interval_cuts": _interval_cuts(validation, wanted),
    }


def _interval_cuts(validation: Validation, wanted: str | float) -> Range:
    """The scores above which lie the least and the most area that the records allow.

    Under a rule, other records would move the threshold. With a given one they would move the map.
    """
    held_out = validation.tests[0]
    whole, *of_folds = validation.fits.scales
    if isinstance(wanted, str):
        parts = map(held_out.take, parts_without_each(held_out.blocks))
        cuts = [choose_threshold(wanted, part.observed, part.predicted) for part in parts]
        shares = [np.nan if np.isnan(cut) else whole.share_from(cut) for cut in cuts]
        jackknife = Jackknife(np.array(shares))
    else:
        scales = of_folds if len(of_folds) > 1 else [whole, *of_folds]
        jackknife = Jackknife(np.array([scale.share_from(wanted) for scale in scales]))
    threshold = held_out.threshold
    ends = np.array(jackknife.interval("share", whole.share_from(threshold)), float)
    highest, lowest = whole.scores_at(1 - ends)
    return [float(np.fmax(highest, threshold)), float(np.fmin(lowest, threshold))]
