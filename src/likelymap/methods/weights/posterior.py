"""The layers' weights put together."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.special import expit

from likelymap.methods.binning import Bins
from likelymap.methods.contract import State
from likelymap.methods.lookup import Lookup, look_up


@dataclass(frozen=True, eq=False)
class Posterior:
    """Each list has an array per layer, with an entry per bin and a last one for no data."""

    bins: list[Bins]
    weights: list[np.ndarray]
    variances: list[np.ndarray]
    shares: list[np.ndarray]  # of the area where the layer is known
    intercept: float
    prior_variance: float
    is_textbook: bool

    @cached_property
    def _lookup(self) -> Lookup:
        return Lookup(self.bins)

    def logits(self, cells: np.ndarray) -> np.ndarray:
        return self._lookup.sum(cells, self.weights) + self.intercept

    def probabilities(self, cells: np.ndarray) -> np.ndarray:
        if sum(np.abs(weights).max() for weights in self.weights) + abs(self.intercept) > 700:
            return expit(self.logits(cells))
        # Multiplying odds needs no exponential per cell, but only within the range of float64.
        tables = [np.exp(-weights) for weights in self.weights]
        against = self._lookup.product(cells, [tables[0] * np.exp(-self.intercept), *tables[1:]])
        against += 1
        return np.reciprocal(against, out=against)

    def with_deviations(self, cells: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The probabilities and their standard deviations, which a missing layer widens."""
        chances = self.probabilities(cells)
        # The textbook takes the probability to be small, and leaves out the factor 1 - P.
        slopes = chances if self.is_textbook else chances * (1 - chances)
        variances = slopes**2 * (self._lookup.sum(cells, self.variances) + self.prior_variance)
        for values, weights, shares in zip(cells, self.weights, self.shares, strict=True):
            gaps = np.flatnonzero(np.isnan(values))
            if len(gaps):
                logits = self.logits(cells[:, gaps])
                for weight, share in zip(weights[shares > 0], shares[shares > 0], strict=True):
                    variances[gaps] += share * (expit(logits + weight) - chances[gaps]) ** 2
        return chances, np.sqrt(variances)

    def contributions(self, cells: np.ndarray) -> np.ndarray:
        """Layers x cells: what each layer adds to the logit."""
        layers = zip(self.bins, self.weights, cells, strict=True)
        return np.array([look_up(*layer) for layer in layers], np.float32)

    def to_state(self) -> State:
        plain = {name: getattr(self, name) for name in self.__dataclass_fields__}
        return plain | {"bins": [bins.edges for bins in self.bins]}

    @classmethod
    def from_state(cls, state: State) -> Posterior:
        parts: State = state | {"bins": list(map(Bins.at, state["bins"]))}
        return cls(**parts)
