"""Zipped and long tables give what the plain, short file gives."""

import zipfile
from pathlib import PureWindowsPath

import numpy as np
import pandas as pd
import pytest

import likelymap as lm
from likelymap.data import text_tables
from likelymap.data.archives import gdal_name
from likelymap.data.response import read_response
from likelymap.errors import InputError

GBIF = (
    "gbifID\tspecies\tlocality\tdecimalLatitude\tdecimalLongitude\tissue\n"
    '1\tLynx lynx\t"Peña\t42.5\t-0.5\t\n'
    '2\tLynx lynx\tRío", left bank\t45.25\t-3.25\tCOORDINATE_ROUNDED\n'
)


def pack(path, members):
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in members.items():
            archive.writestr(name, content)
    return path


@pytest.fixture
def small_batches(monkeypatch):
    monkeypatch.setattr(text_tables, "LONGEST_LINE", 1000)
    monkeypatch.setattr(text_tables, "BATCH_ROWS", 200)


@pytest.mark.parametrize(
    "members",
    [
        {"0012345-24.csv": GBIF},
        {"meta.xml": "<a/>", "verbatim.txt": "x\ty\n1\t2\n", "occurrence.txt": GBIF},
        {"d/lynx.csv": GBIF.encode("utf-16"), "README.txt": "Hi", "__MACOSX/d/._lynx.csv": "?"},
        {"lynx.tsv": GBIF.encode("cp1252"), "datapackage.json": "{}"},
    ],
)
def test_zipped_downloads(tmp_path, members):
    records = lm.read_records(pack(tmp_path / "download.zip", members))
    assert (list(records.x), list(records.y)) == ([-0.5, -3.25], [42.5, 45.25])
    assert list(records.column("locality")) == ['"Peña', 'Río", left bank']


def test_a_zipped_workbook(tmp_path):
    pd.DataFrame({"x": [1.5], "y": [2.5]}).to_excel(tmp_path / "a.xlsx", index=False)
    path = pack(tmp_path / "a.zip", {"a.xlsx": (tmp_path / "a.xlsx").read_bytes()})
    assert list(lm.read_records(path).y) == [2.5]


def test_zips_that_need_a_choice_or_are_damaged(tmp_path):
    path = pack(tmp_path / "two.zip", {"a.csv": "x,y\n1,2\n", "b.csv": "x,y\n3,4\n"})
    with pytest.raises(InputError, match=r"a\.csv, b\.csv.*sheet="):
        lm.read_records(path)
    assert list(lm.read_records(path, sheet="b.csv").x) == [3]
    whole = pack(path, {"a.csv": GBIF}).read_bytes()
    for damaged in (whole[:-30], whole[:60] + bytes(8) + whole[68:]):
        path.write_bytes(damaged)
        with pytest.raises(InputError, match=r"two\.zip is not a whole zip"):
            lm.read_records(path)


def test_gdals_name_for_a_zip_on_a_windows_drive():
    assert gdal_name(PureWindowsPath(r"C:\gis\a.zip"), "d/p.shp") == "/vsizip/C:/gis/a.zip/d/p.shp"


@pytest.mark.parametrize("separator", ["\t", ","])
@pytest.mark.parametrize("encoding", ["utf-8", "cp1252", "utf-16"])
def test_batches_join_into_the_table_that_was_saved(tmp_path, small_batches, separator, encoding):
    random = np.random.default_rng(0)
    table = pd.DataFrame(random.uniform(1, 9, (900, 2)).round(4), columns=["x", "y"]).astype(str)
    table["cover"] = random.choice(["bog", "NA", "007"], 900)
    table["remark"] = [""] * 450 + [f"Peña Ubiña {row}" for row in range(450)]
    lines = table.to_csv(sep=separator, index=False).splitlines()
    lines = [line.rstrip(separator) for line in lines[:300]] + [""] + lines[300:]
    (tmp_path / "long.csv").write_text("\n".join(lines), encoding)
    records = lm.read_records(tmp_path / "long.csv")
    assert records.table.to_numpy().tolist() == table.to_numpy().tolist()
    assert list(records.table.index) == [*range(2, 301), *range(302, 903)]
    assert records.column("cover").dtype == "category"
    assert read_response(records, "cover")[1].classes == ["007", "bog", "NA"]
    kept = lm.read_records(tmp_path / "long.csv", where={"cover": "bog"}).used
    assert list(kept) == list(table["cover"] == "bog")


@pytest.mark.parametrize("separator", ["\t", ","])
@pytest.mark.parametrize("row", [200, 201, 202])
def test_an_overlong_row_is_found_at_the_edge_of_a_batch(tmp_path, small_batches, separator, row):
    lines = ["x,y", *["1.5,2.5"] * 400]
    lines[row - 1] += ",3"
    (tmp_path / "long.csv").write_text("\n".join(lines).replace(",", separator))
    with pytest.raises(InputError, match=f"Row {row} "):
        lm.read_records(tmp_path / "long.csv")


@pytest.mark.parametrize("names", ["longitude,latitude", "dd long,dd lat", "X,Y"])
def test_maxents_samples_with_data(tmp_path, names):
    rows = "sloth,-65.4,-10.3833,76,10\nsloth,-63.6667,-17.45,-9999,8\n"
    (tmp_path / "swd.csv").write_text(f"species,{names},cld6190_ann,ecoreg\n{rows}")
    records, response = read_response(lm.read_records(tmp_path / "swd.csv"), None)
    assert (list(records.x), list(records.y)) == ([-65.4, -63.6667], [-10.3833, -17.45])
    assert records.coordinate_columns == tuple(names.split(","))
    assert list(records.column("cld6190_ann")) == ["76", "-9999"]
    assert response.task == "presence-only"


def test_closing_totals_are_not_records(tmp_path):
    (tmp_path / "a.csv").write_text("site,x,y\nMean,1,2\nb,3,4\nTotal:,4,6\nMean,2,3\n")
    assert list(lm.read_records(tmp_path / "a.csv").used) == [True, True, False, False]
