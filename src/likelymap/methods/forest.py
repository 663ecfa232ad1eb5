"""Random forests."""

from dataclasses import KW_ONLY, dataclass
from typing import ClassVar

import numpy as np
import sklearn
from sklearn.tree import BaseDecisionTree, DecisionTreeClassifier, DecisionTreeRegressor

from likelymap.data.response import Task
from likelymap.methods.context import Context
from likelymap.methods.settings import check_number
from likelymap.methods.tree_ensembles import Tree, TreeEnsemble, TreeMethod
from likelymap.options import SEED

SMALLEST_SPLIT = {Task.QUANTITY: 5, Task.PRESENCE_ABSENCE: 10}


@dataclass(eq=False, repr=False)
class Forest(TreeMethod):
    """A random forest for any of the four tasks.

    For presences, each tree gets a bootstrap sample of them and as many background rows, so the
    background cannot drown them.

    Parameters
    ----------
    task : {"presence-only", "presence-absence", "classes", "quantity"}, default=None
        If None, the task of the run that fits it, and outside a run "presence-only".
    n_estimators : int, default=200
        The number of trees.
    max_features : int, float or str, default=None
        Layers tried at each split, as in scikit-learn. By default a third of them (at least two)
        for a quantity, and otherwise their square root.
    min_samples_split : int, default=None
        The fewest distinct rows that are split. By default 5 for a quantity, 10 for presence and
        absence, where leaves should be probabilities, and otherwise 2.
    min_samples_leaf, max_depth : int, default=1 and None
        As in scikit-learn.
    max_samples : int, default=20000
        The most rows drawn for a tree, which bounds the time and the size of the model.
    splitter : {"best", "random"}, default="best"
        "random" gives extremely randomised trees.
    random_state : int or None, default=0
        At 0 or None, a run gives it the run's seed.

    References
    ----------
    Valavi et al. (2021), Ecography 44.

    Examples
    --------
    >>> forest = Forest("quantity").fit([[0], [2], [10], [12]] * 9, [1, 1, 7, 7] * 9)
    >>> forest.predict([[1], [11]]).tolist()
    [1.0, 7.0]
    """

    task: str | None = None
    _: KW_ONLY
    n_estimators: int = 200
    max_features: int | float | str | None = None
    min_samples_split: int | None = None
    min_samples_leaf: int = 1
    max_depth: int | None = None
    max_samples: int = 20_000
    splitter: str = "best"
    random_state: int | None = SEED

    tuning_grid: ClassVar = {"max_features": [None, 1, 0.7], "min_samples_leaf": [1, 5]}

    def _learn(self, cells: np.ndarray, observed: np.ndarray, context: Context | None) -> None:
        check_number(self, "n_estimators", 1, 100_000, whole=True)
        check_number(self, "max_samples", 100, 10**9, whole=True)
        table = self._encode(cells, observed)
        # scikit-learn takes values within 1e-7 for equal, and a variance below 2e-16 for none.
        # Powers of two lift small ones past that, and are undone exactly.
        lifts = 40 - np.frexp(np.abs(table).max(axis=0))[1]
        table = np.ldexp(table, lifts)
        response_lift = 0
        if self._predicts_quantity:
            response_lift = max(0, -np.frexp(np.ptp(observed))[1])
            observed = np.ldexp(observed, response_lift)

        strata = [np.arange(len(observed))]
        if self._task.has_background:
            strata = [np.flatnonzero(observed == label) for label in range(len(self.classes_))]
        size = min(*map(len, strata), self.max_samples // len(strata))
        random = np.random.default_rng(self.random_state)
        grower = self._grower(table.shape[1], np.random.RandomState(random.integers(1 << 32)))
        trees = []
        for number in range(self.n_estimators):
            drawn = [random.choice(stratum, size) for stratum in strata]
            rows, repeats = np.unique(np.concatenate(drawn), return_counts=True)
            with sklearn.config_context(skip_parameter_validation=number > 0, assume_finite=True):
                grower.fit(table[rows], observed[rows], repeats * 1.0, check_input=False)
            tree = Tree.from_scikit_learn(grower)
            threshold = np.ldexp(tree.threshold, -lifts[tree.column.clip(0)])
            values = np.ldexp(tree.values, -response_lift)
            if self._has_many_classes:  # a sample may lack a class
                values = values @ np.eye(len(self.classes_))[grower.classes_]
            trees.append(tree._replace(threshold=threshold, values=values))
        self.trees_ = TreeEnsemble.of(trees, divisor=len(trees))

    def _grower(self, width: int, random: np.random.RandomState) -> BaseDecisionTree:
        # On 0 and 1, least squares picks the same splits as the Gini index, in less time.
        kind = DecisionTreeClassifier if self._has_many_classes else DecisionTreeRegressor
        usual_features = min(width, max(2, width // 3)) if self._predicts_quantity else "sqrt"
        usual_split = SMALLEST_SPLIT.get(self._task, 2)
        return kind(
            max_features=usual_features if self.max_features is None else self.max_features,
            min_samples_split=self.min_samples_split if self.min_samples_split else usual_split,
            min_samples_leaf=self.min_samples_leaf,
            max_depth=self.max_depth,
            splitter=self.splitter,
            random_state=random,
        )
