"""Options that are given together all take effect."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.ensemble import HistGradientBoostingRegressor
from sklearn.metrics import roc_auc_score

import likelymap as lm
from likelymap.report.wording import error_sentence
from tests.helpers import likelymap, read_raster, read_summary, refusal, write_raster

FEW = {"background": 500}


@pytest.mark.parametrize("order", [1, -1])
def test_a_setting_for_one_layer_leaves_the_general_one(site, order):
    settings = dict([("quantiles", 3), ("ranges", "quantile"), ("ranges.heat", [0])][::order])
    model = lm.fit(site.presences, site.layers, method="weights", settings=settings, **FEW)
    counts = model.estimator.weights_["layer"].value_counts()
    assert (counts["heat"], counts["rain"]) == (2, 3)


def test_selection_may_drop_a_layer_that_has_a_setting(site, tmp_path):
    twin = write_raster(tmp_path / "twin.tif", site.values["heat"] * 2)
    settings = {"ranges.twin": [0], "ranges.heat": [0], "ranges.noise": [0]}
    options = {"method": "weights", "settings": settings, "select": True, "max_correlation": 0.9}
    model = lm.fit(site.presences, [site.layers, twin], **options, **FEW)
    assert len({"heat", "twin"} & set(model.summary["layers"])) == 1


def test_tuning_leaves_what_was_set(site):
    settings = {"n_estimators": 3, "min_samples_leaf": 7}
    model = lm.fit(site.records, site.layers, "zinc", settings=settings, tune=True)
    assert (list(model.summary["tuned"]), model.estimator.min_samples_leaf) == (["max_features"], 7)


def test_presences_where_nobody_looked_are_dropped(site, tmp_path):
    effort = np.ones((70, 90), np.float32) * (np.arange(90) < 60)
    effort = write_raster(tmp_path / "effort.tif", effort)
    model = lm.fit(site.presences, site.layers, method="bioclim", effort=effort, **FEW)
    east = np.sum(pd.read_csv(site.presences)["x"] > 506_000)
    assert model.summary["records"]["dropped"] == {"where the survey effort is 0 or missing": east}


def test_the_error_rates_are_those_of_the_mapped_cut(site):
    model = lm.fit(site.presences, site.layers, method="maxent", threshold="10th-percentile", **FEW)
    presences = model.held_out.query("observed == 1")
    missed = sum(
        np.sum(own["predicted"] < presences.drop(own.index)["predicted"].quantile(0.1))
        for _, own in presences.groupby("fold")
    ) / len(presences)
    assert model.summary["binary"]["omission"] == pytest.approx(missed)
    assert model.summary["validation"]["scores"]["omission"] == pytest.approx(missed)
    assert f"misses {missed:.0%}" in error_sentence(model.summary)


def test_written_folds_keep_their_buffers(site, tmp_path):
    records = pd.read_csv(site.records).head(40)
    records.to_csv(tmp_path / "few.csv", index=False)
    buffer = ["--folds", "buffer", "--fold-size", 1500]
    likelymap("folds", tmp_path / "few.csv", site.layers, *buffer, "-o", tmp_path / "folds")
    likelymap("aoa", tmp_path / "few.csv", site.layers, *buffer, "-o", tmp_path / "direct")
    likelymap(
        "aoa", tmp_path / "folds/folds.csv", site.layers, "--folds", "fold", "-o", tmp_path / "fed"
    )
    direct, fed = (read_summary(tmp_path / name)["applicability"] for name in ("direct", "fed"))
    assert fed["threshold"] == pytest.approx(direct["threshold"])


def test_an_error_profile_compares_classes_by_value(site, tmp_path):
    seen = np.arange(200) % 4 + 1
    table = pd.read_csv(site.records).assign(seen=seen, same=seen * 1.0, near=seen + 0.25)
    table.to_csv(tmp_path / "table.csv", index=False)
    job = [
        "aoa",
        tmp_path / "table.csv",
        site.layers,
        "--observed",
        "seen",
        "--overwrite",
        "-o",
        tmp_path,
    ]
    likelymap(*job, "--predicted", "same")
    assert np.nanmax(read_raster(tmp_path / "expected_error.tif")) == 0
    assert "--task quantity" in refusal(*job, "--predicted", "near")
    likelymap(*job, "--predicted", "near", "--task", "quantity")
    assert np.nanmax(read_raster(tmp_path / "expected_error.tif")) == pytest.approx(0.25)


def test_byte_scaling_copes_with_a_layer_of_few_values():
    random = np.random.default_rng(0)
    table = np.column_stack([random.normal(size=2000), random.integers(1, 5, 2000)])
    found = np.arange(2000) < 100
    table[found, 0] += 1.5
    garp = lm.Garp(1, scaling="byte").fit(table, found)
    assert roc_auc_score(found, garp.predict_proba(table)[:, 1]) > 0.75


def test_combining_heeds_names_and_keeps_the_larger_map(tmp_path):
    masses = np.array([0.1, 0.7, 0.2], np.float32)[:, None, None] * np.ones((20, 20), np.float32)
    whole = write_raster(tmp_path / "whole.tif", masses, names=("no_site", "site", "either"))
    corner = write_raster(tmp_path / "a.tif", np.zeros((5, 5), np.float32))
    pd.DataFrame({"a": [-10, 10], "site": [0, 1]}).to_csv(tmp_path / "curve.csv")
    lm.combine([], tmp_path / "one", curves={corner: tmp_path / "curve.csv"})
    assert_allclose(read_raster(tmp_path / "one" / "belief.tif"), 0.5)
    lm.combine([whole], tmp_path / "both", curves={corner: tmp_path / "curve.csv"})
    belief = read_raster(tmp_path / "both" / "belief.tif")
    assert_allclose([belief[0, 0], belief[-1, -1]], [0.8 / 0.95, 0.7], rtol=1e-5)


def test_cells_without_layers_add_no_demand(site, tmp_path):
    heat = site.values["heat"]
    before, after = (np.where(np.isnan(heat), np.nan, 1 + (heat > cut)) for cut in (1.2, 0.6))
    maps = write_raster(tmp_path / "0.tif", before), write_raster(tmp_path / "1.tif", after)
    west = write_raster(tmp_path / "heat.tif", np.where(np.arange(90) < 45, heat, np.nan))
    ahead = lm.simulate_change(lm.fit_change(*maps, west), maps[0], west)
    assert ahead.allocation["demand"].sum() == np.sum((after > before)[:, :45])
    assert_array_equal(ahead.simulated[:, 45:], before[:, 45:])
    assert np.isnan(ahead.change_probability[:, 45:][before[:, 45:] == 1]).all()


def test_a_background_table_in_another_system_or_other_units(site):
    rows = lm.read_records(site.records, crs=32632).to_geopandas()[["zinc", "geometry"]]
    rows = rows.astype({"zinc": float})
    presences = rows.nlargest(60, "zinc")

    def auc(background):
        model = lm.fit(presences, method="maxent", target_group=background)
        return model.scores["held_out"]["auc"]

    assert auc(rows.to_crs(32633)) == pytest.approx(auc(rows), abs=0.01)
    with pytest.raises(lm.InputError, match="same units"):
        auc(rows.assign(zinc=rows["zinc"] / 10))


def test_the_target_group_is_cut_to_the_area_before_it_is_sampled(site):
    options = {"method": "bioclim", "target_group": site.records, "buffer": 150, "background": 85}
    assert lm.fit(site.presences, site.layers, **options).summary["background"] == 85


def test_tuning_and_selection_respect_settings_by_layer(site):
    options = {"settings": {"ranges.heat": [0]}, "tune": {"ranges": ["auto", "quantile"]}}
    model = lm.fit(site.presences, site.layers, method="weights", **options, **FEW)
    assert model.estimator.ranges["heat"] == [0]
    rising = HistGradientBoostingRegressor(max_iter=3, monotonic_cst={"heat": 1, "noise": 1})
    assert (
        "heat"
        in lm.fit(site.records, site.layers, "zinc", method=rising, select=True).summary["layers"]
    )


def test_records_that_count_though_they_share_a_cell_are_noted(site):
    twice = pd.concat([pd.read_csv(site.presences)] * 2)
    model = lm.fit(twice, site.layers, method="weights", settings={"unit_area": 0.01}, **FEW)
    assert any("each counts in the weights" in note for note in model.summary["notes"])


def test_a_column_that_the_background_table_lacks_is_noted(site):
    rows = pd.read_csv(site.records)[["x", "y", "zinc"]]
    presences = rows.nlargest(60, "zinc").assign(depth=np.arange(60) + 0.5)
    summary = lm.fit(presences, method="bioclim", target_group=rows).summary
    assert summary["layers"] == ["zinc"]
    assert "Left out, since the table lacks them: depth." in summary["notes"]
