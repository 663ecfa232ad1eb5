"""One way to ask any fitted estimator for its scores, whatever the task."""

from collections.abc import Collection
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from sklearn.base import clone
from sklearn.dummy import DummyClassifier

from likelymap.data.response import Task
from likelymap.errors import InputError
from likelymap.methods.context import Context
from likelymap.methods.contract import Method


@dataclass(frozen=True)
class Predictor:
    estimator: Any
    task: Task
    class_count: int
    layers: list[str] | None = None  # if it was fitted on only some of a table's

    @classmethod
    def fit(
        cls,
        estimator: Any,
        table: pd.DataFrame,
        observed: np.ndarray,
        context: Context,
        class_count: int,
    ) -> "Predictor":
        if context.task != Task.QUANTITY and len(np.unique(observed)) == 1:
            # A fold left with one class: few estimators accept that, and none could do better.
            return cls(DummyClassifier().fit(table, observed), context.task, class_count)
        try:
            return cls(
                clone(estimator).fit(table, observed, context=context), context.task, class_count
            )
        except ValueError as error:
            # scikit-learn's error for a bad setting is private, but the only one of both kinds.
            if isinstance(error, TypeError):
                raise InputError(str(error)) from None
            raise

    def scores(self, table: pd.DataFrame) -> np.ndarray:
        """Per row the quantity or the score for presence; for classes, a probability for each."""
        table = table if self.layers is None else table[self.layers]
        if self.task == Task.QUANTITY:
            return np.asarray(self.estimator.predict(table), float).ravel()
        if self.task != Task.CLASSES and isinstance(self.estimator, Method):
            return self.estimator.presence_scores(table)
        known = np.asarray(self.estimator.predict_proba(table))
        scores = known
        if known.shape[1] < self.class_count:  # training lacked a class
            scores = np.zeros((len(table), self.class_count))
            scores[:, self.estimator.classes_] = known
        return scores if self.task == Task.CLASSES else scores[:, 1]

    @property
    def optional_maps(self) -> tuple[str, ...]:
        return tuple(getattr(self.estimator, "optional_maps", ()))

    def bands(self, table: pd.DataFrame, names: Collection[str] | None = None) -> dict[str, Any]:
        """The method's further maps by name: its usual ones, or at least those named."""
        offer = getattr(self.estimator, "predict_bands", None)
        if offer and self.optional_maps:
            return dict(offer(table, names))
        return dict(offer(table)) if offer else {}
