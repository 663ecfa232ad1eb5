"""How much of the study area each value of each layer covers."""

from dataclasses import dataclass

import numpy as np
from rasterio.windows import Window

from likelymap.data.layers import Layers
from likelymap.kernels.compiling import plain_array
from likelymap.kernels.counting import EMPTY, sum_by_value
from likelymap.mapping.engine import Workers, complete_cells, over_windows

MOST_VALUES = 1 << 16


@dataclass(frozen=True)
class Histogram:
    """A layer's distinct values, rising, and the area under each.

    A layer with more than 65,536 values has them cut to fewer significant digits until they fit.
    """

    values: np.ndarray
    areas: np.ndarray
    dropped_bits: int = 0

    @classmethod
    def of(cls, values: np.ndarray, areas: np.ndarray, dropped_bits: int = 0) -> "Histogram":
        bits = (values.astype(np.float32) + np.float32(0)).view(np.uint32)  # -0 becomes 0
        size = min(2 * MOST_VALUES, 4 << len(bits).bit_length())
        while True:
            keys, sums = np.full(size, EMPTY), np.zeros(size)
            if sum_by_value(bits, plain_array(areas, float), dropped_bits, keys, sums):
                break
            dropped_bits += 1
        distinct, sums = keys[keys != EMPTY].view(np.float32), sums[keys != EMPTY]
        order = np.argsort(distinct)
        return cls(distinct[order], sums[order], dropped_bits)

    def __add__(self, other: "Histogram") -> "Histogram":
        return Histogram.of(
            np.concatenate([self.values, other.values]),
            np.concatenate([self.areas, other.areas]),
            max(self.dropped_bits, other.dropped_bits),
        )


def count_areas(layers: Layers, workers: Workers) -> dict[str, Histogram]:
    """Each layer's histogram in square metres, over the cells that have data in every layer."""
    totals = [Histogram.of(np.empty(0), np.empty(0))] * len(layers)

    def work(window: Window, values: np.ndarray) -> list[Histogram]:
        areas = (layers.earth.cell_areas(window) * complete_cells(values)).ravel()
        return [
            Histogram.of(band.ravel(), areas, total.dropped_bits)
            for band, total in zip(values, totals, strict=True)
        ]

    def collect(_: Window, parts: list[Histogram]) -> None:
        totals[:] = [total + part for total, part in zip(totals, parts, strict=True)]

    over_windows(layers, work, collect, workers, "Counting areas")
    return dict(zip(layers.names, totals, strict=True))
