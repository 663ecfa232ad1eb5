"""Each kind of file gives the clean table's values, zipped or not, wherever it is taken."""

import gzip
import zipfile

import geopandas
import numpy as np
import pandas as pd
import pytest
import shapely

import likelymap as lm
from likelymap.data import limits, text_tables
from likelymap.data.file_kinds import Kind, kind_of
from likelymap.data.vector_files import read_area
from tests.helpers import likelymap, read_summary, refusal

LON, LAT = [-0.5, -3.25, 7.125], [42.5, 45.25, 47.75]
COVER = ["\N{GREATER-THAN OR EQUAL TO}50%", "Peña", "bog"]
TABLE = pd.DataFrame({"cover": COVER, "lon": LON, "lat": LAT})
POINTS = geopandas.GeoDataFrame(TABLE[["cover"]], geometry=shapely.points(LON, LAT), crs=4326)
RING = "<LinearRing><coordinates>0,0 2,0 2,2 0,2 0,0</coordinates></LinearRing>"
SQUARE = f"<Placemark><Polygon><outerBoundaryIs>{RING}</outerBoundaryIs></Polygon></Placemark>"
PATH = "<Placemark><LineString><coordinates>1,2 3,4</coordinates></LineString></Placemark>"
TRACK = '<trk><trkseg><trkpt lat="1" lon="2"/><trkpt lat="1" lon="3"/></trkseg></trk>'


def zipped(path, name="download.zip"):
    with zipfile.ZipFile(path.with_name(name), "w") as archive:
        archive.write(path, path.name)
    return path.with_name(name)


def lone_dbf(path):
    """Without the .cpg file that names its encoding."""
    POINTS.assign(lon=LON, lat=LAT).to_file(path.with_name("whole.shp"))
    path.with_name("whole.dbf").rename(path)


def gpx(path, more="", count=3):
    rows = TABLE.head(count).to_numpy()
    marks = "".join(f'<wpt lat="{y}" lon="{x}"><name>{name}</name></wpt>' for name, x, y in rows)
    path.write_text(f'<?xml version="1.0"?><gpx version="1.1">{marks}{more}</gpx>', "utf-8")
    return path


def placemark(row):
    data = (
        f'<Data name="cover"><value>{COVER[row]}</value></Data>'
        '<Data name="visibility"><value>good</value></Data>'
    )
    point = f"<Point><coordinates>{LON[row]},{LAT[row]},0</coordinates></Point>"
    return f"<Placemark><ExtendedData>{data}</ExtendedData>{point}</Placemark>"


def kml(path, **more):
    folders = {"monday": placemark(0) + placemark(1), "empty": "", "tuesday": placemark(2)} | more
    body = "".join(f"<Folder><name>{name}</name>{one}</Folder>" for name, one in folders.items())
    schema = '<Schema name="s" id="s"><SimpleField name="zinc" type="double"/></Schema>'
    text = f'<kml xmlns="http://www.opengis.net/kml/2.2"><Document>{schema}{body}</Document></kml>'
    path.with_suffix(".kml").write_text(text, "utf-8")
    return zipped(path.with_suffix(".kml"), path.name) if path.suffix == ".kmz" else path


WRITERS = {
    "a.csv": lambda path: TABLE.to_csv(path, index=False),
    "a.csv.gz": lambda path: TABLE.to_csv(path, index=False),
    "a.txt.gz": lambda path: TABLE.to_csv(path, index=False, sep="\t", encoding="utf-16"),
    "a.xlsx": lambda path: TABLE.to_excel(path, index=False),
    "a.parquet": lambda path: TABLE.set_index("cover").to_parquet(path),
    "shapes.parquet": POINTS.to_parquet,
    "a.dbf": lone_dbf,
    "a.gpkg": POINTS.to_file,
    "by_gdal.kmz": lambda path: POINTS.to_file(path, driver="LIBKML"),
    "a.gpx": gpx,
    "a.kml": kml,
    "a.kmz": kml,
}


