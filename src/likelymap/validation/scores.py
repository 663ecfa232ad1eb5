"""Scores of held-out predictions, pooled over all folds."""

import numpy as np

from likelymap.data.response import Task

BOYCE_WINDOWS = 101
BOYCE_WIDTH = 0.1
# A forest can give a class no vote at all, and one such miss would swamp the log loss.
LEAST_PROBABILITY = 1e-6


def pooled_scores(task: Task, observed: np.ndarray, predicted: np.ndarray) -> dict[str, float]:
    if task == Task.QUANTITY:
        errors = predicted - observed
        return {
            "rmse": float(np.sqrt(np.mean(errors**2))),
            "mae": float(np.mean(np.abs(errors))),
            "r2": r2(observed, predicted),
        }
    if task == Task.CLASSES:
        return {
            "accuracy": float(np.mean(predicted.argmax(axis=1) == observed)),
            "kappa": kappa(observed, predicted),
            "log_loss": _log_loss(predicted[np.arange(len(observed)), observed]),
        }
    cuts, false_alarms, hits = roc_curve(observed, predicted)
    best = 1 + np.argmax(np.nan_to_num(hits - false_alarms)[1:])
    available = predicted[observed == 0] if task == Task.PRESENCE_ONLY else predicted
    scores = {
        "auc": auc(observed, predicted),
        "boyce": boyce(predicted[observed == 1], available),
        "tss": float(hits[best] - false_alarms[best]),
        "omission": float(1 - hits[best]),
        "threshold": float(cuts[best]),
    }
    if task == Task.PRESENCE_ABSENCE:
        both = np.column_stack([1 - predicted, predicted])
        scores |= pooled_scores(Task.CLASSES, observed, both)
    return scores


def loss(task: Task, observed: np.ndarray, predicted: np.ndarray) -> float:
    """What importance measures the rise of: squared error, 1 - AUC, or the Brier score."""
    if task == Task.QUANTITY:
        return float(np.mean((predicted - observed) ** 2))
    if task == Task.CLASSES:
        return float(
            np.mean(np.sum((predicted - np.eye(predicted.shape[1])[observed]) ** 2, axis=1))
        )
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


def _log_loss(of_the_truth: np.ndarray) -> float:
    return float(-np.mean(np.log(np.clip(of_the_truth, LEAST_PROBABILITY, 1))))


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
