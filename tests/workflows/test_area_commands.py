"""likelymap aoa, folds and simulate, and the choice of layers in a run."""

import runpy
from pathlib import Path

import geopandas
import numpy as np
import pandas as pd
import pytest
from scipy.spatial.distance import cdist, pdist

import likelymap as lm
from tests.helpers import likelymap, read_raster, read_summary, refusal, write_raster

NUMERIC = ["heat", "rain", "noise"]
EXAMPLES = Path(__file__).parents[2] / "examples" / "applicability"


def cells_of(table):
    return ((5_300_000 - table["y"]) // 100).astype(int), ((table["x"] - 5e5) // 100).astype(int)


def test_aoa_maps_anyones_model(site, tmp_path):
    records = pd.read_csv(site.records)[:40]
    records.assign(guess=records["zinc"] + 2, part=records.index % 4).to_csv(tmp_path / "own.csv")
    (tmp_path / "weights.csv").write_text("layer,weight\nheat,3\nrain,1\nnoise,0.5\n")
    out, weights = tmp_path / "out", np.array([3, 1, 0.5])
    likelymap(
        *("aoa", tmp_path / "own.csv", site.layers, "--use", ",".join(NUMERIC), "-o", out),
        *("--weights", tmp_path / "weights.csv", "--folds", "part", "--outputs", "all"),
        *("--observed", "zinc", "--predicted", "guess", "--next-sites", 3),
    )
    values = np.dstack([site.values[name] for name in NUMERIC]).astype(float)
    values *= weights / values[cells_of(records)].std(axis=0, ddof=1)
    known = values[cells_of(records)]
    index = cdist(values.reshape(-1, 3), known).min(axis=1).reshape(70, 90) / pdist(known).mean()
    np.testing.assert_allclose(read_raster(out / "dissimilarity.tif"), index, atol=1e-5)
    area = read_summary(out)["applicability"]
    inside = index <= area["threshold"]
    assert area["share_inside"] == pytest.approx(inside.sum() / np.isfinite(index).sum())
    np.testing.assert_array_equal(read_raster(out / "why_outside.tif") == 0, inside)
    np.testing.assert_allclose(read_raster(out / "expected_error.tif"), np.where(inside, 2, np.nan))
    sites = geopandas.read_file(out / "next_sites.gpkg")
    assert len(sites) == 3
    assert not inside[cells_of(sites)].any()


def test_aoa_of_a_model_is_that_of_its_run(site, tmp_path):
    model = lm.fit(site.records, site.layers, "zinc", settings={"n_estimators": 10})
    model.save(tmp_path / "model.likelymap")
    given = "aoa", tmp_path / "model.likelymap", site.layers, "-o", tmp_path / "out"
    assert "Leave out --rule" in refusal(*given, "--rule", "vignette")
    likelymap(*given, "--outputs", "applicable")
    threshold = read_summary(tmp_path / "out")["applicability"]["threshold"]
    assert threshold == pytest.approx(model.summary["applicability"]["threshold"])


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--weights", "haet=1,rain=1,noise=1,rock=1"], "haet"),
        (["--weights", "heat=0,rain=0,noise=0,rock=0"], "above zero"),
        (["--weights", "absent.csv"], "no weights file"),
        (["--distance", "manhattan"], "mahalanobis"),
        (["--observed", "zinc"], "--predicted"),
        (["--folds", "group", "--group", "cover"], "3 groups cannot make 5 folds"),
    ],
)
def test_aoa_refuses_by_name(site, tmp_path, options, message):
    assert message in refusal("aoa", site.records, site.layers, "-o", tmp_path / "out", *options)
    assert not (tmp_path / "out" / "report.html").exists()


def test_aoa_names_a_constant_layer(site, tmp_path):
    flat = write_raster(tmp_path / "flat.tif", np.ones((70, 90), np.float32))
    given = site.records, site.layers, flat, "--outputs", "applicable", "-o", tmp_path / "out"
    assert "not part of the dissimilarity: flat" in likelymap("aoa", *given).output


def test_the_folds_file_lines_up_with_the_records(site, tmp_path):
    records = pd.read_csv(site.records)[:30]
    records.loc[4, "x"] = 0
    records.to_csv(tmp_path / "own.csv", index=False)
    options = "--folds", "buffer", "--fold-size", 1500, "-o", tmp_path / "out"
    likelymap("folds", tmp_path / "own.csv", site.layers, *options)
    table = pd.read_csv(tmp_path / "out" / "folds.csv", dtype={"left_out_of": str})
    pd.testing.assert_frame_equal(table[records.columns], records)
    assert table["dropped"].dropna().to_dict() == {4: "outside the layers"}
    near = cdist(records[["x", "y"]], records[["x", "y"]]) <= 1500
    for row, text in table["left_out_of"].fillna("").drop(4).items():
        assert set(map(int, text.split())) == set(table["fold"][near[row]].drop(row))


@pytest.mark.parametrize("design", ["random", "regular", "clustered"])
def test_simulate_samples_its_own_truth(site, tmp_path, design):
    options = "--design", design, "--count", 60
    if design == "clustered":
        options += "--clusters", 6, "--radius", 400
    likelymap("simulate", site.layers, "--use", "heat,rain", *options, "-o", tmp_path)
    truth, samples = read_raster(tmp_path / "response.tif"), pd.read_csv(tmp_path / "samples.csv")
    assert [np.nanmin(truth), np.nanmax(truth)] == pytest.approx([0, 1])
    np.testing.assert_allclose(samples["response"], truth[cells_of(samples)], atol=1e-6)
    assert len(samples) == pytest.approx(60, abs=10 * (design == "regular"))
    if design == "regular":
        assert pdist(samples[["x", "y"]]).min() == 1000
    if design == "clustered":
        for _, cluster in samples.groupby("cluster"):
            assert cdist(cluster[["x", "y"]][:1], cluster[["x", "y"]]).max() < 400 + 71


def test_a_run_drops_copies_and_noise(site, tmp_path):
    copy = write_raster(tmp_path / "warmth.tif", 2 * site.values["heat"], nodata=np.nan)
    likelymap(
        *("run", site.records, site.layers, copy, "--response", "zinc", "-o", tmp_path / "out"),
        *("--select", "--max-correlation", 0.9, "--fold-count", 2, "--method", "forest"),
        *("--set", "n_estimators=5"),
    )
    used = lm.load(tmp_path / "out" / "model.likelymap").estimator.feature_names_in_
    assert sorted(used) == ["heat", "rain", "rock"]


def test_the_simulated_example_errs_more_outside(tmp_path):
    errors = runpy.run_path(EXAMPLES / "virtual_species.py")["main"](tmp_path)
    assert (errors["RMSE outside"] > errors["RMSE inside"]).all()
    spatial, random = errors.loc["clustered, cluster folds"], errors.loc["clustered, random folds"]
    assert spatial["share inside"] > random["share inside"]
    assert spatial["held-out RMSE"] > random["held-out RMSE"]


def test_the_farm_example_has_a_large_area_and_no_skill(tmp_path):
    r2, share_inside = runpy.run_path(EXAMPLES / "soil_moisture.py")["main"](tmp_path)
    assert r2 < 0.1
    assert share_inside > 0.8
