"""What a fit knows of the area to be mapped, from one pass over the layers."""

import copy
import threading
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from likelymap.data.cells import Cells, Places
from likelymap.data.lattice import Lattice
from likelymap.data.layers import Layers
from likelymap.mapping.histograms import Histogram, Measure, count_areas
from likelymap.mapping.survey import CellValues, survey_layers
from likelymap.mapping.workers import Workers

AREA_SAMPLE = 10_000


class StudyArea:
    """Random cells, a thinned copy for the null, and histograms that all folds share."""

    def __init__(
        self, layers: Layers, drawn: CellValues, lattice: Lattice, workers: Workers
    ) -> None:
        self.layers = layers
        self.lattice = lattice.with_cells(drawn.cells, drawn.values)
        self.sample = Cells.at(
            layers.table(drawn.values), Places.of_cells(drawn.cells, layers.earth)
        )
        self.background = self.sample.table[:0]  # all its rows, whichever fold they are in
        self._workers = workers
        self._lock = threading.Lock()
        self._histograms: dict[str, Histogram] | None = None
        self._real: StudyArea | None = None  # set if the background stands for that one

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"_lock": None}

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state, _lock=threading.Lock())

    def with_background(self, background: pd.DataFrame, stands_for_it: bool) -> StudyArea:
        """A biased background stands for the area: histograms are then its own, scaled up."""
        other = copy.copy(self)
        other.background = background
        if stands_for_it:
            other._real = self
            other._histograms = None
        return other

    def with_sample(self, sample: Cells) -> StudyArea:
        """For an area that is known only by some of its places, which come in random order."""
        other = copy.copy(self)
        other.sample = sample
        return other

    @property
    def histograms(self) -> dict[str, Histogram]:
        """They are counted when a method first asks."""
        with self._lock:
            if self._histograms is None:
                self._histograms = dict(zip(self.layers.names, self.count(), strict=True))
            return self._histograms

    def count(self, measure: Measure | None = None) -> list[Histogram]:
        """Histograms of the layers, or of other things that follow from a table of cells."""
        if self._real is None:
            return count_areas(self.layers, self._workers, measure)
        rows = self.background
        whole = next(iter(self._real.histograms.values()))
        areas = np.full(len(rows), (whole.areas.sum() + whole.missing) / len(rows))
        columns = measure(rows) if measure else [rows[name] for name in self.layers.names]
        counted = (Histogram.of(np.asarray(column, float), areas) for column in columns)
        return [replace(histogram, cell_count=whole.cell_count) for histogram in counted]


def survey_area(
    layers: Layers, cells: np.ndarray, seed: int, workers: Workers, background_count: int = 0
) -> tuple[StudyArea, np.ndarray, CellValues]:
    """In one pass: the study area, the layers' values at some cells, and random background."""
    lattice = Lattice(layers.grid, len(layers))
    sizes = [AREA_SAMPLE, background_count]
    values, (drawn, background) = survey_layers(layers, cells, sizes, seed, workers, lattice)
    return StudyArea(layers, drawn, lattice, workers), values, background
