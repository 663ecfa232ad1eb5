"""Gradient-boosted trees."""

from dataclasses import KW_ONLY, dataclass
from typing import ClassVar

import numpy as np
from sklearn.ensemble import HistGradientBoostingClassifier, HistGradientBoostingRegressor
from threadpoolctl import threadpool_limits

from likelymap.errors import InputError
from likelymap.methods.calibration import balancing_weights
from likelymap.methods.context import Context
from likelymap.methods.foreign_trees import convert_trees
from likelymap.methods.tree_ensembles import TreeMethod
from likelymap.options import SEED


@dataclass(eq=False, repr=False)
class Boosting(TreeMethod):
    """scikit-learn's histogram gradient boosting, slow-learning and shallow, for any task.

    For presences, they and the background weigh the same in all.

    Parameters
    ----------
    task : {"presence-only", "presence-absence", "classes", "quantity"}, default=None
        If None, the task of the run that fits it, and outside a run "presence-only".
    max_iter, max_leaf_nodes : int, default=200 and 8
        The number of trees, and of leaves in each.
    learning_rate, max_features, l2_regularization : float, default=0.03, 0.5 and 3.0
        As in scikit-learn.
    min_samples_leaf : int, default=None
        By default a twentieth of the rows, from 2 to 20.
    random_state : int or None, default=0
        At 0 or None, a run gives it the run's seed.

    Examples
    --------
    >>> boosting = Boosting("quantity", max_iter=20, learning_rate=0.5)
    >>> boosting.fit([[0], [10]] * 20, [1, 7] * 20).predict([[0], [10]]).round(2).tolist()
    [1.0, 7.0]
    """

    task: str | None = None
    _: KW_ONLY
    max_iter: int = 200
    learning_rate: float = 0.03
    max_leaf_nodes: int = 8
    min_samples_leaf: int | None = None
    max_features: float = 0.5
    l2_regularization: float = 3.0
    random_state: int | None = SEED

    tuning_grid: ClassVar = {"max_iter": [200, 60, 600], "max_leaf_nodes": [8, 3, 24]}

    def _learn(self, cells: np.ndarray, observed: np.ndarray, context: Context | None) -> None:
        if not self._predicts_quantity and len(self.classes_) < 2:
            raise InputError("Boosting needs more than one class.")
        table = self._encode(cells, observed)
        settings = {name: value for name, value in self.get_params().items() if name != "task"}
        if not self.min_samples_leaf:
            settings["min_samples_leaf"] = int(np.clip(len(table) // 20, 2, 20))
        weights = balancing_weights(observed) if self._task.has_background else None
        kind = HistGradientBoostingClassifier
        if self._predicts_quantity:
            kind = HistGradientBoostingRegressor
        with threadpool_limits(1, "openmp"):  # folds already run side by side
            fitted = kind(early_stopping=False, **settings).fit(table, observed, weights)
        trees = convert_trees(fitted)
        assert trees is not None
        self.trees_ = trees
        self.n_iter_ = fitted.n_iter_
