"""Overwriting keeps what the user has edited, and never rewrites the run.toml that it was given."""

import json
import os
import shutil

import pandas as pd
import pytest
import rasterio

import likelymap as lm
from tests.helpers import likelymap, make_site, read_raster, read_summary, write_raster

QUICK = ["--response", "zinc", "--set", "n_estimators=2", "--outputs", "prediction,applicable"]


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    site = make_site(tmp_path_factory.mktemp("small"), (24, 30), 48)
    likelymap("run", site.records, site.layers, *QUICK, "-o", site.layers.with_name("first"))
    return site


@pytest.fixture
def folder(site):
    """A copy of some results, with new times on its files as after a download."""
    copy = site.layers.with_name("copy")
    shutil.copytree(copy.with_name("first"), copy, copy_function=shutil.copyfile)
    yield copy
    shutil.rmtree(copy)


def rerun(site, folder):
    return likelymap("run", site.records, site.layers, *QUICK, "-o", folder, "--overwrite").stdout


def kept(folder):
    return {path.name: path.read_bytes() for path in folder.glob("kept-*/*")}


def add_column(path):
    pd.read_csv(path).assign(checked="yes").to_csv(path, index=False)


def add_key(path):
    path.write_text(json.dumps(json.loads(path.read_bytes()) | {"mine": 1}))


def change_a_letter(path):
    """Neither the size nor the time tells."""
    before = path.stat()
    path.write_bytes(path.read_bytes().replace(b"p", b"q", 1))
    os.utime(path, ns=(before.st_atime_ns, before.st_mtime_ns))


def paint(path):
    with rasterio.open(path, "r+", IGNORE_COG_LAYOUT_BREAK="YES") as dataset:
        values = dataset.read(1)
        values[15, 15] = values[15, 15] == 0
        dataset.write(values, 1)


def save_anew(path):
    write_raster(path, read_raster(path) + 1)


@pytest.mark.parametrize(
    ("name", "edit"),
    [
        ("held_out.csv", add_column),
        ("summary.json", add_key),
        ("report.html", change_a_letter),
        ("run.toml", change_a_letter),
        ("prediction.qml", lambda path: path.write_text(path.read_text().replace('"1"', '"0.5"'))),
        ("prediction.tif", paint),
        ("prediction.tif", save_anew),
    ],
)
def test_only_the_edited_file_is_kept_aside(site, folder, name, edit):
    edit(folder / name)
    edited = (folder / name).read_bytes()
    assert f"moved to copy/kept-1: {name}." in rerun(site, folder)
    assert "files-kept" in read_summary(folder)["note_codes"]
    assert (folder / name).read_bytes() != edited
    assert "kept" not in rerun(site, folder)
    assert kept(folder) == {name: edited}


def test_a_second_edit_does_not_replace_the_first(site, folder):
    for _ in range(2):
        add_column(folder / "held_out.csv")
        rerun(site, folder)
    assert len(list(folder.glob("kept-*/held_out.csv"))) == 2


def test_an_edit_outlives_other_commands_and_results_that_lack_the_file(site, folder):
    add_column(folder / "held_out.csv")
    paint(folder / "applicable.tif")
    lm.write_folds(site.records, site.layers, folder, overwrite=True)
    assert list(kept(folder)) == ["applicable.tif"]
    rerun(site, folder)
    assert sorted(kept(folder)) == ["applicable.tif", "held_out.csv"]


def test_a_batch_says_what_its_runs_kept(site, tmp_path):
    options = {"by": "found", "method": "bioclim", "outputs": "prediction", "overwrite": True}
    lm.run_each(site.records, site.layers, tmp_path, **options)
    add_column(tmp_path / "1" / "held_out.csv")
    (note,) = lm.run_each(site.records, site.layers, tmp_path, **options).attrs["notes"]
    assert "moved to 1/kept-1: held_out.csv" in note


def test_maps_with_no_summary_show_their_own_edits(site, folder, tmp_path):
    model = lm.load(folder / "model.likelymap")
    model.map(site.layers, tmp_path)
    paint(tmp_path / "prediction.tif")
    with pytest.warns(UserWarning, match="had been edited"):
        model.map(site.layers, tmp_path, overwrite=True)
    assert list(kept(tmp_path)) == ["prediction.tif"]


def test_a_folder_without_checksums_is_kept_whole_and_only_once(site, folder):
    summary = read_summary(folder)
    del summary["repeat"]["results_crc32"]
    (folder / "summary.json").write_text(json.dumps(summary))
    assert "no telling" in rerun(site, folder)
    rerun(site, folder)
    assert set(kept(folder)) == {name for name in summary["files"] if not name.endswith(".qml")}
    assert not (folder / "kept-2").exists()


def test_the_given_recipe_stays_and_another_says_what_was_run(folder, tmp_path):
    recipe = folder / "run.toml"
    recipe.write_bytes(b"# my notes\r\n" + recipe.read_bytes())
    given = recipe.read_bytes()
    assert "last_run.toml" in likelymap("run", recipe, "--overwrite", "--seed", 5).stdout
    likelymap("run", folder / "last_run.toml", "-o", tmp_path)
    assert read_summary(tmp_path)["seed"] == read_summary(folder)["seed"] == 5
    likelymap("run", recipe, "--overwrite")
    assert not (folder / "last_run.toml").exists()
    assert (recipe.read_bytes(), kept(folder)) == (given, {})


@pytest.mark.parametrize("line", ["", "by = 'found'"])
def test_a_recipe_written_by_hand_may_lie_among_its_results(site, tmp_path, line):
    text = f"records = '{site.records}'\nlayers = '{site.layers}'\nmethod = 'bioclim'\n{line}"
    (tmp_path / "run.toml").write_text(text)
    likelymap("run", tmp_path / "run.toml", "--outputs", "prediction", "-o", tmp_path)
    assert (tmp_path / "run.toml").read_text() == text
