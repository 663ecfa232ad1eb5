"""Move a set of points to a random place on the map, keeping its clustering."""

import numpy as np
from numpy.typing import ArrayLike
from pyproj import Geod, Transformer
from rasterio.windows import Window

import likelymap.defaults as defaults
from likelymap.autocorrelation.checks import checked_positions
from likelymap.data.earth import SPHERE_RADIUS, Earth
from likelymap.data.grid import LON_LAT, Grid
from likelymap.errors import InputError

SPHERE = Geod(a=SPHERE_RADIUS, b=SPHERE_RADIUS)


def shift_points(
    x: ArrayLike,
    y: ArrayLike,
    valid: np.ndarray,
    grid: Grid,
    count: int = 1,
    seed: int | np.random.Generator = defaults.SEED,
    *,
    tries: int = 8,
) -> tuple[np.ndarray, np.ndarray]:
    """x and y, each as ``count`` x points, after random rigid moves onto ``valid`` cells.

    On a flat map a move mirrors at random and shifts, wrapping at the edges of the valid cells. On
    the globe it is a rotation, which keeps true distances. Of ``tries`` moves, the one that lands
    most points is taken. The points that miss then move again, together, so none is lost and none
    piles up on a coast.
    """
    points = checked_positions(np.column_stack([x, y]), allow_coincident=True)
    moves = _Moves(np.asarray(valid, bool), grid, np.random.default_rng(seed))
    shifted = np.empty((count, *points.shape))
    for result in shifted:
        waiting = np.arange(len(points))
        while len(waiting):
            moved, landed = moves.best(points[waiting], tries)
            result[waiting[landed]] = moved[landed]
            waiting = waiting[~landed]
    return shifted[..., 0], shifted[..., 1]


class _Moves:
    def __init__(self, valid: np.ndarray, grid: Grid, random: np.random.Generator) -> None:
        if valid.shape != (grid.height, grid.width) or not valid.any():
            raise InputError(
                f"The mask must have the grid's {grid.height} rows and {grid.width} columns, and "
                "be true somewhere."
            )
        earth = Earth(grid)
        self.valid, self.grid, self.random, self.is_flat = valid, grid, random, earth.is_flat
        self.cells = np.flatnonzero(valid)
        areas = earth.cell_areas(Window(0, 0, grid.width, grid.height))
        self.area_so_far = np.cumsum(np.broadcast_to(areas, valid.shape)[valid])
        rows, columns = (np.flatnonzero(valid.any(axis))[[0, -1]] + np.arange(2) for axis in (1, 0))
        corners = np.array(grid.coordinates(rows, columns))
        self.corner, self.sides = corners.min(axis=1), np.ptp(corners, axis=1)
        if not self.is_flat:
            system = grid.crs or LON_LAT
            self.to_degrees = Transformer.from_crs(system, LON_LAT, always_xy=True).transform

    def best(self, points: np.ndarray, tries: int) -> tuple[np.ndarray, np.ndarray]:
        """The moved points, and which of them landed."""
        candidates = []
        for _ in range(max(tries, 1)):
            # One point is aimed at a valid cell, so that every round makes headway.
            anchor, target = int(self.random.integers(len(points))), self._target()
            moved = (self._slide if self.is_flat else self._rotate)(points, anchor, target)
            moved[anchor] = target
            cells = self.grid.cells_at(*moved.T)
            candidates.append((moved, (cells >= 0) & self.valid.flat[cells]))
            if candidates[-1][1].all():
                break
        return max(candidates, key=lambda candidate: candidate[1].sum())

    def _target(self) -> np.ndarray:
        area, down, across = self.random.random(3)
        cell = self.cells[np.searchsorted(self.area_so_far, area * self.area_so_far[-1])]
        row, column = divmod(cell, self.grid.width)
        return np.array(self.grid.coordinates(row + down, column + across))

    def _slide(self, points: np.ndarray, anchor: int, target: np.ndarray) -> np.ndarray:
        moved = target + (points - points[anchor]) * self.random.choice([-1, 1], 2)
        return self.corner + (moved - self.corner) % self.sides

    def _rotate(self, points: np.ndarray, anchor: int, target: np.ndarray) -> np.ndarray:
        degrees, ones = np.array(self.to_degrees(*points.T)), np.ones(len(points))
        bearings, _, distances = SPHERE.inv(*np.outer(degrees[:, anchor], ones), *degrees)
        turned = bearings + self.random.uniform(0, 360)
        start = np.outer(self.to_degrees(*target), ones)
        lon, lat, _ = SPHERE.fwd(start[0], start[1], turned, distances)
        x, y = self.to_degrees(lon, lat, direction="INVERSE")
        return np.column_stack([self.grid.wrap(x), y])
