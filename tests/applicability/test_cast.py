"""Every reference case from the R package CAST."""

import json

import numpy as np
import pandas as pd
import pytest
from scipy.stats import wasserstein_distance

import likelymap as lm
from likelymap.data.bounds import bounding_box
from likelymap.data.grid import read_crs
from likelymap.folds.nndm import nndm
from likelymap.folds.sites import Sites, in_predictor_space
from likelymap.validation.selection import select_forward
from tests.helpers import read_raster

AREAS = {
    "bioclim": ["clustered_cluster_folds", "clustered_random_folds", "nndm", "random"],
    "chile": ["knndm_folds", "random_folds"],
    "cookfarm": ["categorical", "mahalanobis", "strips", "unweighted", "vignette"],
    "synthetic": ["categorical", "folds", "mahalanobis", "nndm"],
}


def read_case(data, name):
    folder = data / "cast" / name
    case = json.loads((folder / "case.json").read_text())
    return folder, case, pd.read_csv(folder.parent / case.get("train", "train.csv"))


def excluded_rows(path):
    ids = pd.read_csv(path, dtype=str, keep_default_na=False)["excluded_ids"]
    return [sorted(int(number) - 1 for number in text.split()) for text in ids]


def sites_of(folder, case, train):
    targets, places = pd.read_csv(folder.parent / case["predpoints"]), train[["x", "y"]].to_numpy()
    earth = bounding_box(places, read_crs(f"EPSG:{case['epsg']}"))[0]
    positions = [earth.positions(*rows[["x", "y"]].to_numpy().T) for rows in (train, targets)]
    sites = Sites(places, *positions, earth, np.zeros(len(train), int), np.random.default_rng(0))
    names = case.get("features")
    return in_predictor_space(sites, train[names], targets[names]) if names else sites


def splitter(folder, case, train, scheme):
    area = pd.read_csv(folder.parent / case["predpoints"])[["x", "y"]]
    options = {"n_splits": case.get("k", 5), "crs": f"EPSG:{case['epsg']}", "area": area}
    return lm.SpatialFolds(train[["x", "y"]], scheme, **options)


@pytest.mark.parametrize("name", [f"{at}/aoa_{name}" for at in AREAS for name in AREAS[at]])
def test_area_of_applicability(data, name):
    folder, case, train = read_case(data, name)
    table = train[list(case["weights"])].astype(dict.fromkeys(case["categorical"], "category"))
    folds = train.get(case["fold_column"])
    if case["exclusions"]:
        folds = [
            (np.setdiff1d(train.index, [row, *others]), [row])
            for row, others in enumerate(excluded_rows(folder.parent / case["exclusions"]))
        ]
    area = lm.Applicability(case["weights"], distance=case["distance"]).fit(table, folds=folds)
    assert area.threshold_ == pytest.approx(case["expected"]["threshold"], abs=1e-5)
    assert area.mean_distance_ == pytest.approx(case["expected"]["mean_distance"], rel=1e-5)
    held_out = pd.read_csv(folder / "expected_train.csv")
    np.testing.assert_allclose(area.training_dissimilarity_, held_out["train_di"], atol=1e-5)
    if case["distance"] == "euclidean":
        np.testing.assert_array_equal(area.training_density(), held_out["train_lpd"])

    layers = lm.open_layers(
        folder.parent / case["raster"], use=list(table), categorical=case["categorical"]
    )
    cells = layers.table(layers.read().reshape(len(layers), -1))
    index, inside, density = (read_raster(folder / "expected.tif", n).ravel() for n in (1, 2, 3))
    # Two departures: a missing class is no data, and an unseen class is always outside.
    for layer in case["categorical"]:
        index[cells[layer].isna()] = density[cells[layer].isna()] = np.nan
        inside[~cells[layer].isin(table[layer])] = 0
    np.testing.assert_allclose(area.dissimilarity(cells), index, atol=1e-5, rtol=0)
    np.testing.assert_array_equal(area.applicable(cells), inside == 1)
    np.testing.assert_array_equal(area.point_density(cells), density)

    if old := case.get("expected_2020_rule"):
        area = lm.Applicability(case["weights"], rule="vignette").fit(table, folds=folds)
        assert area.mean_distance_ == pytest.approx(old["mean_distance"], rel=1e-5)
        assert area.quantiles_ == pytest.approx(old["train_di_quantiles"], abs=1e-5)
        assert area.applicable(cells).sum() == old["cells_inside"]


