"""Zones, datums and grid references put records where pyproj says that they are."""

import numpy as np
import pandas as pd
import pytest
from affine import Affine
from pyproj import CRS, Transformer

import likelymap as lm
from likelymap.data.datums import read_datum
from likelymap.data.grid import LON_LAT, Grid
from likelymap.data.placing import in_stated_system, place_records
from likelymap.errors import InputError
from tests.helpers import write_raster

WORLD = Grid(Affine(1, 0, -180, 0, -1, 90), 360, 180, LON_LAT)


def convert(source, target, x, y):
    return np.array(Transformer.from_crs(source, target, always_xy=True).transform(x, y))


def grid_around(lon, lat, code, cell=30):
    """The grid, and the places on it."""
    x, y = convert(4326, code, lon, lat)
    corner = Affine(cell, 0, x.min() - 20 * cell, 0, -cell, y.max() + 20 * cell)
    return Grid(corner, int(np.ptp(x) / cell) + 40, int(np.ptp(y) / cell) + 40, CRS(code)), (x, y)


def in_zones(lon, lat, codes, labels, column="utm_zone"):
    places = [convert(4326, *row) for row in zip(codes, lon, lat, strict=True)]
    return pd.DataFrame(places, columns=["easting", "northing"]).assign(**{column: labels})


def placed(table, grid, **options):
    return place_records(lm.read_records(table, **options), grid)


def assert_at(records, places, within=0.01):
    assert records.dropped == {}
    np.testing.assert_allclose([records.x, records.y], places, rtol=0, atol=within)


@pytest.mark.parametrize("column", ["UTM Zone", "zone"])
@pytest.mark.parametrize("labels", [(32, 33), ("32N", "33N"), ("32 U", "33u"), ("32.0", "Zone 33")])
def test_each_row_is_in_its_own_zone(column, labels):
    lon, lat = [11.0, 13.0], [48.5, 49.0]
    grid, expected = grid_around(lon, lat, 32633)
    records = placed(in_zones(lon, lat, [32632, 32633], labels, column), grid)
    assert_at(records, expected)
    assert [note.code for note in records.notes] == ["stated-crs"]


@pytest.mark.parametrize(
    ("lon", "lat", "code", "label"),
    [
        (147, -35, 32755, "55S"),
        (147, -35, 32755, "55H"),
        (147, -35, 32755, "55"),
        (15, 37, 32633, "33S"),
        (-69, -52, 32719, "19S"),
    ],
)
def test_the_layers_tell_a_band_from_a_hemisphere(lon, lat, code, label):
    grid = Grid(Affine(1, 0, lon - 5, 0, -1, lat + 5), 10, 10, LON_LAT)
    assert_at(placed(in_zones([lon], [lat], [code], [label]), grid), ([lon], [lat]), 1e-7)


def test_a_hemisphere_that_nothing_settles_is_asked_for():
    table = in_zones([15, 11], [37, 37], [32633, 32632], ["33S", "32S"])
    for settle in (lambda records: place_records(records, WORLD), in_stated_system):
        with pytest.raises(InputError, match="north or south of the equator"):
            settle(lm.read_records(table))
    for said in (
        table.assign(utm_zone=["33 north", "32 north"]),
        table.assign(utm_zone=[33, 32], hemisphere="N"),
    ):
        assert_at(placed(said, WORLD), ([15, 11], [37, 37]), 1e-7)
        assert_at(in_stated_system(lm.read_records(said)), ([15, 11], [37, 37]), 1e-7)


@pytest.mark.parametrize("zones", [[1, 2, 3], [4, 5, 6], ["A", "B", "B"]])
def test_zones_of_vegetation_move_nothing(zones):
    lon, lat = [15, 15.1, 15.2], [49, 49.1, 49.2]
    grid, expected = grid_around(lon, lat, 32633)
    assert_at(placed(in_zones(lon, lat, [32633] * 3, zones, "zone"), grid), expected)


def test_a_row_without_its_zone_is_set_aside():
    table = in_zones([11, 13, 13], [49] * 3, [32632, 32633, 32633], ["32N", "33N", ""])
    assert [reason.code for reason in placed(table, WORLD).dropped] == ["no-system"]
    assert_at(placed(table[1:], WORLD), ([13, 13], [49, 49]), 1e-7)


