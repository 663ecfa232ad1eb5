"""The rows that folds are made of and methods learn from."""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from likelymap.data.cells import Cells, Places
from likelymap.data.response import Task
from likelymap.mapping.study_area import StudyArea
from likelymap.methods.context import Context

TARGETS = 2000


@dataclass(frozen=True, eq=False)
class Targets:
    """Places spread evenly over the area to be mapped, which folds are matched to."""

    positions: np.ndarray
    table: pd.DataFrame | None = None  # the layers there

    @classmethod
    def of(cls, area: StudyArea) -> Targets:
        cells = area.sample.take(slice(TARGETS))
        return cls(cells.places.positions, cells.table)


@dataclass(frozen=True, eq=False, kw_only=True)
class Samples:
    """Records, and then any background, with their places, response, layer values and weights."""

    places: Places
    sites: np.ndarray  # rows with one number are never parted
    table: pd.DataFrame  # the layers' values; without layers it has no columns
    attributes: pd.DataFrame  # the records' own columns; empty cells for background
    weights: np.ndarray  # how many records each row stands for
    task: Task
    observed: np.ndarray  # the quantity, 1 or 0, or a position in ``classes``
    targets: Targets
    area: StudyArea | None = None  # None without layers, when folds are all that can be made
    response: str | None = None
    classes: tuple[str, ...] = ()
    is_whole: bool = True  # false in a training fold

    def __len__(self) -> int:
        return len(self.observed)

    @property
    def is_record(self) -> np.ndarray:
        return self.observed == 1 if self.task.has_background else np.ones(len(self), bool)

    @property
    def class_count(self) -> int:
        return 0 if self.task == Task.QUANTITY else len(self.classes) or 2

    @property
    def cells(self) -> Cells:
        return Cells.at(self.table, self.places)

    @property
    def study_area(self) -> StudyArea:
        if self.area is None:
            raise ValueError("these samples have no layers")
        return self.area

    @property
    def context(self) -> Context:
        return Context(
            self.task, self.places, self.attributes, self.weights, self.study_area, self.is_whole
        )

    def take(self, rows: np.ndarray) -> Samples:
        return replace(
            self,
            places=self.places.take(rows),
            sites=self.sites[rows],
            table=self.table.iloc[rows].reset_index(drop=True),
            attributes=self.attributes.iloc[rows].reset_index(drop=True),
            weights=self.weights[rows],
            observed=self.observed[rows],
            is_whole=self.is_whole and len(rows) == len(self),
        )

    def with_layers(self, names: list[str]) -> Samples:
        return replace(self, table=self.table[names])

    def with_table(self, table: pd.DataFrame) -> Samples:
        """The same rows with other values, whose background then stands for the study area."""
        area = self.study_area.with_background(table[self.observed == 0], stands_for_it=True)
        return replace(self, table=table, area=area, is_whole=False)
