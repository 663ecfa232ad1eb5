"""Several methods on the same folds."""

from collections.abc import Sequence

import numpy as np

from likelymap.summary import Rival
from likelymap.validation.procedure import Procedure
from likelymap.validation.tasks import TASKS
from likelymap.validation.validation import Validation
from likelymap.validation.verdict import interval, jackknife


def compare_methods(validation: Validation, rivals: Sequence[Procedure]) -> list[Rival]:
    """A row for the method that was validated, and for each rival, which is set against it.

    A difference is measured on the same neighbourhoods for both methods, so its interval is much
    narrower than the two scores' own intervals suggest.
    """
    samples, folds = validation.samples, validation.folds
    rules = TASKS[samples.task]
    tested = np.concatenate(folds.splits.tests)
    observed, first = samples.observed[tested], validation.predicted[tested]

    def row(name: str, predicted: np.ndarray) -> Rival:
        def score_and_lead(rows: np.ndarray) -> np.ndarray:
            score = rules.measure(observed[rows], predicted[rows])
            return np.array([score, score - rules.measure(observed[rows], first[rows])])

        score, lead = score_and_lead(np.ones(len(tested), bool))
        _, (margin, lead_margin) = jackknife(score_and_lead, folds.blocks[tested])
        return {
            "method": name,
            "scores": {**rules.scores(observed, predicted)},
            "interval": interval(rules.deciding, score, margin),
            "difference": lead,
            "difference_interval": [lead - lead_margin, lead + lead_margin],
        }

    rows = [row(validation.procedure.name, first)]
    for rival in rivals:
        _, predicted = rival.held_out(samples, folds.splits, f"Comparing {rival.name}")
        rows.append(row(rival.name, predicted))
    return rows
