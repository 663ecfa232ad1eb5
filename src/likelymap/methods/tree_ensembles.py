"""Tree ensembles as plain arrays, whichever library grew them."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy.special import expit, softmax
from sklearn.tree import BaseDecisionTree

from likelymap.kernels.trees import pack_trees, sum_leaves
from likelymap.methods.contract import Method, State
from likelymap.methods.schema import Encoding

LINKS: dict[str, Callable[[np.ndarray], np.ndarray]] = {
    "identity": lambda sums: sums,
    "logistic": expit,
    "exponential": np.exp,
    "softmax": lambda sums: softmax(sums, axis=1),
}


class Tree(NamedTuple):
    """One tree, with an entry per node. A leaf has a negative child; node 0 is the root."""

    left: np.ndarray
    right: np.ndarray
    column: np.ndarray
    threshold: np.ndarray  # a value at or below it goes left
    values: np.ndarray  # nodes x outputs

    @classmethod
    def from_scikit_learn(cls, estimator: BaseDecisionTree) -> Tree:
        tree = estimator.tree_
        values = tree.value.reshape(tree.node_count, -1)
        return cls(tree.children_left, tree.children_right, tree.feature, tree.threshold, values)


@dataclass(eq=False)
class TreeEnsemble:
    """Predicts link(offset + the sum of the leaves / divisor). Links are as in the kernel."""

    roots: np.ndarray
    children: np.ndarray
    columns: np.ndarray
    thresholds: np.ndarray
    leaves: np.ndarray
    offset: np.ndarray
    divisor: float
    link: str

    def __post_init__(self) -> None:
        count = len(self.children)
        is_sound = (
            self.link in LINKS
            and all(part.dtype.kind == "i" for part in (self.roots, self.children, self.columns))
            and (self.children.shape, self.columns.shape) == ((count, 2), (count,))
            and (self.thresholds.shape, self.thresholds.dtype) == ((count,), np.float32)
            and (self.roots.ndim, self.leaves.ndim) == (1, 2)
            and self.offset.shape == self.leaves.shape[1:]
            and min(self.roots.size, self.leaves.size, self.divisor) > 0
            and self.columns.min(initial=0) >= 0
            and np.isfinite(self.leaves).all()
            and not np.isnan(self.thresholds).any()
        )
        if not is_sound:
            raise ValueError("the trees' arrays do not fit together")
        self._packed = pack_trees(
            self.roots, self.children, self.columns, self.thresholds, self.leaves
        )

    @classmethod
    def of(
        cls,
        trees: Sequence[Tree],
        divisor: float,
        offset: Iterable[float] | None = None,
        link: str = "identity",
    ) -> TreeEnsemble:
        left, right, column, threshold, values = map(np.concatenate, zip(*trees, strict=True))
        sizes = [len(tree.left) for tree in trees]
        firsts = np.cumsum([0, *sizes[:-1]])
        is_leaf = left < 0
        links = np.where(is_leaf, 2 * np.cumsum(is_leaf) - 1, 2 * np.cumsum(~is_leaf) - 2)
        children = (np.column_stack([left, right]) + firsts.repeat(sizes)[:, None])[~is_leaf]
        return cls(
            links[firsts].astype(np.int32),
            links[children].astype(np.int32),
            column[~is_leaf].astype(np.int32),
            round_down(threshold[~is_leaf]),
            values[is_leaf].astype(float),
            np.zeros(values.shape[1]) if offset is None else np.array(offset, float),
            divisor,
            link,
        )

    def predict(self, columns: np.ndarray) -> np.ndarray:
        """From columns x cells to cells x outputs."""
        if self.columns.max(initial=0) >= len(columns):
            raise ValueError("the trees use a column that is not there")
        sums = sum_leaves(self._packed, columns)[:, : len(self.offset)]
        sums /= self.divisor
        sums += self.offset
        return LINKS[self.link](sums)

    def to_state(self) -> State:
        return {name: value for name, value in vars(self).items() if name != "_packed"}


def round_down(thresholds: np.ndarray) -> np.ndarray:
    """To float32, so that every float32 value falls on the same side as before."""
    with np.errstate(over="ignore"):
        nearest = thresholds.astype(np.float32)
    return np.where(nearest > thresholds, np.nextafter(nearest, np.float32(-np.inf)), nearest)


class TreeMethod(Method):
    """A method that learns an encoding of the class layers and an ensemble of trees."""

    encoding_: Encoding
    trees_: TreeEnsemble

    @property
    def _has_many_classes(self) -> bool:
        return not self._predicts_quantity and len(self.classes_) != 2

    def _encode(self, cells: np.ndarray, observed: np.ndarray) -> np.ndarray:
        """Learn the classes' mean responses, and return the rows x columns to grow trees on."""
        targets = observed[:, None] * 1.0
        if self._has_many_classes:
            targets = np.eye(len(self.classes_))[observed]
        self.encoding_ = Encoding.by_response(self.schema_, cells, targets)
        return np.ascontiguousarray(self.encoding_.columns(cells).T)

    def _scores(self, cells: np.ndarray) -> np.ndarray:
        return self.trees_.predict(self.encoding_.columns(cells))

    def _state(self) -> State:
        return {"encoding": self.encoding_.tables, "trees": self.trees_.to_state()}

    def _restore(self, state: State) -> None:
        self.encoding_ = Encoding(self.schema_, state["encoding"])
        self.trees_ = TreeEnsemble(**state["trees"])
