"""Ranges of a layer's values, for every method that works on classes."""

from collections.abc import Sequence
from dataclasses import dataclass
from numbers import Real

import numpy as np

from likelymap.errors import InputError

MOST_BINS = 100_000
Ranges = str | Sequence[float]  # the name of a way to cut a layer, or the breaks


@dataclass(frozen=True, eq=False)
class Bins:
    """Bin i holds values from ``edges[i - 1]`` up to, but not including, ``edges[i]``.

    The first and last bins are open, so every value has one. Edges are float32, like the layers,
    so a value typed as 0.1 and a cell holding 0.1 compare equal.
    """

    edges: np.ndarray

    @classmethod
    def at(cls, edges: object) -> Bins:
        try:
            cuts = np.unique(np.asarray(edges, np.float32))
        except TypeError, ValueError:
            raise InputError(f"Breaks must be a list of numbers, not {edges!r}.") from None
        if not np.isfinite(cuts).all():
            raise InputError("Breaks must be finite numbers.")
        return cls(cuts)

    @classmethod
    def by_count(cls, low: float, high: float, count: int) -> Bins:
        """Bins of equal width between two values."""
        return cls.at(np.linspace(low, high, count + 1)[1:-1] if high > low else [])

    @classmethod
    def by_width(cls, low: float, high: float, width: float) -> Bins:
        """Bins of a given width, starting at ``low``."""
        if not width > 0 or (high - low) / width > MOST_BINS:
            raise InputError(f"A width of {width:g} does not suit values from {low:g} to {high:g}.")
        return cls.at(low + width * np.arange(1, np.ceil((high - low) / width)))

    @classmethod
    def by_increment(cls, low: float, high: float, step: float) -> Bins:
        """Edges at the multiples of a step that lie above ``low``, and at or below ``high``."""
        if not isinstance(step, Real) or not step > 0 or (high - low) / step > MOST_BINS:
            raise InputError(
                f"An increment of {step} does not suit values from {low:g} to {high:g}."
            )
        multiples = np.arange(np.floor(low / step), np.floor(high / step) + 2)
        edges = (step * multiples).astype(np.float32)
        return cls.at(edges[(edges > low) & (edges <= high)])

    @classmethod
    def of_classes(cls, count: int) -> Bins:
        """For a class layer's positions: a first bin for unseen classes, and then one for each."""
        return cls.at(np.arange(count))

    @classmethod
    def by_quantile(cls, values: np.ndarray, weights: np.ndarray, count: int) -> Bins:
        """Up to ``count`` bins of about equal weight, with edges that are round numbers."""
        distinct, positions = np.unique(values, return_inverse=True)
        starts = np.arange(1, len(distinct))
        if len(distinct) > count:
            below = np.cumsum(np.bincount(positions, weights))
            shares = below[-1] * np.arange(1, count) / count
            starts = np.unique(np.clip(np.searchsorted(below, shares) + 1, 1, len(distinct) - 1))
        return cls.at(_round_edges(distinct.astype(float), starts))

    def __len__(self) -> int:
        return len(self.edges) + 1

    def assign(self, values: np.ndarray) -> np.ndarray:
        """Each value's bin. NaN falls in the last."""
        return np.searchsorted(self.edges, np.asarray(values, np.float32), "right")

    @property
    def limits(self) -> np.ndarray:
        """The edges with an infinity at each end: bin i runs from limit i to limit i + 1."""
        return np.concatenate([[-np.inf], self.edges, [np.inf]]).astype(np.float32)


def _round_edges(distinct: np.ndarray, starts: np.ndarray) -> np.ndarray:
    """Short numbers just below the values that start a bin, so that a printed edge is exact."""
    below = distinct[starts - 1]
    above = distinct[starts]
    spacing = np.diff(np.concatenate([distinct[:1], (below + above) / 2, distinct[-1:]]))
    leeway = np.maximum(above - below, np.minimum(spacing[:-1], spacing[1:]) / 4)
    step = 10 ** np.floor(np.log10(leeway))
    rounded = np.floor((below + above) / 2 / step + 0.5) * step
    # Where the two values can be parted, rounding must not fail to part them.
    is_parted = (below < rounded.astype(np.float32)) & (rounded.astype(np.float32) <= above)
    return np.where(is_parted | (leeway > above - below), rounded, above)


def shortest(value: float) -> str:
    """A float32 in the fewest digits that identify it."""
    return np.format_float_positional(np.float32(value), trim="-")


def range_words(low: float, high: float) -> str:
    """A range that includes ``low`` but not ``high``."""
    if np.isinf(low):
        return "any value" if np.isinf(high) else f"below {shortest(high)}"
    if np.isinf(high):
        return f"{shortest(low)} or more"
    return f"from {shortest(low)} to under {shortest(high)}"
