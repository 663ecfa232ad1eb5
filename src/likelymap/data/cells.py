"""What a prediction is made from: layer values, and on request where they are."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from typing import Any

import numpy as np
import pandas as pd
from pyproj import CRS, Transformer

from likelymap.data.earth import Earth
from likelymap.data.grid import same_crs

Rows = np.ndarray | slice


@dataclass(frozen=True, eq=False)
class Places:
    """Points in the coordinates of the grid that ``earth`` measures."""

    x: np.ndarray
    y: np.ndarray
    earth: Earth

    @classmethod
    def of_cells(cls, cells: np.ndarray, earth: Earth) -> Places:
        """The centres of cells, which are numbered row by row."""
        return cls(*earth.grid.centres(cells), earth)

    @classmethod
    def from_system(cls, x: np.ndarray, y: np.ndarray, crs: CRS | None, earth: Earth) -> Places:
        if not same_crs(crs, earth.grid.crs):
            x, y = Transformer.from_crs(crs, earth.grid.crs, always_xy=True).transform(x, y)
        return cls(earth.grid.wrap(x), y, earth)

    @cached_property
    def positions(self) -> np.ndarray:
        """Points x axes in metres, for finding neighbours and distances."""
        return self.earth.positions(self.x, self.y)

    def take(self, rows: Rows) -> Places:
        return replace(self, x=self.x[rows], y=self.y[rows])

    def measured_on(self, earth: Earth) -> Places:
        """The same points in another grid's coordinates, so that positions can be compared."""
        if earth is self.earth:
            return self
        return Places.from_system(self.x, self.y, self.earth.grid.crs, earth)


@dataclass(frozen=True, eq=False)
class Cells:
    """A table of layer values. Few methods need its places, so ``locate`` runs only if one asks."""

    table: pd.DataFrame
    locate: Callable[[], Places] | None = None
    _worked_out: dict[object, Any] = field(default_factory=dict, init=False, repr=False)

    @classmethod
    def at(cls, table: pd.DataFrame, places: Places | None) -> Cells:
        return cls(table, None if places is None else partial(places.take, slice(None)))

    def __len__(self) -> int:
        return len(self.table)

    @cached_property
    def places(self) -> Places:
        if self.locate is None:
            raise ValueError("these cells have no places")
        return self.locate()

    def take(self, rows: Rows) -> Cells:
        return Cells(self.table.iloc[rows], lambda: self.places.take(rows))

    def with_table(self, table: pd.DataFrame) -> Cells:
        """Other values at the same places."""
        return Cells(table, lambda: self.places)

    def once[Result](self, work: Callable[[Cells], Result]) -> Result:
        """What ``work`` gives for these cells. Several maps can ask, and it runs for the first."""
        if work not in self._worked_out:
            self._worked_out[work] = work(self)
        return self._worked_out[work]
