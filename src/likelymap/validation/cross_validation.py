"""Held-out predictions, and what shuffling each layer does to them."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from likelymap.data.response import Task
from likelymap.errors import InputError
from likelymap.folds.splits import Splits
from likelymap.mapping.workers import Workers
from likelymap.methods.context import Context
from likelymap.methods.predictor import Predictor
from likelymap.validation.scores import loss

MOST_SHUFFLES = 10
# Importance is measured on about this many rows a layer: a few rows are shuffled more often, and
# of very many a sample is enough.
SHUFFLED_ROWS = 20_000

# From some training rows to the estimator and the layers that they favour.
Chooser = Callable[[pd.DataFrame, np.ndarray, Context], tuple[Any, list[str]]]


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
    folds: Any,
    seed: int,
    workers: Workers,
    choose: Chooser | None = None,
) -> CrossValidation:
    """Fit once per fold and once on everything. Rows that no fold tests are predicted as NaN.

    A shuffled value comes from any row, not only from the held-out fold: within one spatial fold a
    smooth layer hardly varies, and would look unimportant.
    """
    splits = Splits.of(folds, table)
    of_row, random = splits.of_row, np.random.default_rng(seed)
    tested = np.flatnonzero(of_row >= 0)
    probed = tested[_rows_to_shuffle(context.task, observed[tested], random)]
    probed = np.tile(probed, np.clip(SHUFFLED_ROWS // len(probed), 1, MOST_SHUFFLES))
    donors = random.permutation(probed)

    def work(fold: int | None) -> Any:
        rows = np.arange(len(table)) if fold is None else splits.train(fold)
        predictor = fit_rows(estimator, table, observed, context, rows, choose)
        if fold is None:
            return predictor
        mine = of_row[probed] == fold
        own, others = (_take(table, chosen[mine]) for chosen in (probed, donors))
        shuffled = []
        for name in table.columns if mine.any() else ():
            changed = own.copy(deep=False)
            changed[name] = others[name]
            shuffled.append(predictor.scores(changed))
        return predictor.scores(_take(table, splits.tests[fold])), shuffled

    predictor, *results = workers.each("Validating", work, [None, *range(len(splits))])
    shape = results[0][0].shape[1:]
    predicted = np.full((len(table), *shape), np.nan)
    shuffled = np.empty((table.shape[1], len(probed), *shape))
    for fold, (scores, changed) in enumerate(results):
        predicted[splits.tests[fold]] = scores
        if changed:
            shuffled[:, of_row[probed] == fold] = changed
    if not np.isfinite(predicted[tested]).all():
        raise InputError("The method predicted NaN or infinity for held-out rows. Choose another.")
    baseline = loss(context.task, observed[probed], predicted[probed])
    rises = [loss(context.task, observed[probed], scores) - baseline for scores in shuffled]
    importance = dict(zip(table.columns, np.nan_to_num(rises).tolist(), strict=True))
    return CrossValidation(
        predictor, predicted, {name: importance[name] for name in predictor.layers or table}
    )


def fit_rows(
    estimator: Any,
    table: pd.DataFrame,
    observed: np.ndarray,
    context: Context,
    rows: np.ndarray,
    choose: Chooser | None = None,
) -> Predictor:
    """The whole procedure on some rows. Selection and tuning are in it, and so are validated."""
    class_count = 0 if context.task == Task.QUANTITY else int(observed.max()) + 1
    part, inner = _take(table, rows), context.take(rows)
    estimator, layers = choose(part, observed[rows], inner) if choose else (estimator, None)
    chosen = part[layers] if layers else part
    return replace(
        Predictor.fit(estimator, chosen, observed[rows], inner, class_count), layers=layers
    )


def _take(table: pd.DataFrame, rows: np.ndarray) -> pd.DataFrame:
    return table.iloc[rows].reset_index(drop=True)


def _rows_to_shuffle(task: Task, observed: np.ndarray, random: np.random.Generator) -> np.ndarray:
    order = random.permutation(len(observed))
    if task in (Task.QUANTITY, Task.CLASSES):
        return order[:SHUFFLED_ROWS]
    # The AUC does not depend on prevalence, and its noise comes from the rarer class.
    groups = [order[observed[order] == label] for label in (0, 1)]
    most = np.clip(5 * min(map(len, groups)), 2000, SHUFFLED_ROWS // 2)
    return np.concatenate([group[:most] for group in groups])
