"""Repeating a run, explaining a place, notebooks, and QGIS's style files."""

import hashlib
import shlex
import sys
from pathlib import Path
from types import ModuleType
from xml.etree import ElementTree

import numpy as np
import pandas as pd
import pytest
from matplotlib import pyplot
from sklearn.linear_model import LinearRegression
from typer.main import get_command

import likelymap as lm
from likelymap.cli import app
from likelymap.methods.registry import METHODS
from tests.helpers import likelymap, read_raster, read_summary, refusal, write_raster

AT = 500_050 + 100 * 40, 5_299_950 - 100 * 30


@pytest.fixture(scope="module")
def results(site, tmp_path_factory):
    folder = tmp_path_factory.mktemp("results")
    records = lm.read_records(site.records, where={"found": 1})
    layers = lm.open_layers(site.layers, use="heat,rock", categorical="rock", nodata={"heat": None})
    settings = {"n_estimators": 7, "max_depth": None}
    lm.run(
        records,
        layers,
        folder,
        "cover",
        method="forest",
        settings=settings,
        tune={"min_samples_leaf": [1, 4]},
        seed=3,
    )
    return folder


def test_the_recipe_and_the_command_each_repeat_a_run(site, results, tmp_path, monkeypatch):
    summary = read_summary(results)
    likelymap("run", results / "run.toml", "-o", tmp_path)
    monkeypatch.chdir(results)
    likelymap(*shlex.split(summary["repeat"]["command"])[1:])
    for again in (tmp_path, results / "again"):
        assert (again / "model.likelymap").read_bytes() == (
            results / "model.likelymap"
        ).read_bytes()
    for name, checksum in summary["repeat"]["sha256"].items():
        assert hashlib.sha256((results / name).read_bytes()).hexdigest() == checksum
    assert len(summary["repeat"]["sha256"]) == 3
    assert "repeat" not in lm.load(results / "model.likelymap").summary


def test_a_recipe_written_by_hand(site, tmp_path):
    text = f"""
        Records = '{site.records}'
        layers = '{site.layers}'
        response = "zinc"
        output = "out"
        method = "garp"
        fold-count = 3
        [set]
        n_estimators = 5
    """
    (tmp_path / "job.toml").write_text(text, encoding="utf-8-sig")
    likelymap("run", tmp_path / "job.toml", "--method", "forest")
    summary = read_summary(tmp_path / "out")
    assert (summary["method"], summary["validation"]["folds"]) == ("forest", 3)
    (tmp_path / "job.toml").write_text("response = zinc")
    assert "line 1" in refusal("run", tmp_path / "job.toml")


def test_a_linear_models_contributions_are_its_terms(site):
    model = lm.fit(site.records, site.layers, "zinc", method=LinearRegression())
    why = model.explain(site.layers, *AT)
    here = np.array([site.values[name][30, 40] for name in model.summary["layers"]])
    expected = model.estimator.coef_ * (here - model.applicability.cells_.mean(axis=1))
    np.testing.assert_allclose(
        why.layers["contribution"][model.summary["layers"]], expected, atol=1e-4
    )
    assert why.usual + why.layers["contribution"].sum() == pytest.approx(why.score, abs=1e-4)


def test_explain_gives_the_maps_score_and_the_rule_that_fired(site, tmp_path):
    lm.run(
        site.presences,
        site.layers,
        tmp_path,
        method="garp",
        settings={"runs": 1},
        categorical="rock",
        background=500,
    )
    row, column = np.argwhere(read_raster(tmp_path / "rule.tif") == 2)[0]
    command = ["explain", tmp_path / "model.likelymap", site.layers, "--at"]
    output = likelymap(*command, 500_050 + 100 * column, 5_299_950 - 100 * row).stdout
    assert f"{read_raster(tmp_path / 'prediction.tif')[row, column]:.3g}" in output.splitlines()[0]
    assert pd.read_csv(tmp_path / "rules.csv")["rule"][1] in output
    assert "no data there" in refusal(*command, 500_050, 5_299_950)


