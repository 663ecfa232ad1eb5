"""True distances and areas on a grid, whatever its projection does to them."""

import re
from functools import lru_cache

import numpy as np
from pyproj import Transformer
from rasterio.windows import Window

from likelymap.data.grid import LON_LAT, Grid

# The sphere that CAST measures on, so that distances and folds agree with it.
SPHERE_RADIUS = 6_371_010.0
# A projection that stretches nothing on the grid by more than this is taken as flat.
FLAT_TOLERANCE = 0.01
# Within this, cells keep their nominal area, as in a GIS and in published tables.
AREA_TOLERANCE = 0.03
LATTICE = 129
# Some inverse projections are rough, but a place off the globe comes back much farther away.
ROUND_TRIP_METRES = 50_000
RIM_STEP = 8


class Earth:
    """Measures a grid in metres. A grid with no CRS that is not lon/lat keeps its own units."""

    def __init__(self, grid: Grid) -> None:
        self.grid = grid
        self._to_lon_lat: Transformer | None = None
        self._metres = 1.0
        self._lattice: np.ndarray | None = None  # areas, where they vary along rows too
        self.is_flat = not grid.is_lon_lat
        self.has_corners = False  # that lie off the globe, as a world map's do
        if grid.crs is not None and not grid.is_lon_lat:
            self._metres = grid.crs.axis_info[0].unit_conversion_factor
        self._cell_area = abs(grid.transform.determinant) * self._metres**2
        if grid.is_lon_lat:
            self.has_corners = bool(self.off_globe(Window(0, 0, 1, grid.height)).any())
        elif grid.crs is not None and grid.crs.is_projected:
            self._measure_projection()

    def _measure_projection(self) -> None:
        grid = self.grid
        assert grid.crs is not None
        self._to_lon_lat = Transformer.from_crs(grid.crs, grid.crs.geodetic_crs, always_xy=True)
        steps = np.linspace(0, 1, LATTICE)
        rows, columns = np.meshgrid(steps * grid.height, steps * grid.width, indexing="ij")

        def position(down: float, across: float) -> np.ndarray:
            lon, lat = self.lon_lat(*grid.coordinates(rows + down, columns + across))
            return self._on_ellipsoid(lon, lat)

        with np.errstate(invalid="ignore"):  # the corners of a world map lie off the globe
            across = (position(0, 0.05) - position(0, -0.05)) * 10
            down = (position(0.05, 0) - position(-0.05, 0)) * 10
            areas = np.linalg.norm(np.cross(across, down), axis=-1)
        is_off = self._is_off(rows, columns)
        self.has_corners = bool(is_off.any())
        on_globe = np.isfinite(areas) & ~is_off
        stretch = [
            np.linalg.norm(side[on_globe], axis=-1) / abs(step * self._metres)
            for side, step in ((across, grid.transform.a), (down, grid.transform.e))
        ]
        self.is_flat = bool(np.all(np.abs(np.subtract(stretch, 1)) <= FLAT_TOLERANCE))
        if np.any(np.abs(areas[on_globe] / self._cell_area - 1) > AREA_TOLERANCE):
            self._lattice = np.where(on_globe, areas, np.median(areas[on_globe]))

    def _is_off(self, rows: np.ndarray, columns: np.ndarray) -> np.ndarray:
        """Some projections give such a place a longitude all the same, but one from elsewhere."""
        assert self._to_lon_lat is not None and self.grid.crs is not None
        x, y = self.grid.coordinates(rows, columns)
        degrees = self._to_lon_lat.transform(x, y)
        back_x, back_y = self._to_lon_lat.transform(*degrees, direction="INVERSE")
        # On a cylinder, the map may well go on past the antimeridian.
        method = getattr(self.grid.crs.coordinate_operation, "method_name", "")
        if re.search("Mercator|Cylindrical", method):
            return ~np.isfinite(degrees).all(axis=0)
        return ~(np.hypot(back_x - x, back_y - y) * self._metres < ROUND_TRIP_METRES)

    def off_globe(self, window: Window) -> np.ndarray:
        """Which cells have their centres off the globe. Only those near its rim are projected."""
        if self.grid.is_lon_lat:
            rows = window.row_off + np.arange(window.height)[:, None] + 0.5
            latitudes = self.grid.coordinates(rows, np.zeros((1, window.width)))[1]
            return np.abs(latitudes) > 90 + 1e-6
        rows, columns = (
            np.arange(start, end + RIM_STEP, RIM_STEP) + 0.5 for start, end in window.toranges()
        )
        corners = self._is_off(*np.meshgrid(rows, columns, indexing="ij")).astype(np.int8)
        counts = corners[:-1, :-1] + corners[1:, :-1] + corners[:-1, 1:] + corners[1:, 1:]
        counts = counts.repeat(RIM_STEP, 0).repeat(RIM_STEP, 1)[: window.height, : window.width]
        is_off = counts == 4
        # On a coarse grid, the globe can reach between four corners.
        is_coarse = RIM_STEP**2 * self._cell_area > ROUND_TRIP_METRES**2
        down, across = np.nonzero((counts % 4 > 0) | is_coarse)
        is_off[down, across] = self._is_off(rows[0] + down, columns[0] + across)
        return is_off

    def _axes(self) -> tuple[float, float]:
        """The ellipsoid's equatorial radius and squared eccentricity."""
        shape = (self.grid.crs or LON_LAT).ellipsoid
        assert shape is not None
        return shape.semi_major_metre, 1 - (shape.semi_minor_metre / shape.semi_major_metre) ** 2

    def _on_ellipsoid(self, lon: np.ndarray, lat: np.ndarray) -> np.ndarray:
        radius, eccentricity = self._axes()
        direction = _unit_vectors(lon, lat)
        normal = radius / np.sqrt(1 - eccentricity * direction[..., 2:] ** 2)
        return normal * direction * [1, 1, 1 - eccentricity]

    def lon_lat(self, x: np.ndarray, y: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Degrees on the grid's own datum."""
        if self._to_lon_lat is None:
            return x, y
        assert self._to_lon_lat.target_crs is not None
        unit = np.degrees(self._to_lon_lat.target_crs.axis_info[0].unit_conversion_factor)
        lon, lat = self._to_lon_lat.transform(x, y)
        return lon * unit, lat * unit

    def positions(self, x: np.ndarray, y: np.ndarray) -> np.ndarray:
        """Points x axes, in a space where the nearest point is the truly nearest."""
        if self.is_flat:
            return np.column_stack([x, y]) * self._metres
        return SPHERE_RADIUS * _unit_vectors(*self.lon_lat(x, y))

    def distances(self, straight: np.ndarray) -> np.ndarray:
        """Distances over the ground, from straight lines between ``positions``."""
        if self.is_flat:
            return straight
        return 2 * SPHERE_RADIUS * np.arcsin(np.minimum(straight / (2 * SPHERE_RADIUS), 1))

    def cell_areas(self, window: Window) -> np.ndarray:
        """Square metres, as an array that broadcasts to the window's rows x columns."""
        rows = window.row_off + np.arange(window.height + 1)
        if self.grid.is_lon_lat:
            latitudes = np.clip(self.grid.coordinates(rows, np.zeros_like(rows))[1], -90, 90)
            return -np.diff(self._area_below(latitudes))[:, None] * self.grid.transform.a
        if self._lattice is None:
            return np.full((1, 1), self._cell_area)
        columns = window.col_off + np.arange(window.width)
        by_row = _interpolate(self._lattice, (rows[:-1] + 0.5) / self.grid.height)
        return _interpolate(by_row.T, (columns + 0.5) / self.grid.width).T

    @property
    def largest_cell(self) -> float:
        if self._lattice is not None:
            return float(self._lattice.max())
        return float(self.cell_areas(Window(0, 0, 1, self.grid.height)).max())

    def _area_below(self, latitudes: np.ndarray) -> np.ndarray:
        """The area between the equator and each latitude, per degree of longitude."""
        radius, squared = self._axes()
        sine = np.sin(np.radians(latitudes))
        curved = np.arctanh(squared**0.5 * sine) / squared**0.5 if squared else sine
        return np.radians(radius**2 * (1 - squared) / 2 * (sine / (1 - squared * sine**2) + curved))


@lru_cache(maxsize=8)
def earth_of(grid: Grid) -> Earth:
    """Measuring a projection takes a while, and many sets of layers share a grid."""
    return Earth(grid)


def _unit_vectors(lon: np.ndarray, lat: np.ndarray) -> np.ndarray:
    lon, lat = np.radians(lon), np.radians(lat)
    return np.stack([np.cos(lat) * np.cos(lon), np.cos(lat) * np.sin(lon), np.sin(lat)], axis=-1)


def _interpolate(lattice: np.ndarray, shares: np.ndarray) -> np.ndarray:
    """Rows of the lattice at the given shares of the way down it."""
    before, onward = np.divmod(shares[:, None] * (LATTICE - 1), 1)
    index = before[:, 0].astype(int)
    return lattice[index] * (1 - onward) + lattice[index + 1] * onward


def ground_distances(earth: Earth | None, straight: np.ndarray) -> np.ndarray:
    """Off the Earth, as in predictor space, a straight line is the distance."""
    return straight if earth is None else earth.distances(straight)


def straight_distances(earth: Earth | None, ground: float) -> float:
    if earth is None or earth.is_flat:
        return ground
    return float(2 * SPHERE_RADIUS * np.sin(min(ground / (2 * SPHERE_RADIUS), np.pi / 2)))
