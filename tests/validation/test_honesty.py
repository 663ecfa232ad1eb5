"""The verdict, the noise test and the intervals. benchmarks/honesty.py measures their rates."""

import geopandas as gpd
import numpy as np
import pandas as pd
import pytest
from shapely import box

import likelymap as lm
from likelymap.data.lattice import Lattice
from likelymap.mapping.survey import survey_layers
from likelymap.mapping.workers import Workers
from likelymap.report.advice import advice
from likelymap.simulation.fields import random_field
from likelymap.simulation.surveys import clustered_cells
from likelymap.validation.prediction_intervals import calibrate_intervals, interval_end
from likelymap.validation.unrelated_layers import Surrogates
from tests.helpers import likelymap, read_raster, read_summary, write_raster

QUICK = {"method": "forest", "settings": {"n_estimators": 10}}


def unrelated_study(folder, seed):
    random = np.random.default_rng(seed)
    layers = lm.open_layers(
        write_raster(folder / f"{seed}.tif", [random_field((80, 80), 12, random) for _ in range(4)])
    )
    cells = clustered_cells(np.ones((80, 80), bool), 10, 15, 3, random)
    x, y = layers.grid.centres(cells)
    return pd.DataFrame(
        {"x": x, "y": y, "value": random_field((80, 80), 12, random).ravel()[cells]}
    ), layers


def test_clusters_on_unrelated_layers_fool_random_folds_but_not_the_verdict(tmp_path):
    results = [
        lm.fit(*unrelated_study(tmp_path, seed), background=500, **QUICK).summary["validation"]
        for seed in range(12)
    ]
    assert min(result["random_folds"]["auc"] for result in results) > 0.75
    assert sum(result["layers_verdict"] == "proven" for result in results) <= 2
    assert any(result["verdict"] == "unproven" for result in results)


def test_asking_for_random_folds_does_not_buy_a_verdict(tmp_path):
    validation = lm.fit(*unrelated_study(tmp_path, 0), "value", folds="random", **QUICK).summary[
        "validation"
    ]
    assert validation["scores"]["r2"] > 0.7
    assert validation["verdict"] == "unproven"


