"""likelymap inspect says what a run would make of the files."""

import shutil

import geopandas
import numpy as np
import pandas as pd
import pytest
import rasterio
import shapely
from affine import Affine
from rasterio.enums import ColorInterp

import likelymap as lm
from tests.helpers import TRANSFORM, UTM, likelymap, refusal, write_raster

GRID = "ncols 2\nnrows 1\nxllcorner 5\nyllcorner 5\ncellsize 2\nNODATA_value -1\n1639 -1\n"


def test_ranges_gaps_and_classes_over_many_windows(tmp_path):
    values = np.random.default_rng(0).normal(size=(600, 700)).astype("float32")
    values[:300] = -9999
    write_raster(tmp_path / "heat.tif", values, tiled=True)
    write_raster(tmp_path / "rock.tif", np.indices((600, 700), "int16")[0] // 250, tiled=True)
    coarse = Affine(1000, 0, TRANSFORM.c, 0, -1000, TRANSFORM.f)
    write_raster(tmp_path / "rain.tif", np.ones((60, 70)), coarse)
    found = lm.inspect(tmp_path, categorical="rock", threads=2)
    assert found.layers["heat"]["range"] == (values[300:].min(), values.max())
    assert found.layers["heat"]["cells_without_data"] == found.grid["cells_with_data"] == 210_000
    assert list(found.layers["rock"]["classes"]) == [0, 1, 2]
    assert "resampled from 70 x 60 cells of 1000 x 1000" in str(found)


def test_drops_are_those_of_a_fit_and_a_model_is_matched(site, tmp_path):
    extra = pd.DataFrame({"x": [500_050, 1, None], "y": 5_299_950, "zinc": 1.5})
    pd.concat([pd.read_csv(site.records), extra]).to_csv(tmp_path / "a.csv", index=False)
    model = lm.fit(tmp_path / "a.csv", site.layers, response="zinc", method="forest")
    model.save(tmp_path / "model.likelymap")
    found = lm.inspect(site.layers, *tmp_path.iterdir(), response="zinc")
    (records,) = found.records
    assert records["dropped"] == model.summary["records"]["dropped"]
    assert sorted(records["first_dropped_rows"].values()) == [[202], [203], [204]]
    tasks = {name: column["task"] for name, column in records["columns"].items()}
    assert tasks == {"zinc": "quantity", "found": "presence-absence", "cover": "classes"}
    assert (found.models[0]["method"], found.problems) == ("forest", [])
    (problem,) = lm.inspect(tmp_path / "model.likelymap", site.layers / "heat.tif").problems
    assert "rain" in problem


def test_polygons_are_the_study_area_only_beside_records(site, tmp_path):
    box = shapely.box(502_000, 5_294_000, 507_000, 5_298_000)
    geopandas.GeoDataFrame(geometry=[box], crs=UTM).to_file(tmp_path / "box.shp")
    found = lm.inspect(tmp_path / "box.shp", site.layers, site.records, response="zinc")
    table = pd.read_csv(site.records)
    assert found.grid["cells_with_data"] == 50 * 40
    assert found.records[0]["used"] == shapely.contains_xy(box, table.x, table.y).sum()
    assert lm.inspect(tmp_path / "box.shp", site.layers).records[0]["used"] == 50 * 40


@pytest.mark.parametrize(("text", "shown"), [(GRID, "1639 to 1639"), ("x y\n1 2\n", "1 of 1")])
def test_a_txt_file_is_told_by_its_content_zipped_or_not(tmp_path, text, shown):
    (tmp_path / "in").mkdir()
    (tmp_path / "in" / "a.txt").write_text(text)
    for path in (
        tmp_path / "in/a.txt",
        shutil.make_archive(tmp_path / "a", "zip", tmp_path / "in"),
    ):
        assert shown in likelymap("inspect", path).stdout


def test_a_problem_follows_the_facts_and_names_cannot_steer_the_terminal(tmp_path):
    path = tmp_path / "a.csv"
    path.write_text('species,x,y\n"\x1b[2Jlynx\nNote: fine",1,2\nfox,3,4\n')
    shown = likelymap("inspect", path, status=2).stdout
    assert "x from x, y from y" in shown
    assert "A run would stop: a.csv holds several species" in shown
    assert "\x1b" not in shown
    assert "\nNote: fine" not in shown
    assert "1 of 2" in likelymap("inspect", path, "--where", "species=fox").stdout
    assert "does not exist" in refusal("inspect", tmp_path / "b.csv")


def test_an_alpha_band_that_gdal_ignores_is_noted(tmp_path):
    path = write_raster(tmp_path / "heat.tif", np.ones((2, 3, 3), "float32"))
    with rasterio.open(path, "r+") as dataset:
        dataset.colorinterp = [ColorInterp.gray, ColorInterp.alpha]
    assert "nodata={'heat': 0}" in lm.inspect(path).notes[0]


def test_a_column_of_lists_is_text():
    table = pd.DataFrame({"x": [1, 2], "y": [2, 3], "tags": [["wet"], ["dry"]]})
    assert lm.inspect(table).records[0]["columns"]["tags"]["task"] == "classes"
