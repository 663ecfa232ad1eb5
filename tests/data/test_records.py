"""Records as people save them give the clean file's places, or a message that says why not."""

import zipfile

import geopandas
import numpy as np
import pandas as pd
import pytest
from affine import Affine
from pyproj import CRS, Transformer

import likelymap as lm
from likelymap.data.grid import LON_LAT, Grid
from likelymap.data.placing import place_records
from likelymap.data.record_files import as_records
from likelymap.errors import InputError

LON, LAT = [-0.5, -3.25, -7.125, -2.75], [42.5, 45.25, 47.75, 48.125]
SITES = ["Peña Ubiña", "Müritz Süd", "Cañón del Río", "Forêt"]
TABLE = pd.DataFrame({"site": SITES, "lon": LON, "lat": LAT})
CLEAN = TABLE.to_csv(index=False, lineterminator="\n")
GRID = Grid(Affine(0.1, 0, -10, 0, -0.1, 50), 100, 100, LON_LAT)
UTM_GRID = Grid(Affine(1000, 0, 0, 0, -1000, 5_500_000), 1000, 1000, CRS("EPSG:32630"))
METRES = Transformer.from_crs(4326, 32630, always_xy=True).transform(LON, LAT)
POINTS = geopandas.GeoDataFrame(TABLE[["site"]], geometry=geopandas.points_from_xy(LON, LAT))
POINTS = POINTS.set_crs(4326)


@pytest.fixture
def save(tmp_path):
    def write(text, encoding="utf-8"):
        (tmp_path / "sites.csv").write_bytes(text.encode(encoding))
        return tmp_path / "sites.csv"

    return write


def placed(source, grid=GRID, **options):
    return place_records(lm.read_records(source, **options), grid)


def assert_at(records, places=(LON, LAT)):
    assert records.dropped == {}
    np.testing.assert_allclose([records.x, records.y], places, rtol=1e-9)


def zipped(folder, suffixes):
    POINTS.to_file(folder / "sites.shp")
    with zipfile.ZipFile(folder / "sites.zip", "w") as archive:
        for suffix in suffixes:
            archive.write(folder / f"sites.{suffix}", f"survey/sites.{suffix}")
    return folder / "sites.zip"


FORMS = {
    "clean": CLEAN,
    "decimal commas": TABLE.to_csv(index=False, sep=";", decimal=","),
    "quoted decimal commas": TABLE.to_csv(index=False, decimal=","),
    "spaces": TABLE[["lon", "lat"]].to_csv(index=False, sep=" "),
    "no header": TABLE.to_csv(index=False, header=False),
    "stray quotes": CLEAN.replace(",", "\t").replace("Peña", '"Peña').replace("Río", 'Río"'),
    "trailing separator": CLEAN.replace("5\n", "5,\n"),
    "title": "Survey of 2020\n\n" + CLEAN,
    "typographic minus": CLEAN.replace("-", "\N{MINUS SIGN}"),
    "full-width digit": CLEAN.replace("7", "\N{FULLWIDTH DIGIT SEVEN}"),
    "trailing minus": CLEAN.replace("-3.25", "3.25-"),
    "long exponent": CLEAN.replace("42.5", "4.25e+001"),
    "angles": CLEAN.replace("-0.5", "0°30'W").replace("48.125", "48°7\N{PRIME}30\N{DOUBLE PRIME}N"),
    "blanks elsewhere": TABLE.assign(remark=["", "wet", "", "NA"]).to_csv(index=False),
    "units in the header": CLEAN.replace("lon,lat", "Longitude (°E),Latitude (°N)"),
}


@pytest.mark.parametrize("form", FORMS)
def test_text_tables(save, form):
    assert_at(placed(save(FORMS[form])))


@pytest.mark.parametrize("encoding", ["cp1252", "utf-16", "utf-8-sig"])
def test_encodings(save, encoding):
    assert list(lm.read_records(save(CLEAN, encoding)).column("site")) == SITES


def test_a_named_encoding_is_obeyed(save):
    path = save("site,lon,lat\nŁódź,19.5,51.8\n", "cp1250")
    assert list(lm.read_records(path, encoding="cp1250").column("site")) == ["Łódź"]
    with pytest.raises(InputError, match=r"Check read_records\(encoding=\)"):
        lm.read_records(path, encoding="polish")


def test_a_shapefiles_table_brings_its_shapes(tmp_path):
    POINTS.to_file(tmp_path / "sites.shp")
    records = placed(tmp_path / "sites.dbf")
    assert_at(records)
    assert records.notes[0].code == "dbf-shapes"
    (tmp_path / "sites.shp").unlink()
    with pytest.raises(InputError, match=r"Which columns of sites\.dbf"):
        lm.read_records(tmp_path / "sites.dbf")


def test_workbook_with_title_notes_and_numbers_as_text(tmp_path):
    with pd.ExcelWriter(tmp_path / "book.xlsx") as book:
        pd.DataFrame([["About the survey"]]).to_excel(book, sheet_name="notes", index=False)
        table = TABLE.assign(lat=[str(lat).replace(".", ",") for lat in LAT])
        table.to_excel(book, sheet_name="plots", startrow=2, index=False)
        book.sheets["plots"]["A1"] = "Survey of 2020"
    records = placed(tmp_path / "book.xlsx")
    assert_at(records)
    assert "sheet 'plots'" in records.notes[0]
    assert "row 3" in records.notes[1]


@pytest.mark.parametrize("suffix", ["shp", "gpkg", "geojson"])
def test_vector_files_in_another_system(tmp_path, suffix):
    POINTS.to_crs(3035).to_file(tmp_path / f"sites.{suffix}")
    records = placed(tmp_path / f"sites.{suffix}", UTM_GRID)
    np.testing.assert_allclose([records.x, records.y], METRES, atol=0.01)


