"""Move a set of points to a random place on the map, keeping its clustering."""

import numpy as np
from numpy.typing import ArrayLike
from pyproj import Geod, Transformer
from rasterio.windows import Window

from likelymap.autocorrelation.checks import checked_positions
from likelymap.data.earth import SPHERE_RADIUS, Earth
from likelymap.data.grid import LON_LAT, Grid
from likelymap.errors import InputError
from likelymap.options import SEED

SPHERE = Geod(a=SPHERE_RADIUS, b=SPHERE_RADIUS)


def shift_points(
    x: ArrayLike,
    y: ArrayLike,
    valid: np.ndarray,
    grid: Grid,
    count: int = 1,
    seed: int | np.random.Generator = SEED,
    *,
    tries: int = 8,
) -> tuple[np.ndarray, np.ndarray]:
    """Move points together to a random place on the map, keeping their clustering.

    On a flat map a move mirrors at random and shifts, wrapping at the edges of the valid cells. On
    the globe it is a rotation, which keeps true distances. The points that miss then move again,
    together, so none is lost and none piles up on a coast.

    Parameters
    ----------
    x, y : array-like of shape (n,)
    valid : ndarray of bool, of shape (rows, columns)
        The cells that points may land on.
    grid : Grid
    count : int, default=1
    seed : int or Generator, default=0
    tries : int, default=8
        Of this many moves, the one that lands most points is taken.

    Returns
    -------
    x, y : ndarray of shape (count, n)

    Examples
    --------
    >>> from affine import Affine
    >>> grid = Grid(Affine(1000, 0, 0, 0, -1000, 1000), 2, 1, None)
    >>> x, y = shift_points([100, 200], [500, 500], np.array([[False, True]]), grid)
    >>> print(x >= 1000)  # both are now in the eastern cell
    [[ True  True]]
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
        self.valid, self.grid, self.random = valid, grid, random
        self.is_flat = earth.is_flat
        self.cells = np.flatnonzero(valid)
        areas = earth.cell_areas(Window(0, 0, grid.width, grid.height))
        self.area_so_far = np.cumsum(np.broadcast_to(areas, valid.shape)[valid])
        rows, columns = np.flatnonzero(valid.any(axis=1)), np.flatnonzero(valid.any(axis=0))
        top_left = grid.coordinates(rows[0], columns[0])
        bottom_right = grid.coordinates(rows[-1] + 1, columns[-1] + 1)
        corners = np.column_stack([top_left, bottom_right])
        self.corner = corners.min(axis=1)
        self.sides = np.ptp(corners, axis=1)
        if not self.is_flat:
            system = LON_LAT if grid.crs is None else grid.crs
            self.to_degrees = Transformer.from_crs(system, LON_LAT, always_xy=True).transform

    def best(self, points: np.ndarray, tries: int) -> tuple[np.ndarray, np.ndarray]:
        """The moved points, and which of them landed."""
        move = self._slide if self.is_flat else self._rotate
        candidates = []
        for _ in range(max(tries, 1)):
            # One point is aimed at a valid cell, so that every round makes headway.
            anchor = int(self.random.integers(len(points)))
            target = self._target()
            moved = move(points, anchor, target)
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
        lon, lat = self.to_degrees(*points.T)
        ones = np.ones(len(points))
        bearings, _, distances = SPHERE.inv(lon[anchor] * ones, lat[anchor] * ones, lon, lat)
        turned = bearings + self.random.uniform(0, 360)
        target_lon, target_lat = self.to_degrees(*target)
        lon, lat, _ = SPHERE.fwd(target_lon * ones, target_lat * ones, turned, distances)
        x, y = self.to_degrees(lon, lat, direction="INVERSE")
        return np.column_stack([self.grid.wrap(x), y])
