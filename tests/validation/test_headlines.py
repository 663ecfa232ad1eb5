"""The first sentences of a result, on studies whose truth is known."""

import numpy as np
import pandas as pd
import pytest
from scipy import stats
from scipy.special import expit
from sklearn import metrics

import likelymap as lm
from benchmarks import hard_cases
from benchmarks.nceas import all_species
from likelymap.report import wording
from likelymap.simulation.fields import random_field
from likelymap.validation.held_out import HeldOut
from likelymap.validation.intervals import score_intervals
from likelymap.validation.scores import background_scores, quantity_scores
from likelymap.validation.thresholds import choose_threshold, thresholds_without
from tests.helpers import likelymap, read_raster, read_summary, write_raster


def proven_count(case, folder, count):
    found = 0
    for seed in range(count):
        (folder / str(seed)).mkdir()
        found += case(folder / str(seed), np.random.default_rng(seed))
    return found


@pytest.mark.parametrize("case", [hard_cases.rare_rock_unit, hard_cases.pure_interaction])
def test_a_signal_that_no_single_line_shows_is_proven(tmp_path, case):
    assert proven_count(case, tmp_path, 4) == 4


def test_a_bias_layer_is_no_evidence(tmp_path):
    """At a true rate of 5%, four or more of ten has a chance of 0.001."""
    assert proven_count(hard_cases.unrelated_beside_a_bias_layer, tmp_path, 10) <= 3


def test_a_complete_grid_has_skill_whether_or_not_its_layers_are_the_reason(data, tmp_path):
    mammals = data / "species" / "mammals"
    records = mammals / "species.csv", mammals / "current", "--response", "PantheraOnca"
    likelymap("run", *records, "-o", tmp_path / "now")
    found = read_summary(tmp_path / "now")["validation"]
    assert (found["verdict"], found["layers_verdict"]) == ("skill", "unproven")
    assert found["null_score"] > 0.8
    model = tmp_path / "now" / "model.likelymap"
    likelymap("predict", model, mammals / "future", "-o", tmp_path / "later")
    for folder, is_carried in (("now", False), ("later", True)):
        page = (tmp_path / folder / "report.html").read_text(encoding="utf-8")
        assert (page.index("part is unproven") < page.index("map has skill")) == is_carried


def test_the_sloths_area_holds_still_and_applies_only_near_the_survey(data):
    sloth = data / "bradypus"
    layers = lm.open_layers(sloth, categorical="biome")
    runs = [lm.run(sloth / "bradypus.csv", layers, seed=seed).summary for seed in range(3)]
    areas = [summary["binary"]["km2"] for summary in runs]
    assert max(areas) < 1.05 * min(areas)
    low, high = runs[0]["binary"]["km2_interval"]
    assert low < min(areas) and max(areas) < high
    assert 0.5 < runs[0]["applicability"]["share_inside"] < 0.7
    places = pd.DataFrame({"lon": [-62.0, -69.0], "lat": [-4.0, -46.0]})  # Amazonia, Patagonia
    found = lm.fit(sloth / "bradypus.csv", layers, method="maxent").predict(places, layers)
    assert found["applicable"].tolist() == [True, False]


def test_the_pooled_auc_is_near_the_folds_own_and_the_surveys(data):
    species = next(one for one in all_species() if one.name == "nz17")
    presences, background = (
        lm.read_records(rows[["x", "y", *species.variables]], crs=27200)
        for rows in (species.presences, species.backgrounds["random"])
    )
    model = lm.fit(presences, target_group=background, categorical=list(species.classes))
    folds = model.held_out.groupby("fold")
    own = np.mean([metrics.roc_auc_score(rows["observed"], rows["predicted"]) for _, rows in folds])
    sites, found = species.survey()
    surveyed = metrics.roc_auc_score(found, model.predict(sites)["prediction"])
    pooled = model.summary["validation"]["scores"]["auc"]
    assert (pooled, pooled) == pytest.approx((own, surveyed), abs=0.05)


def test_the_scale_of_a_folds_model_does_not_sway_the_pooled_auc(site):
    """Maxent's raw output sums to 1 over each fold's background, so it has the folds' sizes."""
    options = {"method": "maxent", "folds": "cluster", "background": 1000}
    raw, usual = (
        lm.fit(site.presences, site.layers, settings={"output": output}, **options).scores
        for output in ("raw", "cloglog")
    )
    assert raw["held_out"]["auc"] == pytest.approx(usual["held_out"]["auc"], abs=1e-3)


def test_searched_background_all_counts_as_tested(tmp_path):
    across = np.tile(np.linspace(0, 1, 120), (40, 1))
    layers = lm.open_layers(write_raster(tmp_path / "across.tif", across))
    west = np.flatnonzero(across < 0.2)
    x, y = layers.grid.centres(np.random.default_rng(0).choice(west, 60, replace=False))
    effort = write_raster(tmp_path / "effort.tif", np.ones_like(across))
    unknown, searched = (
        lm.fit(pd.DataFrame({"x": x, "y": y}), layers, method="maxent", **options).summary
        for options in ({}, {"effort": effort})
    )
    assert unknown["applicability"]["share_inside"] < 0.7
    assert searched["applicability"]["share_inside"] > 0.99


