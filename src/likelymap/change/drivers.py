"""A simulation's layers, and the probabilities of change that the model gives from them."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import cached_property, partial

import numpy as np
from scipy.ndimage import distance_transform_edt

from likelymap.change.census import Pair
from likelymap.change.change_model import ChangeModel
from likelymap.data.cells import Cells, Places
from likelymap.data.layers import Layers
from likelymap.mapping.painting import CELLS_AT_ONCE
from likelymap.mapping.workers import Workers
from likelymap.notes import Note


@dataclass(frozen=True, eq=False)
class Drivers:
    """The layers in memory, of which the distances follow the land map."""

    model: ChangeModel
    layers: Layers
    values: np.ndarray
    distances: Mapping[str, int]
    workers: Workers

    @cached_property
    def cell_sides(self) -> np.ndarray:
        """The height and width of the cell at the map's centre, in metres."""
        grid = self.layers.grid
        rows = grid.height / 2 + np.array([0, 1, 0])
        columns = grid.width / 2 + np.array([0, 0, 1])
        corners = self.layers.earth.positions(*grid.coordinates(rows, columns))
        return np.linalg.norm(corners[1:] - corners[0], axis=1)

    def distance_to(self, is_target: np.ndarray) -> np.ndarray:
        sides = self.cell_sides
        if not is_target.any():  # the class has vanished, so it is as far as can be
            return np.full(is_target.shape, np.hypot(*(sides * is_target.shape)))
        return distance_transform_edt(~is_target, sides)

    def replace_distances(self, classes: np.ndarray) -> list[Note]:
        """Put the first map's distances in place of those given, with notes on any unlike them.

        A layer in other units, or for another class, would silently get the wrong weights.
        """
        notes = []
        for name, code in self.distances.items():
            given = self.values[self.layers.names.index(name)]
            known = ~np.isnan(given) & ~np.isnan(classes)
            measured = self.distance_to(classes == code)
            old, new = given[known].sum(), measured[known].sum()
            given[...] = measured
            if not new / 2 <= old <= 2 * new:
                text = (
                    f"{name} is unlike the distance in metres to class {code}, which replaced it. "
                    "Unless that class has since spread or shrunk much, check its units and class."
                )
                notes.append(Note("unlike-distance", text))
        return notes

    @cached_property
    def usable(self) -> np.ndarray:
        """The cells that have layers. Distances, once replaced, have no gaps to change that."""
        return self.layers.in_study_area(self.values)

    def renew_distances(self, metres_to: Callable[[int], np.ndarray]) -> None:
        for name, code in self.distances.items():
            self.values[self.layers.names.index(name)] = metres_to(code)

    def probabilities(self, start: int, among: np.ndarray) -> dict[Pair, np.ndarray]:
        """A map for each transition out of a class, as if the cells ``among`` were in it."""
        ends = [one.end for one in self.model.transitions if one.start == start]
        maps = {(start, end): np.zeros(among.shape, np.float32) for end in ends}

        def fill(part: np.ndarray) -> None:
            values = self.values.reshape(len(self.values), -1).take(part, axis=1)
            # A cell is no distance from its own class, and at least one cell from any other.
            for name, code in self.distances.items():
                metres = values[self.layers.names.index(name)]
                metres[:] = 0 if code == start else np.maximum(metres, self.cell_sides.min())
            cells = Cells(
                self.layers.table(values), partial(Places.of_cells, part, self.layers.earth)
            )
            for transition, chances in self.model.probabilities(start, cells).items():
                maps[start, transition.end].reshape(-1)[part] = chances

        mine = np.flatnonzero(self.usable & among)
        parts = [mine[at : at + CELLS_AT_ONCE] for at in range(0, len(mine), CELLS_AT_ONCE)]
        list(self.workers.each("Mapping", fill, parts))
        return maps