@pytest.mark.parametrize(
    ("sea_level", "roughness"), [(-9, (0.95, 1.05)), (0, (0.5, 1))], ids=["land", "coast"]
)
def test_surrogates_keep_the_layers_smoothness_and_likeness(tmp_path, sea_level, roughness):
    """The sea is filled smoothly, since surrogates rougher than the real layers are too weak."""
    random = np.random.default_rng(0)
    field = np.where(
        random_field((90, 90), 15, random) > sea_level, random_field((90, 90), 6, random), np.nan
    )
    layers = lm.open_layers(write_raster(tmp_path / "a.tif", [field, 2 * field]))
    survey_layers(
        layers, np.empty(0, int), [], 0, Workers(1), lattice := Lattice(layers.grid, len(layers))
    )
    land = np.flatnonzero(np.isfinite(field))
    surrogates, steps, likeness = Surrogates(layers, lattice, *layers.grid.centres(land)), [], []
    is_beside = (np.diff(land) == 1) & (np.diff(land // 90) == 0)
    for _ in range(40):
        first, second = surrogates.draw(random)
        np.testing.assert_array_equal(second, 2 * first)
        steps.append(np.abs(np.diff(first))[is_beside].mean())
        likeness.append(np.corrcoef(first, field.ravel()[land])[0, 1])
    assert roughness[0] < np.mean(steps) / np.nanmean(np.abs(np.diff(field))) < roughness[1]
    assert abs(np.mean(likeness)) < 0.1


@pytest.mark.parametrize("method", ["forest", "weights", "belief"])
def test_the_noise_test_repeats_the_procedure(site, tmp_path, method):
    options = ["--method", method, "--noise-test", 19, "--background", 500, "--categorical", "rock"]
    options += ["--set", "n_estimators=10"] * (method == "forest")
    likelymap("run", site.presences, site.layers, "-o", tmp_path, *options)
    test = read_summary(tmp_path)["noise_test"]
    assert (test["p"], len(test["null"])) == (1 / 20, 19)
    # Flexible methods can place nearby presences by any smooth layer, so do a little better than
    # chance.
    assert 0.45 < np.mean(test["null"]) < 0.65
    assert np.std(test["null"]) > 0.01
    assert "Noise test" in (tmp_path / "report.html").read_text(encoding="utf-8")


def test_efficiencies_and_intervals_of_a_quantity(site, tmp_path):
    model = lm.fit(site.records, site.layers, "zinc", categorical="rock", folds="cluster")
    validation, rows = model.summary["validation"], model.held_out
    training_means = rows["fold"].map(
        lambda fold: rows.loc[rows["fold"] != fold, "observed"].mean()
    )
    squared = ((rows["predicted"] - rows["observed"]) ** 2).sum()
    assert validation["scores"]["re"] == pytest.approx(
        1 - squared / ((rows["observed"] - training_means) ** 2).sum()
    )
    assert validation["scores"]["ce"] < validation["scores"]["re"]
    low, high = validation["intervals"]["rmse"]
    assert low < validation["scores"]["rmse"] < high
    assert model.summary["importance"]["heat"] > 5 * model.summary["importance_by_chance"]["heat"]

    lower, upper, inside = (
        read_raster(model.map(site.layers, tmp_path, overwrite=True)[name])
        for name in ("interval_lower", "interval_upper", "applicable")
    )
    measured = site.truth + np.random.default_rng(0).normal(0, 0.5, site.truth.shape)
    assert np.mean(((lower <= measured) & (measured <= upper))[inside == 1]) == pytest.approx(
        0.91, abs=0.06
    )
    assert (upper - lower)[inside == 0].mean() > (upper - lower)[inside == 1].mean()


def test_intervals_recover_a_known_spread():
    random = np.random.default_rng(0)
    index = random.random(50_000)
    observed, places = random.normal(0, 1 + 2 * index), np.arange(len(index))
    width = calibrate_intervals(index, 0 * index, observed, places, 1)
    assert (width["base"], width["slope"]) == pytest.approx((1.645, 3.29), rel=0.04)


@pytest.mark.parametrize("sign", [1, -1])
def test_intervals_hold_the_extremes_of_a_skewed_response(sign):
    random = np.random.default_rng(0)
    index, predicted = random.random(5000), sign * np.exp(1.5 * random.normal(size=5000))
    observed, fresh = predicted * np.exp(0.5 * random.normal(size=(2, 5000)))
    terms = calibrate_intervals(index, predicted, observed, np.arange(5000), 1)
    lower, upper = (interval_end(terms, side, predicted, index) for side in (-1, 1))
    is_held, sizes = (lower <= fresh) & (fresh <= upper), np.abs(predicted)
    assert is_held.mean() == pytest.approx(0.9, abs=0.02)
    assert is_held[sizes > np.quantile(sizes, 0.9)].mean() > 0.8
    far = interval_end(terms, 1, predicted, index * np.inf)
    assert np.all(far - predicted <= 2.001 * np.ptp(observed))


def test_weak_records_are_named(site):
    table, quick = pd.read_csv(site.records), {"settings": {"n_estimators": 20}}

    def said(records, response):
        summary = lm.fit(records, site.layers, response, **quick).summary
        return " ".join([*summary["notes"], *advice(summary)])

    clean = said(table, "zinc")
    studies = {
        "extreme values make most of the error: 900": (
            table.assign(zinc=[900, *table["zinc"][1:]]),
            "zinc",
        ),
        "at only 15 sites": (pd.concat([table.head(15)] * 10), "zinc"),
        "very few sites: absence (4)": (table.assign(found=(np.arange(200) > 3) * 1), "found"),
        "times as far from the records": (table.query("x > 506500 and y < 5295500"), "zinc"),
    }
    for words, study in studies.items():
        assert words in said(*study) and words not in clean
    assert "Moran's I 1.00" not in said(*studies["at only 15 sites"])


def test_overlapping_polygons_stay_in_one_fold(site):
    corners = [
        (501_500 + 1500 * across, 5_294_000 + 1500 * up) for across in range(4) for up in range(3)
    ]
    boxes = [box(x + shift, y, x + shift + 400, y + 400) for x, y in corners for shift in (0, 100)]
    areas = gpd.GeoDataFrame(
        {"tree": ["oak", "oak", "pine", "pine"] * 6}, geometry=boxes, crs=32632
    )
    rows = lm.fit(areas, site.layers, "tree", settings={"n_estimators": 3}).held_out
    assert rows.groupby(["x", "y"])["fold"].nunique().max() == 1
