"""Our folds as a scikit-learn splitter."""

from collections.abc import Iterator
from dataclasses import KW_ONLY, dataclass

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from sklearn.model_selection import BaseCrossValidator

from likelymap.data.bounds import bounding_box
from likelymap.data.cells import Places
from likelymap.data.earth import Earth
from likelymap.data.grid import CrsLike, read_crs
from likelymap.data.layers import Layers
from likelymap.data.response import Task
from likelymap.errors import InputError
from likelymap.folds.folds import Folds, make_folds
from likelymap.mapping.study_area import survey_area
from likelymap.mapping.workers import Workers
from likelymap.options import SEED, FoldOptions, changed_options, from_keywords
from likelymap.samples import Samples, Targets
from likelymap.spelling import spelling_as

MOST_CLASSES = 20
KEYWORDS = {"folds": "scheme", "fold_count": "n_splits", "fold_size": "size"}
KEYWORDS |= {"group": "groups", "time": "times"}

type Table = pd.DataFrame | pd.Series | np.ndarray | list


@dataclass(eq=False, repr=False)
class SpatialFolds(BaseCrossValidator):
    """Any of likelymap's folds, for ``cross_val_score`` and ``GridSearchCV``.

    Parameters
    ----------
    coordinates : array-like of shape (rows, 2)
        An x and a y for each row. As a DataFrame it is matched to ``X`` by index, so that it also
        serves inside an outer cross-validation.
    scheme : str, default="knndm"
        Also "random", "loo", "buffer", "nndm", "cluster", "group", "blocks", "hexagons",
        "predictors", "time", "space-time" or "forward". As in :func:`fit`, ``size``, ``groups``
        and ``times`` each imply their kind, and are refused by a kind that would not use them.
    n_splits : int, default=5
        How many folds.
    crs : str or pyproj.CRS, optional
        Of the coordinates. Without one they are flat, unless ``area`` is layers that have one.
    area : Layers or array-like, optional
        What is to be mapped: layers, or points spread over it, or for "predictors" a table of
        their layers. By default the coordinates' bounding box.
    size : float, optional
        Of blocks or buffers, in metres; by default the range of a variogram.
    groups, times : array-like, optional
        A value for each row. ``split`` also takes ``groups``.
    background : bool, default=False
        Whether rows where y is 0 are background, which follows the nearest presence.
    random_state : int, default=0
        The same seed gives the same folds.

    References
    ----------
    Linnenbrink et al. (2024) for kNNDM, and Milà et al. (2022) for NNDM.

    Examples
    --------
    >>> places = [[0, 0], [0, 1], [9, 0], [9, 1]]
    >>> [test.tolist() for _, test in SpatialFolds(places, "cluster", n_splits=2).split(places)]
    [[0, 1], [2, 3]]
    """

    coordinates: Table
    scheme: str = FoldOptions.folds
    _: KW_ONLY
    n_splits: int = FoldOptions.fold_count
    crs: CrsLike | None = None
    area: Layers | Table | None = None
    size: float | None = None
    groups: Table | None = None
    times: Table | None = None
    background: bool = False
    random_state: int = SEED

    def split(
        self, X: Table, y: ArrayLike | None = None, groups: Table | None = None
    ) -> Iterator[tuple[np.ndarray, np.ndarray]]:
        """Split rows into folds.

        Parameters
        ----------
        X, y, groups : array-like
            The rows; and optionally their response, which folds balance, and their groups.

        Returns
        -------
        iterator of (numpy.ndarray, numpy.ndarray)
            The positions of each fold's training and test rows.
        """
        return iter(self.folds(X, y, groups).splits)

    def get_n_splits(
        self, X: Table | None = None, y: ArrayLike | None = None, groups: Table | None = None
    ) -> int:
        """Count the folds.

        Parameters
        ----------
        X, y, groups : array-like, optional
            As for :meth:`split`.

        Returns
        -------
        int
        """
        return len(self.folds(self.coordinates if X is None else X, y, groups).splits)

    @spelling_as(renamed=KEYWORDS)
    def folds(self, X: Table, y: ArrayLike | None = None, groups: Table | None = None) -> Folds:
        """Make the folds, and keep what is known of them.

        Parameters
        ----------
        X, y, groups : array-like
            As for :meth:`split`.

        Returns
        -------
        Folds
            With each row's fold in ``of_row``, and their ``notes`` and ``distances``.
        """
        points = _aligned(self.coordinates, X).astype(float)
        if points.shape[1:] != (2,) or not np.isfinite(points).all():
            raise InputError("The coordinates must be a finite x and y for each row.")
        given = {"group": self.groups if groups is None else groups, "time": self.times}
        columns = {
            name: _aligned(values, X) for name, values in given.items() if values is not None
        }
        asked = FoldOptions(
            self.scheme, self.n_splits, self.size, **{name: name for name in columns}
        )
        options = from_keywords(FoldOptions, changed_options(asked))
        task, observed = _response(np.zeros(len(points)) if y is None else np.ravel(y))
        if self.background and y is not None:
            if task != Task.PRESENCE_ABSENCE:
                raise InputError("With background, y must be 1 for presences and 0 for the rest.")
            task = Task.PRESENCE_ONLY
        earth, targets = self._targets(points)
        table = pd.DataFrame(X if self.scheme == "predictors" else None)
        samples = Samples(
            places=Places(points[:, 0], points[:, 1], earth),
            # Numbered in the rows' order, because that is how CAST breaks ties.
            sites=pd.factorize(points[:, 0] + 1j * points[:, 1])[0],
            table=table.rename(columns=str),
            attributes=pd.DataFrame(columns),
            weights=np.ones(len(points), int),
            task=task,
            observed=observed,
            targets=targets,
        )
        return make_folds(samples, options, self.random_state)

    def _targets(self, points: np.ndarray) -> tuple[Earth, Targets]:
        if isinstance(self.area, Layers):
            area, _, _ = survey_area(self.area, np.empty(0, int), self.random_state, Workers())
            return self.area.earth, Targets.of(area)
        earth, box = bounding_box(points, read_crs(self.crs))
        if self.area is None:
            return earth, Targets(box)
        if self.scheme == "predictors":
            table = pd.DataFrame(self.area).rename(columns=str)
            return earth, Targets(np.resize(box, (len(table), box.shape[1])), table)
        return earth, Targets(earth.positions(*np.asarray(self.area, float).T))


def _response(y: np.ndarray) -> tuple[Task, np.ndarray]:
    """Fractions, or many whole numbers such as counts, are a quantity and not classes."""
    labels, codes = np.unique(y, return_inverse=True)
    if labels.tolist() == [0, 1]:
        return Task.PRESENCE_ABSENCE, codes
    if y.dtype.kind in "iuf" and (len(labels) > MOST_CLASSES or np.any(labels % 1)):
        return Task.QUANTITY, y.astype(float)
    return Task.CLASSES, codes


def _aligned(values: Table, X: Table) -> np.ndarray:
    if (
        isinstance(values, pd.DataFrame | pd.Series)
        and isinstance(X, pd.DataFrame | pd.Series)
        and values.index.is_unique
        and X.index.isin(values.index).all()
    ):
        values = values.loc[X.index]
    if len(values) != len(X):
        raise InputError(
            f"There are {len(values)} places for {len(X)} rows. Give both as DataFrames, to "
            "match them by index."
        )
    return np.asarray(values)