@pytest.mark.parametrize("name", [*(f"{at}/geodist" for at in AREAS), "chile/geodist_feature"])
def test_distance_distributions(data, name):
    folder, case, train = read_case(data, name)
    matching, folds = sites_of(folder, case, train).matching, train[case["fold_column"]].to_numpy()
    expected = pd.read_csv(folder / "expected_distances.csv").groupby("what")["distance"]
    for what, ours in {
        "sample-to-sample": matching.to_neighbour,
        "prediction-to-sample": matching.to_map,
        "CV-distances": np.sort(matching.held_out_distances(folds)),
    }.items():
        np.testing.assert_allclose(ours, np.sort(expected.get_group(what)), rtol=1e-5)
    assert matching.mismatch(folds) == pytest.approx(case["expected"]["W_cv"], rel=1e-5)
    assert wasserstein_distance(matching.to_neighbour, matching.to_map) == pytest.approx(
        case["expected"]["W_sample"], rel=1e-5
    )


@pytest.mark.parametrize("name", [*(f"{at}/nndm" for at in AREAS), "synthetic/nndm_limited"])
def test_nndm_excludes_the_same_rows(data, name):
    folder, case, train = read_case(data, name)
    if case["phi"] == "max":
        splits = splitter(folder, case, train, "nndm").folds(train).splits
    else:
        splits = nndm(sites_of(folder, case, train), case["phi"], case["min_train"])
    assert list(map(list, splits.left_out)) == excluded_rows(folder / "expected_train.csv")


@pytest.mark.parametrize("name", ["bioclim", "chile", "synthetic"])
def test_knndm_makes_the_same_folds(data, name):
    folder, case, train = read_case(data, f"{name}/knndm")
    folds = splitter(folder, case, train, "knndm").folds(train).of_row
    np.testing.assert_array_equal(folds + 1, pd.read_csv(folder / "expected_train.csv")["fold"])


def test_knndm_in_predictor_space(data):
    folder, case, train = read_case(data, "chile/knndm_feature")
    sites = sites_of(folder, case, train)
    # The sign of CAST's main axis is arbitrary, and here it is the opposite of ours.
    best = sites.matching.best_folds(sites.clusters, case["k"], lambda _: True, direction=-1)
    assert best.mismatch == pytest.approx(case["expected"]["W"], rel=1e-5)
    expected = pd.read_csv(folder / "expected_train.csv")["fold"]
    np.testing.assert_array_equal(best.folds + 1, expected)


def test_knndm_leaves_spread_records_to_random_folds(data):
    folder, case, train = read_case(data, "cookfarm/knndm")
    assert splitter(folder, case, train, "knndm").folds(train).is_random
    theirs = pd.read_csv(folder / "expected_train.csv")["fold"].to_numpy()
    mismatch = sites_of(folder, case, train).matching.mismatch(theirs)
    assert mismatch == pytest.approx(case["expected"]["W"], rel=1e-5)


def test_error_profile(data):
    folder, case, _ = read_case(data, "chile/error_profile")
    rows, windows = (pd.read_csv(folder / f"{name}.csv") for name in ("input", "expected_windows"))
    given = rows["train_di"], rows["observed"] - rows["predicted"], case["threshold"]
    line = lm.ErrorProfile.fit(*given, window=case["window"], curve="linear")
    np.testing.assert_allclose(line.dissimilarity, windows["di"])
    np.testing.assert_allclose(line.errors, windows["window_rmse"])
    expected = [case["expected"][f"linear_{part}"] for part in ("slope", "intercept")]
    np.testing.assert_allclose(line.fitted, np.polyval(expected, windows["di"]))
    assert np.diff(lm.ErrorProfile.fit(*given).fitted).min() >= 0


def test_forward_selection_tries_the_same_models(data):
    folder, case, train = read_case(data, "chile/ffs_linear")
    truth, folds = train[case["response"]].to_numpy(), train[case["fold_column"]].to_numpy()

    def mean_rmse(names):
        design, errors = train[names].assign(one=1.0).to_numpy(), []
        for test in folds == np.unique(folds)[:, None]:
            fitted = design[test] @ np.linalg.lstsq(design[~test], truth[~test])[0]
            errors.append(np.sqrt(np.mean((fitted - truth[test]) ** 2)))
        return np.mean(errors)

    best, tried = select_forward(case["candidates"], mean_rmse)
    theirs = pd.read_csv(folder / "expected_models.csv", index_col=0)["rmse_mean_of_folds"]
    assert best == case["expected"]["selected"]
    assert dict(zip(map(frozenset, tried["layers"]), tried["loss"], strict=True)) == pytest.approx(
        {frozenset(names.split()): loss for names, loss in theirs.items()}
    )


def test_virtual_species(data, tmp_path):
    folder = data / "cast" / "bioclim"
    theirs = json.loads((folder / "response.json").read_text())
    lm.simulate(folder / "predictors.tif", tmp_path, means=theirs["means"], widths=theirs["sds"])
    np.testing.assert_allclose(
        read_raster(tmp_path / "response.tif"), read_raster(folder / "response.tif"), atol=1e-5
    )
