"""A layer's classes, with their names."""

from dataclasses import dataclass
from itertools import pairwise
from typing import Literal

import numpy as np
from scipy import ndimage

from likelymap.data.layer_words import is_named_as_direction
from likelymap.errors import InputError, listing
from likelymap.methods.binning import Bins, Ranges, range_words, shortest
from likelymap.spelling import by_interface

KINDS = ("auto", "quantile", "count", "width", "circular")
COMPASS_POINTS = 8


@dataclass(frozen=True, eq=False)
class Classes:
    bins: Bins
    of_bin: np.ndarray  # north is two bins, one at each end
    names: list[str]
    order: Literal["none", "line", "circle"] = "none"  # "flat" comes last, outside the circle

    @property
    def reaches(self) -> list[int]:
        """How many neighbours on each side a class can be pooled with: 1, 2, 4 and so on."""
        count = {"none": 0, "line": len(self.names), "circle": len(self.names) - 1}[self.order]
        return [2**power for power in range(count.bit_length()) if 2 * 2**power < count]

    def pooled(self, values: np.ndarray, reach: int) -> np.ndarray:
        """Each class's value, plus those of its neighbours within ``reach``."""
        run = np.ones(2 * reach + 1)
        if self.order == "circle":
            return np.append(ndimage.convolve1d(values[:-1], run, mode="wrap"), values[-1])
        return ndimage.convolve1d(values, run, mode="constant")

    @classmethod
    def of_layer(cls, labels: list) -> Classes:
        names = ["unseen", *map(str, labels)]
        return cls(Bins.of_classes(len(labels)), np.arange(len(names)), names)

    @classmethod
    def cut(
        cls,
        name: str,
        spread: tuple[np.ndarray, np.ndarray],
        kind: Ranges,
        count: int | np.integer | None,
        width: float | None,
        sites: int,
    ) -> Classes:
        """A numeric layer's classes. Its ``spread`` is its values, and the area under each."""
        if not isinstance(kind, str):
            return cls._of_ranges(Bins.at(kind))
        if kind not in KINDS:
            raise InputError(f"The ranges of {name} take breaks or one of {listing(KINDS)}.")
        values, areas = spread
        low, high = (float(values.min()), float(values.max())) if len(values) else (0.0, 0.0)
        if kind == "width" or (kind == "auto" and width):
            if not isinstance(width, int | float):
                advice = by_interface(f"--set width.{name}=NUMBER", f"width={{{name!r}: NUMBER}}")
                raise InputError(f"Classes by width need one: {advice}.")
            return cls._of_ranges(Bins.by_width(low, high, width))
        is_aspect = is_named_as_direction(name) and low >= -1 and 180 < high <= 360
        if kind == "circular" or (kind == "auto" and is_aspect):
            return cls._round_the_compass(name, low, high, int(count) if count else COMPASS_POINTS)
        count = int(count if count else np.clip(round(np.sqrt(sites / 2)), 2, 20))
        if kind == "count" or len(values) == 0:
            return cls._of_ranges(Bins.by_count(low, high, count))
        return cls._of_ranges(Bins.by_quantile(values, areas, count))

    @classmethod
    def _of_ranges(cls, bins: Bins) -> Classes:
        names = [range_words(low, high) for low, high in pairwise(bins.limits)]
        return cls(bins, np.arange(len(bins)), names, "line")

    @classmethod
    def _round_the_compass(cls, name: str, low: float, high: float, count: int) -> Classes:
        """Sectors with the first centred on north. Negative values are the usual code for flat."""
        if low < -1 or high > 360:
            raise InputError(
                f"{name} runs from {low:g} to {high:g}, and circular classes need degrees from 0 "
                "to 360."
            )
        edges = (np.arange(count) + 0.5) * 360 / count
        sectors = pairwise([edges[-1], *edges])
        names = [f"{shortest(start)}° to {shortest(end)}°" for start, end in sectors]
        of_bin = np.array([count, *range(count), 0])
        return cls(Bins.at([0, *edges]), of_bin, [*names, "flat"], "circle")
