"""Which value gets which colour, alike in a report and in a QGIS style."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

SAMPLED_CELLS = 100_000
# A palette has eight steps. A map with this share of its cells within one looks plain.
PALETTE_STEPS = 8
CROWDED = 2 / 3
# No scale can part equal values, so however common one is, it counts as this share at most.
LARGEST_TIE = 1 / 8
# The part of a stretched scale that goes by rank. The rest goes by value, so that peaks stand out.
BY_RANK = 0.6
STRETCHED_STEPS = 4 * PALETTE_STEPS


@dataclass(frozen=True, eq=False)
class ColourScale:
    """Rising values at even steps along a palette. Between two, colour is linear in value.

    >>> ColourScale.of(np.arange(1001.0)).values([0, 0.5, 1]).round().tolist()
    [1.0, 500.0, 999.0]
    >>> ColourScale.of(np.arange(1001.0) ** 9).is_linear
    False
    """

    stops: np.ndarray

    @classmethod
    def of(cls, values: np.ndarray) -> ColourScale:
        """Linear, unless that would leave most of the map one colour."""
        sample = finite_sample(values)
        low, high = _usual_range(sample)
        distinct, counts = np.unique(sample.clip(low, high), return_counts=True)
        weights = np.minimum(counts, LARGEST_TIE * len(sample))
        by_value = (distinct - low) / (high - low)
        if len(distinct) < 3 or _largest_crowd(by_value, weights) < CROWDED:
            return cls(np.linspace(low, high, PALETTE_STEPS + 1))
        ranks = np.cumsum(weights) - weights / 2
        by_rank = (ranks - ranks[0]) / (ranks[-1] - ranks[0])
        shares = BY_RANK * by_rank + (1 - BY_RANK) * by_value
        return cls(np.interp(np.linspace(0, 1, STRETCHED_STEPS + 1), shares, distinct))

    @property
    def is_linear(self) -> bool:
        return len(self.stops) == PALETTE_STEPS + 1

    @property
    def digits(self) -> int:
        """The significant digits that tell values apart, even where the stops are closest."""
        spans = np.diff(self.stops) * (len(self.stops) - 1)
        return 3 + int(np.log10(np.clip(3 * np.max(np.abs(self.stops[1:]) / spans), 1, 1e6)))

    def shares(self, values: ArrayLike) -> np.ndarray:
        """How far along the palette each value is, from 0 to 1."""
        return np.interp(np.asarray(values, float), self.stops, self._stop_shares)

    def values(self, shares: ArrayLike) -> np.ndarray:
        return np.interp(np.asarray(shares, float), self._stop_shares, self.stops)

    @property
    def _stop_shares(self) -> np.ndarray:
        return np.linspace(0, 1, len(self.stops))


def finite_sample(values: np.ndarray) -> np.ndarray:
    """Evenly spaced values of a map, or 0 if it has none."""
    finite = values[np.isfinite(values)]
    if len(finite) == 0:
        return np.zeros(1)
    return finite[:: 1 + len(finite) // SAMPLED_CELLS].astype(float)


def _usual_range(values: np.ndarray) -> tuple[float, float]:
    """All but the most extreme values, which would leave the rest one colour."""
    low, high = np.quantile(values, [0.001, 0.999])
    if not high > low:
        low, high = values.min(), values.max()
    return float(low), float(high if high > low else low + max(1, abs(low) / 1000))


def _largest_crowd(shares: np.ndarray, weights: np.ndarray) -> float:
    """The most of the weight that lies within one step of the palette."""
    before = np.append(0, np.cumsum(weights))
    ends = np.searchsorted(shares, shares + 1 / PALETTE_STEPS, "right")
    return float(np.max(before[ends] - before[:-1]) / before[-1])
