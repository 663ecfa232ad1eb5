import os
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
import rasterio
from sklearn.metrics import roc_auc_score

import likelymap as lm
from tests.helpers import TRANSFORM, UTM, likelymap, read_raster, read_summary, refusal

QUICK = ["--set", "n_estimators=20", "--categorical", "rock"]
MAPS = ["prediction", "dissimilarity", "applicable", "prediction_applicable"]


@pytest.fixture(scope="module")
def results(site, tmp_path_factory):
    folder = tmp_path_factory.mktemp("results")
    likelymap("run", site.records, site.layers, "--response", "zinc", "-o", folder, *QUICK)
    return folder


def contents(folder):
    return {path.name: path.is_file() and path.read_bytes() for path in folder.iterdir()}


def test_a_quantity_is_recovered_and_its_error_estimated(site, results):
    summary = read_summary(results)
    assert (summary["task"], summary["validation"]["verdict"]) == ("quantity", "skill")
    true_error = np.sqrt(np.nanmean((read_raster(results / "prediction.tif") - site.truth) ** 2))
    assert true_error < 0.5 * np.nanstd(site.truth)
    assert summary["validation"]["scores"]["rmse"] == pytest.approx(true_error, rel=0.3)
    held_out, records = pd.read_csv(results / "held_out.csv"), pd.read_csv(site.records)
    np.testing.assert_array_equal(held_out[["x", "y", "observed"]], records[["x", "y", "zinc"]])


def test_maps_are_georeferenced_and_agree_with_each_other(site, results):
    for name in MAPS:
        with rasterio.open(results / f"{name}.tif") as dataset:
            assert (dataset.crs, dataset.transform) == (UTM, TRANSFORM)
            assert dataset.profile["tiled"] and dataset.compression and dataset.descriptions[0]
            np.testing.assert_array_equal(dataset.read_masks(1)[:8, :12], 0)
    prediction, index, inside, veiled = (read_raster(results / f"{name}.tif") for name in MAPS)
    area = read_summary(results)["applicability"]
    np.testing.assert_array_equal(inside == 1, index <= area["threshold"])
    np.testing.assert_array_equal(veiled, np.where(inside == 1, prediction, np.nan))
    assert area["share_inside"] == pytest.approx(
        np.sum(inside == 1) / np.isfinite(site.truth).sum()
    )


def test_predict_gives_the_map_that_run_gave(site, results, tmp_path):
    layers = sorted(site.layers.iterdir(), reverse=True)
    likelymap("predict", results / "model.likelymap", *layers, "-o", tmp_path, "--threads", 1)
    for name in MAPS:
        np.testing.assert_array_equal(
            *(read_raster(folder / f"{name}.tif") for folder in (tmp_path, results))
        )
    assert "The original map has skill" in (tmp_path / "report.html").read_text(encoding="utf-8")


def test_presences_and_absences(site, tmp_path):
    likelymap("run", site.records, site.layers, "--response", "found", "-o", tmp_path, *QUICK)
    summary, held_out = read_summary(tmp_path), pd.read_csv(tmp_path / "held_out.csv")
    assert summary["task"] == "presence-absence"
    expected = roc_auc_score(held_out["observed"], held_out["predicted"])
    assert summary["validation"]["scores"]["auc"] == pytest.approx(expected)
    assert expected > 0.9


def test_classes_are_mapped_with_a_legend_and_their_names_stay_text(site, tmp_path):
    names = {"bog": "=1+1", "heath": "<b>$x^$", "wood": "Wäldchen"}
    pd.read_csv(site.records).replace(names).to_csv(tmp_path / "records.csv", index=False)
    likelymap(
        "run", tmp_path / "records.csv", site.layers, "--response", "cover", "-o", tmp_path, *QUICK
    )
    summary, prediction = read_summary(tmp_path), read_raster(tmp_path / "prediction.tif")
    assert (summary["task"], summary["validation"]["verdict"]) == ("classes", "skill")
    means = [site.truth[prediction == summary["classes"][name]].mean() for name in names.values()]
    assert means == sorted(means)
    np.testing.assert_allclose(read_raster(tmp_path / "probability.tif", None).sum(0)[8:], 1, 1e-6)
    assert set(pd.read_csv(tmp_path / "held_out.csv")["observed"]) == {
        "'=1+1",
        "<b>$x^$",
        "Wäldchen",
    }
    page = (tmp_path / "report.html").read_text(encoding="utf-8")
    assert "&lt;b&gt;" in page and "<b>" not in page


def test_every_row_is_used_or_counted(site, tmp_path):
    extra = "500050,5299950\n1,1\n,\t5299000\nnear the pub,5299000\n"
    good = site.presences.read_text()
    (tmp_path / "records.csv").write_text(good + extra + good.splitlines()[1])
    result = likelymap(
        "run",
        tmp_path / "records.csv",
        site.layers,
        "-o",
        tmp_path,
        "--quiet",
        "--background",
        1000,
        *QUICK,
    )
    assert result.output == ""
    records = read_summary(tmp_path)["records"]
    assert (records["read"], records["used"], list(records["dropped"].values())) == (
        85,
        80,
        [1] * 5,
    )


