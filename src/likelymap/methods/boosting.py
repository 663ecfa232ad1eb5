"""Gradient-boosted trees."""

from typing import ClassVar

import numpy as np
from sklearn.ensemble import HistGradientBoostingClassifier, HistGradientBoostingRegressor
from threadpoolctl import threadpool_limits

from likelymap.data.response import Task
from likelymap.errors import InputError
from likelymap.methods.context import Context
from likelymap.methods.foreign_trees import convert_trees
from likelymap.methods.tree_ensembles import TreeMethod
from likelymap.options import SEED


class Boosting(TreeMethod):
    """scikit-learn's histogram gradient boosting, slow-learning and shallow, for any task.

    For presences, they and the background weigh the same in all. The settings are scikit-learn's;
    ``min_samples_leaf`` is by default a twentieth of the rows, from 2 to 20.
    """

    tuning_grid: ClassVar = {"max_iter": [200, 60, 600], "max_leaf_nodes": [8, 3, 24]}

    def __init__(
        self,
        task: str = Task.PRESENCE_ONLY.value,
        *,
        max_iter: int = 200,
        learning_rate: float = 0.03,
        max_leaf_nodes: int = 8,
        min_samples_leaf: int | None = None,
        max_features: float = 0.5,
        l2_regularization: float = 3.0,
        random_state: int | None = SEED,
    ) -> None:
        self.task = task
        self.max_iter = max_iter
        self.learning_rate = learning_rate
        self.max_leaf_nodes = max_leaf_nodes
        self.min_samples_leaf = min_samples_leaf
        self.max_features = max_features
        self.l2_regularization = l2_regularization
        self.random_state = random_state

    def _learn(self, cells: np.ndarray, observed: np.ndarray, context: Context | None) -> None:
        if not self._predicts_quantity and len(self.classes_) < 2:
            raise InputError("Boosting needs more than one class.")
        table, settings = self._encode(cells, observed), self.get_params()
        settings["min_samples_leaf"] = self.min_samples_leaf or int(
            np.clip(len(table) // 20, 2, 20)
        )
        sizes = np.bincount(observed) if settings.pop("task") == Task.PRESENCE_ONLY else None
        kind = (
            HistGradientBoostingRegressor
            if self._predicts_quantity
            else HistGradientBoostingClassifier
        )
        with threadpool_limits(1, "openmp"):  # folds already run side by side
            fitted = kind(early_stopping=False, **settings).fit(
                table, observed, None if sizes is None else (sizes.min() / sizes)[observed]
            )
        trees = convert_trees(fitted)
        assert trees is not None
        self.trees_, self.n_iter_ = trees, fitted.n_iter_