@pytest.mark.filterwarnings("error::DeprecationWarning")
@pytest.mark.parametrize("name", WRITERS)
def test_each_format(tmp_path, name):
    WRITERS[name](tmp_path / name)
    for path in (tmp_path / name, zipped(tmp_path / name)):
        records = lm.read_records(path)
        assert (list(records.x), list(records.y)) == (LON, LAT)
        assert list(records.column("name" if name == "a.gpx" else "cover")) == COVER
        assert records.known_crs.to_epsg() == 4326
        assert kind_of(path) == Kind.RECORDS


def test_geoparquet_keeps_its_system_and_its_whole_numbers(tmp_path):
    points = POINTS.to_crs(3035).assign(plot=pd.array([2**53 + 1, None, 3], "Int64"))
    points.to_parquet(tmp_path / "a.parquet")
    records = lm.read_records(tmp_path / "a.parquet")
    assert (records.crs.to_epsg(), list(records.x)) == (3035, list(points.geometry.x))
    assert records.column("plot").dropna().tolist() == [2**53 + 1, 3]


def test_polygons_are_a_study_area(tmp_path):
    geopandas.GeoDataFrame(geometry=[shapely.box(0, 0, 2, 2)], crs=3035).to_parquet(
        tmp_path / "area.parquet"
    )
    for path in (tmp_path / "area.parquet", zipped(tmp_path / "area.parquet")):
        assert kind_of(path) == Kind.POLYGONS
        assert (read_area(path).crs.to_epsg(), list(read_area(path).area)) == (3035, [4])
    assert len(read_area(kml(tmp_path / "a.kmz", north=SQUARE, south=SQUARE))) == 2
    TABLE.to_parquet(tmp_path / "plain.parquet")
    with pytest.raises(lm.InputError, match=r"plain\.parquet is a table without shapes"):
        read_area(tmp_path / "plain.parquet")


def test_commands_take_them(site, tmp_path):
    table = pd.read_csv(site.records)
    shapes = shapely.points(table["x"], table["y"])
    crs = lm.open_layers(site.layers).grid.crs
    points, packed = tmp_path / "a.parquet", tmp_path / "a.csv.gz"
    geopandas.GeoDataFrame(table[["zinc"]], geometry=shapes, crs=crs).to_parquet(points)
    table.to_csv(packed, index=False)
    model = lm.fit(points, site.layers, "zinc", method="forest", settings={"n_estimators": 3})
    model.save(tmp_path / "a.likelymap")
    for path in (points, packed):
        at, moran = tmp_path / f"at{path.suffix}", tmp_path / f"moran{path.suffix}"
        likelymap("predict", tmp_path / "a.likelymap", path, site.layers, "-o", at)
        predicted = pd.read_csv(at / "predictions.csv")["prediction"]
        np.testing.assert_allclose(predicted, model.predict(table, site.layers)["prediction"], 1e-5)
        likelymap("autocorrelation", path, "--column", "zinc", "-o", moran)
        assert read_summary(moran)["records"]["used"] == len(table)


def test_a_gpx_says_that_its_tracks_were_left_out(tmp_path):
    assert lm.read_records(gpx(tmp_path / "a.gpx")).notes == []
    records = lm.read_records(gpx(tmp_path / "a.gpx", TRACK))
    assert (list(records.x), list(records.table)) == (LON, ["name"])
    assert [note.code for note in records.notes] == ["vector-layer"]
    assert "Left out: tracks" in records.notes[0]
    with pytest.raises(lm.InputError, match=r"tracks, track_points.*sheet="):
        lm.read_records(gpx(tmp_path / "a.gpx", TRACK, count=0))
    assert list(lm.read_records(tmp_path / "a.gpx", sheet="track_points").x) == [2, 3]


@pytest.mark.parametrize("name", ["a.kml", "a.kmz"])
def test_folders_are_a_column(tmp_path, name):
    box = "<LatLonBox><north>1</north><south>0</south><east>1</east><west>0</west></LatLonBox>"
    scan = f"<GroundOverlay><Icon><href>a.png</href></Icon>{box}</GroundOverlay>"
    path = kml(tmp_path / name, walk=PATH, scan=scan)
    records = lm.read_records(path, where={"folder": "monday"})
    assert records.table.to_dict("list") == {
        "cover": COVER,
        "visibility": ["good"] * 3,
        "folder": ["monday", "monday", "tuesday"],
    }
    assert list(records.used) == [True, True, False]
    assert [note.code for note in records.notes] == ["lines-left-out", "kml-folders"]
    assert list(lm.read_records(path, sheet="Tuesday").x) == LON[2:]


