"""Does the held-out score beat chance, and beat unrelated layers too?"""

from collections.abc import Callable

import numpy as np
from scipy.special import stdtrit

from likelymap.summary import DecidingInterval, Range, VerdictWord
from likelymap.validation.tasks import TaskRules

SIGNIFICANT_P = 0.05
# With fewer surrogates or permutations, p could never be that low.
FEWEST_DRAWS = round(1 / SIGNIFICANT_P) - 1
LIMITS = {
    **dict.fromkeys(("auc", "omission", "accuracy"), (0.0, 1.0)),
    **dict.fromkeys(("boyce", "tss", "kappa"), (-1.0, 1.0)),
    **dict.fromkeys(("rmse", "mae", "log_loss"), (0.0, np.inf)),
    "r2": (-np.inf, 1.0),
}


def jackknife(
    measure: Callable[[np.ndarray], np.ndarray | float],
    blocks: np.ndarray,
    undefined: float | None = None,
) -> tuple[np.ndarray, np.ndarray]:
    """Standard errors and 95% margins of what ``measure`` returns for a mask of rows.

    Whole neighbourhoods are left out in turn, since near rows err alike. A result that one
    neighbourhood's absence leaves undefined is skipped, or counts as ``undefined``.
    """
    masks = [blocks != block for block in np.unique(blocks)]
    if len(masks) < 2:
        masks = [np.arange(len(blocks)) % 2 == half for half in (0, 1)]
    without = np.ma.masked_invalid(np.array(list(map(measure, masks))))
    without = without if undefined is None else np.ma.array(without.filled(undefined))
    error = np.sqrt((len(masks) - 1) * np.ma.filled(without.var(axis=0), np.nan))
    return error, stdtrit(len(masks) - 1, 0.975) * error


def interval(name: str, score: float, margin: float) -> Range:
    return np.clip([score - margin, score + margin], *LIMITS[name]).tolist()


def judge(
    rules: TaskRules, observed: np.ndarray, predicted: np.ndarray, blocks: np.ndarray, null_p: float
) -> tuple[VerdictWord, DecidingInterval]:
    """Skill needs a score one standard error above chance, which unrelated layers rarely reach."""
    score = rules.measure(observed, predicted)
    error, margin = jackknife(
        lambda rows: rules.measure(observed[rows], predicted[rows]), blocks, rules.chance
    )
    verdict: VerdictWord = "no skill"
    if score - error > rules.chance:
        verdict = "skill" if null_p <= SIGNIFICANT_P else "unproven"
    low, high = interval(rules.deciding, score, float(margin))
    return verdict, {"score": rules.deciding, "low": low, "high": high, "chance": rules.chance}
