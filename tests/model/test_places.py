"""A method that needs places gets them wherever it predicts."""

import sys
from types import ModuleType

import numpy as np
import pandas as pd
import pytest
import rioxarray
import xarray
from affine import Affine
from numpy.testing import assert_allclose
from pyproj import Transformer

import likelymap as lm
from likelymap.data.response import Task
from likelymap.methods.contract import Method
from likelymap.methods.registry import METHODS
from tests.helpers import UTM, likelymap, read_raster, with_values, write_raster

HOME = "likelymap.methods.trend"


class Trend(Method):
    """Least squares on the layers and on kilometres east."""

    __module__ = HOME
    tasks = (Task.QUANTITY,)
    needs_places = True

    def __init__(self, task=None):
        self.task = task

    def _terms(self, cells, places):
        return np.column_stack(
            [*cells, places.positions[:, 0] / 1000 - 500, np.ones(len(places.x))]
        )

    def _learn(self, cells, observed, context):
        self.slopes_ = np.linalg.lstsq(self._terms(cells, context.places), observed)[0]

    def _scores_at(self, cells, places):
        return (self._terms(cells, places) @ self.slopes_)[:, None]

    def _state(self):
        return {"slopes": self.slopes_}

    def _restore(self, state):
        self.slopes_ = state["slopes"]


def truth(heat, x):
    return 2 * heat + 5 * (x / 1000 - 500)


@pytest.fixture(autouse=True)
def registered(monkeypatch):
    module = ModuleType(HOME)
    module.Trend = Trend
    monkeypatch.setitem(sys.modules, HOME, module)
    monkeypatch.setitem(METHODS, "trend", "trend.Trend")


@pytest.fixture
def records(site):
    table = with_values(site, pd.read_csv(site.records)[["x", "y"]])
    return table.assign(value=truth(table["heat"], table["x"]))


@pytest.fixture
def true_map(site):
    return truth(site.values["heat"], 500_050 + 100 * np.arange(90))


@pytest.fixture
def model(site, records, tmp_path):
    """As it comes back from its file."""
    lm.fit(records, site.layers, "value", use="heat", method="trend").save(tmp_path / "model")
    return lm.load(tmp_path / "model")


def test_in_every_kind_of_fold(site, records):
    options = {"select": True, "noise_test": 2, "folds": "blocks", "method": ["trend", "forest"]}
    model = lm.fit(records, site.layers, "value", use="heat,rain,noise", **options)
    assert_allclose(model.held_out["predicted"], records["value"], atol=1e-4)
    assert model.scores.loc["rmse"][["random_folds", "beyond_range"]].max() < 1e-4
    # Shuffling a layer leaves the places: the loss rises by twice the variance of its term.
    assert model.summary["importance"]["heat"] == pytest.approx(8 * records["heat"].var(), rel=0.2)
    assert min(model.summary["noise_test"]["null"]) > 0.9
    assert "places-in-file" in model.summary["note_codes"]


def test_in_maps_by_window_and_on_dask(site, model, true_map, tmp_path, monkeypatch):
    monkeypatch.setattr(lm.Layers, "windows", lambda layers: list(layers.grid.windows(16, 30)))
    model.save(tmp_path / "saved.likelymap")
    likelymap("predict", tmp_path / "saved.likelymap", site.layers, "-o", tmp_path / "maps")
    assert_allclose(read_raster(tmp_path / "maps" / "prediction.tif"), true_map, atol=1e-4)
    heat = rioxarray.open_rasterio(site.layers / "heat.tif", chunks={"x": 25, "y": 20})
    lazy = model.map(xarray.Dataset({"heat": heat.squeeze()}))["prediction"]
    assert lazy.chunks
    assert_allclose(lazy.compute(scheduler="synchronous"), true_map, atol=1e-4)


def test_on_layers_in_another_system(model, tmp_path):
    heat = np.random.default_rng(0).normal(size=(20, 30)).astype(np.float32)
    path = write_raster(
        tmp_path / "heat.tif", heat, Affine(0.002, 0, 9, 0, -0.002, 47.85), "EPSG:4326"
    )
    maps = model.map(path, outputs="prediction")
    x, _ = Transformer.from_crs(4326, UTM, always_xy=True).transform(*np.meshgrid(maps.x, maps.y))
    assert_allclose(maps["prediction"], truth(heat, x), atol=1e-4)


def test_at_points(site, model, records):
    for layers in (site.layers, None):
        assert_allclose(model.predict(records, layers)["prediction"], records["value"], atol=1e-4)
    with pytest.raises(lm.InputError, match="coordinates"):
        model.predict(records[["heat"]])


def test_in_response_curves(model, records):
    curve = model.response_curves()
    assert_allclose(curve["prediction"], truth(curve["value"], records["x"].mean()), atol=1e-4)


def test_in_explanations(site, model, records):
    why = model.explain(site.layers, 508_050, 5_296_950)
    heat, parts = site.values["heat"][30, 80], why.layers["contribution"]
    assert why.score == pytest.approx(truth(heat, 508_050), abs=1e-4)
    assert parts["heat"] == pytest.approx(2 * (heat - records["heat"].mean()), abs=1e-4)
    assert parts["(place)"] == pytest.approx(5 * (508_050 - records["x"].mean()) / 1000, abs=1e-4)


def test_other_methods_keep_no_places(site, records):
    assert lm.fit(records, site.layers, "value", settings={"n_estimators": 2}).places is None


def test_points_in_degrees_are_placed_without_layers(site, records):
    model = lm.fit(records[["x", "y", "value"]], site.layers, "value", method="trend", use="heat")
    east, north = Transformer.from_crs(UTM, 4326, always_xy=True).transform(records.x, records.y)
    found = model.predict(records.assign(x=east, y=north))
    assert_allclose(found["prediction"], records["value"], atol=0.3)
