"""Logistic regressions on smooth bumps: the steady members of the ensemble."""

from dataclasses import dataclass
from math import ceil

import numpy as np
from scipy.special import expit

from likelymap.data.response import Task
from likelymap.methods.binning import Bins
from likelymap.methods.calibration import balancing_weights
from likelymap.methods.context import Context
from likelymap.methods.contract import State
from likelymap.methods.lookup import LookupMethod

STEPS = 128
MOST_ROWS_PER_CLASS = 5000
NEWTON_STEPS = 25
BUMPS = 5
CENTRES = 64
# The squared distance between two classes, and how fast likeness falls with the mean over layers.
CLASS_GAP, SHARPNESS = 2.9, 0.4


@dataclass(frozen=True, eq=False)
class Axis:
    """A layer in bins, each with its place on a scale from 0 to 1. Classes have no places."""

    bins: Bins
    slots: np.ndarray  # each row's bin
    places: np.ndarray | None

    @classmethod
    def of(cls, values: np.ndarray, weights: np.ndarray, classes: list | None) -> Axis:
        """The scale is halfway between the values and their ranks, so outliers cannot squash it."""
        if classes is not None:
            bins = Bins.of_classes(len(classes))
            return cls(bins, bins.assign(values), None)
        bins = Bins.by_quantile(values, weights, STEPS)
        slots = bins.assign(values)
        shares = np.bincount(slots, weights, len(bins))
        filled = np.flatnonzero(shares)
        means = np.bincount(slots, weights * values)[filled] / shares[filled]
        means = np.interp(np.arange(len(bins)), filled, means)
        ranks = (np.cumsum(shares) - shares / 2) / shares.sum()
        low, high = np.interp([0.01, 0.99], ranks, means)
        span = 1 if high == low else high - low
        return cls(bins, slots, (ranks + np.clip((means - low) / span, 0, 1)) / 2)


@dataclass(eq=False, repr=False)
class Smooth(LookupMethod):
    """Presences and background weigh the same in all.

    The ``ridge`` is fixed while the evidence grows, so rare species are shrunk hardest.
    """

    ridge: float = 1.0
    tasks = (Task.PRESENCE_ONLY,)

    def _learn(self, cells: np.ndarray, observed: np.ndarray, context: Context | None) -> None:
        groups = [np.flatnonzero(observed == label) for label in (0, 1)]
        rows = np.concatenate([one[:: ceil(len(one) / MOST_ROWS_PER_CLASS)] for one in groups])
        observed = observed[rows]
        weights = balancing_weights(observed)
        axes = [
            Axis.of(values, weights, self.schema_.classes.get(name))
            for name, values in zip(self.schema_.names, cells[:, rows], strict=True)
        ]
        self._set_bins([axis.bins for axis in axes])
        self._learn_tables(axes, observed, weights)

    def _learn_tables(self, axes: list[Axis], observed: np.ndarray, weights: np.ndarray) -> None:
        raise NotImplementedError


class AdditiveLogistic(Smooth):
    """Each layer gets a curve of its own: a line plus Gaussian bumps."""

    def _learn_tables(self, axes: list[Axis], observed: np.ndarray, weights: np.ndarray) -> None:
        bases, parts = [], []
        for axis in axes:
            basis = np.eye(len(axis.bins))[:, 1:]
            if axis.places is not None:
                away = (axis.places[:, None] - np.linspace(0, 1, BUMPS)) * (BUMPS - 1)
                basis = np.column_stack([2 * axis.places, np.exp(-0.5 * away**2)])
            basis = basis - np.bincount(axis.slots, weights, len(basis)) @ basis / weights.sum()
            bases.append(basis)
            parts.append(basis.astype(np.float32)[axis.slots])
        intercept, terms = ridge_logistic(np.hstack(parts), observed, weights, self.ridge)
        split = np.split(terms, np.cumsum([basis.shape[1] for basis in bases])[:-1])
        self.tables_ = [np.append(one @ part, 0) for one, part in zip(bases, split, strict=True)]
        self.tables_[0] += intercept

    def _scores(self, cells: np.ndarray) -> np.ndarray:
        return expit(self._lookup.sum(cells, self.tables_))[:, None]


class KernelLogistic(Smooth):
    """Gaussian bumps in all layers at once, round some training rows, so layers can interact.

    Such a bump is a product over layers, and so is looked up like any other table.
    """

    def _learn_tables(self, axes: list[Axis], observed: np.ndarray, weights: np.ndarray) -> None:
        shuffled = np.random.default_rng(0).permutation(len(observed))
        presences, others = (shuffled[observed[shuffled] == label] for label in (1, 0))
        centres = np.append(presences[: CENTRES // 2], others)[:CENTRES]
        self.tables_ = []
        likeness = np.ones((len(observed), len(centres)))
        for axis in axes:
            if axis.places is None:
                squares = CLASS_GAP * (np.arange(len(axis.bins))[:, None] != axis.slots[centres])
            else:
                spread = axis.places[axis.slots].std()
                places = axis.places / spread if spread else axis.places
                squares = (places[:, None] - places[axis.slots[centres]]) ** 2
            self.tables_.append(np.exp(-SHARPNESS / len(axes) * np.pad(squares, ((0, 1), (0, 0)))))
            likeness *= self.tables_[-1][axis.slots]
        # Nyström's features, on which a plain ridge is the kernel's own norm.
        sizes, directions = np.linalg.eigh(likeness[centres])
        basis = directions[:, sizes > 1e-3] / np.sqrt(sizes[sizes > 1e-3])
        self.intercept_, terms = ridge_logistic(likeness @ basis, observed, weights, self.ridge)
        self.tables_[0] *= basis @ terms

    def _scores(self, cells: np.ndarray) -> np.ndarray:
        return expit(self._lookup.summed_products(cells, self.tables_) + self.intercept_)[:, None]

    def _state(self) -> State:
        return super()._state() | {"intercept": self.intercept_}

    def _restore(self, state: State) -> None:
        super()._restore(state)
        self.intercept_ = float(state["intercept"])


def ridge_logistic(
    features: np.ndarray, observed: np.ndarray, weights: np.ndarray, ridge: float
) -> tuple[float, np.ndarray]:
    """The intercept, which is not shrunk, and the terms, by Newton's method."""
    design = np.column_stack([np.ones(len(features), np.float32), features.astype(np.float32)])
    terms = np.zeros(design.shape[1])
    penalties = np.append(1e-6, np.full(features.shape[1], ridge))
    for _ in range(NEWTON_STEPS):
        chances = expit(design @ terms.astype(np.float32))
        rooted = design * np.sqrt(weights * chances * (1 - chances), dtype=np.float32)[:, None]
        slopes = (weights * (observed - chances)).astype(np.float32) @ design - penalties * terms
        step = np.linalg.solve(rooted.T @ rooted + np.diag(penalties), slopes)
        terms += step / max(1, np.abs(step).max() / 2)
        if np.abs(step).max() < 1e-3:
            break
    return float(terms[0]), terms[1:]
