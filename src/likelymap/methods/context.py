"""What a table cannot tell a method."""

import threading
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from likelymap.data.earth import Earth
from likelymap.data.layers import Layers
from likelymap.data.response import Task
from likelymap.mapping.histograms import Histogram, Measure, count_areas
from likelymap.mapping.workers import Workers


class StudyArea:
    """Counts the layers' histograms when a method first asks, and shares them among folds."""

    def __init__(self, layers: Layers, workers: Workers) -> None:
        self.layers, self.workers, self._lock = layers, workers, threading.Lock()
        self._histograms: dict[str, Histogram] | None = None
        self._sample_of: tuple[StudyArea, pd.DataFrame] | None = None

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"_lock": None}

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state, _lock=threading.Lock())

    @property
    def histograms(self) -> dict[str, Histogram]:
        with self._lock:
            if self._histograms is None:
                counted = self.count()
                self._histograms = dict(zip(self.layers.names, counted, strict=True))
            return self._histograms

    def like(self, sample: pd.DataFrame) -> "StudyArea":
        """An area of the same size, whose layers are spread as in a sample."""
        other = StudyArea(self.layers, self.workers)
        other._sample_of = self, sample
        return other

    def count(self, measure: Measure | None = None) -> list[Histogram]:
        """Histograms of the layers, or of other things that follow from a table of cells."""
        if self._sample_of is None:
            return count_areas(self.layers, self.workers, measure)
        real, sample = self._sample_of
        whole = next(iter(real.histograms.values()))
        areas = np.full(len(sample), (whole.areas.sum() + whole.missing) / len(sample))
        columns = measure(sample) if measure else (sample[name] for name in self.layers.names)
        counted = (Histogram.of(np.asarray(column, float), areas) for column in columns)
        return [replace(histogram, cell_count=whole.cell_count) for histogram in counted]


@dataclass(frozen=True, eq=False)
class Context:
    """What a table cannot say. ``x``, ``y`` and ``attributes`` match its rows."""

    task: Task
    x: np.ndarray
    y: np.ndarray
    attributes: pd.DataFrame  # the records' own columns; empty cells for background rows
    earth: Earth
    repeats: np.ndarray  # how many records each row stands for: presences in one cell are one row
    background: pd.DataFrame  # all the background rows, also those of other folds
    study_area: "StudyArea"
    polygons: np.ndarray | None = None  # for training areas: each row's, and 0 for background
    is_whole: bool = True  # false in a training fold, where explanations can be skipped

    @property
    def positions(self) -> np.ndarray:
        """Rows x axes in metres, for finding neighbours and distances."""
        return self.earth.positions(self.x, self.y)

    @property
    def histograms(self) -> dict[str, Histogram]:
        """For each layer, the true area under each of its values, over the whole study area."""
        return self.study_area.histograms

    @property
    def cell_area(self) -> float:
        """The mean true area of the study area's cells."""
        histogram = next(iter(self.histograms.values()))
        return float(histogram.areas.sum() + histogram.missing) / histogram.cell_count

    def tabulate(self, measure: Measure) -> list[Histogram]:
        """Histograms of other things that follow from a table of cells. This reads every cell."""
        return self.study_area.count(measure)

    def for_table(self, table: pd.DataFrame, observed: np.ndarray) -> "Context":
        """The same rows with other layers, whose background then stands for the study area."""
        background = table[observed == 0]
        return replace(
            self, background=background, study_area=self.study_area.like(background), is_whole=False
        )

    def take(self, rows: np.ndarray) -> "Context":
        attributes = self.attributes.iloc[rows].reset_index(drop=True)
        is_whole = self.is_whole and len(rows) == len(self.x)
        return replace(
            self,
            x=self.x[rows],
            y=self.y[rows],
            attributes=attributes,
            repeats=self.repeats[rows],
            polygons=None if self.polygons is None else self.polygons[rows],
            is_whole=is_whole,
        )
