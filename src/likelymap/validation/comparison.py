"""Several methods on the same folds."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from likelymap.folds.folds import Folds
from likelymap.validation.procedure import Procedure
from likelymap.validation.scores import pooled_scores
from likelymap.validation.verdict import DECIDING, interval, jackknife


def compare_methods(
    procedures: Sequence[tuple[str, Procedure]], folds: Folds, predicted: np.ndarray
) -> list[dict[str, Any]]:
    """A row for each method. ``predicted`` is what the first held out, and the rest are set
    against it.

    A difference is measured on the same neighbourhoods for both methods, so its interval is much
    narrower than the two scores' own intervals suggest.
    """
    training, tested = procedures[0][1].training, np.concatenate(folds.splits.tests)
    task, observed, first = training.context.task, training.observed[tested], predicted[tested]
    score, measure, _ = DECIDING[task]

    def row(name: str, own: np.ndarray) -> dict[str, Any]:
        def score_and_lead(rows: np.ndarray) -> np.ndarray:
            ours, theirs = (measure(observed[rows], scores[rows]) for scores in (own, first))
            return np.array([ours, ours - theirs])

        value, lead = score_and_lead(np.ones(len(tested), bool))
        margin, lead_margin = jackknife(score_and_lead, folds.blocks[tested])[1]
        return {
            "method": name,
            "scores": pooled_scores(task, observed, own),
            "interval": interval(score, value, margin),
            "difference": lead,
            "difference_interval": [lead - lead_margin, lead + lead_margin],
        }

    rivals = (
        (name, one.held_out(folds.splits, f"Comparing {name}")[1]) for name, one in procedures[1:]
    )
    return [row(name, scores) for name, scores in [(procedures[0][0], first), *rivals]]