@pytest.mark.parametrize(
    ("name", "code"),
    [
        ("AGD66", 4202),
        ("nad 27", 4267),
        ("NAD27 CONUS", 4267),
        ("North American Datum 1927", 4267),
        ("D_North_American_1927", 4267),
        ("OSGB 1936", 4277),
        ("European Datum 1950", 4230),
        ("EPSG:4230", 4230),
        ("urn:ogc:def:crs:EPSG::4230", 4230),
        ("4230", 4230),
        ("World Geodetic System 1984", 4326),
        ("not recorded (forced WGS84)", 4326),
        ("WGS 84 / UTM zone 33N", 32633),
        ("Tokyo", 4301),
    ],
)
def test_names_of_datums(name, code):
    assert read_datum(name).to_epsg() == code


def test_each_row_is_on_its_own_datum():
    lon, lat = np.full(4, 147.0), np.linspace(-35, -35.1, 4)
    grid, expected = grid_around(lon, lat, 28355)
    lon[0], lat[0] = convert(4326, 4202, lon[0], lat[0])
    table = pd.DataFrame(
        {"lon": lon, "lat": lat, "geodeticDatum": ["AGD66", "WGS84", "", "unknown"]}
    )
    records = placed(table, grid)
    assert_at(records, expected, 0.1)
    assert "2 of them state no datum" in records.notes[0]


@pytest.mark.parametrize("columns", [{"zone": "55H"}, {"zone": 55}, {}])
def test_eastings_on_an_old_datum(columns):
    grid, expected = grid_around([147.0], [-35.0], 28355)
    x, y = convert(28355, 20255, *expected)
    assert_at(placed(pd.DataFrame({"x": x, "y": y, "datum": "AGD66", **columns}), grid), expected)


def test_zones_without_a_datum_are_on_that_of_utm_layers():
    grid, (x, y) = grid_around([-105.0], [40.0], 26713)
    assert_at(placed(pd.DataFrame({"x": x, "y": y, "zone": "13T"}), grid), (x, y))


@pytest.mark.parametrize("dates", [["03.05.2019", "04.05.2019"], [2019, 2020], ["2019-05-03"] * 2])
def test_a_german_date_is_no_datum(dates):
    table = pd.DataFrame({"lon": [9.0, 10.0], "lat": [48.0, 49.0], "Datum": dates})
    assert_at(placed(table, WORLD), ([9, 10], [48, 49]))


def test_an_unknown_datum_stops_unless_the_system_is_given():
    table = pd.DataFrame({"lon": [9.0], "lat": [48.0], "datum": "Atlantis 12"})
    with pytest.raises(InputError, match=r"Atlantis 12.*crs="):
        lm.read_records(table)
    assert lm.read_records(table, crs=4230).crs.to_epsg() == 4230


def test_a_given_system_must_agree_with_the_table():
    degrees = pd.DataFrame({"lon": [-100.0], "lat": [40.0], "datum": "NAD27"})
    zoned = in_zones([11, 13], [49, 49], [32632, 32633], ["32N", "33N"])
    for table, crs in [(degrees, 4326), (zoned, 32633), (zoned.assign(datum="ED50"), 4326)]:
        with pytest.raises(InputError, match=r"Leave out read_records\(crs=\)"):
            lm.read_records(table, crs=crs)
    for table, crs in [(degrees, 4267), (degrees.assign(datum="WGS84"), 4269), (zoned[1:], 25833)]:
        assert lm.read_records(table, crs=crs).crs.to_epsg() == crs
    assert_at(lm.read_records(zoned, crs=4326), ([11, 13], [49, 49]), 1e-7)


@pytest.mark.parametrize(
    "columns",
    [{"gbifID": 1, "geodeticDatum": "AGD66"}, {"quality_grade": "research"}, {"datum": "WGS84"}],
)
def test_downloads_are_on_wgs84_whatever_the_layers(columns):
    grid, expected = grid_around([147.0], [-35.0], 4202, 0.001)
    table = pd.DataFrame({"longitude": [147.0], "latitude": [-35.0], **columns})
    assert_at(placed(table, grid), expected, 1e-7)


