"""Scores of held-out predictions, pooled over all folds."""

import numpy as np

BOYCE_WINDOWS = 101
BOYCE_WIDTH = 0.1
# A forest can give a class no vote at all, and one such miss would swamp the log loss.
LEAST_PROBABILITY = 1e-6


def quantity_scores(observed: np.ndarray, predicted: np.ndarray) -> dict[str, float]:
    return {
        "rmse": float(np.sqrt(squared_error(observed, predicted))),
        "mae": float(np.mean(np.abs(predicted - observed))),
        "r2": r2(observed, predicted),
    }


def class_scores(observed: np.ndarray, probabilities: np.ndarray) -> dict[str, float]:
    of_the_truth = probabilities[np.arange(len(observed)), observed]
    return {
        "accuracy": float(np.mean(probabilities.argmax(axis=1) == observed)),
        "kappa": kappa(observed, probabilities),
        "log_loss": float(-np.mean(np.log(np.clip(of_the_truth, LEAST_PROBABILITY, 1)))),
    }


def background_scores(observed: np.ndarray, predicted: np.ndarray) -> dict[str, float]:
    return _ranking_scores(observed, predicted, available=predicted[observed == 0])


def absence_scores(observed: np.ndarray, predicted: np.ndarray) -> dict[str, float]:
    as_classes = class_scores(observed, np.column_stack([1 - predicted, predicted]))
    return _ranking_scores(observed, predicted, available=predicted) | as_classes


def _ranking_scores(
    observed: np.ndarray, predicted: np.ndarray, available: np.ndarray
) -> dict[str, float]:
    cuts, false_alarms, hits = roc_curve(observed, predicted)
    best = 1 + np.argmax(np.nan_to_num(hits - false_alarms)[1:])
    return {
        "auc": auc(observed, predicted),
        "boyce": boyce(predicted[observed == 1], available),
        "tss": float(hits[best] - false_alarms[best]),
        "omission": float(1 - hits[best]),
        "threshold": float(cuts[best]),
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
    """The continuous Boyce index (Hirzel et al. 2006): do presences get denser as scores rise?"""
    if len(presences) == 0 or len(available) == 0:
        return np.nan
    everything = np.concatenate([presences, available])
    width = np.ptp(everything) * BOYCE_WIDTH
    starts = np.linspace(everything.min(), everything.max() - width, BOYCE_WINDOWS)
    ends = np.append(starts[:-1] + width, everything.max())
    found, expected = (
        np.searchsorted(scores, ends, "right") - np.searchsorted(scores, starts, "left")
        for scores in (np.sort(presences), np.sort(available))
    )
    ratios = found[expected > 0] / expected[expected > 0]
    _, positions, ties = np.unique(ratios, return_inverse=True, return_counts=True)
    if len(ties) < 2:
        return np.nan
    ranks = (np.cumsum(ties) - (ties - 1) / 2)[positions]
    return float(np.corrcoef(ranks, np.arange(len(ranks)))[0, 1])
