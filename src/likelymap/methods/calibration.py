"""From any score that ranks places to the chance of a presence."""

from dataclasses import dataclass

import numpy as np
from scipy.special import expit, logit, ndtri

KNOTS = 256
NEWTON_STEPS = 50
# A flat curve would lose the ranking, and one that falls would turn it over.
LEAST_SLOPE = 0.01
# It keeps the slope finite where the presences all score above the rest.
RIDGE = 0.05


@dataclass(frozen=True, eq=False)
class Calibration:
    """A rising curve: logistic in the scores' ranks, so their skew does not matter."""

    scores: np.ndarray
    chances: np.ndarray

    @classmethod
    def fit(cls, observed: np.ndarray, scores: np.ndarray, *, is_balanced: bool) -> Calibration:
        """If it ``is_balanced``, the presences weigh as much in all as the rest."""
        steps, ranks, step_of = balanced_ranks(observed, scores)
        deviates = ndtri(ranks)
        weights = balancing_weights(observed) if is_balanced else np.ones(len(observed))
        totals = np.bincount(step_of, weights)
        level, slope = _logistic(deviates, np.bincount(step_of, weights * observed), totals)
        levels = np.linspace(0, 1, KNOTS)
        knots = np.unique(np.searchsorted(ranks, levels).clip(max=len(steps) - 1))
        return cls(steps[knots].astype(float), expit(level + slope * deviates[knots]))

    def __post_init__(self) -> None:
        is_sound = self.scores.ndim == 1 and 0 < self.scores.size == self.chances.size
        if not (is_sound and (np.diff(self.scores) > 0).all()):
            raise ValueError("its calibration is not a curve")

    def chance_at(self, scores: np.ndarray) -> np.ndarray:
        """Past the scores that it was fitted on it barely moves, but still keeps their order."""
        chances = np.interp(scores, self.scores, self.chances)
        beyond = scores - scores.clip(self.scores[0], self.scores[-1])
        return chances + LEAST_SLOPE * chances * (1 - chances) * beyond / (1 + np.abs(beyond))

    def score_at(self, chance: float) -> float:
        return float(np.interp(chance, self.chances, self.scores))


def balancing_weights(observed: np.ndarray) -> np.ndarray:
    """A weight for each row, such that every class weighs as much as the rarest."""
    sizes = np.bincount(observed)
    return (sizes.min() / sizes)[observed]


def balanced_ranks(
    observed: np.ndarray, scores: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The distinct scores, their ranks from 0 to 1, and which of them each row has.

    Presences count as much in all as the rest, or a few of them would crowd into one end.
    """
    steps, step_of = np.unique(scores, return_inverse=True)
    weights = balancing_weights(observed)
    shares = np.bincount(step_of, weights / weights.sum())
    return steps, np.cumsum(shares) - shares / 2, step_of


def _logistic(x: np.ndarray, events: np.ndarray, totals: np.ndarray) -> tuple[float, float]:
    """The level and slope of a logistic regression on grouped rows, by Newton's method."""
    terms = np.array([np.ones(len(x)), x])
    flat = logit(events.sum() / totals.sum())
    fitted = np.array([flat, 0.0])
    penalty = np.diag([0, RIDGE])
    for _ in range(NEWTON_STEPS):
        chances = expit(fitted @ terms)
        curvature = terms * totals * chances * (1 - chances) @ terms.T + penalty
        step = np.linalg.solve(curvature, terms @ (events - totals * chances) - penalty @ fitted)
        fitted += step / max(1, np.abs(step).max())  # a long step can overshoot
        if np.abs(step).max() < 1e-9:
            break
    return (fitted[0], fitted[1]) if fitted[1] > LEAST_SLOPE else (flat, LEAST_SLOPE)
