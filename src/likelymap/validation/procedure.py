"""All that learns from samples, and so all that must be repeated to test it."""

from dataclasses import dataclass, field

import numpy as np
from sklearn.base import BaseEstimator, clone
from sklearn.dummy import DummyClassifier
from sklearn.model_selection import ParameterGrid

from likelymap.errors import InputError
from likelymap.folds.folds import make_folds
from likelymap.folds.splits import Splits
from likelymap.mapping.workers import Workers
from likelymap.methods.predictor import Predictor
from likelymap.methods.settings import with_settings, without_layers
from likelymap.options import SEED, FoldOptions, LearningOptions
from likelymap.samples import Samples
from likelymap.validation.area_scale import AreaScale
from likelymap.validation.selection import auxiliary_layers, select_forward, uncorrelated_layers
from likelymap.validation.tasks import TASKS
from likelymap.validation.tuning import Candidates

INNER_FOLDS = FoldOptions(fold_count=3)


@dataclass(frozen=True, eq=False)
class Procedure:
    """Choose layers, choose settings, and fit. Each choice is made on the given rows alone."""

    name: str
    estimator: BaseEstimator
    seed: int = SEED
    workers: Workers = field(default_factory=Workers)
    learning: LearningOptions = field(default_factory=LearningOptions)
    candidates: Candidates = field(default_factory=dict)  # the settings to tune
    is_given: bool = False  # the estimator came fitted, and is tested as it is

    def fit(self, samples: Samples) -> Predictor:
        if self.is_given:
            return _predictor(self.estimator, samples)
        estimator = self.estimator
        if self.learning.max_correlation is not None:
            kept = auxiliary_layers(estimator, samples.table)
            others = samples.table.drop(columns=kept)
            kept += uncorrelated_layers(others, self.learning.max_correlation)
            estimator, samples = _narrowed(estimator, samples, kept)
        if self.learning.select or self.candidates:
            splits = make_folds(samples, INNER_FOLDS, self.seed).splits
        if self.learning.select:
            helpful = _helpful_layers(estimator, samples, splits)
            estimator, samples = _narrowed(estimator, samples, helpful)
        if self.candidates:
            rivals = [with_settings(estimator, one) for one in ParameterGrid(self.candidates)]
            estimator = min(rivals, key=lambda rival: _held_out_loss(rival, samples, splits))
        return _fitted(estimator, samples)

    def held_out(
        self, samples: Samples, splits: Splits, title: str = ""
    ) -> tuple[np.ndarray, np.ndarray]:
        """The observations and the held-out predictions of the tested rows, fold by fold.

        With presences alone, a prediction is its rank in the study area.
        """

        def work(fold: int) -> np.ndarray:
            predictor = self.fit(samples.take(splits.train(fold)))
            scores = predictor.scores(samples.cells.take(splits.tests[fold]))
            if samples.task.has_background:
                return AreaScale.of(predictor, samples, len(splits)).ranks(scores)
            return scores

        predicted = list(self.workers.each(title, work, range(len(splits))))
        return samples.observed[np.concatenate(splits.tests)], np.concatenate(predicted)


def _fitted(estimator: BaseEstimator, samples: Samples) -> Predictor:
    table, observed = samples.table, samples.observed
    if samples.class_count and len(np.unique(observed)) == 1:
        # A fold left with one class: few estimators accept that, and none could do better.
        return _predictor(DummyClassifier().fit(table, observed), samples)
    try:
        return _predictor(clone(estimator).fit(table, observed, context=samples.context), samples)
    except ValueError as error:
        # scikit-learn's error for a bad setting is private, but the only one of both kinds.
        if isinstance(error, TypeError):
            raise InputError(str(error)) from None
        raise


def _predictor(fitted: BaseEstimator, samples: Samples) -> Predictor:
    earth = samples.places.earth if getattr(fitted, "needs_places", False) else None
    return Predictor(fitted, samples.task, samples.class_count, list(samples.table), earth)


def _narrowed(
    estimator: BaseEstimator, samples: Samples, kept: list[str]
) -> tuple[BaseEstimator, Samples]:
    """For some of the layers, which keep their order."""
    narrowed = samples.with_layers([name for name in samples.table if name in kept])
    return without_layers(estimator, set(samples.table) - set(kept)), narrowed


def _helpful_layers(estimator: BaseEstimator, samples: Samples, splits: Splits) -> list[str]:
    kept = auxiliary_layers(estimator, samples.table)

    def loss_of(names: list[str]) -> float:
        narrowed = without_layers(estimator, set(samples.table) - {*names, *kept})
        return _held_out_loss(narrowed, samples.with_layers(names + kept), splits)

    best, _ = select_forward([name for name in samples.table if name not in kept], loss_of)
    return best + kept


def _held_out_loss(estimator: BaseEstimator, samples: Samples, splits: Splits) -> float:
    plain = Procedure("", estimator, workers=Workers(1))
    return TASKS[samples.task].loss(*plain.held_out(samples, splits))
