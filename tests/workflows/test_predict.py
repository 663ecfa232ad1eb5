"""predict carries the model as it was fitted."""

import html
import shutil
import zipfile

import geopandas
import numpy as np
import pandas as pd
import pytest
import rasterio.shutil
import shapely
from affine import Affine
from numpy.testing import assert_array_equal

import likelymap as lm
from tests.helpers import (
    TRANSFORM,
    UTM,
    likelymap,
    read_raster,
    read_summary,
    refusal,
    write_raster,
)

QUICK = ["--method", "forest", "--set", "n_estimators=10", "--background", "500"]


def box(path, west, east):
    shape = shapely.box(west, 5_290_000, east, 5_310_000)
    geopandas.GeoSeries([shape], crs=UTM).to_file(path)
    return path


def is_mapped(folder):
    return np.isfinite(read_raster(folder / "prediction.tif"))


@pytest.fixture(scope="module")
def buffered(site, tmp_path_factory):
    """A run near the western presences, and its model alone in another folder."""
    folder = tmp_path_factory.mktemp("buffered")
    pd.read_csv(site.presences).query("x < 504_500").to_csv(folder / "west.csv", index=False)
    likelymap(
        "run", folder / "west.csv", site.layers, "--buffer", 600, *QUICK, "-o", folder / "run"
    )
    shutil.copy(folder / "run" / "model.likelymap", folder)
    return folder


def test_the_runs_study_area_is_kept(site, buffered, tmp_path):
    likelymap("predict", buffered / "model.likelymap", site.layers, "-o", tmp_path)
    before, after = read_summary(buffered / "run"), read_summary(tmp_path)
    assert before["cells"] == after["cells"] < 0.6 * np.isfinite(site.truth).sum()
    assert before["binary"]["km2"] == after["binary"]["km2"]
    assert "run-area" in after["note_codes"] and "other-coverage" not in after["note_codes"]
    expected = read_raster(buffered / "run" / "prediction.tif")
    assert_array_equal(read_raster(tmp_path / "prediction.tif"), expected)
    model = lm.load(buffered / "model.likelymap")
    assert_array_equal(model.map(site.layers)["prediction"], expected)
    assert lm.map_applicability(model, site.layers).summary["cells"] == before["cells"]


def test_the_area_is_the_ground_within_the_buffer(site, buffered):
    records = pd.read_csv(buffered / "west.csv")
    x, y = np.meshgrid(500_050 + 100 * np.arange(90), 5_299_950 - 100 * np.arange(70))
    nearest = np.hypot(x[..., None] - records["x"].values, y[..., None] - records["y"].values).min(
        -1
    )
    is_clear = (nearest != 600) & np.isfinite(site.truth)
    assert_array_equal(is_mapped(buffered / "run")[is_clear], nearest[is_clear] < 600)


def test_it_is_kept_on_a_finer_grid_that_covers_part_of_it(site, buffered, tmp_path):
    for name, values in site.values.items():
        finer = values[20:].repeat(2, axis=0).repeat(2, axis=1)
        corner = TRANSFORM @ Affine.translation(0, 20) @ Affine.scale(0.5)
        write_raster(tmp_path / "fine" / f"{name}.tif", finer, corner, nodata=np.nan)
    likelymap("predict", buffered / "model.likelymap", tmp_path / "fine", "-o", tmp_path / "out")
    assert_array_equal(is_mapped(tmp_path / "out")[::2, ::2], is_mapped(buffered / "run")[20:])


@pytest.mark.parametrize("shift", [60, 1000], ids=["same frame", "far away"])
def test_layers_that_miss_it_are_mapped_whole(site, buffered, tmp_path, shift):
    for name, values in site.values.items():
        if shift < 90:
            moved, corner = np.where(np.arange(90) < shift, np.nan, values), TRANSFORM
        else:
            moved, corner = values, TRANSFORM @ Affine.translation(shift, 0)
        write_raster(tmp_path / "east" / f"{name}.tif", moved, corner, nodata=np.nan)
    likelymap("predict", buffered / "model.likelymap", tmp_path / "east", "-o", tmp_path / "out")
    assert_array_equal(is_mapped(tmp_path / "out"), np.isfinite(moved))
    assert "other-area" in read_summary(tmp_path / "out")["note_codes"]


def test_another_area_can_be_given(site, buffered, tmp_path):
    command, land = ["predict", buffered / "model.likelymap", site.layers], np.isfinite(site.truth)
    area = ["--area", box(tmp_path / "east.gpkg", 503_000, 510_000)]
    likelymap(*command, *area, "-o", tmp_path / "east")
    assert_array_equal(is_mapped(tmp_path / "east"), land & (np.arange(90) >= 30))
    likelymap(*command, "--everywhere", "-o", tmp_path / "all")
    assert_array_equal(is_mapped(tmp_path / "all"), land)
    assert "not both" in refusal(*command, *area, "--everywhere", "-o", tmp_path / "both")


