import json

import numpy as np
import pandas as pd
import pytest

import likelymap as lm
from tests.helpers import read_raster

CAST_CASES = [
    "bioclim/aoa_clustered_cluster_folds",
    "bioclim/aoa_clustered_random_folds",
    "bioclim/aoa_random",
    "chile/aoa_knndm_folds",
    "chile/aoa_random_folds",
    "cookfarm/aoa_categorical",
    "cookfarm/aoa_strips",
    "cookfarm/aoa_unweighted",
    "cookfarm/aoa_vignette",
    "synthetic/aoa_categorical",
    "synthetic/aoa_folds",
]


@pytest.mark.parametrize("name", CAST_CASES)
def test_agrees_with_cast(data, name):
    folder = data / "cast" / name
    case = json.loads((folder / "case.json").read_text())
    train = pd.read_csv(folder.parent / case["train"])
    table = train[list(case["weights"])].astype(dict.fromkeys(case["categorical"], "category"))
    area = lm.Applicability(case["weights"]).fit(table, folds=train.get(case["fold_column"]))
    assert area.threshold_ == pytest.approx(case["expected"]["threshold"], abs=1e-5)
    assert area.mean_distance_ == pytest.approx(case["expected"]["mean_distance"], rel=1e-5)
    held_out = pd.read_csv(folder / "expected_train.csv")["train_di"]
    np.testing.assert_allclose(area.training_dissimilarity_, held_out, atol=1e-5)

    layers = lm.open_layers(
        folder.parent / case["raster"], use=list(table), categorical=case["categorical"]
    )
    cells = layers.table(layers.read().reshape(len(layers), -1))
    index, inside = (read_raster(folder / "expected.tif", band).ravel() for band in (1, 2))
    # Two departures: a missing class is no data, and an unseen class is always outside.
    for layer in case["categorical"]:
        index[cells[layer].isna()] = np.nan
        inside[~cells[layer].isin(table[layer])] = 0
    np.testing.assert_allclose(area.dissimilarity(cells), index, atol=1e-5, rtol=0)
    np.testing.assert_array_equal(area.applicable(cells), inside == 1)


def test_large_offsets_lose_no_precision():
    northing = pd.DataFrame({"y": 5_180_000.1 + np.arange(4) / 10})
    area = lm.Applicability().fit(northing)
    assert area.dissimilarity(northing + 0.5)[-1] == pytest.approx(3, abs=1e-5)


def test_columns_are_matched_by_name_and_constant_ones_ignored():
    table = pd.DataFrame({"a": [0.0, 1, 2, 3], "b": 7.0})
    area = lm.Applicability().fit(table)
    assert area.dissimilarity(pd.DataFrame({"b": [7.0], "a": [8.0]})) == pytest.approx([3])


@pytest.mark.parametrize(
    ("weights", "message"),
    [
        ({"a": 1, "c": 1}, "no layer 'c'"),
        ({"a": 1}, "no weight for b"),
        ({"a": 0, "b": -1}, "above zero"),
    ],
)
def test_bad_weights_are_named(weights, message):
    with pytest.raises(lm.InputError, match=message):
        lm.Applicability(weights).fit(pd.DataFrame({"a": [0, 1, 2], "b": [3, 1, 2]}))
