"""A layer's classes, with their names."""

from dataclasses import dataclass
from itertools import pairwise
from typing import Any

import numpy as np

from likelymap.errors import InputError, listing
from likelymap.methods.binning import Bins, range_words, shortest

KINDS = ("auto", "quantile", "count", "width", "circular")
COMPASS_POINTS = 8


@dataclass(frozen=True, eq=False)
class Classes:
    bins: Bins
    of_bin: np.ndarray  # north is two bins, one at each end
    names: list[str]

    @classmethod
    def of_layer(cls, labels: list[Any]) -> "Classes":
        return cls(
            Bins.of_classes(len(labels)), np.arange(len(labels) + 1), ["unseen", *map(str, labels)]
        )

    @classmethod
    def cut(
        cls,
        name: str,
        values: np.ndarray,
        areas: np.ndarray,
        kind: Any,
        count: int,
        width: float | None,
        sites: int,
    ) -> "Classes":
        low, high = (float(values.min()), float(values.max())) if len(values) else (0.0, 0.0)
        if isinstance(kind, str) and kind not in KINDS:
            raise InputError(f"The ranges of {name} take breaks or one of {listing(KINDS)}.")
        if isinstance(kind, str) and kind == "auto":
            is_aspect = "aspect" in name.lower() and low >= -1 and 180 < high <= 360
            kind = "width" if width else "circular" if is_aspect else "quantile"
        usual = int(np.clip(round(1.2 * sites ** (1 / 3)), 2, 10))
        if not isinstance(kind, str):
            bins = Bins.at(kind)
        elif kind == "circular":
            return cls._round_the_compass(name, low, high, count or COMPASS_POINTS)
        elif kind == "count":
            bins = Bins.by_count(low, high, count or usual)
        elif kind == "quantile":
            bins = Bins.by_quantile(values, areas, count or usual) if len(values) else Bins.at([])
        elif isinstance(width, int | float):
            bins = Bins.by_width(low, high, width)
        else:
            raise InputError(f"Classes by width need one: --set width.{name}=NUMBER.")
        return cls(
            bins, np.arange(len(bins)), [range_words(*pair) for pair in pairwise(bins.limits)]
        )

    @classmethod
    def _round_the_compass(cls, name: str, low: float, high: float, count: int) -> "Classes":
        """Sectors with the first centred on north. Negative values are the usual code for flat."""
        if low < -1 or high > 360:
            raise InputError(
                f"{name} runs from {low:g} to {high:g}, and circular classes need degrees from 0 "
                "to 360."
            )
        edges = (np.arange(count) + 0.5) * 360 / count
        names = [
            f"{shortest(edges[index - 1])}° to {shortest(edges[index])}°" for index in range(count)
        ]
        return cls(Bins.at([0, *edges]), np.array([count, *range(count), 0]), [*names, "flat"])
