"""How good a procedure is: the summary's account of validation."""

from typing import Any

import numpy as np

from likelymap.autocorrelation.correlograms import correlogram
from likelymap.data.response import Task
from likelymap.folds.folds import Folds
from likelymap.folds.schemes import Plan
from likelymap.validation.procedure import Procedure
from likelymap.validation.quick_null import QuickNull, quick_null
from likelymap.validation.scores import pooled_scores
from likelymap.validation.surrogates import Surrogates
from likelymap.validation.verdict import DECIDING, interval, jackknife, judge

CORRELOGRAM_POINTS = 1000


def against_noise(procedure: Procedure, folds: Folds, surrogates: Surrogates) -> QuickNull:
    """Always on kNNDM folds: random ones would let the real layers and the surrogates all pass."""
    training, names = procedure.training, procedure.training.layers.names
    matched = folds if folds.scheme == "knndm" else procedure.folds(Plan())
    table = training.table
    cells = np.array([column.astype(np.float32) for _, column in table.items()])
    is_class, order = (
        [kind == "category" for kind in table.dtypes],
        list(map(names.index, table.columns)),
    )
    return quick_null(
        training.context.task,
        cells,
        is_class,
        training.observed,
        matched.of_row,
        surrogates,
        order,
        procedure.seed,
    )


def assess(
    procedure: Procedure, folds: Folds, predicted: np.ndarray, null_p: float | None
) -> dict[str, Any]:
    training, tested = procedure.training, folds.of_row >= 0
    task, observed = training.context.task, training.observed
    scores = pooled_scores(task, observed[tested], predicted[tested])
    verdict = judge(task, observed[tested], predicted[tested], folds.blocks[tested], null_p)
    names = [name for name in scores if name != "threshold"]

    def all_scores(rows: np.ndarray) -> np.ndarray:
        found = pooled_scores(task, observed[tested][rows], predicted[tested][rows])
        return np.array([found[name] for name in names])

    margins = jackknife(all_scores, folds.blocks[tested])[1]
    intervals = {
        name: interval(name, scores[name], margin)
        for name, margin in zip(names, margins, strict=True)
    }
    intervals[verdict.score] = [verdict.low, verdict.high]
    at_random, beyond = scores, procedure.most_distant_split()
    if not folds.is_random:
        plan = Plan("random")
        at_random = pooled_scores(
            task, *procedure.held_out(procedure.folds(plan).splits, "Random folds")
        )
    return {
        "scheme": folds.scheme,
        "folds": len(folds.splits),
        "scores": scores
        | (_efficiencies(observed, predicted, folds) if task == Task.QUANTITY else {}),
        "intervals": intervals,
        "verdict": verdict.word,
        "interval": {key: getattr(verdict, key) for key in ("score", "low", "high", "chance")},
        "null_p": null_p,
        "random_folds": at_random,
        "beyond_range": pooled_scores(task, *procedure.held_out(beyond, "Beyond range")),
        "distances": folds.distances,
        "residual_correlogram": _residual_correlogram(procedure, folds, predicted),
    }


def _efficiencies(observed: np.ndarray, predicted: np.ndarray, folds: Folds) -> dict[str, float]:
    """RE compares the errors with those of each training mean; CE, with the held-out mean's."""
    tested = np.concatenate(folds.splits.tests)
    squared = np.sum((predicted - observed)[tested] ** 2)
    by_training_mean = sum(
        np.sum((observed[test] - observed[train].mean()) ** 2) for train, test in folds.splits
    )
    with np.errstate(divide="ignore", invalid="ignore"):
        return {
            "re": 1 - squared / by_training_mean,
            "ce": 1 - squared / (len(tested) * observed[tested].var()),
        }


def _residual_correlogram(
    procedure: Procedure, folds: Folds, predicted: np.ndarray
) -> dict[str, list[float]]:
    context, observed = procedure.training.context, procedure.training.observed
    rows = np.flatnonzero(
        (folds.of_row >= 0) & ((observed == 1) | (context.task != Task.PRESENCE_ONLY))
    )
    residuals = (
        1 - predicted[rows, observed[rows]]
        if context.task == Task.CLASSES
        else (observed - predicted)[rows]
    )
    # Visits to one spot count once, or it would be compared with itself.
    _, firsts, spots = np.unique(
        context.x[rows] + 1j * context.y[rows], return_index=True, return_inverse=True
    )
    step = -(-len(firsts) // CORRELOGRAM_POINTS)
    rows, residuals = (
        rows[firsts][::step],
        (np.bincount(spots, residuals) / np.bincount(spots))[::step],
    )
    if len(rows) < 10 or np.ptp(residuals) == 0:
        return {}
    table = correlogram(
        context.positions[rows], residuals, context.earth, permutations=99, seed=procedure.seed
    )
    return table[["distance", "moran", "low", "high"]].dropna().to_dict("list")


def run_noise_test(
    procedure: Procedure, folds: Folds, predicted: np.ndarray, surrogates: Surrogates, count: int
) -> dict[str, Any]:
    name, measure, _ = DECIDING[procedure.training.context.task]
    tested = folds.of_row >= 0
    real = measure(procedure.training.observed[tested], predicted[tested])
    null = procedure.noise_scores(folds.splits, surrogates, count)
    return {
        "p": (1 + sum(not score < real for score in null)) / (1 + count),
        "score": name,
        "null": null,
    }
