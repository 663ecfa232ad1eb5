"""How much of the study area each value of each layer covers."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
from rasterio.windows import Window

from likelymap.data.layers import Layers
from likelymap.kernels.compiling import plain_array
from likelymap.kernels.counting import EMPTY, sum_by_value
from likelymap.mapping.engine import over_windows
from likelymap.mapping.workers import Workers

MOST_VALUES = 1 << 16

Measure = Callable[[pd.DataFrame], Sequence[np.ndarray]]


@dataclass(frozen=True)
class Histogram:
    """A layer's distinct values, rising, and the area under each.

    A layer with more than 65,536 values has them cut to fewer significant digits until they fit.
    """

    values: np.ndarray
    areas: np.ndarray
    dropped_bits: int = 0
    missing: float = 0.0  # the area where the layer has no data
    cell_count: int = 0

    @classmethod
    def of(cls, values: np.ndarray, areas: np.ndarray, dropped_bits: int = 0) -> Histogram:
        bits = (values.astype(np.float32) + np.float32(0)).view(np.uint32)  # -0 becomes 0
        size = min(2 * MOST_VALUES, 4 << len(bits).bit_length())
        while True:
            keys = np.full(size, EMPTY)
            sums = np.zeros(size)
            if sum_by_value(bits, plain_array(areas, float), dropped_bits, keys, sums):
                break
            dropped_bits += 1
        distinct = keys[keys != EMPTY].view(np.float32)
        sums = sums[keys != EMPTY]
        order = np.argsort(distinct)
        missing = float(np.sum(areas, where=np.isnan(values)))
        cell_count = int(np.count_nonzero(areas))
        return cls(distinct[order], sums[order], dropped_bits, missing, cell_count)

    def __add__(self, other: Histogram) -> Histogram:
        values = np.concatenate([self.values, other.values])
        areas = np.concatenate([self.areas, other.areas])
        merged = Histogram.of(values, areas, max(self.dropped_bits, other.dropped_bits))
        missing = self.missing + other.missing
        return replace(merged, missing=missing, cell_count=self.cell_count + other.cell_count)


def count_areas(
    layers: Layers, workers: Workers, measure: Measure | None = None
) -> list[Histogram]:
    """Histograms over the study area, in square metres: of each layer, or of each thing that
    ``measure`` returns for a table of cells."""
    totals: list[Histogram] = []

    def work(window: Window, values: np.ndarray) -> list[Histogram]:
        inside = layers.in_study_area(values).ravel()
        areas = np.broadcast_to(layers.earth.cell_areas(window), values.shape[1:]).ravel()[inside]
        cells = values.reshape(len(values), -1).compress(inside, axis=1)
        bands = measure(layers.table(cells)) if measure else cells
        dropped = [total.dropped_bits for total in totals] or [0] * len(bands)
        return [Histogram.of(band, areas, bits) for band, bits in zip(bands, dropped, strict=True)]

    def collect(_: Window, parts: list[Histogram]) -> None:
        totals[:] = map(Histogram.__add__, totals, parts, strict=True) if totals else parts

    over_windows(layers, work, collect, workers, "Counting areas")
    return totals
