"""Other libraries' tree ensembles in our form."""

from typing import Any

import numpy as np
from sklearn.base import BaseEstimator, is_classifier
from sklearn.tree import BaseDecisionTree

from likelymap.methods.tree_ensembles import Tree, TreeEnsemble, round_down

# Treelite's names for what is done to the summed leaves.
LINK_OF = {
    "identity": "identity",
    "identity_multiclass": "identity",
    "sigmoid": "logistic",
    "exponential": "exponential",
    "softmax": "softmax",
}
STRICTLY_LESS = 2  # Treelite's code for a split by <


def convert_trees(estimator: BaseEstimator) -> TreeEnsemble | None:
    """The fitted estimator's trees, or None if it is not an ensemble that we can read."""
    members = getattr(estimator, "estimators_", [estimator])
    if isinstance(members, list) and all(isinstance(tree, BaseDecisionTree) for tree in members):
        trees = [Tree.from_scikit_learn(tree) for tree in members]
        if len({tree.values.shape[1] for tree in trees}) != 1:
            return None
        if is_classifier(estimator) and trees[0].values.shape[1] == 2:
            trees = [tree._replace(values=tree.values[:, 1:]) for tree in trees]
        return TreeEnsemble.of(trees, divisor=len(trees))
    library = type(estimator).__module__.split(".")[0]
    if library in ("lightgbm", "xgboost") or "GradientBoosting" in type(estimator).__name__:
        return _convert_boosted(estimator, library)
    return None


def _convert_boosted(estimator: BaseEstimator, library: str) -> TreeEnsemble | None:
    import treelite

    try:
        if library == "lightgbm":
            model = treelite.frontend.from_lightgbm(estimator.booster_)
        elif library == "xgboost":
            model = treelite.frontend.from_xgboost(estimator.get_booster())
        else:
            model = treelite.sklearn.import_model(estimator)
    except treelite.TreeliteError, NotImplementedError:
        return None
    header: Any = model.get_header_accessor()
    link = LINK_OF.get(str(header.get_field("postprocessor")))
    if link is None or np.prod(header.get_field("leaf_vector_shape")) != 1:
        return None
    offset = np.array(header.get_field("base_scores"), float)
    trees = []
    for number, output in enumerate(header.get_field("class_id")):
        field = model.get_tree_accessor(number).get_field
        left, right, column, threshold, comparison, leaf = (
            np.array(field(name))
            for name in ("cleft", "cright", "split_index", "threshold", "cmp", "leaf_value")
        )
        below = round_down(np.nextafter(threshold.astype(float), -np.inf))
        threshold = np.where(comparison == STRICTLY_LESS, below, threshold)
        values = np.outer(leaf, np.eye(len(offset))[output])
        trees.append(Tree(left, right, column, threshold, values))
    try:
        return TreeEnsemble.of(trees, 1, offset, link)
    except ValueError:  # pruning can leave nodes that belong to no tree
        return None
