"""A ridge regression that is quick enough to cross-validate on hundreds of sets of layers.

It has a bent line for each numeric layer, and the few classes and products of two layers that
each fold's training rows find most telling.
"""

from typing import NamedTuple

import numpy as np

from likelymap.samples import Samples
from likelymap.validation.tasks import TASKS

MOST_CLASSES = 12  # of each class layer
MOST_PRODUCTS = 2
RIDGE = 0.03
SHUT_OUT = 1e9  # a ridge that leaves a feature out of a fold's fit
KNOTS = np.array([-0.8, 0.0, 0.8], np.float32)
NO_LAYER = -1


class Features(NamedTuple):
    values: np.ndarray  # features x rows
    layers: np.ndarray  # the one that each feature is of
    is_used: np.ndarray  # folds x features

    @classmethod
    def joined(cls, parts: list[Features]) -> Features:
        values, layers, is_used = zip(*parts, strict=True)
        return cls(np.vstack(values, dtype=np.float32), np.hstack(layers), np.hstack(is_used))


class Trial(NamedTuple):
    correlation: float  # of the held-out predictions with the response
    score: float  # the task's deciding one
    importance: np.ndarray  # of each layer, if that was asked for


class SmallModel:
    def __init__(self, samples: Samples, folds: np.ndarray) -> None:
        """Rows come fold by fold."""
        observed = samples.observed
        self._samples = samples
        self._rules = TASKS[samples.task]
        self._is_class = (samples.table.dtypes == "category").to_numpy()
        edges = [0, *np.flatnonzero(np.diff(folds)) + 1, len(folds)]
        self._folds = list(map(slice, edges[:-1], edges[1:], strict=True))
        weights = np.ones(len(observed))
        if samples.task.has_background:
            weights /= np.bincount(observed)[observed]
        self._weights = (weights / weights.sum()).astype(np.float32)
        self._roots = np.sqrt(self._weights)
        targets = np.eye(observed.max() + 1)[observed] if samples.classes else observed[:, None]
        self._mean = self._weights @ targets
        self._targets = (targets - self._mean) * self._roots[:, None]
        # Scaled, since float32 cannot hold the squares of every response.
        pulls = self._targets * self._roots[:, None]
        self._pulls = (pulls / max(np.abs(pulls).max(), 1e-300)).T.astype(np.float32)

    def assess(self, cells: np.ndarray, shuffle: np.ndarray | None = None) -> Trial:
        """On layers x rows. A ``shuffle`` of the rows gives importances too."""
        features = self._features(cells)
        weighted = features.values * self._roots
        grams = np.array([weighted[:, rows] @ weighted[:, rows].T for rows in self._folds], float)
        sums = np.array([weighted[:, rows] @ self._targets[rows] for rows in self._folds])
        ridges = np.where(features.is_used, RIDGE, SHUT_OUT)[:, None] * np.eye(len(weighted))
        terms = np.linalg.solve(_without_each(grams) + ridges, _without_each(sums))
        predicted = self._held_out(weighted, terms)
        size = np.sqrt(np.sum(predicted**2) * np.sum(self._targets**2))
        correlation = float(np.sum(predicted * self._targets) / size) if size > 0 else 0.0
        scores = predicted / self._roots[:, None] + self._mean
        rises = np.empty(0)
        if shuffle is not None:
            changes = features.values[:, shuffle] - features.values
            owned = (features.layers == layer for layer in range(len(cells)))
            shifts = (self._held_out(changes[own], terms[:, own]) for own in owned)
            losses = [self._rules.loss(*self._paired(scores + shift)) for shift in shifts]
            rises = np.array(losses) - self._rules.loss(*self._paired(scores))
        return Trial(correlation, self._rules.measure(*self._paired(scores)), rises)

    def _features(self, cells: np.ndarray) -> Features:
        """Centred."""
        numeric = np.flatnonzero(~self._is_class)
        is_used = np.ones((len(self._folds), len(numeric)), bool)
        lines = Features(_standardised(cells[numeric]), numeric, is_used)
        coded = np.flatnonzero(self._is_class).tolist()
        classes = [self._classes(cells[layer], layer) for layer in coded]
        bends = [lines._replace(values=np.abs(lines.values - knot)) for knot in KNOTS]
        plain = Features.joined([lines, *classes])
        features = Features.joined([plain, *bends, self._products(plain)])
        return features._replace(values=self._centred(features.values))

    def _classes(self, values: np.ndarray, layer: int) -> Features:
        codes, code_of = np.unique(values, return_inverse=True)

        def summed(amounts: np.ndarray) -> np.ndarray:
            parts = [np.bincount(code_of[rows], amounts[rows], len(codes)) for rows in self._folds]
            return _without_each(np.array(parts))

        pulls = sum(summed(pull) ** 2 for pull in self._pulls)
        chosen, is_used = _most_telling(pulls, summed(self._weights), MOST_CLASSES)
        return Features(values == codes[chosen, None], np.full(len(chosen), layer), is_used)

    def _products(self, plain: Features) -> Features:
        centred = self._centred(plain.values)
        first, second = np.nonzero(plain.layers[:, None] < plain.layers)

        def summed(values: np.ndarray, amounts: np.ndarray) -> np.ndarray:
            parts = [values[:, rows] * amounts[rows] @ values[:, rows].T for rows in self._folds]
            return _without_each(np.array(parts)[:, first, second])

        pulls = sum(summed(centred, pull) ** 2 for pull in self._pulls)
        chosen, is_used = _most_telling(pulls, summed(centred**2, self._weights), MOST_PRODUCTS)
        products = centred[first[chosen]] * centred[second[chosen]]
        return Features(products, np.full(len(chosen), NO_LAYER), is_used)

    def _centred(self, values: np.ndarray) -> np.ndarray:
        return values - (values @ self._weights)[:, None]

    def _held_out(self, features: np.ndarray, terms: np.ndarray) -> np.ndarray:
        pairs = zip(self._folds, terms, strict=True)
        return np.concatenate([features[:, rows].T @ own for rows, own in pairs])

    def _paired(self, scores: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        return self._samples.observed, scores if self._samples.classes else scores[:, 0]


def _without_each(by_fold: np.ndarray) -> np.ndarray:
    """From sums over each fold's own rows to sums over its training rows."""
    return by_fold.sum(axis=0) - by_fold


def _most_telling(
    pulls: np.ndarray | int, sizes: np.ndarray, most: int
) -> tuple[np.ndarray, np.ndarray]:
    """Of folds x candidates, those that some fold chooses, and whether each fold does."""
    gains = pulls / (sizes + RIDGE)
    is_used = np.zeros(gains.shape, bool)
    np.put_along_axis(is_used, np.argsort(-gains, axis=1, kind="stable")[:, :most], True, axis=1)
    chosen = np.flatnonzero(is_used.any(axis=0))
    return chosen, is_used[:, chosen]


def _standardised(values: np.ndarray) -> np.ndarray:
    """No data counts as the mean."""
    known = ~np.isnan(values)
    sums = np.where(known, values, 0).sum(axis=1, dtype=float)
    centres = sums / np.maximum(known.sum(axis=1), 1)
    values = np.where(known, values - centres[:, None].astype(np.float32), 0)
    return (values / np.maximum(values.std(axis=1, keepdims=True), 1e-20)).clip(-2.5, 2.5)
