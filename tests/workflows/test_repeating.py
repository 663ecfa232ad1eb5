"""Autocorrelation, combine and simulate say how to repeat themselves, and need no folder."""

import shlex
import shutil
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import likelymap as lm
from tests.helpers import likelymap, read_summary, refusal, write_raster

HEAT, RAIN = "layers/heat.tif", "layers/rain.tif"
QUICK = {"sample": 150, "permutations": 0, "seed": 4}
OF_THE_FOLDER = ("repeat", "files", "earlier_files")


@pytest.fixture(autouse=True)
def inputs(site, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    shutil.copytree(site.layers, "layers")
    shutil.copy(site.records, "my records.csv")
    flow, rain = np.random.default_rng(1).normal(size=(2, 80)).cumsum(axis=1)
    table = pd.DataFrame({"year": np.arange(-40, 40), "flow": flow, "rain": rain, "x": 1, "y": 2})
    pd.concat([table.assign(river="Inn"), table.assign(river="Isar")]).to_csv("flow.csv")
    table[["flow"]].to_csv("steps.csv", index=False)
    pd.DataFrame({"rain": [-1, 1], "no_site": [0, 1]}).to_csv("curve.csv", index=False)
    sure = np.float32(site.values["heat"] > 0)
    masses = {"a": sure, "b": 0 * sure, "c": 1 - sure}
    write_raster("sure.tif", list(masses.values()))
    for name, values in masses.items():
        write_raster(f"{name}.tif", values / 2 + (name == "c") / 2)
    write_raster("earlier/belief.tif", sure / 4)
    write_raster("earlier/ignorance.tif", 1 - sure / 4)


def narrowed(use):
    return lm.open_layers(
        lm.open_layers("layers", categorical="rock", nodata={"noise": None}), use=use
    )


# For each call on files: its function, which takes a folder, and the files that it reads.
CALLS = {
    "series": (
        partial(
            lm.describe_series,
            "flow.csv",
            column="flow",
            versus="rain",
            where={"river": "Inn"},
            start=-30,
            end=30,
            experiment=True,
            repeats=3,
            surrogates=2,
            kind="ar",
            seed=2,
        ),
        ["flow.csv"],
    ),
    "rows as steps": (partial(lm.describe_series, "steps.csv", lags=3), ["steps.csv"]),
    "points": (
        lambda folder: lm.describe_points(
            lm.read_records("my records.csv", where={"found": 1}, crs=32632),
            folder,
            column="zinc",
            log=True,
            distance=900,
            model="spherical",
            surrogates=2,
            shift_within="earlier",
            **QUICK,
        ),
        ["my records.csv", "earlier/belief.tif", "earlier/ignorance.tif"],
    ),
    "raster": (
        partial(lm.describe_raster, HEAT, versus=RAIN, surrogates=2, kind="spectral", **QUICK),
        [HEAT, RAIN],
    ),
    "several rasters": (
        partial(lm.describe_raster, [HEAT, RAIN], column="rain", versus="heat", **QUICK),
        [HEAT, RAIN],
    ),
    "opened layers": (lambda folder: lm.describe_raster(narrowed("rain"), folder, **QUICK), [RAIN]),
    "combine": (
        partial(
            lm.combine,
            ["sure.tif", "a.tif,b.tif,c.tif", Path("earlier")],
            curves={RAIN: "curve.csv"},
            reliability={"a": 0.5},
            rule="cautious",
            outputs=["belief", "masses"],
        ),
        [*(f"{name}.tif" for name in "abc"), "sure.tif", RAIN, "curve.csv"]
        + [f"earlier/{name}.tif" for name in ("belief", "ignorance")],
    ),
    "simulate": (
        lambda folder: lm.simulate(
            narrowed("heat,rain"), folder, means=[-1, 0.5], clusters=3, radius=600, seed=5
        ),
        [HEAT, RAIN],
    ),
}


def findings(summary, left_out=OF_THE_FOLDER):
    return {key: value for key, value in summary.items() if key not in left_out}


@pytest.mark.parametrize("name", CALLS)
def test_the_command_gives_the_same_files(name, monkeypatch):
    call, files = CALLS[name]
    call("deep/out")
    monkeypatch.chdir("deep/out")
    first = read_summary(Path())
    assert set(first["repeat"]["sha256"]) == {f"../../{file}" for file in files}
    assert str(Path.cwd().parents[1]) not in first["repeat"]["command"]
    likelymap(*shlex.split(first["repeat"]["command"])[1:])
    second = read_summary(Path("again"))
    # Notes spell options as their interface does, so only their codes are the same.
    assert findings(second, ["repeat", "notes"]) == findings(first, ["repeat", "notes"])
    for file in set(first["files"]) - {"summary.json", "report.html"}:
        assert Path("again", file).read_bytes() == Path(file).read_bytes(), file


@pytest.mark.parametrize("name", CALLS)
def test_with_no_folder_nothing_is_written(name):
    call, _ = CALLS[name]
    before = set(Path().rglob("*"))
    results = call(None)
    summary = results.summary
    assert set(Path().rglob("*")) == before
    results.write("out")
    assert summary == findings(read_summary(Path("out")))


def test_total_conflict_is_counted_without_writing(site):
    summary = lm.combine(["sure.tif"], curves={RAIN: "curve.csv"}).summary
    opposed = (site.values["heat"] > 0) & (site.values["rain"] >= 1)
    assert summary["total_conflict"] == opposed.sum() > 0
    assert summary["note_codes"] == ["total-conflict"] and "rule='yager'" in summary["notes"][0]


def test_there_is_no_command_where_none_would_do():
    curve = pd.read_csv("curve.csv")
    pd.read_csv("flow.csv").drop(columns="year").to_csv("placed.csv")
    for summary in (
        lm.combine([], "curve", curves={RAIN: curve}),
        lm.describe_series(pd.read_csv("steps.csv"), "table"),
        lm.describe_series("placed.csv", "placed", column="flow"),
    ):
        assert summary["repeat"]["command"] is None
    assert list(summary["repeat"]["sha256"]) == ["../placed.csv"]


def test_inputs_are_never_replaced():
    lm.combine(["sure.tif"], "out")
    with pytest.raises(lm.InputError, match="one of the inputs"):
        lm.combine(["out"], "out", overwrite=True)
    lm.describe_series("steps.csv", "series")
    with pytest.raises(lm.InputError, match="one of the inputs"):
        lm.describe_series("series/series.csv", "series", column="ar", overwrite=True)


def test_only_rasters_can_be_several():
    assert "no other source" in refusal("autocorrelation", "steps.csv", "flow.csv", "-o", "out")
