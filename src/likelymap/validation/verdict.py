"""Two questions: does the map beat chance here, and do the layers beat unrelated ones?"""

from collections.abc import Sequence

import numpy as np

from likelymap.summary import DecidingInterval, LayersVerdict, VerdictWord
from likelymap.validation.held_out import HeldOut
from likelymap.validation.intervals import Jackknife, parts_without_each, score_intervals, widening
from likelymap.validation.tasks import TaskRules

SIGNIFICANT_P = 0.05
# With fewer surrogates or permutations, p could never be that low.
FEWEST_DRAWS = round(1 / SIGNIFICANT_P) - 1
# So few can resemble each other by luck, and each is then predicted well by the others.
FEW_NEIGHBOURHOODS = 15


def judge_map(rules: TaskRules, tests: Sequence[HeldOut]) -> VerdictWord:
    """Skill needs a clear lead over chance in every test. Half of one in the first is a hint."""
    leads = [_lead_and_margin(rules, held_out) for held_out in tests]
    if all(lead > margin for lead, margin in leads):
        return "skill"
    lead, margin = leads[0]
    return "unproven" if lead > margin / 2 else "no skill"


def judge_layers(null_p: float) -> LayersVerdict:
    return "proven" if null_p <= SIGNIFICANT_P else "unproven"


def deciding_interval(rules: TaskRules, tests: Sequence[HeldOut]) -> DecidingInterval:
    name = rules.deciding
    low, high = score_intervals(lambda rows: {name: rules.deciding_score(rows)}, tests)[name]
    return {"score": name, "low": low, "high": high, "chance": rules.chance}


def _lead_and_margin(rules: TaskRules, held_out: HeldOut) -> tuple[float, float]:
    """A score that hangs on one neighbourhood is no better than chance without it."""
    parts = parts_without_each(held_out.blocks)
    without = np.array([rules.deciding_score(held_out.take(rows)) for rows in parts])
    factor = widening(held_out) if len(parts) < FEW_NEIGHBOURHOODS else 1
    margin = Jackknife(np.nan_to_num(without, nan=rules.chance), factor).margin(rules.confidence)
    return rules.deciding_score(held_out) - rules.chance, margin
