"""Workflows compute without a folder, and every folder says how to repeat it."""

import shlex

import pandas as pd
import pytest
from numpy.testing import assert_array_equal

import likelymap as lm
from tests.helpers import likelymap, read_raster, read_summary

QUICK = {"settings": {"n_estimators": 5}, "background": 300}
WORKFLOWS = {
    "run": lambda site, model, folder: lm.run(
        site.presences, site.layers, folder, method="forest", use="heat,rain", **QUICK
    ),
    "predict": lambda site, model, folder: lm.predict(model, site.layers, folder, outputs="all"),
    "points": lambda site, model, folder: lm.predict(
        model, site.layers, folder, records=site.records
    ),
    "aoa of a model": lambda site, model, folder: lm.map_applicability(model, site.layers, folder),
    "aoa": lambda site, model, folder: lm.map_applicability(
        site.records,
        site.layers,
        folder,
        weights={"heat": 2, "rain": 1, "noise": 0, "rock": 1},
        folds="blocks",
    ),
    "lists to try": lambda site, model, folder: lm.run(
        site.presences,
        site.layers,
        folder,
        method="weights",
        use="heat",
        tune={"ranges": [[0, 1], [-1, 0, 1]]},
    ),
    "aoa with weights in order": lambda site, model, folder: lm.map_applicability(
        site.records, lm.open_layers(site.layers, use="heat,rain"), folder, weights=[2, 1]
    ),
    "folds": lambda site, model, folder: lm.write_folds(
        lm.read_records(site.records, where={"found": 1}), site.layers, folder, fold_count=3
    ),
}


def results_in(folder):
    return {
        path.relative_to(folder): path.read_bytes()
        for path in folder.rglob("*")
        if path.suffix in (".tif", ".csv", ".likelymap")
    }


def repeated(folder, monkeypatch):
    first = results_in(folder)
    monkeypatch.chdir(folder)
    likelymap(*shlex.split(read_summary(folder)["repeat"]["command"])[1:])
    return first, results_in(folder / "again")


@pytest.mark.parametrize("name", WORKFLOWS)
def test_without_a_folder(site, results, tmp_path, monkeypatch, name):
    monkeypatch.chdir(tmp_path)
    found = WORKFLOWS[name](site, results / "model.likelymap", None)
    summary, maps = found.summary, found.maps() if found.outputs else {}
    assert list(tmp_path.iterdir()) == []

    found.write(tmp_path)
    written = read_summary(tmp_path)
    assert summary == {
        key: written[key] for key in written.keys() - {"repeat", "files", "earlier_files"}
    }
    assert {f"{table}.csv" for table in found.tables} == {
        path.name for path in tmp_path.glob("*.csv")
    }
    if maps:
        assert_array_equal(maps["dissimilarity"], read_raster(tmp_path / "dissimilarity.tif"))


@pytest.mark.parametrize("name", WORKFLOWS)
def test_the_command_repeats_the_folder(site, results, tmp_path, monkeypatch, name):
    WORKFLOWS[name](site, results / "model.likelymap", tmp_path)
    assert "Repeating it" in (tmp_path / "report.html").read_text(encoding="utf-8")
    first, second = repeated(tmp_path, monkeypatch)
    assert first and first == second


def test_a_batch_too(site, tmp_path, monkeypatch):
    options = {"by": "cover", "method": "bioclim", "background": 300, "categorical": "rock"}
    monkeypatch.chdir(tmp_path)
    in_memory = lm.run_each(site.records, site.layers, **options)
    assert list(tmp_path.iterdir()) == []
    written = lm.run_each(site.records, site.layers, tmp_path, **options)
    pd.testing.assert_frame_equal(in_memory.drop(columns="folder"), written.drop(columns="folder"))
    first, second = repeated(tmp_path, monkeypatch)
    assert len(first) > 20 and first == second
