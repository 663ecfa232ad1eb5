"""A logistic regression on smooth bumps: the steady member of the ensemble."""

import numpy as np
from scipy.special import expit

from likelymap.data.response import Task
from likelymap.methods.binning import Bins
from likelymap.methods.contract import Context
from likelymap.methods.lookup import Lookup, LookupMethod

STEPS = 128
MOST_ROWS_PER_CLASS = 5000
NEWTON_STEPS = 25


class SmoothLogistic(LookupMethod):
    """Each layer gets a smooth curve, and presences and background weigh the same in all.

    The curve is a sum of Gaussian bumps along a scale halfway between the layer's values and their
    ranks. The ``ridge`` is fixed while the evidence grows, so rare species are shrunk hardest.
    """

    tasks = (Task.PRESENCE_ONLY,)

    def __init__(self, ridge: float = 2.0, bumps: int = 7) -> None:
        self.ridge = ridge
        self.bumps = bumps

    def _learn(self, cells: np.ndarray, observed: np.ndarray, context: Context | None) -> None:
        groups = [np.flatnonzero(observed == label) for label in (0, 1)]
        rows = np.concatenate([group[:: -(-len(group) // MOST_ROWS_PER_CLASS)] for group in groups])
        cells, observed = cells[:, rows], observed[rows]
        weights = (np.bincount(observed).min() / np.bincount(observed))[observed]

        self.bins_, bases, parts = [], [], [np.ones((len(rows), 1), np.float32)]
        for name, values in zip(self.schema_.names, cells, strict=True):
            classes = self.schema_.classes.get(name)
            bins = (
                Bins.by_quantile(values, weights, STEPS)
                if classes is None
                else Bins.of_classes(len(classes))
            )
            slots = bins.assign(values)
            basis = (
                np.eye(len(bins))[:, 1:]
                if classes
                else self._bumps(values, slots, weights, len(bins))
            )
            self.bins_.append(bins)
            bases.append(basis - np.bincount(slots, weights, len(bins)) @ basis / weights.sum())
            parts.append(bases[-1].astype(np.float32)[slots])
        terms = ridge_logistic(np.hstack(parts), observed, weights, self.ridge)
        split = np.split(terms[1:], np.cumsum([basis.shape[1] for basis in bases])[:-1])
        self.tables_ = [
            np.append(basis @ part, 0) for basis, part in zip(bases, split, strict=True)
        ]
        self.tables_[0] += terms[0]

    def _bumps(
        self, values: np.ndarray, slots: np.ndarray, weights: np.ndarray, count: int
    ) -> np.ndarray:
        shares = np.bincount(slots, weights, count)
        filled = np.flatnonzero(shares)
        means = np.interp(
            np.arange(count), filled, np.bincount(slots, weights * values)[filled] / shares[filled]
        )
        ranks = (np.cumsum(shares) - shares / 2) / shares.sum()
        low, high = np.interp([0.01, 0.99], ranks, means)
        scale = (ranks + np.clip((means - low) / (high - low or 1), 0, 1))[:, None] / 2
        centres = np.linspace(0, 1, self.bumps)
        return np.column_stack(
            [2 * scale, np.exp(-0.5 * ((scale - centres) * (self.bumps - 1)) ** 2)]
        )

    def _scores(self, cells: np.ndarray) -> np.ndarray:
        return 1 / (1 + np.exp(-Lookup(self.bins_).sum(cells, self.tables_).clip(-50, 50)))[:, None]


def ridge_logistic(
    design: np.ndarray, observed: np.ndarray, weights: np.ndarray, ridge: float
) -> np.ndarray:
    """Newton's method on rows x terms. The first term is the intercept, and is not shrunk."""
    terms, penalties = (
        np.zeros(design.shape[1]),
        np.append(1e-6, np.full(design.shape[1] - 1, ridge)),
    )
    for _ in range(NEWTON_STEPS):
        chances = expit(design @ terms.astype(np.float32))
        rooted = design * np.sqrt(weights * chances * (1 - chances), dtype=np.float32)[:, None]
        slopes = (weights * (observed - chances)).astype(np.float32) @ design - penalties * terms
        step = np.linalg.solve(rooted.T @ rooted + np.diag(penalties), slopes)
        terms += step / max(1, np.abs(step).max() / 2)
        if np.abs(step).max() < 1e-3:
            break
    return terms
