"""Does the held-out score beat chance?"""

from dataclasses import dataclass

import numpy as np
from scipy.special import stdtrit

from likelymap.data.response import Task
from likelymap.validation.scores import auc, kappa, r2

# For each task: the score that decides, its value by chance, and the least it can be.
DECIDING = {
    Task.PRESENCE_ONLY: ("auc", auc, 0.5, 0.0),
    Task.PRESENCE_ABSENCE: ("auc", auc, 0.5, 0.0),
    Task.CLASSES: ("kappa", kappa, 0.0, -1.0),
    Task.QUANTITY: ("r2", r2, 0.0, -np.inf),
}


@dataclass(frozen=True)
class Verdict:
    word: str
    score: str
    chance: float
    low: float  # the 95% interval
    high: float


def judge(task: Task, observed: np.ndarray, predicted: np.ndarray, blocks: np.ndarray) -> Verdict:
    """Judge by a jackknife that leaves out whole neighbourhoods, since near rows err alike.

    "skill": the interval lies above chance. "no skill": the score is not even one standard error
    above it. Between the two it is "unproven".
    """
    name, measure, chance, least = DECIDING[task]
    score = measure(observed, predicted)
    without = np.array(
        [
            measure(observed[blocks != block], predicted[blocks != block])
            for block in np.unique(blocks)
        ]
    )
    # A score that one neighbourhood's absence leaves undefined rests on that one alone.
    without = np.where(np.isnan(without), chance, without)
    error = np.sqrt((len(without) - 1) * without.var())
    margin = stdtrit(len(without) - 1, 0.975) * error
    word = "no skill"
    if score - error > chance:
        word = "skill" if score - margin > chance else "unproven"
    return Verdict(
        word, name, chance, max(least, float(score - margin)), min(1.0, float(score + margin))
    )