def test_things_show_themselves_in_a_notebook(site, results):
    pyplot.switch_backend("agg")
    layers, model = lm.open_layers(site.layers), lm.load(results / "model.likelymap")
    records = lm.read_records(pd.read_csv(site.records).assign(**{"<i>": "<b>"}))
    assert "90 x 70" in layers._repr_html_()
    assert "<b>" not in records._repr_html_() and "<i>" not in records._repr_html_()
    assert f"{model.scores.loc['kappa', 'held_out']:.3g}" in model._repr_html_()
    assert model.importance.index[0] == "heat"
    np.testing.assert_array_equal(
        records.plot().collections[0].get_offsets(), np.c_[records.x, records.y]
    )
    np.testing.assert_array_equal(
        layers.plot().axes[0].images[0].get_array().filled(np.nan), site.values["heat"]
    )
    expected = read_raster(results / "prediction.tif")
    np.testing.assert_array_equal(
        model.plot(layers).axes[0].images[0].get_array().filled(np.nan), expected
    )
    maps = model.map(layers)
    np.testing.assert_array_equal(maps["prediction"], expected)
    assert (maps.rio.crs, maps.rio.transform()) == (layers.grid.crs, layers.grid.transform)
    assert list(maps["probability_band"]) == list(model.summary["classes"])
    pyplot.close("all")


def test_maps_come_with_styles_and_a_users_own_style_stays(site, results, tmp_path):
    entries = ElementTree.parse(results / "prediction.qml").iter("paletteEntry")
    assert {entry.get("label"): int(entry.get("value")) for entry in entries} == read_summary(
        results
    )["classes"]
    stops = [
        float(item.get("value"))
        for item in ElementTree.parse(results / "dissimilarity.qml").iter("item")
    ]
    assert stops[0] <= np.nanmedian(read_raster(results / "dissimilarity.tif")) <= stops[-1]
    (tmp_path / "prediction.qml").write_text("<qgis/>")
    lm.load(results / "model.likelymap").map(site.layers, tmp_path, overwrite=True)
    assert (tmp_path / "prediction.qml").read_text() == "<qgis/>"


def commands(group, words=()):
    for name, command in group.commands.items():
        yield from (
            commands(command, (*words, name)) if hasattr(command, "commands") else [(*words, name)]
        )


@pytest.mark.parametrize("words", list(commands(get_command(app))), ids=" ".join)
def test_every_command_has_an_example(words):
    assert f"likelymap {' '.join(words)}" in " ".join(
        likelymap(*words, "--help").stdout.partition("Example")[2].split()
    )


def test_a_land_change_fit_says_how_to_repeat_it(site, tmp_path, monkeypatch):
    heat = site.values["heat"]
    maps = [write_raster(tmp_path / f"{cut}.tif", np.uint8(1 + (heat > cut))) for cut in (2, 1)]
    lm.fit_change(
        *maps,
        site.layers,
        tmp_path / "fit",
        transitions=[(1, 2)],
        like_dinamica=True,
        settings={"increment.heat": 0.5},
        categorical="rock",
    )
    monkeypatch.chdir(tmp_path / "fit")
    likelymap(*shlex.split(read_summary(tmp_path / "fit")["repeat"]["command"])[1:])
    assert Path("again/model.likelymap").read_bytes() == Path("model.likelymap").read_bytes()


def test_the_manuals_new_method_works(site, tmp_path, monkeypatch):
    page = (Path(__file__).parents[1] / "docs" / "architecture.md").read_text(encoding="utf-8")
    module = ModuleType("likelymap.methods.nearness")
    exec(page.split("```python")[1].split("```")[0], vars(module))
    monkeypatch.setitem(sys.modules, module.__name__, module)
    monkeypatch.setitem(METHODS, "nearness", "nearness.Nearness")
    likelymap("run", site.presences, site.layers, "--method", "nearness", "-o", tmp_path / "run")
    likelymap("predict", tmp_path / "run" / "model.likelymap", site.layers, "-o", tmp_path / "new")
    assert read_summary(tmp_path / "run")["validation"]["scores"]["auc"] > 0.7
    np.testing.assert_array_equal(
        *(read_raster(tmp_path / name / "prediction.tif") for name in ("run", "new"))
    )
