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
    """Score a predicted quantity by squared correlation, reduction of error and efficiency.

    Parameters
    ----------
    observed, predicted : array-like of shape (n,)
    training_mean : float or array-like of shape (n,)

    Returns
    -------
    SkillScores
        ``r2``, ``re`` and ``ce``, each NaN where it would divide by 0.

    References
    ----------
    Stockwell (2007), *Niche Modeling*, chapter 8.

    Examples
    --------
    >>> skill_scores([1, 3], [2, 4], training_mean=1)
    SkillScores(r2=1.0, re=0.5, ce=0.0)
    """
    truth, guess = np.asarray(observed, float), np.asarray(predicted, float)
    errors = truth - guess
    about_training = truth - np.asarray(training_mean)
    truth, guess = truth - truth.mean(), guess - guess.mean()
    return SkillScores(
        _ratio((truth @ guess) ** 2, (truth @ truth) * (guess @ guess)),
        1 - _ratio(errors @ errors, about_training @ about_training),
        1 - _ratio(errors @ errors, truth @ truth),
    )


def _ratio(part: float, whole: float) -> float:
    return float(part / whole) if whole else np.nan