def test_shapefile_in_a_zipped_folder(tmp_path):
    assert_at(placed(zipped(tmp_path, ["shp", "shx", "dbf", "prj"])))
    with pytest.raises(InputError, match=r"sites\.zip lacks the \.shx"):
        placed(zipped(tmp_path, ["shp", "dbf", "prj"]))


def test_several_layers_need_a_choice(tmp_path):
    for layer in ("spring", "autumn"):
        POINTS.to_file(tmp_path / "sites.gpkg", layer=layer)
    with pytest.raises(InputError, match=r"spring, autumn.*sheet="):
        placed(tmp_path / "sites.gpkg")
    assert_at(placed(tmp_path / "sites.gpkg", sheet="autumn"))


@pytest.mark.parametrize(("x", "y", "taken"), [(LON, LAT, "longitude"), (*METRES, "the layers")])
def test_without_a_system_the_reading_that_lands_is_noted(x, y, taken):
    records = placed(pd.DataFrame({"x": x, "y": y}), UTM_GRID)
    assert_at(records, METRES)
    assert taken in records.notes[0]


def test_metres_in_a_geojson(tmp_path):
    points = POINTS.to_crs(32630).set_crs(4326, allow_override=True)
    points.to_file(tmp_path / "sites.geojson")
    assert_at(placed(tmp_path / "sites.geojson", UTM_GRID), METRES)


def test_degrees_are_not_taken_for_metres_at_a_projections_origin():
    crs = CRS("+proj=laea +lat_0=45 +lon_0=-4 +datum=WGS84")
    grid = Grid(Affine(1000, 0, -300_000, 0, -1000, 300_000), 600, 600, crs)
    assert placed(TABLE, grid).dropped == {"outside the layers": 2}
    with pytest.raises(InputError, match="both as degrees and as map units"):
        placed(pd.DataFrame({"x": LON, "y": LAT}), grid)


def test_longitudes_follow_the_grid():
    grid = Grid(Affine(1, 0, 0, 0, -1, 90), 360, 180, LON_LAT)
    assert_at(placed(TABLE, grid), (np.add(LON, 360), LAT))


def test_rows_are_set_aside_by_reason(save):
    records = placed(save(CLEAN + "a,,45\nb,0,0\nc,20,45\nd,21,45\ne,west,45\n"))
    assert records.dropped == {
        "outside the layers": 2,
        "no coordinates": 1,
        "at 0, 0": 1,
        "unreadable coordinates": 1,
    }


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (CLEAN.replace("lon,lat", "lat,lon"), "look swapped"),
        (CLEAN.replace(".", ""), "decimal point"),
        (CLEAN.replace("lon,lat", "a,b"), r"read_records\(x=..., y=...\)"),
        (CLEAN + "Big, wet bog,-3,45\n", "Row 6"),
        ("site,lon,lat\n", "no records"),
        ("", "is empty"),
    ],
)
def test_refusals_name_the_file_and_the_cause(save, text, message):
    with pytest.raises(InputError, match=message) as error:
        placed(save(text))
    assert "sites.csv" in str(error.value)


def test_where_ignores_case_and_the_spelling_of_accents():
    records = lm.read_records(TABLE, where={"Site": "fore\N{COMBINING CIRCUMFLEX ACCENT}t"})
    assert records.used.tolist() == [False, False, False, True]
    with pytest.raises(InputError, match="Choose from: Peña"):
        lm.read_records(TABLE, where={"site": "moor"})


@pytest.mark.parametrize(("response", "used"), [(None, 200), ("zinc", 202)])
def test_repeats_in_a_cell_and_records_on_nodata(site, response, used):
    table = pd.read_csv(site.records)
    at_sea = pd.DataFrame({"x": [500_050], "y": [5_299_950], "zinc": [1.5]})
    table = pd.concat([table, table.head(2), at_sea])
    counts = lm.fit(table, site.layers, response=response, method="forest").summary["records"]
    assert (counts["read"], counts["used"]) == (203, used)


def test_reasons_keep_their_codes(save):
    path = save("kind,lon,lat\nfen,-3,45\nfen,,45\nfen,west,45\nfen,20,45\nbog,,45\nTotal,,\n")
    records = placed(path, where={"kind": "fen"}).take(np.arange(1, 6))
    codes = ["no-coordinates", "unreadable-coordinates", "outside-layers", "where", "where"]
    assert [reason.code for reason in records.reasons] == codes
    assert [reason.code for reason in records.dropped] == ["where", *codes[:3]]
    assert lm.read_records(path).reasons[-1].code == "total"


@pytest.mark.parametrize("columns", [["heat"], ["heat", "rain"], ["site", "heat", "rain"]])
@pytest.mark.parametrize("form", ["table", "csv", "xlsx"])
def test_a_table_without_places_is_taken_on_request(tmp_path, form, columns):
    source = table = TABLE.rename(columns={"lon": "heat", "lat": "rain"})[columns]
    if form != "table":
        source = tmp_path / f"sites.{form}"
        (table.to_csv if form == "csv" else table.to_excel)(source, index=False)
    records = lm.read_records(source, needs_places=False)
    assert list(records.table) == columns
    assert records.predictor("heat", {}).tolist() == LON
    assert np.isnan([records.x, records.y]).all()
    assert [reason.code for reason in records.reasons] == ["no-coordinates"] * 4
    with pytest.raises(InputError, match="Which columns"):
        lm.read_records(source)


@pytest.mark.parametrize("form", ["clean", "no header"])
def test_places_are_read_though_not_needed(save, form):
    assert_at(placed(save(FORMS[form]), needs_places=False))


def test_as_records_reads_only_once():
    records = as_records(TABLE)
    assert as_records(records) is records
