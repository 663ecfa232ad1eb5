"""Every results folder says how to repeat it."""

import hashlib
import shlex
from pathlib import Path

import numpy as np

import likelymap as lm
from tests.helpers import likelymap, read_summary, refusal, write_raster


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
