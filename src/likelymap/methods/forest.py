"""Random forests."""

from typing import Any, ClassVar

import numpy as np
import sklearn
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor

from likelymap.data.response import Task
from likelymap.methods.context import Context
from likelymap.methods.settings import check_number
from likelymap.methods.tree_ensembles import Tree, TreeEnsemble, TreeMethod
from likelymap.options import SEED


class Forest(TreeMethod):
    """A random forest for any of the four tasks.

    For presences, each tree gets a bootstrap sample of them and as many background rows, so the
    background cannot drown them (Valavi et al. 2021, Ecography 44).

    Parameters
    ----------
    task
        "presence-only", "presence-absence", "classes" or "quantity".
    n_estimators
        The number of trees.
    max_features
        Layers tried at each split, as in scikit-learn. By default a third of them (at least two)
        for a quantity, and otherwise their square root.
    min_samples_split
        The fewest distinct rows that are split. By default 5 for a quantity, 10 for presence and
        absence, where leaves should be probabilities, and otherwise 2.
    min_samples_leaf, max_depth
        As in scikit-learn.
    max_samples
        The most rows drawn for a tree, which bounds the time and the size of the model.
    splitter
        "best", or "random" for extremely randomised trees.

    Examples
    --------
    >>> forest = Forest("quantity").fit([[0], [2], [10], [12]] * 9, [1, 1, 7, 7] * 9)
    >>> forest.predict([[1], [11]]).tolist()
    [1.0, 7.0]
    """

    tuning_grid: ClassVar = {"max_features": [None, 1, 0.7], "min_samples_leaf": [1, 5]}
    _SMALLEST_SPLIT: ClassVar[dict[str, int]] = {Task.QUANTITY: 5, Task.PRESENCE_ABSENCE: 10}

    def __init__(
        self,
        task: str = Task.PRESENCE_ONLY.value,
        *,
        n_estimators: int = 200,
        max_features: int | float | str | None = None,
        min_samples_split: int | None = None,
        min_samples_leaf: int = 1,
        max_depth: int | None = None,
        max_samples: int = 20_000,
        splitter: str = "best",
        random_state: int | None = SEED,
    ) -> None:
        self.task = task
        self.n_estimators = n_estimators
        self.max_features = max_features
        self.min_samples_split = min_samples_split
        self.min_samples_leaf = min_samples_leaf
        self.max_depth = max_depth
        self.max_samples = max_samples
        self.splitter = splitter
        self.random_state = random_state

    def _learn(self, cells: np.ndarray, observed: np.ndarray, context: Context | None) -> None:
        check_number(self, "n_estimators", 1, 100_000, whole=True)
        check_number(self, "max_samples", 100, 10**9, whole=True)
        is_many = not self._predicts_quantity and len(self.classes_) != 2
        table = self._encode(cells, observed)
        # scikit-learn takes values within 1e-7 for equal, and a variance below 2e-16 for none.
        # Powers of two lift small ones past that, and are undone exactly.
        lifts = 40 - np.frexp(np.abs(table).max(axis=0))[1]
        table, response_lift = np.ldexp(table, lifts), 0
        if self._predicts_quantity:
            response_lift = max(0, -np.frexp(np.ptp(observed))[1])
            observed = np.ldexp(observed, response_lift)

        strata = [np.arange(len(observed))]
        if Task(self.task) == Task.PRESENCE_ONLY:
            strata = [np.flatnonzero(observed == label) for label in range(len(self.classes_))]
        size = min(*map(len, strata), self.max_samples // len(strata))
        random = np.random.default_rng(self.random_state)
        # On 0 and 1, least squares picks the same splits as the Gini index, in less time.
        grower = (DecisionTreeClassifier if is_many else DecisionTreeRegressor)(
            **self._tree_settings(table.shape[1]),
            random_state=np.random.RandomState(random.integers(1 << 32)),
        )
        trees = []
        for number in range(self.n_estimators):
            drawn = [random.choice(stratum, size) for stratum in strata]
            rows, repeats = np.unique(np.concatenate(drawn), return_counts=True)
            with sklearn.config_context(skip_parameter_validation=number > 0, assume_finite=True):
                grower.fit(table[rows], observed[rows], repeats * 1.0, check_input=False)
            tree = Tree.from_scikit_learn(grower)
            tree = tree._replace(
                threshold=np.ldexp(tree.threshold, -lifts[tree.column.clip(0)]),
                values=np.ldexp(tree.values, -response_lift),
            )
            if is_many:  # a sample may lack a class
                tree = tree._replace(
                    values=tree.values @ np.eye(len(self.classes_))[grower.classes_]
                )
            trees.append(tree)
        self.trees_ = TreeEnsemble.of(trees, divisor=len(trees))

    def _tree_settings(self, width: int) -> dict[str, Any]:
        usual = min(width, max(2, width // 3)) if self._predicts_quantity else "sqrt"
        return {
            "max_features": usual if self.max_features is None else self.max_features,
            "min_samples_split": self.min_samples_split or self._SMALLEST_SPLIT.get(self.task, 2),
            "min_samples_leaf": self.min_samples_leaf,
            "max_depth": self.max_depth,
            "splitter": self.splitter,
        }
