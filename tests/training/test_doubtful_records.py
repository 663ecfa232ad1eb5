"""Fossils and rough places train nothing unless asked for, and are still predicted."""

import numpy as np
import pandas as pd
import pytest
from affine import Affine

import likelymap as lm
from tests.helpers import likelymap, read_summary, refusal, write_raster

QUICK = {"method": "bioclim", "background": 200}


@pytest.fixture
def download(site):
    """80 presences on cells of 100 m."""
    table = pd.read_csv(site.presences)
    table["coordinateUncertaintyInMeters"] = ["28000"] * 7 + ["", "500", "30"] * 24 + [""]
    table["basisOfRecord"] = ["HUMAN_OBSERVATION"] * 77 + ["FOSSIL_SPECIMEN", "FossilSpecimen", ""]
    return table


def dropped(summary):
    records = summary["records"]
    return {records["dropped_codes"][text]: count for text, count in records["dropped"].items()}


def test_every_command_that_trains_counts_them(site, download):
    model = lm.fit(download, site.layers, **QUICK)
    others = [use(download, site.layers) for use in (lm.write_folds, lm.map_applicability)]
    for found in (model, *others):
        assert dropped(found.summary) == {"uncertain": 7, "fossil": 2}
    assert lm.inspect(download, site.layers).records[0]["used"] == 71
    assert model.predict(download, site.layers)["prediction"].notna().all()


@pytest.mark.parametrize(
    ("name", "rough", "fine", "code"),
    [
        ("positional_accuracy", "1,500", "15", "uncertain"),
        ("Uncertainty (km)", "2", "0.1", "uncertain"),
        ("GPS accuracy", "2 km", "200 m", "uncertain"),
        ("coordinates_obscured", "true", "false", "obscured"),
    ],
)
def test_ways_to_state_uncertainty(site, name, rough, fine, code):
    table = pd.read_csv(site.presences).assign(**{name: [rough] * 10 + [fine] * 70})
    assert dropped(lm.write_folds(table, site.layers).summary) == {code: 10}


def test_a_grid_square_is_as_uncertain_as_it_is_large(tmp_path):
    corner = Affine(100, 0, 400_000, 0, -100, 210_000)
    heat = np.ones((100, 100), np.float32)
    layer = write_raster(tmp_path / "heat.tif", heat, corner, "EPSG:27700")
    table = pd.DataFrame({"gridref": ["SP012034", "SP0103", "SP00A"]})
    assert lm.inspect(table, layer).records[0]["dropped"] == {"uncertain by more than 500 m": 2}


def test_keeping_them_is_remembered(site, download, tmp_path):
    download.to_csv(tmp_path / "gbif.csv", index=False)
    options = ["--method", "bioclim", "--outputs", "prediction", "--keep-uncertain"]
    likelymap("run", tmp_path / "gbif.csv", site.layers, *options, "-o", tmp_path / "one")
    likelymap("run", tmp_path / "one/run.toml", "--keep-fossils", "-o", tmp_path / "two")
    assert dropped(read_summary(tmp_path / "one")) == {"fossil": 2}
    assert dropped(read_summary(tmp_path / "two")) == {}


@pytest.mark.parametrize("left", [0, 3])
def test_if_too_few_are_left_the_option_is_named(site, left):
    table = pd.read_csv(site.presences).assign(gps_error=[5] * left + [9000] * (80 - left))
    with pytest.raises(lm.InputError, match=r"read_records\(keep_uncertain=True\)"):
        lm.fit(table, site.layers, **QUICK)


@pytest.mark.parametrize("option", ["--keep-uncertain", "--keep-fossils"])
def test_an_option_with_nothing_to_keep_is_refused(site, tmp_path, option):
    assert option in refusal("run", site.presences, site.layers, option, "-o", tmp_path)


def test_the_target_group_is_screened_alike(site, download):
    group = pd.read_csv(site.records).assign(accuracy=[9000] * 50 + [5] * 150)
    model = lm.fit(download, site.layers, method="bioclim", target_group=group)
    assert any("500 m: 50" in note for note in model.summary["notes"])
