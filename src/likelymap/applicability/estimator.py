"""The dissimilarity index and the area of applicability (Meyer and Pebesma 2021)."""

import copy
import math
from collections.abc import Callable, Mapping
from typing import Any, Self

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from scipy.spatial.distance import cdist
from sklearn.base import BaseEstimator
from sklearn.utils.validation import check_is_fitted

from likelymap.applicability.novelty import exdet, mess
from likelymap.applicability.predictor_space import PredictorSpace
from likelymap.applicability.weights import layer_weights
from likelymap.errors import InputError, listing
from likelymap.folds.held_out import held_out_distances, mean_held_out_distance
from likelymap.folds.splits import Splits
from likelymap.kernels.nearest import (
    PointTree,
    build_tree,
    count_within,
    nearest_distances,
    nearest_rows,
    summed_distances,
)
from likelymap.methods.contract import State
from likelymap.methods.schema import Schema
from likelymap.methods.settings import check_choice

# The mean distance is exact up to this many rows, and beyond it is taken from this many to all.
EXACT_MEAN_ROWS = 20_000
# The threshold can equal a real distance, and rounding must not decide that tie.
TIE_TOLERANCE = 1e-6
# Enough rows to sort into tight groups, and few enough to stay in the CPU's cache.
ROWS_AT_ONCE = 20_000
MOST_CANDIDATES = 4000
REASONS = ("inside", "beyond its range", "new combination", "unseen class", "no data")
INSIDE, BEYOND_RANGE, NEW_COMBINATION, UNSEEN_CLASS, NO_DATA = range(len(REASONS))

type Table = pd.DataFrame | np.ndarray


