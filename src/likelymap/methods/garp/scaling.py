"""How GARP sees the layers: as bins for conditions, and as standard scores for logits."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from likelymap.errors import InputError
from likelymap.methods.binning import Bins
from likelymap.methods.contract import State
from likelymap.methods.garp.genes import MOST_CLASS_BINS
from likelymap.methods.schema import Schema

BYTE_STEPS = 253
MOST_BINS = 254
# A logit's squared terms would let a few extreme values steer it, so it sees none beyond this.
MOST_DEVIATIONS = 4


@dataclass(frozen=True, eq=False)
class Scaling:
    schema: Schema
    bins: list[Bins]
    merged: list[np.ndarray]  # per layer of unordered classes, each class's bin; otherwise empty
    scales: np.ndarray  # per layer: least and greatest value, and the factor and shift to standard

    def __post_init__(self) -> None:
        sizes = [
            len(self.schema.classes[name]) if is_set else 0
            for name, is_set in zip(self.schema.names, self.is_set, strict=True)
        ]
        is_sound = (
            [len(table) for table in self.merged] == sizes
            and all(np.all((table >= 0) & (table < MOST_CLASS_BINS)) for table in self.merged)
            and (len(self.bins), self.scales.shape) == (len(sizes), (len(sizes), 4))
        )
        if not is_sound:
            raise ValueError("the scaling does not match the layers")

    @classmethod
    def fit(
        cls,
        schema: Schema,
        cells: np.ndarray,
        weights: np.ndarray,
        count: int | None,
        ranges: Mapping[str, tuple[float, float] | None],
    ) -> Scaling:
        """``count`` quantile bins, or without it the manual's bytes, over ``ranges`` if given."""
        bins, merged, scales = [], [], []
        for name, values in zip(schema.names, cells.astype(float), strict=True):
            table = np.empty(0, int)
            if name in schema.classes and name not in schema.ordered:
                table = _merge_rarest(np.bincount(values.astype(int), weights))
                bins.append(Bins.at(np.arange(table.max()) + 0.5))
            elif count is None and name not in schema.classes:
                low, high = values.min(), values.max()
                if (given := ranges.get(name)) is not None:
                    low, high = _limits(name, given)
                edges = np.linspace(low, high, BYTE_STEPS + 1)[1:]
                bins.append(Bins.at(edges if high > low else []))
            else:
                bins.append(Bins.by_quantile(values, weights, count if count else MOST_BINS))
            merged.append(table)
            mean = np.average(values, weights=weights)
            variance = np.average((values - mean) ** 2, weights=weights)
            spread = np.sqrt(variance) if np.ptp(values) else 1
            reach = MOST_DEVIATIONS * spread
            least, greatest = np.clip([values.min(), values.max()], mean - reach, mean + reach)
            scales.append((least, greatest, 1 / spread, -mean / spread))
        return cls(schema, bins, merged, np.array(scales, np.float32))

    @property
    def is_set(self) -> np.ndarray:
        unordered = set(self.schema.classes) - set(self.schema.ordered)
        return np.array([name in unordered for name in self.schema.names])

    def with_merged_classes(self, cells: np.ndarray) -> np.ndarray:
        for layer, table in enumerate(self.merged):
            if len(table) > MOST_CLASS_BINS:
                cells = cells.copy()
                cells[layer] = np.append(table, -1)[cells[layer].astype(int)]
        return cells

    def binned(self, cells: np.ndarray) -> np.ndarray:
        pairs = zip(self.bins, self.with_merged_classes(cells), strict=True)
        return np.array([bins.assign(values) for bins, values in pairs], np.uint8)

    def standardised(self, cells: np.ndarray) -> np.ndarray:
        least, greatest, factor, shift = self.scales.T[:, :, None]
        return np.clip(cells, least, greatest) * factor + shift

    def to_state(self) -> State:
        edges = [bins.edges for bins in self.bins]
        return {"edges": edges, "merged": self.merged, "scales": self.scales}

    @classmethod
    def from_state(cls, schema: Schema, state: State) -> Scaling:
        merged = [np.asarray(table, int) for table in state["merged"]]
        bins = list(map(Bins.at, state["edges"]))
        return cls(schema, bins, merged, np.asarray(state["scales"], np.float32))


def _merge_rarest(weights: np.ndarray) -> np.ndarray:
    """A bin for each class, except that past the limit the rarest share the last."""
    if len(weights) <= MOST_CLASS_BINS:
        return np.arange(len(weights))
    return np.minimum(np.argsort(np.argsort(-weights, kind="stable")), MOST_CLASS_BINS - 1)


def _limits(name: str, given: object) -> tuple[float, float]:
    try:
        low, high = np.array(given, float).reshape(2).tolist()
    except TypeError, ValueError:
        raise InputError(
            f"The ranges of {name} take its lower and upper end, as in [0, 100], not {given!r}."
        ) from None
    return low, high
