"""The grid that all layers share."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import rasterio.crs
from affine import Affine
from pyproj import CRS, Transformer
from pyproj.exceptions import CRSError, ProjError
from rasterio.warp import transform_bounds
from rasterio.windows import Window

from likelymap.errors import InputError

# Grids whose corners differ by less than this share of a cell are the same grid.
ALIGNMENT_TOLERANCE = 1e-3
# A point this close to a cell's edge, in cells, is on the edge, whatever rounding did to it.
EDGE_TOLERANCE = 1e-9

LON_LAT = CRS.from_epsg(4326)

type CrsLike = str | int | CRS | rasterio.crs.CRS
Coordinates = tuple[np.ndarray, np.ndarray]


def read_crs(spelling: CrsLike | None) -> CRS | None:
    if not spelling:
        return None
    try:
        return CRS.from_user_input(spelling)
    except CRSError:
        raise InputError(
            f"'{spelling}' is not a coordinate system that PROJ knows. Give a code like EPSG:4326."
        ) from None


def same_crs(first: CRS | None, second: CRS | None) -> bool:
    """Whether two spellings mean one system. An unknown system is taken to be the other."""
    if first is None or second is None:
        return True
    first, second = ((crs.source_crs or crs) if crs.is_bound else crs for crs in (first, second))
    return first.equals(second, ignore_axis_order=True)


@dataclass(frozen=True)
class Grid:
    """Where the cells are. ``x`` is easting or longitude, and ``y`` northing or latitude."""

    transform: Affine
    width: int
    height: int
    crs: CRS | None = None

    @property
    def bounds(self) -> tuple[float, float, float, float]:
        """West, south, east, north."""
        x, y = self.coordinates(*np.meshgrid([0, self.height], [0, self.width]))
        return float(x.min()), float(y.min()), float(x.max()), float(y.max())

    def bounds_in(self, crs: CRS | None) -> tuple[float, float, float, float]:
        if same_crs(crs, self.crs):
            return self.bounds
        return transform_bounds(self.crs, crs, *self.bounds)

    @property
    def whole(self) -> Window:
        return Window(0, 0, self.width, self.height)

    @property
    def turns(self) -> tuple[int, ...]:
        """Shifts of x that lead to the same place, as longitudes count from -180 or from 0."""
        return (0, -360, 360) if self.is_lon_lat else (0,)

    @property
    def is_north_up(self) -> bool:
        step = self.transform
        return bool(step.b == step.d == 0 and step.a > 0 > step.e)

    @property
    def is_lon_lat(self) -> bool:
        """Without a CRS: whether the grid fits the globe, with cells of under a degree."""
        if self.crs is not None:
            return self.crs.is_geographic
        west, south, east, north = self.bounds
        fits = west >= -181 and east <= 361 and south >= -91 and north <= 91
        return fits and abs(self.transform.a) < 1

    @property
    def stretch(self) -> float:
        """How much longer to draw a unit of y than one of x, for the map to keep its true shape."""
        _, south, _, north = self.bounds
        return 1 / max(0.2, np.cos(np.radians((south + north) / 2))) if self.is_lon_lat else 1

    def coordinates(self, rows: np.ndarray, columns: np.ndarray) -> Coordinates:
        """x and y at (fractional) rows and columns; whole numbers are cells' top left corners."""
        step = self.transform
        return step.c + step.a * columns + step.b * rows, step.f + step.d * columns + step.e * rows

    def centres(self, cells: np.ndarray) -> Coordinates:
        """x and y of cells, which are numbered row by row from the top left."""
        return self.coordinates(cells // self.width + 0.5, cells % self.width + 0.5)

    def part(self, window: Window) -> Grid:
        corner = self.transform @ Affine.translation(window.col_off, window.row_off)
        return Grid(corner, window.width, window.height, self.crs)

    def cells_in(self, window: Window) -> np.ndarray:
        """The numbers of a window's cells."""
        rows = window.row_off + np.arange(window.height)
        columns = window.col_off + np.arange(window.width)
        return (rows[:, None] * self.width + columns).ravel()

    def project(self, x: np.ndarray, y: np.ndarray, crs: CRS | None) -> Coordinates:
        """Points of another system in this grid's."""
        if same_crs(crs, self.crs):
            return x, y
        try:
            return Transformer.from_crs(crs, self.crs, always_xy=True).transform(x, y)
        except ProjError:  # a site grid has no place on the globe
            return np.full(len(x), np.nan), np.full(len(y), np.nan)

    def wrap(self, x: np.ndarray) -> np.ndarray:
        """Longitudes as this grid counts them, be that from -180 or from 0."""
        if not self.is_lon_lat:
            return x
        west, _, east, _ = self.bounds
        x = np.where((x < west) & (x >= -180) & (x + 360 <= east), x + 360, x)
        return np.where((x > east) & (x <= 360) & (x - 360 >= west), x - 360, x)

    def cells_at(self, x: np.ndarray, y: np.ndarray) -> np.ndarray:
        """The cell under each point, or -1. An edge belongs to the cell east or south of it."""
        step = self.transform
        columns, rows = (x - step.c) / step.a, (y - step.f) / step.e
        inside = np.ones(len(x), bool)
        for place, size in ((columns, self.width), (rows, self.height)):
            inside &= (place >= -EDGE_TOLERANCE) & (place <= size + EDGE_TOLERANCE)
        column = np.minimum((columns[inside] + EDGE_TOLERANCE).astype(np.int64), self.width - 1)
        row = np.minimum((rows[inside] + EDGE_TOLERANCE).astype(np.int64), self.height - 1)
        cells = np.full(len(x), -1)
        cells[inside] = row * self.width + column
        return cells

    def matches(self, other: Grid) -> bool:
        if (self.width, self.height) != (other.width, other.height):
            return False
        corners = np.array([0, 0, self.height]), np.array([0, self.width, 0])
        shift = np.abs(np.subtract(self.coordinates(*corners), other.coordinates(*corners))).max()
        cell_size = abs(self.transform.determinant) ** 0.5
        return bool(shift <= ALIGNMENT_TOLERANCE * cell_size) and same_crs(self.crs, other.crs)

    def windows(self, height: int, width: int) -> Iterator[Window]:
        for top in range(0, self.height, height):
            rows = min(height, self.height - top)
            for left in range(0, self.width, width):
                yield Window(left, top, min(width, self.width - left), rows)