def test_degrees_with_no_datum_are_in_doubt_only_where_it_matters():
    table = pd.DataFrame({"lon": [147.0], "lat": [-35.0]})
    with pytest.raises(InputError, match=r"EPSG:4326.*EPSG:4202"):
        placed(table, grid_around([147.0], [-35.0], 4202, 0.001)[0])
    assert_at(placed(table, grid_around([147.0], [-35.0], 4202, 0.1)[0]), ([147], [-35]))


SQUARES = {
    "SV 00000 00000": (0.5, 0.5),
    "NN1666771283": (216_667.5, 771_283.5),  # Ben Nevis
    "tq 3003 8047": (530_035, 180_475),  # Trafalgar Square
    "HU396753": (439_650, 1_175_350),
    "SP1234": (412_500, 234_500),
    "SP13": (415_000, 235_000),
    "SP13A": (411_000, 231_000),
    "SP13P": (415_000, 239_000),
    "SP13NW": (412_500, 237_500),
}


def test_grid_references_are_the_centres_of_their_squares(tmp_path):
    rows = "".join(f"ash,{text}\n" for text in [*SQUARES, "SP123", ""])
    (tmp_path / "a.csv").write_text(f"Grid ref:,SP1234\n\nTaxon,OS Grid Ref\n{rows}")
    records = lm.read_records(tmp_path / "a.csv")
    assert records.crs.to_epsg() == 27700
    assert list(zip(records.x, records.y, strict=True))[:-2] == list(SQUARES.values())
    assert records.dropped == {"unreadable coordinates": 1, "no coordinates": 1}


def test_grid_references_are_known_from_codes_by_their_values():
    references = [f"SP{east}{east + 7}" for east in range(100, 300, 10)]
    codes = [f"SP{number:04d}" for number in range(20)]
    table = pd.DataFrame({"bag": codes, "where": references})
    assert lm.read_records(table).x[0] == 410_050
    with pytest.raises(InputError, match="Which columns"):
        lm.read_records(table[["bag"]])


def test_a_swap_on_layers_of_the_world(tmp_path):
    random = np.random.default_rng(0)
    land = np.full((180, 360), np.nan, np.float32)
    land[90:130, 100:140] = random.random((40, 40))
    layer = write_raster(tmp_path / "heat.tif", land, WORLD.transform, "EPSG:4326")
    table = pd.DataFrame({"lon": random.uniform(-39, -1, 40), "lat": random.uniform(-79, -41, 40)})
    model = lm.fit(
        lm.read_records(table, x="lat", y="lon"), layer, method="bioclim", background=200
    )
    for use in (lm.fit, lm.write_folds, lm.map_applicability, model.predict):
        with pytest.raises(InputError, match="look swapped"):
            use(table, layer)
    assert "look swapped" in lm.inspect(table, layer).problems[0]
    assert len(model.predict(table[:2], layer)) == 2


def test_a_projection_says_nothing_of_the_degrees_beside_it():
    table = pd.DataFrame(
        {"lon": [-1.0], "lat": [52.0], "x": [468_748], "y": [233_978], "epsg": 27700}
    )
    assert_at(placed(table, WORLD), ([-1], [52]), 1e-9)
    assert_at(placed(table, WORLD, x="x", y="y"), convert(27700, 4326, table.x, table.y), 1e-9)


def test_a_stray_row_does_not_change_the_others():
    grid, expected = grid_around([-1.0, -1.1], [52.0, 52.1], 3035)
    lon, lat = convert(4326, 4277, [-1.0, -1.1], [52.0, 52.1])
    degrees = pd.DataFrame({"lon": [*lon, -1], "lat": [*lat, 5212], "datum": "OSGB36"})
    x, y = convert(4326, 27700, [-1.0, -1.1], [52.0, 52.1])
    metres = pd.DataFrame({"x": [*x, x[0]], "y": [*y, y[0]], "epsg": [27700, 27700, None]})
    for table in (degrees, metres):
        records = placed(table, grid)
        assert records.used.tolist() == [True, True, False]
        assert_at(records.take(np.arange(2)), expected)


def test_a_column_of_zones_that_cannot_be_read_stops():
    with pytest.raises(InputError, match="holds 'western'"):
        lm.read_records(in_zones([13], [49], [32633], ["western"]))
