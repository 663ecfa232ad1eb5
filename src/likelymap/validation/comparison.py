"""Several methods on the same folds."""

from collections.abc import Sequence

import numpy as np

from likelymap.summary import Rival
from likelymap.validation.area_scale import AreaScale
from likelymap.validation.held_out import HeldOut
from likelymap.validation.intervals import Jackknife, parts_without_each, widening
from likelymap.validation.procedure import Procedure
from likelymap.validation.tasks import TASKS
from likelymap.validation.validation import Validation, hold_out, with_strict_test
from likelymap.validation.verdict import deciding_interval


def compare_methods(
    validation: Validation, rivals: Sequence[Procedure], threshold: str | float
) -> list[Rival]:
    """A row for the method that was validated, and for each rival, which is set against it.

    A difference is measured on the same neighbourhoods for both methods, so its interval is much
    narrower than the two scores' own intervals suggest.
    """
    samples, folds = validation.samples, validation.folds
    rules = TASKS[samples.task]
    first = validation.tests[0]

    def row(name: str, tests: list[HeldOut]) -> Rival:
        def lead_on(rows: np.ndarray) -> float:
            score = rules.deciding_score
            return score(tests[0].take(rows)) - score(first.take(rows))

        lead = lead_on(np.ones(len(first.observed), bool))
        without = np.array(list(map(lead_on, parts_without_each(first.blocks))))
        margin = Jackknife(without, widening(first)).margin()
        interval = deciding_interval(rules, tests)
        return {
            "method": name,
            "scores": {**rules.scores(tests[0])},
            "interval": [interval["low"], interval["high"]],
            "difference": lead,
            "difference_interval": [lead - margin, lead + margin],
        }

    rows = [row(validation.procedure.name, validation.tests)]
    for rival in rivals:
        scale = None
        if samples.task.has_background:
            scale = AreaScale.of(rival.fit(samples), samples, len(folds.splits))
        held_out = hold_out(folds, rival, samples, scale, threshold, f"Comparing {rival.name}")
        tests = with_strict_test(held_out, rival, samples, validation.strict_folds, scale)
        rows.append(row(rival.name, tests))
    return rows
