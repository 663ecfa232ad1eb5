"""Polygons as records give the cells that GDAL's rasterizer burns."""

import geopandas
import numpy as np
import pytest
import shapely
from affine import Affine
from pyproj import CRS
from rasterio.features import rasterize

import likelymap as lm
from likelymap.data.grid import LON_LAT, Grid
from likelymap.data.placing import place_records
from likelymap.errors import InputError
from tests.helpers import TRANSFORM, UTM

GRID = Grid(TRANSFORM, 300, 200, CRS(UTM))


def disc(column, row, radius):
    return shapely.Point(500_000 + 100 * column, 5_300_000 - 100 * row).buffer(100 * radius)


def frame(shapes, crs=UTM):
    covers = [f"cover {number}" for number in range(len(shapes))]
    return geopandas.GeoDataFrame({"cover": covers}, geometry=shapes, crs=crs)


def cells_of(records, group, grid=GRID):
    rows = records.used & (records.groups == group)
    return sorted(grid.cells_at(records.x[rows], records.y[rows]))


def burnt(shape, grid=GRID):
    return list(
        np.flatnonzero(rasterize([shape], (grid.height, grid.width), transform=grid.transform))
    )


@pytest.mark.parametrize("crs", [UTM, 4326])
def test_a_record_for_each_centre_inside(tmp_path, crs):
    shapes = [
        disc(30.2, 30.3, 12.1) - disc(31.1, 30.2, 4.2),
        disc(90.1, 20.2, 3.3) | disc(200.3, 150.1, 5.2),
        disc(-4.2, 100.1, 9.3),  # its middle is off the grid
    ]
    frame(shapes).to_crs(crs).to_file(tmp_path / "areas.gpkg")
    records = place_records(lm.read_records(tmp_path / "areas.gpkg"), GRID)
    for group, shape in enumerate(shapes, 1):
        assert cells_of(records, group) == burnt(shape)
        assert set(records.column("cover")[records.groups == group]) == {f"cover {group - 1}"}
    assert records.dropped == {}


def test_small_missing_and_distant_shapes_are_one_row_each():
    shapes = [disc(5.1, 7.1, 0.05), None, disc(900, 9, 4), disc(8.2, 1.5, 1).centroid]
    records = place_records(lm.read_records(frame(shapes)), GRID)
    assert (cells_of(records, 1), cells_of(records, 4), len(records)) == ([2105], [308], 4)
    assert records.dropped == {"no coordinates": 1, "outside the layers": 1}


def test_a_huge_polygon_is_thinned_evenly():
    records = place_records(lm.read_records(frame([disc(-100, 100, 900)])), GRID)
    assert 2500 < len(set(cells_of(records, 1))) == len(records) <= 5000
    np.testing.assert_allclose([records.x.mean(), records.y.mean()], [515_000, 5_290_000], atol=300)
    assert "thinned" in records.notes[-1]


def test_crossed_edges_and_longitudes_from_zero():
    grid = Grid(Affine(1, 0, 0, 0, -1, 90), 360, 180, LON_LAT)
    bow = shapely.Polygon([(-4, -2.2), (4, 2.2), (4, -2.2), (-4, 2.2)])
    records = place_records(lm.read_records(frame([bow], 4326)), grid)
    turned = shapely.affinity.translate(bow, 360)
    assert cells_of(records, 1, grid) == sorted(burnt(bow, grid) + burnt(turned, grid))


def test_lines_are_refused():
    with pytest.raises(InputError, match=r"Row 2 .* LineString"):
        lm.read_records(frame([disc(1, 1, 1), shapely.LineString([(0, 0), (1, 1)])]))


def test_every_cell_is_used_or_dropped(site):
    shapes = [disc(6.2 + 11 * step, 5.3 + 8 * step, 3.1) for step in range(8)]
    areas = frame(shapes).assign(cover=["bog", "wood"] * 4)
    counts = lm.inspect(areas, site.layers, response="cover").records[0]
    inside = rasterize(shapes, site.truth.shape, transform=TRANSFORM) == 1
    assert (counts["read"], counts["used"]) == (inside.sum(), np.isfinite(site.truth[inside]).sum())
    assert counts["read"] == counts["used"] + sum(counts["dropped"].values())