def test_an_area_and_a_buffer_hold_together(site, tmp_path):
    layers = lm.open_layers(site.layers, area=box(tmp_path / "west.gpkg", 490_000, 506_000))
    model = lm.run(site.presences, layers, tmp_path, method="bioclim", buffer=300, background=500)
    for given in (layers, site.layers):
        assert_array_equal(np.isfinite(model.map(given)["prediction"]), is_mapped(tmp_path))


def test_the_report_describes_the_model_as_it_was_fitted(site, tmp_path):
    options = ["--where", "found=1", "--select", "--max-correlation", 0.9, "--thin", 150, *QUICK]
    likelymap("run", site.records, site.layers, *options, "-o", tmp_path / "run")
    likelymap("predict", tmp_path / "run" / "model.likelymap", site.layers, "-o", tmp_path / "new")
    pages = [
        (tmp_path / name / "report.html").read_text(encoding="utf-8") for name in ("run", "new")
    ]
    first, second = (
        html.unescape(page.split('id="methods">')[1].split("</p>")[0]) for page in pages
    )
    assert first == second
    for words in ("found=1", "forward selection", "n_estimators = 10", "above 0.9", "150 m apart"):
        assert words in second
    assert "presence records (found=1)" in pages[1]
    assert not any("that you meant to lose" in page for page in pages)


def test_the_model_file_names_no_path(site, tmp_path):
    effort = write_raster(tmp_path / "secret_effort.tif", np.ones((70, 90), np.float32))
    area = box(tmp_path / "secret_area.gpkg", 490_000, 506_000)
    likelymap(
        "run",
        site.presences,
        site.layers,
        "--effort",
        effort,
        "--area",
        area,
        *QUICK,
        "-o",
        tmp_path / "run",
    )
    document = zipfile.ZipFile(tmp_path / "run" / "model.likelymap").read("model.json").decode()
    assert "secret" not in document and tmp_path.parent.name not in document
    assert lm.load(tmp_path / "run" / "model.likelymap").options.sampling.effort is True


@pytest.mark.parametrize("outputs", ["usual", "all", "range_change", "usual,mess"])
def test_range_change_is_one_of_the_outputs(site, buffered, tmp_path, outputs):
    model = buffered / "run" / "model.likelymap"
    likelymap("predict", model, site.layers, "--outputs", outputs, "-o", tmp_path)
    changes = read_summary(tmp_path)["range_change_km2"]
    assert changes["stable"] == pytest.approx(read_summary(buffered / "run")["binary"]["km2"])
    assert changes["gain"] == changes["loss"] == 0
    assert (tmp_path / "range_change.tif").exists()


@pytest.mark.parametrize(("name", "driver"), [("heat.csv", "XYZ"), ("heat.gpkg", "GPKG")])
def test_a_raster_is_not_taken_for_points(site, tmp_path, name, driver):
    heat = write_raster(tmp_path / "heat.tif", np.nan_to_num(site.values["heat"]))
    rasterio.shutil.copy(heat, tmp_path / name, driver)
    model = lm.run(site.presences, tmp_path / name, tmp_path / "run", method="bioclim")
    likelymap(
        "predict", tmp_path / "run" / "model.likelymap", tmp_path / name, "-o", tmp_path / "a"
    )
    assert read_summary(tmp_path / "a")["binary"]["km2"] == pytest.approx(
        model.summary["binary"]["km2"], rel=0.01
    )
    assert lm.predict(model, tmp_path / name).summary["cells"] == model.summary["cells"]


def test_one_predictions_notes_do_not_reach_the_next(site, buffered, tmp_path):
    within = lm.predict(buffered / "model.likelymap", site.layers, tmp_path)
    assert "run-area" in within.summary["note_codes"]
    assert "run-area" not in lm.predict(within, site.layers, everywhere=True).summary["note_codes"]


def test_a_loaded_model_knows_its_own_area_when_it_is_given_again(site, tmp_path):
    layers = lm.open_layers(site.layers, area=box(tmp_path / "west.gpkg", 490_000, 506_000))
    lm.run(site.presences, layers, tmp_path, method="bioclim", buffer=300, background=500)
    again = lm.load(tmp_path / "model.likelymap").map(layers)
    assert_array_equal(np.isfinite(again["prediction"]), is_mapped(tmp_path))


def test_the_uncertainty_of_weights_of_evidence_is_shown(site, tmp_path):
    lm.run(site.presences, site.layers, tmp_path / "run", method="weights", use="heat,rain")
    lm.predict(tmp_path / "run" / "model.likelymap", site.layers, tmp_path / "again")
    for name in ("run", "again"):
        page = (tmp_path / name / "report.html").read_text(encoding="utf-8")
        assert "The uncertainty of the posterior" in page
