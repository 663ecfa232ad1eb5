"""Kills, rival runs, users' own files, and maps that are carried on with."""

import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

import likelymap as lm
from likelymap.mapping import checkpoints
from likelymap.mapping.staging import Destination
from tests.helpers import likelymap, read_raster, read_summary, refusal, write_raster

QUICK = ["--method", "forest", "--set", "n_estimators=5"]


def contents(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir() if path.is_file()}


@pytest.fixture(scope="module")
def model(site):
    return lm.fit(site.presences, site.layers, method="maxent", categorical="rock", background=500)


@pytest.fixture
def small_windows(monkeypatch):
    monkeypatch.setattr(lm.Layers, "windows", lambda layers: list(layers.grid.windows(16, 30)))
    monkeypatch.setattr(checkpoints, "SECONDS_BETWEEN", 0)


@pytest.mark.parametrize(
    "name",
    [
        "prediction.tif",
        "report.html",
        "summary.json",
        "held_out.csv",
        "run.toml",
        "model.likelymap",
    ],
)
def test_overwrite_never_replaces_a_file_that_is_not_ours(site, tmp_path, name):
    write_raster(tmp_path / name, np.ones((3, 3)))
    before = contents(tmp_path)
    assert "did not write" in refusal(
        "run", site.presences, site.layers, "-o", tmp_path, "--overwrite"
    )
    assert contents(tmp_path) == before


def test_new_maps_keep_the_model_and_a_new_model_keeps_nothing_old(site, tmp_path):
    job = ["run", site.presences, site.layers, "-o", tmp_path, "--overwrite", "--background", 300]
    likelymap(*job, "--method", "maxent")
    likelymap(
        "predict",
        tmp_path / "model.likelymap",
        site.layers,
        "-o",
        tmp_path,
        "--overwrite",
        "--outputs",
        "binary",
    )
    assert {"features.csv", "held_out.csv", "model.likelymap"} < set(contents(tmp_path))
    assert [path.name for path in tmp_path.glob("*.tif")] == ["binary.tif"]
    likelymap(*job, "--method", "bioclim")
    assert sorted(path.name for path in tmp_path.iterdir()) == read_summary(tmp_path)["files"]
    assert "features.csv" not in contents(tmp_path)


def test_two_runs_in_one_folder_do_not_mix(site, model, tmp_path):
    late = Destination(tmp_path, ["prediction.tif"], overwrite=False)
    with (
        Destination(tmp_path, [], overwrite=True).staged(),
        pytest.raises(lm.InputError, match="Another run"),
    ):
        model.map(site.layers, tmp_path)
    model.map(site.layers, tmp_path)
    before = contents(tmp_path)
    with pytest.raises(lm.InputError, match="already holds"), late.staged() as stage:
        (stage / "prediction.tif").write_text("late")
    assert contents(tmp_path) == before


@pytest.mark.parametrize("moves", [1, 9, 16])
def test_a_file_that_cannot_be_moved_leaves_the_old_results_as_they_were(
    site, model, tmp_path, monkeypatch, moves
):
    model.map(site.layers, tmp_path)
    before, move, count = contents(tmp_path), Path.replace, iter(range(1000))

    def held_open(source, target):
        if next(count) == moves:
            raise PermissionError("in use")
        return move(source, target)

    other = lm.fit(site.presences, site.layers, method="bioclim", background=100)
    monkeypatch.setattr(Path, "replace", held_open)
    with pytest.raises(PermissionError):
        other.map(site.layers, tmp_path, overwrite=True)
    assert contents(tmp_path) == before
    assert len(list(tmp_path.iterdir())) == len(before)


def test_a_read_error_halfway_names_the_file_and_changes_nothing(site, model, tmp_path):
    model.map(site.layers, tmp_path / "out")
    before = contents(tmp_path / "out")
    for name, values in site.values.items():
        write_raster(
            tmp_path / "big" / f"{name}.tif",
            np.tile(values, (12, 9)),
            tiled=True,
            compress="deflate",
        )
    layers = lm.open_layers(tmp_path / "big")
    os.truncate(
        tmp_path / "big" / "rain.tif", (tmp_path / "big" / "rain.tif").stat().st_size * 2 // 3
    )
    with pytest.raises(lm.InputError, match=r"rain\.tif is damaged"):
        model.map(layers, tmp_path / "out", overwrite=True)
    assert contents(tmp_path / "out") == before


def test_a_killed_map_changes_nothing_and_is_carried_on_with(site, model, tmp_path, small_windows):
    model.save(tmp_path / "model")
    lm.predict(model, site.layers, tmp_path / "whole")
    lm.fit(site.presences, site.layers, method="bioclim", background=100).map(
        site.layers, tmp_path / "out"
    )
    before = contents(tmp_path / "out")
    script = f"""
import os, likelymap as lm, likelymap.mapping.checkpoints as checkpoints
checkpoints.SECONDS_BETWEEN = 0
lm.Layers.windows = lambda layers: list(layers.grid.windows(16, 30))
def kill(task, done, total):
    if (task, done) == ("Mapping", 8):
        os._exit(9)
model = lm.load({str(tmp_path / "model")!r})
model.map({str(site.layers)!r}, {str(tmp_path / "out")!r}, overwrite=True, progress=kill)
"""
    assert subprocess.run([sys.executable, "-c", script]).returncode == 9
    assert contents(tmp_path / "out") == before
    totals = {}
    again = lm.predict(
        model,
        site.layers,
        tmp_path / "out",
        overwrite=True,
        progress=lambda task, _, total: totals.update({task: total}),
    )
    assert totals["Mapping"] < 15
    whole = read_summary(tmp_path / "whole")
    assert (again.summary["cells"], again.summary["binary"]) == (whole["cells"], whole["binary"])
    for path in (tmp_path / "whole").glob("*.tif"):
        assert (tmp_path / "out" / path.name).read_bytes() == path.read_bytes()
    assert all(path.is_file() for path in (tmp_path / "out").iterdir())


def test_an_interrupted_map_starts_afresh_if_a_layer_has_changed(
    site, model, tmp_path, small_windows
):
    def interrupt(task, done, _):
        if (task, done) == ("Mapping", 8):
            raise KeyboardInterrupt

    for name, values in site.values.items():
        write_raster(tmp_path / "layers" / f"{name}.tif", values)
    with pytest.raises(KeyboardInterrupt):
        model.map(tmp_path / "layers", tmp_path / "out", progress=interrupt)
    assert not contents(tmp_path / "out") and list((tmp_path / "out").rglob("*.draft"))
    write_raster(tmp_path / "layers" / "heat.tif", -site.values["heat"])
    resumed, fresh = (
        model.map(tmp_path / "layers", tmp_path / name)["prediction"] for name in ("out", "fresh")
    )
    np.testing.assert_array_equal(read_raster(resumed), read_raster(fresh))


def test_a_recipe_saved_as_windows_text_is_repeated_in_place_and_kept(site, tmp_path):
    options = ["--response", "zinc", "--set", "n_estimators=2"]
    likelymap("run", site.records, site.layers, *options, "-o", tmp_path)
    recipe = tmp_path / "run.toml"
    edited = "# Zinc à Genève\n".encode("cp1252") + recipe.read_bytes()
    recipe.write_bytes(edited)
    likelymap("run", recipe, "--overwrite")
    assert recipe.read_bytes() == edited
