"""Held-out predictions, and what shuffling each layer does to them."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from likelymap.data.response import Task
from likelymap.errors import InputError
from likelymap.mapping.engine import Workers
from likelymap.methods.contract import Context
from likelymap.methods.predictor import Predictor
from likelymap.validation.scores import loss

MOST_SHUFFLES = 10
# Importance is measured on about this many rows a layer: a few rows are shuffled more often, and
# of very many a sample is enough.
SHUFFLED_ROWS = 20_000


@dataclass(frozen=True)
class CrossValidation:
    predictor: Predictor  # fitted on every row
    predicted: np.ndarray
    importance: dict[str, float]


def cross_validate(
    estimator: Any,
    table: pd.DataFrame,
    observed: np.ndarray,
    context: Context,
    folds: np.ndarray,
    seed: int,
    workers: Workers,
) -> CrossValidation:
    """Fit once per fold and once on everything.

    A shuffled value comes from any row, not only from the held-out fold: within one spatial fold a
    smooth layer hardly varies, and would look unimportant.
    """
    class_count = 0 if context.task == Task.QUANTITY else int(observed.max()) + 1
    random = np.random.default_rng(seed)
    probed = _rows_to_shuffle(context.task, observed, random)
    probed = np.tile(probed, np.clip(SHUFFLED_ROWS // len(probed), 1, MOST_SHUFFLES))
    donors = random.permutation(probed)

    def fit(rows: np.ndarray) -> Predictor:
        part = table.iloc[rows].reset_index(drop=True)
        return Predictor.fit(estimator, part, observed[rows], context.take(rows), class_count)

    def work(fold: int | None) -> Any:
        if fold is None:
            return fit(np.arange(len(table)))
        predictor = fit(np.flatnonzero(folds != fold))
        mine = folds[probed] == fold
        rows, others = (
            table.iloc[chosen].reset_index(drop=True) for chosen in (probed[mine], donors[mine])
        )
        shuffled = []
        for name in table.columns if mine.any() else ():
            changed = rows.copy(deep=False)
            changed[name] = others[name]
            shuffled.append(predictor.scores(changed))
        return predictor.scores(table[folds == fold].reset_index(drop=True)), shuffled

    numbers = np.unique(folds).tolist()
    predictor, *results = workers.each("Validating", work, [None, *numbers])
    shape = results[0][0].shape[1:]
    predicted = np.empty((len(table), *shape))
    shuffled = np.empty((table.shape[1], len(probed), *shape))
    for fold, (scores, changed) in zip(numbers, results, strict=True):
        predicted[folds == fold] = scores
        if changed:
            shuffled[:, folds[probed] == fold] = changed
    if not np.isfinite(predicted).all():
        raise InputError("The method predicted NaN or infinity for held-out rows. Choose another.")
    baseline = loss(context.task, observed[probed], predicted[probed])
    rises = [loss(context.task, observed[probed], scores) - baseline for scores in shuffled]
    return CrossValidation(predictor, predicted, dict(zip(table.columns, rises, strict=True)))


def _rows_to_shuffle(task: Task, observed: np.ndarray, random: np.random.Generator) -> np.ndarray:
    order = random.permutation(len(observed))
    if task in (Task.QUANTITY, Task.CLASSES):
        return order[:SHUFFLED_ROWS]
    # The AUC does not depend on prevalence, and its noise comes from the rarer class.
    groups = [order[observed[order] == label] for label in (0, 1)]
    most = np.clip(5 * min(map(len, groups)), 2000, SHUFFLED_ROWS // 2)
    return np.concatenate([group[:most] for group in groups])
