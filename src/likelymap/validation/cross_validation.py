"""Held-out predictions, and what shuffling each layer does to them."""

from typing import NamedTuple

import numpy as np

from likelymap.data.cells import Cells
from likelymap.errors import InputError
from likelymap.folds.splits import Splits
from likelymap.methods.predictor import Predictor
from likelymap.samples import Samples
from likelymap.validation.area_scale import AreaScale
from likelymap.validation.procedure import Procedure
from likelymap.validation.tasks import TASKS

MOST_SHUFFLES = 10
# Importance is measured on about this many rows a layer: a few rows are shuffled more often, and
# of very many a sample is enough.
SHUFFLED_ROWS = 20_000


class Fits(NamedTuple):
    predictor: Predictor  # fitted on every row
    predicted: np.ndarray  # while held out; NaN for a row that no fold tests
    importance: dict[str, float]  # for each layer that the predictor uses, in its order
    scales: list[AreaScale]  # for presences: the predictor's, and then each fold's
    scale: AreaScale | None  # the predictor's, if held-out scores have to be brought onto it


class _Tested(NamedTuple):
    predictor: Predictor | None  # kept only if it was fitted on every row
    scale: AreaScale | None
    scores: np.ndarray
    shuffled: list[np.ndarray]  # for each layer, the probed rows' scores with it shuffled


def cross_validate(procedure: Procedure, samples: Samples, splits: Splits) -> Fits:
    """Fit on every row, and without each fold.

    A shuffled value comes from any row, not only from the held-out fold: within one spatial fold a
    smooth layer hardly varies, and would look unimportant.
    """
    table, fold_of = samples.table, splits.of_row
    random = np.random.default_rng(procedure.seed)
    tested = np.flatnonzero(fold_of >= 0)
    probed = tested[_rows_to_shuffle(samples, tested, random)]
    probed = np.tile(probed, np.clip(SHUFFLED_ROWS // len(probed), 1, MOST_SHUFFLES))
    donors = random.permutation(probed)

    def work(fold: int | None) -> _Tested:
        predictor = procedure.fit(samples if fold is None else samples.take(splits.train(fold)))
        scale = (
            AreaScale.of(predictor, samples, len(splits)) if samples.task.has_presences else None
        )
        if fold is None:
            return _Tested(predictor, scale, np.empty(0), [])

        def comparable(cells: Cells) -> np.ndarray:
            scores = predictor.scores(cells)
            return scale.ranks(scores) if scale and samples.task.has_background else scores

        is_mine = fold_of[probed] == fold
        own = samples.cells.take(probed[is_mine])
        others = table.iloc[donors[is_mine]]
        shuffled = []
        if is_mine.any():
            for name in table.columns:
                changed = own.table.copy(deep=False)
                changed[name] = others[name].array
                shuffled.append(comparable(own.with_table(changed)))
        return _Tested(None, scale, comparable(samples.cells.take(splits.tests[fold])), shuffled)

    whole, *folds = procedure.workers.each("Validating", work, [None, *range(len(splits))])
    assert whole.predictor
    shape = folds[0].scores.shape[1:]
    predicted = np.full((len(table), *shape), np.nan)
    shuffled = np.empty((table.shape[1], len(probed), *shape))
    for fold, found in enumerate(folds):
        predicted[splits.tests[fold]] = found.scores
        if found.shuffled:
            shuffled[:, fold_of[probed] == fold] = found.shuffled
    if not np.isfinite(predicted[tested]).all():
        raise InputError("The method predicted NaN or infinity for held-out rows. Choose another.")
    loss = TASKS[samples.task].loss
    observed = samples.observed[probed]
    baseline = loss(observed, predicted[probed])
    rises = np.nan_to_num([loss(observed, scores) - baseline for scores in shuffled])
    importance = dict(zip(table.columns, rises.tolist(), strict=True))
    scale = whole.scale if samples.task.has_background else None
    return Fits(
        whole.predictor,
        scale.scores_at(predicted) if scale else predicted,
        {name: importance[name] for name in whole.predictor.layers},
        [one.scale for one in (whole, *folds) if one.scale],
        scale,
    )


def _rows_to_shuffle(
    samples: Samples, tested: np.ndarray, random: np.random.Generator
) -> np.ndarray:
    order = random.permutation(len(tested))
    if not samples.task.has_presences:
        return order[:SHUFFLED_ROWS]
    # The AUC does not depend on prevalence, and its noise comes from the rarer class.
    groups = [order[samples.observed[tested[order]] == label] for label in (0, 1)]
    most = np.clip(5 * min(map(len, groups)), 2000, SHUFFLED_ROWS // 2)
    return np.concatenate([group[:most] for group in groups])