def test_typed_fields_survive_in_a_kmz(tmp_path):
    data = '<SchemaData schemaUrl="#s"><SimpleData name="zinc">2.5</SimpleData></SchemaData>'
    point = "<Point><coordinates>1,2</coordinates></Point>"
    mark = f"<Placemark><ExtendedData>{data}</ExtendedData>{point}</Placemark>"
    records = lm.read_records(kml(tmp_path / "a.kmz", friday=mark))
    np.testing.assert_array_equal(records.column("zinc"), [np.nan, np.nan, np.nan, 2.5])


def test_points_beside_an_outline_need_a_choice(tmp_path):
    path = kml(tmp_path / "a.kmz", outline=SQUARE)
    with pytest.raises(lm.InputError, match=r"both points and polygons.*sheet="):
        lm.read_records(path)
    assert list(lm.read_records(path, sheet="points").x) == LON


def test_an_ebird_download(tmp_path):
    with zipfile.ZipFile(tmp_path / "ebd.zip", "w") as archive:
        for name in ("BCRCodes.txt", "ebd_ES_relMay-2024_sampling.txt"):
            archive.writestr(name, "x\ty\n1\t2\n")
        archive.writestr("ebd_ES_relMay-2024.txt", TABLE.to_csv(index=False, sep="\t"))
    assert list(lm.read_records(tmp_path / "ebd.zip").x) == LON
    assert list(lm.read_records(tmp_path / "ebd.zip", sheet="BCRCodes.txt").x) == [1]


@pytest.mark.parametrize("suffix", ["sav", "csv", "csv.gz", "parquet", "dbf", "kmz", "xlsx"])
def test_a_binary_file_is_refused_without_blaming_the_encoding(tmp_path, suffix):
    path, noise = tmp_path / f"sites.{suffix}", np.random.default_rng(0).bytes(3000)
    path.write_bytes(gzip.compress(noise)[:-20] if suffix == "csv.gz" else noise)
    with pytest.raises(lm.InputError, match=r"sites\.") as error:
        lm.read_records(path)
    assert "encoding=" not in str(error.value)


def test_limits_hold_for_what_is_unpacked(tmp_path, monkeypatch):
    (tmp_path / "a.csv.gz").write_bytes(gzip.compress(b"x,y\n" + b"1,2\n" * 1000))
    TABLE.to_parquet(tmp_path / "a.parquet")
    monkeypatch.setattr(text_tables, "LARGEST_ZIP", 1000)
    with pytest.raises(lm.InputError, match="GB, which is the limit"):
        lm.read_records(tmp_path / "a.csv.gz")
    monkeypatch.setattr(limits, "MOST_ROWS", 2)
    for name in ("a.csv.gz", "a.parquet"):
        with pytest.raises(lm.InputError, match="2 rows, which is the limit"):
            lm.read_records(tmp_path / name)


@pytest.mark.parametrize(
    ("name", "option"),
    [
        *((name, "sheet") for name in ("a.csv", "a.csv.gz", "a.parquet", "a.dbf")),
        *((name, "encoding") for name in ("a.xlsx", "a.parquet", "a.gpkg", "a.kmz")),
    ],
)
def test_an_option_that_does_not_apply_is_refused(tmp_path, name, option):
    WRITERS[name](tmp_path / name)
    for source in (tmp_path / name, zipped(tmp_path / name), TABLE):
        with pytest.raises(lm.InputError, match=rf"Leave out read_records\({option}='cp1250'\)"):
            lm.read_records(source, **{option: "cp1250"})


def test_inspect_gives_an_option_to_the_files_that_take_it(tmp_path):
    for name in ("a.csv", "a.xlsx"):
        WRITERS[name](tmp_path / name)
    found = lm.inspect(tmp_path / "a.csv", tmp_path / "a.xlsx", sheet="Sheet1", encoding="utf-8")
    assert len(found.records) == 2
    assert "Leave out --sheet Sheet1" in refusal("inspect", tmp_path / "a.csv", "--sheet", "Sheet1")
