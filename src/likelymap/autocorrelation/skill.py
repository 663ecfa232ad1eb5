"""Three scores for a predicted quantity."""

from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike


class SkillScores(NamedTuple):
    r2: float  # squared correlation, blind to sign, scale and offset
    re: float  # reduction of error: above 0 beats the training mean
    ce: float  # coefficient of efficiency: above 0 beats the mean of the observed values


def skill_scores(
    observed: ArrayLike, predicted: ArrayLike, training_mean: ArrayLike
) -> SkillScores:
    """r2, RE and CE, each NaN where it would divide by 0. The mean may differ from row to row."""
    truth, guess = np.asarray(observed, float), np.asarray(predicted, float)
    errors, about_training = truth - guess, truth - np.asarray(training_mean)
    truth, guess = truth - truth.mean(), guess - guess.mean()
    return SkillScores(
        _ratio((truth @ guess) ** 2, (truth @ truth) * (guess @ guess)),
        1 - _ratio(errors @ errors, about_training @ about_training),
        1 - _ratio(errors @ errors, truth @ truth),
    )


def _ratio(part: float, whole: float) -> float:
    return float(part / whole) if whole else np.nan