class Applicability(BaseEstimator):
    """How unlike the training rows a new row is, and whether the validation still speaks for it.

    The dissimilarity index is the distance to the nearest training row, in standardised and
    weighted layers, over the mean distance between training rows. A row is inside the area of
    applicability if it is no more dissimilar than held-out rows were from their training folds,
    outliers apart, and has no class that training lacked.

    Parameters
    ----------
    weights : dict, DataFrame or fitted model, optional
        Each layer's importance. They are equal by default, and negative ones count as zero.
    distance : {"euclidean", "mahalanobis"}, default="euclidean"
    rule : {"current", "vignette"}, default="current"
        "current" sets the threshold as CAST does today. "vignette" is its rule of 2020: the 95%
        quantile, over the mean distance to other folds.

    Attributes
    ----------
    threshold_ : float
        The largest dissimilarity inside the area.
    training_dissimilarity_ : ndarray of shape (n,)
        For each training row, to the training rows of its fold; NaN if it was never tested.
    mean_distance_ : float
        What distances are divided by.
    quantiles_ : dict
        Of the training dissimilarity.

    References
    ----------
    Meyer and Pebesma (2021).

    Examples
    --------
    >>> area = Applicability().fit(pd.DataFrame({"rain": [0.0, 1.0, 2.0, 3.0]}))
    >>> area.dissimilarity(pd.DataFrame({"rain": [3.0, 8.0]})).round(3).tolist()
    [0.0, 3.0]
    >>> area.applicable(pd.DataFrame({"rain": [3.0, 8.0]})).tolist()
    [True, False]
    """

    def __init__(
        self, weights: Any = None, *, distance: str = "euclidean", rule: str = "current"
    ) -> None:
        self.weights = weights
        self.distance = distance
        self.rule = rule

    def fit(self, X: Table, y: ArrayLike | None = None, *, folds: Any = None) -> Self:
        """Learn from the training rows.

        Parameters
        ----------
        X : DataFrame or ndarray of shape (n, layers)
        y : array-like of shape (n,), optional
            Only for a splitter that needs it.
        folds : array-like, iterable or splitter, optional
            A label per row, columns of labels for repeats, (train, test) pairs, or a splitter. By
            default each row is left out alone, with any exact copies of it.

        Returns
        -------
        self
        """
        check_choice(self, distance=["euclidean", "mahalanobis"], rule=["current", "vignette"])
        schema = Schema.of(X)
        cells = schema.cells(X, _precision(X))
        count = cells.shape[1]
        gaps = np.array(schema.names)[~np.isfinite(cells).all(axis=1)]
        if len(gaps):
            raise InputError(
                f"Training rows lack values for {listing(gaps)}. Drop those rows first."
            )
        self.weights_ = layer_weights(self.weights, schema.names)
        weights = np.array(list(self.weights_.values()))
        space = PredictorSpace.fit(schema, cells, weights, self.distance == "mahalanobis")
        if folds is None:
            folds = np.unique(cells, axis=1, return_inverse=True)[1].ravel()
        self._splits = splits = Splits.of(folds, X, y)

        points = space.project(cells)
        if self.rule == "vignette":
            mean = mean_held_out_distance(points, splits)
        else:
            sampled = points[:, np.random.default_rng(0).permutation(count)[:EXACT_MEAN_ROWS]]
            mean = summed_distances(build_tree(points), sampled).mean() / (count - 1)
        # In the space itself, the largest weight is 1.
        self.mean_distance_ = float(mean * (weights.max() if self.distance == "euclidean" else 1))
        self._index(space.shrunk(mean), cells)
        pooled = held_out_distances(self.points_, splits).astype(float)
        self.training_dissimilarity_ = self._per_row(pooled)
        levels = [0.25, 0.5, 0.75, 0.9, 0.95, 0.99, 1.0]
        self.quantiles_ = {f"{level:.0%}": float(np.quantile(pooled, level)) for level in levels}
        lower, upper, most = (self.quantiles_[level] for level in ("25%", "75%", "100%"))
        if self.rule == "vignette":
            self.threshold_ = self.quantiles_["95%"]
        else:
            self.threshold_ = min(upper + 1.5 * (upper - lower), most)
        return self

    def _per_row(self, pooled: np.ndarray) -> np.ndarray:
        tested = pd.Series(pooled, np.concatenate(self._splits.tests))
        return tested.groupby(level=0).mean().reindex(range(self._splits.count)).to_numpy()

    def _index(self, space: PredictorSpace, cells: np.ndarray) -> None:
        self.space_, self.cells_ = space, cells
        self.points_ = space.project(cells)
        self._tree = build_tree(self.points_)

    def _cells(self, X: Table) -> np.ndarray:
        check_is_fitted(self)
        return self.space_.schema.cells(X, _precision(X))

    def _search(
        self, cells: np.ndarray, search: Callable[[PointTree, np.ndarray], np.ndarray]
    ) -> np.ndarray:
        starts = range(0, max(1, cells.shape[1]), ROWS_AT_ONCE)
        parts = (self.space_.project(cells[:, start : start + ROWS_AT_ONCE]) for start in starts)
        return np.concatenate([search(self._tree, part) for part in parts])

    def dissimilarity(self, X: Table) -> np.ndarray:
        """The dissimilarity index of each row; NaN where a layer has no value.

        Parameters
        ----------
        X : DataFrame or ndarray of shape (n, layers)

        Returns
        -------
        ndarray of shape (n,)
        """
        return self._search(self._cells(X), nearest_distances)

    def point_density(self, X: Table) -> np.ndarray:
        """How many training rows lie within the threshold of each row; NaN where it lacks a value.

        Parameters
        ----------
        X : DataFrame or ndarray of shape (n, layers)

        Returns
        -------
        ndarray of shape (n,)

        References
        ----------
        Schumacher et al. (2025).
        """
        radius = self._radius
        return self._search(self._cells(X), lambda tree, part: count_within(tree, part, radius))

    def training_density(self) -> np.ndarray:
        """Each training row's point density among the training rows of its fold.

        Returns
        -------
        ndarray of shape (n,)
        """
        return self._per_row(held_out_distances(self.points_, self._splits, self._radius))

    @property
    def _radius(self) -> float:
        """Density counts rows strictly within the threshold, so one exactly at it must stay out."""
        if self.threshold_ in np.append(self.training_dissimilarity_, self.quantiles_["100%"]):
            return self.threshold_ * (1 - TIE_TOLERANCE)
        return self.threshold_

    def applicable(self, X: Table, dissimilarity: np.ndarray | None = None) -> np.ndarray:
        """Whether each row is inside the area.

        Parameters
        ----------
        X : DataFrame or ndarray of shape (n, layers)
        dissimilarity : ndarray of shape (n,), optional
            If it is at hand, it saves the search.

        Returns
        -------
        ndarray of bool, of shape (n,)
        """
        index = self.dissimilarity(X) if dissimilarity is None else dissimilarity
        inside = index <= self.threshold_ * (1 + TIE_TOLERANCE)
        schema = self.space_.schema
        if not schema.classes:
            return inside
        if schema.is_named:
            classes = Schema(list(schema.classes), schema.classes).cells(X)
        else:
            classes = self._cells(X)[self._is_class]
        return inside & (classes >= 0).all(axis=0)

    @property
    def _is_class(self) -> np.ndarray:
        return np.isin(self.space_.schema.names, list(self.space_.schema.classes))

    def why_outside(self, X: Table, inside: np.ndarray | None = None) -> pd.DataFrame:
        """Why each row is outside the area.

        Parameters
        ----------
        X : DataFrame or ndarray of shape (n, layers)
        inside : ndarray of bool, optional
            From :meth:`applicable`, if it is at hand.

        Returns
        -------
        DataFrame
            The ``reason``, and the ``layer`` in which the row is farthest from its nearest training
            row, with weights. Both are categoricals; rows inside have no layer.
        """
        inside = self.applicable(X) if inside is None else inside
        outside = np.flatnonzero(~inside)
        cells = self._cells(X)[:, outside]
        known = self.cells_
        is_class = self._is_class[:, None]
        nearest = known[:, self._search(cells, nearest_rows)]
        spreads = known.std(axis=1, keepdims=True)
        gaps = np.abs(cells - nearest) / np.where(spreads > 0, spreads, np.inf)
        # Two classes' columns differ by about 2 standard deviations each.
        gaps = np.where(is_class, 8**0.5 * (cells != nearest), gaps)
        gaps *= np.array(list(self.weights_.values()))[:, None]
        is_beyond = (cells < known.min(axis=1)[:, None]) | (cells > known.max(axis=1)[:, None])
        cases = [np.isnan(cells), is_beyond & is_class, is_beyond]
        reasons = np.select(cases, [NO_DATA, UNSEEN_CLASS, BEYOND_RANGE], NEW_COMBINATION)
        # No data outranks an unseen class, which outranks any gap.
        culprits = np.where(reasons >= UNSEEN_CLASS, 1e300 * reasons, gaps).argmax(axis=0)
        reason = np.full(len(inside), INSIDE)
        reason[outside] = reasons[culprits, np.arange(len(outside))]
        layer = np.full(len(inside), -1)
        layer[outside] = culprits
        layers = pd.Categorical.from_codes(layer, self.space_.schema.names)
        return pd.DataFrame({"reason": pd.Categorical.from_codes(reason, REASONS), "layer": layers})

    def mess(self, X: Table) -> pd.DataFrame:
        """The multivariate environmental similarity, which is negative outside a layer's range.

        Parameters
        ----------
        X : DataFrame or ndarray of shape (n, layers)

        Returns
        -------
        DataFrame
            The ``similarity``, and the numeric ``layer`` that sets it.

        References
        ----------
        Elith et al. (2010).
        """
        numeric = np.flatnonzero(~self._is_class)
        similarity, culprit = mess(self.cells_[numeric], self._cells(X)[numeric])
        codes = np.where(np.isnan(similarity), -1, numeric[culprit])
        layers = pd.Categorical.from_codes(codes, self.space_.schema.names)
        return pd.DataFrame({"similarity": similarity, "layer": layers})

    def exdet(self, X: Table) -> np.ndarray:
        """Novelty: below 0 outside a numeric layer's range, and above 1 for a new combination.

        Parameters
        ----------
        X : DataFrame or ndarray of shape (n, layers)

        Returns
        -------
        ndarray of shape (n,)

        References
        ----------
        Mesgaran et al. (2014).
        """
        return exdet(self.cells_[~self._is_class], self._cells(X)[~self._is_class])

    def next_sites(self, X: pd.DataFrame, count: int) -> pd.DataFrame:
        """The rows whose sampling would bring in most of the area, each given those before it.

        Parameters
        ----------
        X : DataFrame
            Rows that stand for the whole area.
        count : int
            There are fewer sites if all is covered sooner.

        Returns
        -------
        DataFrame
            The share of the area that each site would ``gain``, by its position in ``X``.
        """
        index = self.dissimilarity(X)
        schema = self.space_.schema
        outside = np.flatnonzero(~self.applicable(X, index) & ~np.isnan(index))
        rows = outside[:: max(1, math.ceil(len(outside) / MOST_CANDIDATES))]
        cells = self._cells(X)[:, rows]
        points = self.space_.project(cells).T
        covers = cdist(points, points) <= self.threshold_ * (1 + TIE_TOLERANCE)
        for name in schema.classes:  # only a site of an unseen class brings that class in
            labels = pd.factorize(X[name].iloc[rows])[0]
            covers &= (labels[:, None] == labels) | (cells[schema.names.index(name)] >= 0)
        gains: dict[int, float] = {}
        while len(gains) < count and covers.any():
            best = int(covers.sum(axis=1).argmax())
            gains[rows[best]] = covers[best].sum() * len(outside) / len(rows) / len(X)
            covers = covers[:, ~covers[best]]
        return pd.DataFrame({"gain": pd.Series(gains, dtype=float)})

    def relative_to(self, rows: np.ndarray) -> Self:
        """The same measure, but to the nearest of only some training rows.

        Parameters
        ----------
        rows : ndarray of int or bool

        Returns
        -------
        Applicability
        """
        narrowed = copy.copy(self)
        narrowed._index(self.space_, self.cells_[:, rows])
        return narrowed

    def to_state(self) -> State:
        """What a model file keeps of it.

        Returns
        -------
        dict
        """
        return {
            "settings": {"distance": self.distance, "rule": self.rule},
            "schema": self.space_.schema.to_state(),
            "centres": self.space_.centres,
            "matrix": self.space_.matrix,
        } | {name: getattr(self, f"{name}_") for name in _STORED}

    @classmethod
    def from_state(cls, state: State) -> Self:
        """Rebuild it, refusing parts that do not fit together.

        Parameters
        ----------
        state : dict
            From :meth:`to_state`.

        Returns
        -------
        Applicability
        """
        area = cls(state["weights"], **state["settings"])
        for name, kind in _STORED.items():
            if not isinstance(state[name], kind):
                raise TypeError(f"its {name} is of the wrong kind")
            setattr(area, f"{name}_", state[name])
        area.weights_ = {name: float(weight) for name, weight in state["weights"].items()}
        area.quantiles_ = {level: float(value) for level, value in state["quantiles"].items()}
        schema = Schema.from_state(state["schema"])
        space = PredictorSpace(schema, state["centres"], state["matrix"])
        cells = state["cells"]
        if (
            cells.shape != (len(space.centres), *area.training_dissimilarity_.shape)
            or cells.ndim != 2
            or cells.dtype not in (np.float32, np.float64)
            or len(area.weights_) != len(cells)
            or not np.isfinite(cells).all()
        ):
            raise ValueError("the training rows do not match the predictor space")
        if space.schema.table(cells).isna().any(axis=None):
            raise ValueError("a training row has a class that is not there")
        area._index(space, cells)
        if min(area.threshold_, area.mean_distance_, *area.weights_.values()) < 0:
            raise ValueError("a distance or a weight is negative")
        if not np.isfinite(area.points_).all():
            raise ValueError("the predictor space is not finite")
        return area


_STORED = {
    "weights": Mapping,
    "cells": np.ndarray,
    "training_dissimilarity": np.ndarray,
    "quantiles": Mapping,
    "mean_distance": float,
    "threshold": float,
}


def _precision(X: Table) -> type:
    """float32 loses nothing of a raster, but would blur a table of northings."""
    if not isinstance(X, pd.DataFrame):
        return np.float32 if getattr(X, "dtype", None) == np.float32 else np.float64
    numeric = [kind for kind in X.dtypes if pd.api.types.is_numeric_dtype(kind)]
    return np.float32 if all(kind == np.float32 for kind in numeric) else np.float64
