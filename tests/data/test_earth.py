"""Areas and distances against pyproj's geodesics."""

import numpy as np
import pytest
from affine import Affine
from pyproj import CRS, Geod, Transformer
from rasterio.windows import Window

from likelymap.data.earth import FLAT_TOLERANCE, Earth
from likelymap.data.grid import Grid

GEOD = Geod(ellps="WGS84")
# System, west, north, cell size, and the error allowed in an area.
GRIDS = {
    "lon/lat": (4326, 170, 70, 0.25, 1e-4),
    "UTM": (32632, 400_000, 5_300_000, 1000, 1e-3),
    "feet": (2263, 950_000, 250_000, 500, 1e-3),
    "Web Mercator": (3857, 0, 10_000_000, 40_000, 1e-3),
    "equal-area": (6933, 0, 7_000_000, 20_000, 1e-4),
}


@pytest.fixture(params=GRIDS)
def case(request):
    code, west, north, size, tolerance = GRIDS[request.param]
    grid = Grid(Affine(size, 0, west, 0, -size, north), 100, 100, CRS(code))
    return grid, Transformer.from_crs(code, 4326, always_xy=True).transform, tolerance


def test_cell_areas(case):
    grid, to_degrees, tolerance = case
    areas = np.broadcast_to(Earth(grid).cell_areas(Window(10, 20, 90, 80)), (80, 90))
    for row, column in ((20, 10), (55, 70), (99, 99)):
        corners = grid.coordinates(row + np.array([0, 0, 1, 1]), column + np.array([0, 1, 1, 0]))
        expected = abs(GEOD.polygon_area_perimeter(*to_degrees(*corners))[0])
        assert areas[row - 20, column - 10] == pytest.approx(expected, rel=tolerance)


def test_distances(case):
    grid, to_degrees, _ = case
    earth = Earth(grid)
    start, end = map(grid.centres, np.random.default_rng(0).integers(10_000, size=(2, 50)))
    straight = np.linalg.norm(earth.positions(*start) - earth.positions(*end), axis=1)
    expected = GEOD.inv(*to_degrees(*start), *to_degrees(*end))[2]
    np.testing.assert_allclose(earth.distances(straight), expected, rtol=FLAT_TOLERANCE)


def test_the_cells_of_the_world_add_up_to_its_surface():
    earth = Earth(Grid(Affine(1, 0, -180, 0, -1, 90), 360, 180, CRS(4326)))
    assert 360 * earth.cell_areas(Window(0, 0, 1, 180)).sum() == pytest.approx(5.10065622e14)


def test_a_site_grid_keeps_its_own_units():
    earth = Earth(Grid(Affine(5, 0, 1000, 0, -5, 2000), 10, 10))
    assert earth.is_flat
    assert earth.largest_cell == 25
