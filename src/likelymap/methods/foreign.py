"""Anyone's scikit-learn estimator, made to follow our contract."""

import re
from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy.special import expit, softmax
from sklearn.base import BaseEstimator, clone, is_classifier
from sklearn.compose import ColumnTransformer

from likelymap.methods.context import Context
from likelymap.methods.contract import Bands, Scale, State
from likelymap.methods.foreign_trees import convert_trees
from likelymap.methods.schema import Encoding, Table
from likelymap.methods.state import unsavable
from likelymap.methods.tree_ensembles import TreeMethod

# What each library refuses in a column's name. LightGBM takes "a b" and "a_b" for the same.
REFUSED_SIGNS = {"xgboost": r"[\[\]<]", "lightgbm": r'[\[\]{}":,\s]'}


@dataclass(eq=False, repr=False)
class Foreign(TreeMethod):
    """Gives an estimator a 0/1 column per class, and maps a tree ensemble with our kernel.

    The fitted estimator is ``estimator_``. A model loaded from a file has only its trees.
    """

    estimator: BaseEstimator = None
    task: str | None = None

    @property
    def _scale(self) -> Scale:
        return "probability" if hasattr(self.estimator, "predict_proba") else "chosen"

    def _learn(self, cells: np.ndarray, observed: np.ndarray, context: Context | None) -> None:
        self.encoding_ = Encoding.one_hot(self.schema_)
        self.estimator_ = clone(self.estimator).fit(self._table(cells), observed)
        trees = convert_trees(self.estimator_)
        if trees is None:
            return
        # A subclass, or a loss that we do not know, may predict something other than its leaves.
        probe = cells[:, :: max(1, cells.shape[1] // 200)]
        ours = trees.predict(self.encoding_.columns(probe))
        theirs = self._own_scores(probe)
        if ours.shape == theirs.shape and np.allclose(ours, theirs, 0, 1e-5 * np.abs(theirs).max()):
            self.trees_ = trees

    def _table(self, cells: np.ndarray) -> pd.DataFrame:
        names = []
        for name in self.schema_.names:
            if name in self.schema_.classes:
                names += [f"{name}={level}" for level in self.schema_.classes[name]]
            else:
                names.append(name)
        columns = _accepted_names(names, self.estimator)
        return pd.DataFrame(self.encoding_.columns(cells).T, columns=columns, copy=False)

    def _scores(self, cells: np.ndarray) -> np.ndarray:
        return super()._scores(cells) if hasattr(self, "trees_") else self._own_scores(cells)

    def _own_scores(self, cells: np.ndarray) -> np.ndarray:
        estimator = self.estimator_
        table = self._table(cells)
        has_chances = hasattr(estimator, "predict_proba")
        if not is_classifier(estimator) and (self._predicts_quantity or not has_chances):
            return np.reshape(estimator.predict(table), (-1, 1))
        if has_chances:
            scores = estimator.predict_proba(table)
        elif hasattr(estimator, "decision_function"):
            margins = estimator.decision_function(table)
            scores = expit(margins)[:, None] if margins.ndim == 1 else softmax(margins, axis=1)
        else:
            scores = np.eye(len(self.classes_))[estimator.predict(table)]
        return np.asarray(scores)[:, -1:] if len(self.classes_) == 2 else np.asarray(scores)

    def predict_bands(self, X: Table) -> Bands:
        offer = getattr(getattr(self, "estimator_", None), "predict_bands", None)
        return offer(self._table(self._cells(X))) if offer else {}

    def _state(self) -> State:
        if not hasattr(self, "trees_"):
            raise unsavable(self.estimator)
        return super()._state()


def _accepted_names(names: list[str], estimator: BaseEstimator) -> list[str]:
    """Other estimators, and a step that picks columns by name, get the layers' own names."""
    parts = [estimator, *estimator.get_params().values()]
    libraries = {kind.__module__.partition(".")[0] for one in parts for kind in type(one).__mro__}
    signs = "|".join(REFUSED_SIGNS[name] for name in libraries & REFUSED_SIGNS.keys())
    if not signs or any(isinstance(one, ColumnTransformer) for one in parts):
        return names
    accepted: list[str] = []
    for name in names:
        plainer = re.sub(signs, "_", name)
        while plainer in accepted or (plainer != name and plainer in names):
            plainer += "_"
        accepted.append(plainer)
    return accepted
