"""Does the held-out score beat chance, and beat unrelated layers too?"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from scipy.special import stdtrit

from likelymap.data.response import Task
from likelymap.validation.scores import auc, kappa, r2

SIGNIFICANT_P = 0.05
# With fewer surrogates or permutations, p could never be that low.
FEWEST_DRAWS = round(1 / SIGNIFICANT_P) - 1
# For each task: the score that decides, and its value by chance.
DECIDING = {
    Task.PRESENCE_ONLY: ("auc", auc, 0.5),
    Task.PRESENCE_ABSENCE: ("auc", auc, 0.5),
    Task.CLASSES: ("kappa", kappa, 0.0),
    Task.QUANTITY: ("r2", r2, 0.0),
}
LIMITS = dict.fromkeys(("auc", "omission", "accuracy"), (0.0, 1.0)) | dict.fromkeys(
    ("boyce", "tss", "kappa"), (-1.0, 1.0)
)
LIMITS |= dict.fromkeys(("rmse", "mae", "log_loss"), (0.0, np.inf)) | dict.fromkeys(
    ("r2", "ce"), (-np.inf, 1.0)
)


@dataclass(frozen=True)
class Verdict:
    word: str
    score: str
    chance: float
    low: float  # the 95% interval
    high: float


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


def interval(name: str, score: float, margin: float) -> list[float]:
    return np.clip([score - margin, score + margin], *LIMITS.get(name, (-np.inf, np.inf))).tolist()


def judge(
    task: Task,
    observed: np.ndarray,
    predicted: np.ndarray,
    blocks: np.ndarray,
    null_p: float | None = None,
) -> Verdict:
    """ "no skill": the score is not one standard error above chance. "skill": it is, and unrelated
    layers rarely do as well (``null_p``). Otherwise it is "unproven".

    Without a null, the score's whole interval must lie above chance instead.
    """
    name, measure, chance = DECIDING[task]
    score = measure(observed, predicted)
    error, margin = jackknife(lambda rows: measure(observed[rows], predicted[rows]), blocks, chance)
    word = "no skill"
    if score - error > chance:
        is_proven = score - margin > chance if null_p is None else null_p <= SIGNIFICANT_P
        word = "skill" if is_proven else "unproven"
    return Verdict(word, name, chance, *interval(name, score, float(margin)))
