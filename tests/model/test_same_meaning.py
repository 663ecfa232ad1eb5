"""A model's layers keep their meaning when they come in other files."""

import numpy as np
import pandas as pd
import pytest
from affine import Affine
from numpy.testing import assert_array_equal

import likelymap as lm
from tests.helpers import TRANSFORM, name_classes, read_raster, write_raster

QUICK = {"method": "forest", "settings": {"n_estimators": 5}}
ROCKS = ["", "chalk", "clay", "slate"]


def with_rock(site, folder, codes, legend):
    rock = np.nan_to_num(site.values["rock"] / 10).astype(int)
    path = write_raster(folder / "rock.tif", np.array(codes, np.uint8)[rock], nodata=0)
    return [site.layers / "heat.tif", name_classes(path, legend)]


def mapped(model, layers, folder, name="prediction"):
    return read_raster(model.map(layers, folder)[name])


def test_classes_are_matched_by_name(site, tmp_path):
    first = with_rock(site, tmp_path / "a", [0, 1, 2, 3], ROCKS)
    lm.fit(site.records, first, "zinc", **QUICK).save(tmp_path / "model")
    model = lm.load(tmp_path / "model")
    expected = mapped(model, first, tmp_path / "1")
    turned = with_rock(site, tmp_path / "b", [0, 3, 1, 2], ["", "Clay", "slate", "chalk"])
    assert_array_equal(mapped(model, turned, tmp_path / "2"), expected)
    translated = with_rock(site, tmp_path / "c", [0, 1, 2, 3], ["", "Kreide", "Ton", "Schiefer"])
    assert_array_equal(mapped(model, translated, tmp_path / "3"), expected)
    # Basalt has the code that chalk had, and must not pass for it.
    newer = with_rock(site, tmp_path / "d", [0, 1, 3, 2], ["", "basalt", "slate", "clay"])
    inside = mapped(model, newer, tmp_path / "4", "applicable")
    assert not inside[site.values["rock"] == 10].any()
    assert inside[site.values["rock"] == 20].any()


def test_a_table_may_name_its_classes(site, tmp_path):
    table = pd.read_csv(site.records)
    rows, columns = (5_300_000 - table["y"]) // 100, (table["x"] - 500_000) // 100
    table["heat"] = site.values["heat"][rows, columns]
    table["rock"] = np.array(ROCKS)[site.values["rock"][rows, columns].astype(int) // 10]
    model = lm.fit(
        table[["x", "y", "zinc", "heat", "rock"]], None, "zinc", categorical="rock", **QUICK
    )
    assert model.summary["categorical"] == ["rock"]
    turned = with_rock(site, tmp_path, [0, 3, 1, 2], ["", "clay", "slate", "chalk"])
    predicted = mapped(model, turned, tmp_path / "out")[rows, columns]
    assert np.corrcoef(predicted, table["zinc"])[0, 1] > 0.9
    with pytest.raises(lm.InputError, match="knows the classes of rock by name"):
        model.map(site.layers)


@pytest.mark.parametrize(("tag", "code"), [(None, 0), (0, None)])
def test_a_given_code_for_no_data_is_remembered(site, tmp_path, tag, code):
    rain = site.values["rain"].copy()
    rain[40:50] = 0
    files = [site.layers / "heat.tif", write_raster(tmp_path / "rain.tif", rain, nodata=tag)]
    lm.run(
        site.records,
        lm.open_layers(files, nodata={"rain": code}),
        tmp_path / "run",
        "zinc",
        **QUICK,
    )
    again = lm.predict(tmp_path / "run" / "model.likelymap", files, tmp_path / "again")
    first, second = (read_raster(tmp_path / name / "prediction.tif") for name in ("run", "again"))
    assert_array_equal(first, second)
    assert np.isnan(second[40:50]).all() == (code == 0)
    assert any("As in training, nodata={'rain'" in note for note in again.summary["notes"])


def test_carrying_over_cannot_replace_every_layer(site, tmp_path):
    model = lm.fit(site.records, site.layers, "zinc", **QUICK)
    other = write_raster(tmp_path / "warmth.tif", site.values["heat"] + 1)
    with pytest.raises(lm.InputError, match="Those given are: warmth"):
        lm.predict(model, other, tmp_path / "out", carry_over=site.layers)
    done = lm.predict(
        model, [other, site.layers / "rain.tif"], tmp_path / "out", carry_over=site.layers
    )
    assert "These layers match none of the model's: warmth." in done.summary["notes"]


def test_a_finer_grid_is_no_change_of_range(site, tmp_path):
    lm.run(site.presences, site.layers, tmp_path / "now", **QUICK)
    for name, values in site.values.items():
        split = values.repeat(3, axis=0).repeat(3, axis=1)
        write_raster(tmp_path / "fine" / f"{name}.tif", split, TRANSFORM @ Affine.scale(1 / 3))
    later = lm.predict(tmp_path / "now" / "model.likelymap", tmp_path / "fine", tmp_path / "out")
    change = later.summary["range_change_km2"]
    assert change["gain"] == change["loss"] == 0 < change["stable"]


@pytest.fixture
def land(site, tmp_path):
    """Three dates, between which ever cooler land is cleared."""
    heat = site.values["heat"]
    maps = [
        np.where(np.isnan(heat), 0, 1 + (heat > cut)).astype(np.uint8) for cut in (1.2, 0.8, 0.4)
    ]
    paths = [write_raster(tmp_path / f"{n}.tif", one, nodata=0) for n, one in enumerate(maps)]
    return [name_classes(path, ["", "forest", "crop"]) for path in paths]


def test_land_change_refuses_other_legends_units_and_starts(site, land, tmp_path):
    heat, (early, middle, late) = site.layers / "heat.tif", land
    model = lm.fit_change(early, middle, heat)
    lm.simulate_change(model, middle, heat, tmp_path / "ahead")
    assert lm.compare_change(middle, late, tmp_path / "ahead").summary["changed"]["simulated"] > 0
    with pytest.raises(lm.InputError, match="did not start from 0"):
        lm.compare_change(early, late, tmp_path / "ahead")

    kelvin = write_raster(tmp_path / "kelvin" / "heat.tif", site.values["heat"] + 273)
    with pytest.raises(lm.InputError, match="other units"):
        lm.simulate_change(model, middle, kelvin)
    lm.simulate_change(model, middle, kelvin, ignore_ranges=True)

    name_classes(late, ["", "crop", "forest"])
    for job in (
        lambda: lm.fit_change(middle, late, heat),
        lambda: lm.simulate_change(model, late, heat),
        lambda: lm.compare_change(middle, late, tmp_path / "ahead"),
    ):
        with pytest.raises(lm.InputError, match="numbers its classes otherwise"):
            job()