def test_the_threshold_is_where_two_known_densities_cross():
    random = np.random.default_rng(0)
    observed = np.repeat([1, 0], [2000, 20_000])
    scores = np.exp(random.normal(1.5 * observed))
    assert np.log(choose_threshold("max-tss", observed, scores)) == pytest.approx(0.75, abs=0.05)


def test_omission_of_few_presences_is_that_of_new_ones():
    random = np.random.default_rng(0)
    observed = np.repeat([1, 0], [15, 500])
    folds = np.arange(len(observed)) % 5
    reported, true = [], []
    for _ in range(200):
        scores = random.normal(1.2 * observed)
        fair = thresholds_without(folds, "max-tss", observed, scores)
        threshold = choose_threshold("max-tss", observed, scores)
        held_out = HeldOut(observed, scores, folds, False, threshold, fair)
        reported.append(background_scores(held_out)["omission"])
        true.append(stats.norm.cdf(threshold, 1.2))
    assert np.mean(reported) == pytest.approx(np.mean(true), abs=0.02)


def test_intervals_cover_the_true_error_of_clustered_rows():
    random = np.random.default_rng(0)
    blocks = np.arange(12).repeat(10)
    covers = []
    for _ in range(200):
        observed = random.normal(size=120)
        errors = 0.8 * random.normal(size=12)[blocks] + 0.6 * random.normal(size=120)
        held_out = HeldOut(observed, observed + errors, blocks, False, np.nan, observed)
        low, high = score_intervals(quantity_scores, [held_out])["rmse"]
        covers.append(low < 1 < high)
    assert 0.88 < np.mean(covers) < 0.99


@pytest.mark.parametrize("threshold", ["max-tss", "10th-percentile", 0.4])
def test_the_interval_of_the_area_is_counted_on_the_map(site, tmp_path, threshold):
    options = {"method": "maxent", "background": 1000, "threshold": threshold}
    binary = lm.run(site.presences, site.layers, tmp_path, **options).summary["binary"]
    scores = read_raster(tmp_path / "prediction.tif")
    cell = binary["km2"] / np.sum(scores >= np.float32(binary["threshold"]))
    ends = [cell * np.sum(scores >= np.float32(cut)) for cut in binary["interval_cuts"]]
    assert binary["km2_interval"] == pytest.approx(ends, rel=1e-3)
    assert ends[0] < binary["km2"] < ends[1]


@pytest.mark.parametrize(
    ("km2", "interval", "words"),
    [
        (7_123_456, [5_912_345, 8_434_567], "7.1 million km² (95% interval 5.9 million to 8.4 mil"),
        (1234.5, [1221.0, 1251.0], "1,230 km² (95% interval 1,220 to 1,250)"),
        (0.4321, [0.0, 0.91], "0.4 km² (95% interval 0 to 0.9)"),
    ],
)
def test_an_area_has_no_more_digits_than_its_interval_bears_out(km2, interval, words):
    assert words in wording.suitable_area({"km2": km2, "km2_interval": interval})


@pytest.fixture(scope="module")
def rare(tmp_path_factory):
    """Presence and absence, and the true chance in every cell."""
    random = np.random.default_rng(0)
    fields = [random_field((60, 60), 5, random) for _ in range(2)]
    layers = lm.open_layers(write_raster(tmp_path_factory.mktemp("rare") / "both.tif", fields))
    chances = expit(1.2 * fields[0] - 3.3)
    cells = random.choice(chances.size, 1500, replace=False)
    x, y = layers.grid.centres(cells)
    found = (random.random(1500) < chances.ravel()[cells]) * 1
    return pd.DataFrame({"x": x, "y": y, "found": found}), layers, chances


@pytest.mark.parametrize("method", ["maxent", "bioclim", "belief"])
def test_a_map_that_is_called_a_probability_is_one(rare, tmp_path, method):
    records, layers, chances = rare
    model = lm.fit(records, layers, "found", method=method)
    mapped = model.map(layers)["prediction"].to_numpy()
    assert wording.subject(model.summary).startswith("Probability")
    assert mapped.mean() == pytest.approx(records["found"].mean(), rel=0.15)
    best = mapped > np.median(mapped)
    assert mapped[best].mean() == pytest.approx(chances[best].mean(), rel=0.35)
    model.save(tmp_path / "model")
    again = lm.load(tmp_path / "model").map(layers, outputs="prediction")["prediction"]
    np.testing.assert_array_equal(again, mapped)


@pytest.mark.parametrize(
    ("method", "settings"), [("maxent", {"output": "raw"}), ("weights", {"prior": "even"})]
)
def test_a_scale_that_was_asked_for_is_not_called_a_probability(rare, method, settings):
    records, layers, _ = rare
    model = lm.fit(records, layers, "found", method=method, settings=settings)
    assert model.maps.outputs("prediction")[0].bands == ["relative score"]