def test_demo_shows_that_random_folds_flatter(tmp_path):
    assert "True error" in likelymap("demo", "-o", tmp_path).stdout
    errors = read_summary(tmp_path)["demo"]
    misses = read_raster(tmp_path / "prediction.tif") - read_raster(tmp_path / "truth.tif")
    assert errors["true"] == pytest.approx(np.sqrt(np.nanmean(misses**2) + 2**2), rel=1e-4)
    assert errors["random_folds"] < 0.6 * min(errors["spatial_folds"], errors["true"])


@pytest.mark.parametrize(
    ("change", "options", "words"),
    [
        (None, ["--response", "zink"], ["zink", "zinc"]),
        (None, ["--use", "heat,snow"], ["snow", "rain"]),
        (None, ["--method", "magic"], ["magic", "forest"]),
        (None, ["--set", "trees=5"], ["trees", "n_estimators"]),
        (None, ["--method", "forest", "--set", "max_depth=deep"], ["max_depth", "deep"]),
        (None, ["--folds", "origami"], ["origami", "knndm"]),
        (None, ["--where", "cover=lava"], ["lava", "heath"]),
        (None, ["--threads", "0"], ["threads"]),
        (lambda table: table.assign(x=table["x"] + 1e5), [], ["No record", "--crs"]),
        (lambda table: table.assign(x=500_050, y=5_299_950), [], ["No record", "no data"]),
        (lambda table: table[:4], [], ["Too few", "10"]),
        (lambda table: table.assign(zinc=3.5), ["--response", "zinc"], ["constant", "3.5"]),
    ],
)
def test_bad_input_to_run_is_refused(site, tmp_path, change, options, words):
    pd.read_csv(site.records).pipe(change or pd.DataFrame).to_csv(
        tmp_path / "records.csv", index=False
    )
    message = refusal(
        "run", tmp_path / "records.csv", site.layers, "-o", tmp_path / "out", *options
    )
    assert all(word in message for word in words), message
    assert not (tmp_path / "out").exists()


def test_missing_and_damaged_files_are_refused(site, results, tmp_path):
    out, model = ["-o", tmp_path / "out"], results / "model.likelymap"
    assert "gone.csv does not exist" in refusal("run", "gone.csv", site.layers, *out)
    assert "gone does not exist" in refusal("run", site.records, "gone", *out)
    assert "missing: noise, rain, rock" in refusal("predict", model, site.layers / "heat.tif", *out)
    (tmp_path / "half").write_bytes(model.read_bytes()[:5000])
    assert "damaged" in refusal("predict", tmp_path / "half", site.layers, *out)


def test_results_are_replaced_only_when_asked_and_old_maps_go(site, tmp_path):
    job = ["run", site.records, site.layers, "-o", tmp_path, *QUICK]
    likelymap(*job, "--response", "cover")
    (tmp_path / "mine.tif").write_text("mine")
    before = contents(tmp_path)
    assert "--overwrite" in refusal(*job, "--response", "zinc")
    assert contents(tmp_path) == before
    likelymap(*job, "--response", "zinc", "--overwrite")
    assert set(before) - set(contents(tmp_path)) == {"probability.tif", "probability.qml"}


def test_an_input_is_never_replaced(site, tmp_path):
    (tmp_path / "held_out.csv").write_text(site.presences.read_text())
    assert "one of the inputs" in refusal(
        "run", tmp_path / "held_out.csv", site.layers, "-o", tmp_path, "--overwrite"
    )


def test_a_failure_halfway_leaves_earlier_results_whole(site, tmp_path, monkeypatch):
    job = ["run", site.records, site.layers, "-o", tmp_path, "--overwrite", *QUICK]
    likelymap(*job, "--response", "zinc")
    before = contents(tmp_path)

    def interrupt(*_):
        raise KeyboardInterrupt

    monkeypatch.setattr(lm.Model, "save", interrupt)
    likelymap(*job, "--response", "found", status=130)
    assert contents(tmp_path) == before


@pytest.mark.skipif(os.name != "posix", reason="needs a limit on file size")
@pytest.mark.parametrize("threads", [1, 2])
def test_a_full_disk_leaves_no_map(site, results, tmp_path, threads):
    """GDAL writes its last tiles on closing, where rasterio does not report a failure."""
    script = f"""
import resource, likelymap as lm
model = lm.load({str(results / "model.likelymap")!r})
model.map({str(site.layers)!r}, {str(tmp_path / "warm")!r})
resource.setrlimit(resource.RLIMIT_FSIZE, (8000, 8000))
model.map({str(site.layers)!r}, {str(tmp_path / "out")!r}, threads={threads})
"""
    result = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    assert "could not be written whole" in result.stderr
    assert not (tmp_path / "out").exists()


def test_help_imports_nothing_heavy():
    line = [sys.executable, "-X", "importtime", "-m", "likelymap", "run", "--help"]
    result = subprocess.run(line, capture_output=True, text=True, check=True)
    assert "--response" in result.stdout
    assert "numpy" not in result.stderr


def test_only_the_first_run_says_that_it_is_compiling(site, results, tmp_path):
    line = [sys.executable, "-m", "likelymap", "predict", results / "model.likelymap", site.layers]
    line += ["-o", tmp_path / "out", "--overwrite"]
    fresh = os.environ | {"NUMBA_CACHE_DIR": str(tmp_path / "kernels")}
    runs = [
        subprocess.run(line, env=fresh, capture_output=True, text=True, check=True) for _ in "12"
    ]
    assert [run.stderr.count("Compiling") for run in runs] == [1, 0]
