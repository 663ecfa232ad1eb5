"""What stands beside a model's verdict: intervals, other hold-outs, and the errors' pattern."""

from dataclasses import replace

import numpy as np

from likelymap.autocorrelation.correlograms import correlogram
from likelymap.data.response import Task
from likelymap.folds.folds import Folds, make_folds
from likelymap.folds.splits import Splits
from likelymap.options import FoldOptions
from likelymap.samples import Samples
from likelymap.summary import Figures, ValidationSummary
from likelymap.validation.intervals import score_intervals
from likelymap.validation.tasks import TASKS
from likelymap.validation.validation import Validation, hold_out

BEYOND_SHARE = 0.2
CORRELOGRAM_POINTS = 1000


def assess(validation: Validation) -> ValidationSummary:
    procedure, samples, folds = validation.procedure, validation.samples, validation.folds
    rules = TASKS[samples.task]
    threshold = validation.tests[0].threshold

    def scores_on(others: Folds, title: str) -> Figures:
        held_out = hold_out(others, procedure, samples, validation.fits.scale, threshold, title)
        return {**rules.scores(held_out)}

    scores = at_random = validation.summary["scores"]
    if not folds.is_random:
        random_folds = make_folds(samples, FoldOptions("random"), procedure.seed)
        at_random = scores_on(random_folds, "Random folds")
    if samples.task == Task.QUANTITY:
        scores = scores | _efficiencies(samples.observed, validation.predicted, folds.splits)
    beyond = replace(folds, splits=_most_distant_split(samples))
    return {
        **validation.summary,
        "folds": len(folds.splits),
        "scores": scores,
        "intervals": score_intervals(rules.scores, validation.tests),
        "random_folds": at_random,
        "beyond_range": scores_on(beyond, "Beyond range"),
        "distances": folds.distances,
        "residual_correlogram": _residual_correlogram(validation),
    }


def _most_distant_split(samples: Samples) -> Splits:
    """Hold out a fifth of the records at one end of their main axis: the more remote end."""
    is_record = samples.is_record
    positions = samples.places.positions - samples.places.positions[is_record].mean(axis=0)
    along = positions @ np.linalg.eigh(positions[is_record].T @ positions[is_record])[1][:, -1]

    def remoteness(end: np.ndarray) -> float:
        leaves_records = np.any(is_record & ~end)
        return abs(along[end & is_record].mean()) if leaves_records else 0

    ends = [way >= np.quantile(way[is_record], 1 - BEYOND_SHARE) for way in (along, -along)]
    return Splits.of_labels(np.where(max(ends, key=remoteness), 0, np.nan))


def _efficiencies(observed: np.ndarray, predicted: np.ndarray, splits: Splits) -> Figures:
    """RE compares the errors with those of each training mean; CE, with the held-out mean's."""
    tested = np.concatenate(splits.tests)
    squared = np.sum((predicted - observed)[tested] ** 2)
    by_training_mean = sum(
        np.sum((observed[test] - observed[train].mean()) ** 2) for train, test in splits
    )
    with np.errstate(divide="ignore", invalid="ignore"):
        return {
            "re": 1 - squared / by_training_mean,
            "ce": 1 - squared / (len(tested) * observed[tested].var()),
        }


def _residual_correlogram(validation: Validation) -> dict[str, list[float]]:
    samples, predicted = validation.samples, validation.predicted
    rows = np.flatnonzero((validation.folds.of_row >= 0) & samples.is_record)
    if samples.classes:
        residuals = 1 - predicted[rows, samples.observed[rows]]
    else:
        residuals = (samples.observed - predicted)[rows]
    # Visits to one spot count once, or it would be compared with itself.
    places = samples.places.take(rows)
    _, firsts, spots = np.unique(places.x + 1j * places.y, return_index=True, return_inverse=True)
    step = -(-len(firsts) // CORRELOGRAM_POINTS)
    means = (np.bincount(spots, residuals) / np.bincount(spots))[::step]
    if len(means) < 10 or np.ptp(means) == 0:
        return {}
    positions = places.positions[firsts[::step]]
    seed = validation.procedure.seed
    table = correlogram(positions, means, places.earth, permutations=99, seed=seed)
    return table[["distance", "moran", "low", "high"]].dropna().to_dict("list")
