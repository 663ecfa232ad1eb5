"""Scores of held-out predictions, pooled over all folds."""

import numpy as np

from likelymap.methods.calibration import balanced_ranks
from likelymap.validation.held_out import HeldOut

BOYCE_WINDOWS = 101
BOYCE_WIDTH = 0.1
# A forest can give a class no vote at all, and one such miss would swamp the log loss.
LEAST_PROBABILITY = 1e-6


def quantity_scores(held_out: HeldOut) -> dict[str, float]:
    observed, predicted = held_out.observed, held_out.predicted
    return {
        "rmse": float(np.sqrt(squared_error(observed, predicted))),
        "mae": float(np.mean(np.abs(predicted - observed))),
        "r2": r2(observed, predicted),
    }


def class_scores(held_out: HeldOut) -> dict[str, float]:
    return _class_scores(held_out.observed, held_out.predicted, votes=held_out.predicted)


def background_scores(held_out: HeldOut) -> dict[str, float]:
    return _ranking_scores(held_out, available=held_out.predicted[held_out.observed == 0])


def absence_scores(held_out: HeldOut) -> dict[str, float]:
    predicted = held_out.predicted
    probabilities = np.column_stack([1 - predicted, predicted])
    is_present = predicted >= held_out.threshold
    votes = np.column_stack([~is_present, is_present])
    as_classes = _class_scores(held_out.observed, probabilities, votes)
    return _ranking_scores(held_out, available=predicted) | as_classes


def _class_scores(
    observed: np.ndarray, probabilities: np.ndarray, votes: np.ndarray
) -> dict[str, float]:
    of_the_truth = probabilities[np.arange(len(observed)), observed]
    return {
        "accuracy": float(np.mean(votes.argmax(axis=1) == observed)),
        "kappa": kappa(observed, votes),
        "log_loss": float(-np.mean(np.log(np.clip(of_the_truth, LEAST_PROBABILITY, 1)))),
    }


def _ranking_scores(held_out: HeldOut, available: np.ndarray) -> dict[str, float]:
    observed, predicted = held_out.observed, held_out.predicted
    found = held_out.share_flagged(1)
    return {
        "auc": auc(observed, predicted),
        "boyce": boyce(predicted[observed == 1], available),
        "tss": found - held_out.share_flagged(0),
        "omission": 1 - found,
        "threshold": held_out.threshold,
    }


def squared_error(observed: np.ndarray, predicted: np.ndarray) -> float:
    return float(np.mean((predicted - observed) ** 2))


def brier(observed: np.ndarray, probabilities: np.ndarray) -> float:
    truth = np.eye(probabilities.shape[1])[observed]
    return float(np.mean(np.sum((probabilities - truth) ** 2, axis=1)))


def ranking_loss(observed: np.ndarray, predicted: np.ndarray) -> float:
    return 1 - auc(observed, predicted)


def roc_curve(
    observed: np.ndarray, predicted: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Falling cuts, and the shares of absences and of presences that score at least each."""
    cuts, ranks = np.unique(-predicted, return_inverse=True)
    counts = [
        np.bincount(ranks[observed == label] + 1, minlength=len(cuts) + 1).cumsum()
        for label in (0, 1)
    ]
    with np.errstate(invalid="ignore"):
        return np.append(np.inf, -cuts), counts[0] / counts[0][-1], counts[1] / counts[1][-1]


def auc(observed: np.ndarray, predicted: np.ndarray) -> float:
    _, false_alarms, hits = roc_curve(observed, predicted)
    return float(np.trapezoid(hits, false_alarms))


def r2(observed: np.ndarray, predicted: np.ndarray) -> float:
    """The share of variance explained. Unlike a squared correlation, it punishes bias."""
    spread = np.var(observed)
    return float(1 - np.mean((predicted - observed) ** 2) / spread) if spread > 0 else np.nan


def kappa(observed: np.ndarray, probabilities: np.ndarray) -> float:
    chosen = probabilities.argmax(axis=1)
    shares = [
        np.bincount(labels, minlength=probabilities.shape[1]) / len(labels)
        for labels in (observed, chosen)
    ]
    chance = shares[0] @ shares[1]
    return float((np.mean(chosen == observed) - chance) / (1 - chance)) if chance < 1 else np.nan


def boyce(presences: np.ndarray, available: np.ndarray) -> float:
    """The continuous Boyce index (Hirzel et al. 2006): do presences get denser as scores rise?

    Its windows slide along the scores' ranks. On a skewed score's own scale most would be empty.
    """
    if len(presences) == 0 or len(available) == 0:
        return np.nan
    is_presence = np.repeat([1, 0], [len(presences), len(available)])
    _, ranks, step_of = balanced_ranks(is_presence, np.concatenate([presences, available]))
    starts = np.linspace(0, 1 - BOYCE_WIDTH, BOYCE_WINDOWS)
    firsts, lasts = np.searchsorted(ranks, [starts, starts + BOYCE_WIDTH])
    counts = (np.bincount(step_of + 1, weights).cumsum() for weights in (is_presence, None))
    found, in_all = (below[lasts] - below[firsts] for below in counts)
    shares = found[in_all > 0] / in_all[in_all > 0]
    # A run of windows that say the same, such as those with no presence, counts once.
    shares = shares[np.diff(shares, prepend=np.nan) != 0]
    _, positions, ties = np.unique(shares, return_inverse=True, return_counts=True)
    if len(ties) < 2:
        return np.nan
    order = (np.cumsum(ties) - (ties - 1) / 2)[positions]
    return float(np.corrcoef(order, np.arange(len(order)))[0, 1])
