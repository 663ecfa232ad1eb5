"""Our folds as a scikit-learn splitter."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd
from affine import Affine
from sklearn.model_selection import BaseCrossValidator

import likelymap.defaults as defaults
from likelymap.data.earth import Earth
from likelymap.data.grid import Grid, read_crs
from likelymap.data.layers import Layers
from likelymap.data.response import Task
from likelymap.errors import InputError
from likelymap.folds.folds import TARGETS, Folds, Rows, split_rows
from likelymap.folds.schemes import Plan
from likelymap.folds.sites import unbroken
from likelymap.mapping.survey import survey_layers
from likelymap.mapping.workers import Workers

MOST_CLASSES = 20


class SpatialFolds(BaseCrossValidator):
    """Any of likelymap's folds, for ``cross_val_score`` and ``GridSearchCV``.

    Parameters
    ----------
    coordinates
        An x and a y for each row. As a DataFrame it is matched to ``X`` by index, so that it also
        serves inside an outer cross-validation.
    scheme
        "knndm", "random", "loo", "buffer", "nndm", "cluster", "group", "blocks", "hexagons",
        "predictors", "time", "space-time" or "forward".
    crs
        Of the coordinates. Without one they are flat, unless ``area`` is layers that have one.
    area
        What is to be mapped: :class:`Layers`, or points spread over it, or for "predictors" a table
        of their layers. By default the coordinates' bounding box.
    size
        Of blocks or buffers, in metres; by default the range of a variogram.
    groups, times
        A value for each row, for the schemes that need them. ``split`` also takes ``groups``.
    background
        Whether rows where y is 0 are background, which follows the nearest presence.

    Examples
    --------
    >>> places = [[0, 0], [0, 1], [9, 0], [9, 1]]
    >>> [test.tolist() for _, test in SpatialFolds(places, "cluster", n_splits=2).split(places)]
    [[0, 1], [2, 3]]
    """

    def __init__(
        self,
        coordinates: Any,
        scheme: str = defaults.FOLD_SCHEME,
        *,
        n_splits: int = defaults.FOLD_COUNT,
        crs: Any = None,
        area: Any = None,
        size: float | None = None,
        groups: Any = None,
        times: Any = None,
        background: bool = False,
        random_state: int = defaults.SEED,
    ) -> None:
        self.coordinates = coordinates
        self.scheme = scheme
        self.n_splits = n_splits
        self.crs = crs
        self.area = area
        self.size = size
        self.groups = groups
        self.times = times
        self.background = background
        self.random_state = random_state

    def split(
        self, X: Any, y: Any = None, groups: Any = None
    ) -> Iterator[tuple[np.ndarray, np.ndarray]]:
        return iter(self.folds(X, y, groups).splits)

    def get_n_splits(self, X: Any = None, y: Any = None, groups: Any = None) -> int:
        return len(self.folds(self.coordinates if X is None else X, y, groups).splits)

    def folds(self, X: Any, y: Any = None, groups: Any = None) -> Folds:
        """The folds with their notes and distance distributions."""
        places = _aligned(self.coordinates, X).astype(float)
        if places.shape[1:] != (2,) or not np.isfinite(places).all():
            raise InputError("The coordinates must be a finite x and y for each row.")
        given = {"group": self.groups if groups is None else groups, "time": self.times}
        attributes = pd.DataFrame(
            {name: _aligned(one, X) for name, one in given.items() if one is not None}
        )
        task, observed = _response(np.zeros(len(places)) if y is None else np.ravel(y))
        if self.background and y is not None:
            if task != Task.PRESENCE_ABSENCE:
                raise InputError("With background, y must be 1 for presences and 0 for the rest.")
            task = Task.PRESENCE_ONLY
        earth, targets, area = self._domain(places)
        table = pd.DataFrame(X).rename(columns=str) if self.scheme == "predictors" else None
        # Numbered in the rows' order, because that is how CAST breaks ties.
        sites = pd.factorize(places[:, 0] + 1j * places[:, 1])[0]
        rows = Rows(
            places[:, 0],
            places[:, 1],
            earth,
            targets,
            task,
            observed,
            sites,
            attributes,
            table,
            area,
        )
        columns = (name if name in attributes else None for name in given)
        return split_rows(
            Plan(self.scheme, self.n_splits, self.size, *columns), rows, self.random_state
        )

    def _domain(self, places: np.ndarray) -> tuple[Earth, np.ndarray, pd.DataFrame | None]:
        if isinstance(self.area, Layers):
            layers = self.area
            _, (sample,) = survey_layers(
                layers, np.empty(0, int), [TARGETS], self.random_state, Workers()
            )
            return (
                layers.earth,
                layers.earth.positions(*layers.grid.centres(sample.cells)),
                layers.table(sample.values),
            )
        earth, targets = around(places, read_crs(self.crs))
        if self.area is None:
            return earth, targets, None
        if self.scheme == "predictors":
            return (
                earth,
                np.resize(targets, (len(self.area), targets.shape[1])),
                pd.DataFrame(self.area).rename(columns=str),
            )
        return earth, earth.positions(*np.asarray(self.area, float).T), None


def _response(y: np.ndarray) -> tuple[Task, np.ndarray]:
    """Fractions, or many whole numbers such as counts, are a quantity and not classes."""
    labels, codes = np.unique(y, return_inverse=True)
    if labels.tolist() == [0, 1]:
        return Task.PRESENCE_ABSENCE, codes
    if y.dtype.kind in "iuf" and (len(labels) > MOST_CLASSES or np.any(labels % 1)):
        return Task.QUANTITY, y.astype(float)
    return Task.CLASSES, codes


def around(places: np.ndarray, crs: Any) -> tuple[Earth, np.ndarray]:
    """With no layers: how to measure the points' bounding box, and positions spread over it."""
    x, y = unbroken(places[:, 0], crs), places[:, 1]
    side = int(TARGETS**0.5)
    steps = np.maximum([np.ptp(x), np.ptp(y)], 1e-6) / side
    grid = Grid(Affine(steps[0], 0, x.min(), 0, -steps[1], y.max()), side, side, crs)
    earth = Earth(grid if crs is not None else Grid(Affine.scale(1, -1), 1, 1))
    return earth, earth.positions(*grid.centres(np.arange(side**2)))


def _aligned(values: Any, X: Any) -> np.ndarray:
    tables = pd.DataFrame | pd.Series
    are_indexed = isinstance(values, tables) and isinstance(X, tables) and values.index.is_unique
    if are_indexed and X.index.isin(values.index).all():
        values = values.loc[X.index]
    if len(values) != len(X):
        raise InputError(
            f"There are {len(values)} places for {len(X)} rows. Give both as DataFrames, to "
            "match them by index."
        )
    return np.asarray(values)
