"""Predictions at points are the maps' values there, from layers or from the points' own columns."""

import geopandas
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import likelymap as lm
from tests.helpers import likelymap, read_raster, read_summary, refusal, with_values

QUICK = {"categorical": "rock", "settings": {"n_estimators": 10}}
COLUMNS = ["prediction", "dissimilarity", "applicable", "interval_lower", "interval_upper"]


@pytest.fixture(scope="module")
def zinc(site, tmp_path_factory):
    folder = tmp_path_factory.mktemp("zinc")
    return folder, lm.run(site.records, site.layers, folder, "zinc", **QUICK)


@pytest.fixture(scope="module")
def points():
    """On land, in the sea, off the map, without a place, and on land again."""
    x = [503_050, 500_050, 900_000, np.nan, 508_150, 503_050]
    y = [5_297_950, 5_299_950, 5_297_950, np.nan, 5_294_050, 5_297_950]
    return pd.DataFrame({"x": x, "y": y}, index=list("fedcba"))


def test_points_get_the_maps_values_in_their_order(site, zinc, points):
    folder, model = zinc
    found = lm.load(folder / "model.likelymap").predict(points, site.layers)
    assert list(found) == COLUMNS
    assert list(found.index) == list(points.index)
    for name in COLUMNS:
        expected = read_raster(folder / f"{name}.tif")[[20, 59, 20], [30, 81, 30]]
        assert_allclose(found[name].iloc[[0, 4, 5]], expected, rtol=1e-6)
    assert found.iloc[1:4].drop(columns="applicable").isna().all(axis=None)
    assert not found["applicable"].iloc[1:4].any()
    pd.testing.assert_frame_equal(model.predict(points, site.layers), found)


def test_points_in_another_system_land_on_the_same_cells(site, zinc, points):
    on_land = points.iloc[[0, 4]]
    shapes = geopandas.points_from_xy(on_land["x"], on_land["y"], crs="EPSG:32632")
    in_degrees = geopandas.GeoDataFrame(geometry=shapes.to_crs(4326))
    found, expected = (zinc[1].predict(one, site.layers) for one in (in_degrees, on_land))
    assert_array_equal(found["prediction"], expected["prediction"])


def test_columns_serve_as_layers_and_need_no_coordinates(site, zinc):
    records = pd.read_csv(site.records)
    table = with_values(site, records).drop(columns=["x", "y"]).rename(columns=str.upper)
    expected = zinc[1].predict(records, site.layers)
    pd.testing.assert_frame_equal(zinc[1].predict(table[table.columns[::-1]]), expected)

    table.loc[0, "HEAT"], table.loc[1, "ROCK"] = np.nan, 77
    found = zinc[1].predict(table)
    assert np.isnan(found["prediction"][0])
    assert np.isfinite(found["prediction"][1]) and not found["applicable"][1]
    with pytest.raises(lm.InputError, match="no column for rain"):
        zinc[1].predict(table.drop(columns="RAIN"))
    with pytest.raises(lm.InputError, match="holds 'wet' in row 3"):
        zinc[1].predict(table.astype({"RAIN": object}).replace({table["RAIN"][2]: "wet"}))


def test_classes_come_and_go_by_name(site):
    table = with_values(site, pd.read_csv(site.records))[["x", "y", "cover", "heat", "rock"]]
    table["rock"] = table["rock"].map({10: "chalk", 20: "clay", 30: "sand"})
    model = lm.fit(table, None, "cover", **QUICK)
    found = model.predict(table.drop(columns=["x", "y", "cover"]))
    assert list(found) == COLUMNS[:3]
    assert np.mean(found["prediction"] == table["cover"]) > 0.9
    assert not model.predict(table.assign(rock="basalt"))["applicable"].any()


def test_the_command_writes_the_points_with_their_predictions(site, zinc, points, tmp_path):
    model = zinc[0] / "model.likelymap"
    points.assign(prediction="=mine").to_csv(tmp_path / "points.csv", index=False)
    result = likelymap("predict", model, tmp_path / "points.csv", site.layers, "-o", tmp_path / "a")
    written, summary = pd.read_csv(tmp_path / "a" / "predictions.csv"), read_summary(tmp_path / "a")
    assert list(written) == ["x", "y", "prediction_given", *COLUMNS, "dropped"]
    assert_allclose(written["prediction"], zinc[1].predict(points, site.layers)["prediction"])
    assert written["dropped"][2] == "outside the layers"
    assert (summary["points"]["read"], summary["points"]["used"]) == (6, 3)
    assert "3 of 6 points have a prediction" in result.stdout
    assert "cells" not in summary and not list((tmp_path / "a").glob("*.tif"))

    own = with_values(site, points.iloc[[0, 4]].astype(int)).drop(columns=["x", "y"])
    own.to_csv(tmp_path / "own.csv", index=False)
    likelymap("predict", model, tmp_path / "own.csv", "-o", tmp_path / "b")
    again = pd.read_csv(tmp_path / "b" / "predictions.csv")
    assert_allclose(again["prediction"], written["prediction"][[0, 4]], rtol=1e-6)


def test_options_that_do_not_apply_are_refused(site, zinc, tmp_path):
    command = ["predict", zinc[0] / "model.likelymap", "-o", tmp_path]
    assert "--outputs is for maps" in refusal(
        *command, site.records, site.layers, "--outputs", "all"
    )
    assert "leave out --crs" in refusal(*command, site.layers, "--crs", "EPSG:4326")
    assert "leave out --nodata" in refusal(*command, site.records, "--nodata", "heat=0")


def test_a_lone_point_without_values_gets_no_prediction(site, zinc, points, tmp_path):
    at_sea = points.iloc[[1]]
    assert zinc[1].predict(at_sea, site.layers)["prediction"].isna().all()
    with pytest.raises(lm.InputError, match="no value for some layer"):
        lm.predict(zinc[1], site.layers, tmp_path, records=at_sea)


def test_a_closing_mean_is_no_point(site, zinc):
    table = with_values(site, pd.read_csv(site.records)).head(8)[["cover", *site.values]]
    table.loc[8] = ["Mean", *table[list(site.values)].median()]
    assert list(zinc[1].predict(table)["prediction"].isna()) == [False] * 8 + [True]


def test_classes_that_are_numbers_stay_numbers(site):
    table = with_values(site, pd.read_csv(site.records))[["x", "y", "heat", "rain"]]
    table["zone"] = np.digitize(table["heat"], [-0.5, 0.5]) * 10
    model = lm.fit(table, None, "zone", task="classes", settings={"n_estimators": 10})
    assert np.mean(model.predict(table)["prediction"] == table["zone"]) > 0.95


def test_polygons_are_no_points(site, zinc, tmp_path):
    square = geopandas.GeoSeries.from_xy([503_050], [5_297_950], crs=32632).buffer(300)
    square.to_file(tmp_path / "plot.gpkg")
    command = ["predict", zinc[0] / "model.likelymap", tmp_path / "plot.gpkg", site.layers]
    assert "give them as --area" in refusal(*command, "-o", tmp_path / "out")
