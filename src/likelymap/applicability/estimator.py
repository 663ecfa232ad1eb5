"""The dissimilarity index and the area of applicability (Meyer and Pebesma 2021)."""

import copy
from collections.abc import Mapping
from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator
from sklearn.utils.validation import check_is_fitted

from likelymap.applicability.space import PredictorSpace
from likelymap.data.names import find_name
from likelymap.errors import InputError, listing
from likelymap.kernels.nearest import build_tree, nearest_distances, summed_distances
from likelymap.methods.contract import State
from likelymap.methods.schema import Schema

# The mean distance is exact up to this many rows, and beyond it is taken from this many to all.
EXACT_MEAN_ROWS = 20_000
# The threshold can equal a real distance, and rounding must not decide that tie.
TIE_TOLERANCE = 1e-6
# Enough rows to sort into tight groups, and few enough to stay in the CPU's cache.
ROWS_AT_ONCE = 20_000


class Applicability(BaseEstimator):
    """How unlike the training rows a new row is, and whether the validation still speaks for it.

    The dissimilarity index is the distance to the nearest training row, in standardised and
    weighted layers, over the mean distance between training rows. A row is inside the area of
    applicability if it is no more dissimilar than held-out rows were from their training folds,
    outliers apart, and has no class that training lacked.

    Parameters
    ----------
    weights
        Each layer's importance, by name; equal by default. Negative weights count as zero.

    Attributes
    ----------
    threshold_
        The largest dissimilarity inside the area.
    training_dissimilarity_
        For each training row, to the nearest row of another fold.
    mean_distance_
        The mean distance between training rows.

    Examples
    --------
    >>> area = Applicability().fit(pd.DataFrame({"rain": [0.0, 1.0, 2.0, 3.0]}))
    >>> area.dissimilarity(pd.DataFrame({"rain": [3.0, 8.0]})).round(3).tolist()
    [0.0, 3.0]
    """

    def __init__(self, weights: Mapping[str, float] | None = None) -> None:
        self.weights = weights

    def fit(self, X: Any, y: Any = None, *, folds: Any = None) -> Self:
        """Learn from the training rows. ``folds`` labels each row; by default each is its own."""
        schema = Schema.of(X)
        cells = schema.cells(X, _precision(X))
        count = cells.shape[1]
        if gaps := [
            name
            for name, row in zip(schema.names, cells, strict=True)
            if not np.isfinite(row).all()
        ]:
            raise InputError(
                f"Training rows lack values for {listing(gaps)}. Drop those rows first."
            )
        groups = np.arange(count) if folds is None else pd.factorize(np.asarray(folds))[0]
        if len(groups) != count or groups.min() < 0 or groups.max() == 0:
            raise InputError(f"Give a fold for each of the {count} rows, and at least two folds.")

        weights = self._weights(schema)
        space = PredictorSpace.fit(schema, cells, weights)
        points = space.project(cells)
        sampled = points[:, np.random.default_rng(0).permutation(count)[:EXACT_MEAN_ROWS]]
        mean = summed_distances(build_tree(points), sampled).mean() / (count - 1)
        self.mean_distance_ = float(mean * weights.max())  # the space's largest weight is 1
        self.space_ = space.shrunk(mean)
        self._index(self.space_.project(cells))
        held_out = nearest_distances(self._tree, self.points_, (groups, groups)).astype(float)
        self.training_dissimilarity_ = held_out
        lower, upper = np.quantile(held_out, [0.25, 0.75])
        self.threshold_ = float(min(upper + 1.5 * (upper - lower), held_out.max()))
        return self

    def _weights(self, schema: Schema) -> np.ndarray:
        if self.weights is None:
            return np.ones(len(schema.names))
        given = {
            find_name(name, schema.names, "layer", "the table"): weight
            for name, weight in dict(self.weights).items()
        }
        if lacking := [name for name in schema.names if not np.isfinite(given.get(name, np.nan))]:
            raise InputError(
                f"There is no weight for {listing(lacking)}. Give 0 to ignore a layer."
            )
        return np.maximum([float(given[name]) for name in schema.names], 0)

    def _index(self, points: np.ndarray) -> None:
        self.points_, self._tree = points, build_tree(points)

    def dissimilarity(self, X: Any) -> np.ndarray:
        """The dissimilarity index of each row; NaN where a layer has no value."""
        check_is_fitted(self)
        cells = self.space_.schema.cells(X, _precision(X))
        index = np.empty(cells.shape[1], np.float32)
        for start in range(0, len(index), ROWS_AT_ONCE):
            rows = slice(start, start + ROWS_AT_ONCE)
            index[rows] = nearest_distances(self._tree, self.space_.project(cells[:, rows]))
        return index

    def applicable(self, X: Any, dissimilarity: np.ndarray | None = None) -> np.ndarray:
        """Whether each row is inside the area. Pass its ``dissimilarity`` if that is at hand."""
        index = self.dissimilarity(X) if dissimilarity is None else dissimilarity
        inside = index <= self.threshold_ * (1 + TIE_TOLERANCE)
        schema = self.space_.schema
        if schema.classes:
            inside &= (Schema(list(schema.classes), schema.classes).cells(X) >= 0).all(axis=0)
        return inside

    def relative_to(self, rows: np.ndarray) -> Self:
        """The same measure, but to the nearest of only some training rows."""
        narrowed = copy.copy(self)
        narrowed._index(self.points_[:, rows])
        return narrowed

    def to_state(self) -> State:
        return {
            "weights": self.weights,
            "schema": self.space_.schema.to_state(),
            "centres": self.space_.centres,
            "matrix": self.space_.matrix,
            "points": self.points_,
            "training_dissimilarity": self.training_dissimilarity_,
            "mean_distance": self.mean_distance_,
            "threshold": self.threshold_,
        }

    @classmethod
    def from_state(cls, state: State) -> Self:
        area = cls(state["weights"])
        area.space_ = PredictorSpace(
            Schema.from_state(state["schema"]), state["centres"], state["matrix"]
        )
        area.training_dissimilarity_ = state["training_dissimilarity"]
        shape = area.space_.matrix.shape[1], len(area.training_dissimilarity_)
        if state["points"].shape != shape or not np.isfinite(state["points"]).all():
            raise ValueError("the training rows do not match the predictor space")
        area._index(state["points"])
        area.mean_distance_, area.threshold_ = (
            float(state["mean_distance"]),
            float(state["threshold"]),
        )
        return area


def _precision(X: Any) -> type:
    """float32 loses nothing of a raster, but would blur a table of northings."""
    if not isinstance(X, pd.DataFrame):
        return np.float32 if getattr(X, "dtype", None) == np.float32 else np.float64
    numeric = [kind for kind in X.dtypes if pd.api.types.is_numeric_dtype(kind)]
    return np.float32 if all(kind == np.float32 for kind in numeric) else np.float64
