"""One way to ask any fitted estimator for its scores, whatever the task."""

from collections.abc import Collection
from dataclasses import dataclass

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator

from likelymap.data.cells import Cells, Places
from likelymap.data.earth import Earth
from likelymap.data.response import Task
from likelymap.methods.contract import Method

Bands = dict[str, np.ndarray | pd.DataFrame]  # by map: a value for each cell, or a column a band


@dataclass(frozen=True)
class Predictor:
    estimator: BaseEstimator
    task: Task
    class_count: int
    layers: list[str]  # those that it was fitted on; a table may have more
    earth: Earth | None = None  # how training measured its places, if the estimator needs them

    @property
    def is_relative(self) -> bool:
        """Whether its score for presence only ranks places, and is no probability."""
        has_chosen_scale = isinstance(self.estimator, Method) and self.estimator._scale == "chosen"
        return self.task.has_background or (self.task.has_presences and has_chosen_scale)

    def _inputs(self, cells: Cells) -> tuple[pd.DataFrame, dict[str, Places]]:
        """The table, and the keywords that go with it."""
        table = cells.table
        if list(table.columns) != self.layers:
            table = table[self.layers]
        if self.earth is None:
            return table, {}
        return table, {"places": cells.places.measured_on(self.earth)}

    def scores(self, cells: Cells) -> np.ndarray:
        """Per row the quantity or the score for presence; for classes, a probability for each."""
        table, where = self._inputs(cells)
        if self.task == Task.QUANTITY:
            return np.asarray(self.estimator.predict(table, **where), float).ravel()
        if self.task.has_presences and isinstance(self.estimator, Method):
            return self.estimator.presence_scores(table, **where)
        scores = known = np.asarray(self.estimator.predict_proba(table, **where))
        if known.shape[1] < self.class_count:  # training lacked a class
            scores = np.zeros((len(table), self.class_count))
            scores[:, self.estimator.classes_] = known
        return scores[:, 1] if self.task.has_presences else scores

    @property
    def optional_maps(self) -> tuple[str, ...]:
        return tuple(getattr(self.estimator, "optional_maps", ()))

    def bands(self, cells: Cells, names: Collection[str] | None = None) -> Bands:
        """The method's further maps by name: its usual ones, or at least those named."""
        if not hasattr(self.estimator, "predict_bands"):
            return {}
        table, where = self._inputs(cells)
        if self.optional_maps:
            return dict(self.estimator.predict_bands(table, names, **where))
        return dict(self.estimator.predict_bands(table, **where))
