"""Background, thinning, tuning, comparing, thresholds, and many species at once."""

import numpy as np
import pandas as pd
import pytest
from affine import Affine
from pyproj import Geod
from scipy.spatial.distance import cdist, pdist
from sklearn.linear_model import LinearRegression, Ridge

import likelymap as lm
from tests.helpers import likelymap, read_raster, read_summary, refusal, with_values, write_raster

QUICK = {"method": "maxent", "background": 1000}


def places(rows):
    return rows[["x", "y"]].to_numpy()


def background(model):
    return model.held_out[model.held_out["observed"] == 0]


def test_presences_get_the_ensemble_and_a_binary_map_with_its_area(site, tmp_path):
    likelymap(
        "run",
        site.presences,
        site.layers,
        "-o",
        tmp_path,
        "--threshold",
        "10th-percentile",
        "--background",
        1000,
    )
    summary, rows = read_summary(tmp_path), pd.read_csv(tmp_path / "held_out.csv")
    assert summary["method"] == "ensemble"
    cut = summary["binary"]["threshold"]
    assert np.mean(rows.loc[rows["observed"] == 1, "predicted"] >= cut) == pytest.approx(0.9)
    present = read_raster(tmp_path / "prediction.tif") >= np.float32(cut)
    np.testing.assert_array_equal(read_raster(tmp_path / "binary.tif") == 1, present)
    assert summary["binary"]["km2"] == pytest.approx(present.sum() / 100)
    assert 0 < np.nanmean(read_raster(tmp_path / "disagreement.tif")) < 0.2


def test_a_target_group_cancels_a_shared_sampling_bias(site):
    """All species are sought where the noise layer is high, and ours does not care about it."""
    random, layers = np.random.default_rng(0), lm.open_layers(site.layers)

    def visits(count, liking):
        odds = np.nan_to_num(
            np.exp(1.5 * site.values["noise"] + liking * site.values["heat"], dtype=float)
        ).ravel()
        x, y = layers.grid.centres(random.choice(odds.size, count, p=odds / odds.sum()))
        return pd.DataFrame({"x": x, "y": y})

    ours, others = visits(150, 1.5), visits(600, 0)
    plain, corrected = (
        lm.fit(ours, layers, **QUICK),
        lm.fit(ours, layers, method="maxent", target_group=others),
    )
    assert set(map(tuple, places(background(corrected)))) == set(
        map(tuple, places(pd.concat([ours, others])))
    )
    assert corrected.summary["importance"]["noise"] < 0.3 * plain.summary["importance"]["noise"]
    assert (
        lm.fit(ours, layers, target_group=others, method="weights").summary["importance"]["noise"]
        < 0.03
    )
    with pytest.raises(lm.InputError, match="no places besides"):
        lm.fit(ours, layers, target_group=ours)


def test_background_follows_survey_effort(site, tmp_path):
    effort = np.tile(np.repeat([0, 1, 3], 30), (70, 1)).astype(np.float32)
    model = lm.fit(
        site.presences,
        site.layers,
        effort=write_raster(tmp_path / "effort.tif", effort),
        method="bioclim",
    )
    counts = np.bincount(((background(model)["x"] - 500_000) // 3000).astype(int))
    np.testing.assert_allclose(counts, [0, 2500, 7500], rtol=0.03)
    with pytest.raises(lm.InputError, match="negative"):
        lm.fit(
            site.presences, site.layers, effort=write_raster(tmp_path / "effort.tif", effort - 1)
        )


def test_a_buffer_is_measured_on_the_globe(tmp_path):
    random = np.random.default_rng(0)
    layers = write_raster(
        tmp_path / "a.tif", random.random((2, 40, 360)), Affine(1, 0, -180, 0, -1, 80), "EPSG:4326"
    )
    records = pd.DataFrame(
        {"lon": (random.uniform(170, 190, 30) + 180) % 360 - 180, "lat": random.uniform(55, 70, 30)}
    )
    lm.run(records, layers, tmp_path / "out", buffer=400_000, **QUICK)
    lon, lat = np.meshgrid(np.arange(-179.5, 180), np.arange(79.5, 40, -1))
    away = np.min(
        [
            Geod(ellps="WGS84").inv(lon, lat, 0 * lon + x, 0 * lat + y)[2]
            for x, y in records.to_numpy()
        ],
        axis=0,
    )
    mapped = np.isfinite(read_raster(tmp_path / "out" / "prediction.tif"))
    assert mapped[away < 397_000].all() and not mapped[away > 403_000].any()


def test_thinning_leaves_no_pair_too_near_and_no_record_far_from_a_kept_one(site):
    model = lm.fit(site.presences, site.layers, thin=650, **QUICK)
    kept, records = places(model.held_out.query("observed == 1")), model.summary["records"]
    assert (
        pdist(kept).min()
        > 650
        >= cdist(places(pd.read_csv(site.presences)), kept).min(axis=1).max()
    )
    assert records["dropped"] == {"thinned, within 650 m of another": 80 - len(kept)}


def test_tuning_happens_inside_the_folds(site):
    tuned = lm.fit(site.records, site.layers, "zinc", method=Ridge(), tune={"alpha": [1e6, 0.1]})
    plain = lm.fit(site.records, site.layers, "zinc", method=Ridge(0.1))
    assert tuned.summary["tuned"] == {"alpha": 0.1}
    pd.testing.assert_frame_equal(tuned.held_out, plain.held_out)


def test_tuning_from_the_command_line(site, tmp_path):
    command = [
        "run",
        site.presences,
        site.layers,
        "-o",
        tmp_path,
        "--background",
        300,
        "--overwrite",
    ]
    likelymap(*command, "--method", "maxent", "--try", "regularization=1000,1")
    assert read_summary(tmp_path)["tuned"] == {"regularization": 1}
    assert "--try" in refusal(*command, "--method", "bioclim", "--tune")


def test_methods_are_compared_on_the_same_folds(site, tmp_path):
    options = [
        "--response",
        "zinc",
        "--method",
        "forest",
        "--method",
        "boosting",
        "--set",
        "max_iter=2",
        "--set",
        "n_estimators=20",
    ]
    output = likelymap("run", site.records, site.layers, "-o", tmp_path, *options).stdout
    summary = read_summary(tmp_path)
    first, second = summary["comparison"]
    alone = lm.fit(site.records, site.layers, "zinc", method="boosting", settings={"max_iter": 2})
    assert second["scores"]["r2"] == pytest.approx(alone.summary["validation"]["scores"]["r2"])
    assert first["scores"]["r2"] == pytest.approx(summary["validation"]["scores"]["r2"])
    assert (
        second["difference_interval"][0]
        < second["difference"]
        < second["difference_interval"][1]
        < 0
    )
    assert "worse than forest" in output


def test_response_curves_of_a_linear_model_are_its_slopes(site):
    model = lm.fit(site.records, site.layers, "zinc", method=LinearRegression(), categorical="rock")
    curves = dict(list(model.response_curves().groupby("layer")))
    assert np.polyfit(curves["heat"]["value"], curves["heat"]["prediction"], 1)[0] == pytest.approx(
        model.estimator.coef_[0], 1e-4
    )
    assert curves["rock"].set_index("value")["prediction"].idxmax() == 20


def test_one_failing_species_does_not_stop_the_rest(site, tmp_path):
    records = pd.read_csv(site.presences)
    records["species"] = (
        ["../Sloth <b>"] * 20 + ["../sloth <b> "] * 18 + ["=Tapir"] * 39 + ["rare"] * 3
    )
    records.to_csv(path := tmp_path / "all.csv", index=False)
    options = ["--by", "species", "--method", "maxent", "--target-group", path]
    result = likelymap("run", path, site.layers, "-o", tmp_path / "out", *options)
    assert "rare: failed. Too few records" in result.stderr
    runs = pd.read_csv(tmp_path / "out" / "runs.csv").set_index("value")
    assert runs["folder"].dropna().to_dict() == {"../Sloth <b>": "Sloth_b", "'=Tapir": "Tapir"}
    assert read_summary(tmp_path / "out" / "Sloth_b")["records"]["used"] == 38
    assert "<b>" not in (tmp_path / "out" / "report.html").read_text(encoding="utf-8")


def test_dropped_records_are_listed_with_their_reasons(site, tmp_path):
    records = pd.read_csv(site.presences, dtype=float).assign(name="=ok")
    records.loc[[3, 5], "x"] = [np.nan, 9e5]
    records.to_csv(tmp_path / "a.csv", index=False)
    lm.run(tmp_path / "a.csv", site.layers, tmp_path / "out", **QUICK)
    dropped = pd.read_csv(tmp_path / "out" / "dropped.csv")
    assert dropped[["row", "reason", "name"]].to_numpy().tolist() == [
        [5, "no coordinates", "'=ok"],
        [7, "outside the layers", "'=ok"],
    ]


def test_a_table_with_its_own_predictors_needs_no_rasters(site, tmp_path):
    with_values(site, pd.read_csv(site.records)[["x", "y", "zinc"]]).to_csv(
        tmp_path / "a.csv", index=False
    )
    likelymap(
        "run",
        tmp_path / "a.csv",
        "--response",
        "zinc",
        "--categorical",
        "rock",
        "-o",
        tmp_path / "table",
    )
    summary = read_summary(tmp_path / "table")
    assert (summary["layers"], summary["validation"]["verdict"]) == (sorted(site.values), "skill")
    ours = lm.load(tmp_path / "table" / "model.likelymap").map(site.layers, tmp_path / "ours")
    theirs = lm.fit(site.records, site.layers, "zinc", categorical="rock").map(
        site.layers, tmp_path / "theirs"
    )
    np.testing.assert_array_equal(
        read_raster(ours["prediction"]), read_raster(theirs["prediction"])
    )


def test_samples_with_data_take_their_background_from_a_second_table(site, tmp_path):
    for name, path in {"sloth": site.presences, "background": site.records}.items():
        with_values(site, pd.read_csv(path)[["x", "y"]]).assign(species=name).to_csv(
            tmp_path / f"{name}.csv", index=False
        )
    command = ["run", tmp_path / "sloth.csv", "-o", tmp_path / "out", "--method", "maxent"]
    assert "--background-table" in refusal(*command)
    likelymap(*command, "--background-table", tmp_path / "background.csv")
    summary = read_summary(tmp_path / "out")
    assert (summary["records"]["used"], summary["background"]) == (80, 200)
    assert summary["validation"]["scores"]["auc"] > 0.8


def test_a_group_implies_its_folds_and_is_never_ignored(site):
    table = pd.read_csv(site.records).assign(farm=np.arange(200) % 20)
    options = {"group": "farm", "settings": {"n_estimators": 3}}
    folds = lm.fit(table, f"{site.layers}/*.tif", "zinc", **options).held_out["fold"]
    assert folds.groupby(table["farm"]).nunique().max() == 1
    with pytest.raises(lm.InputError, match="do not use group="):
        lm.fit(table, site.layers, "zinc", folds="random", **options)


def test_each_species_keeps_its_folder_and_blanks_are_counted(site, tmp_path):
    table = pd.read_csv(site.presences).assign(kind=["a b"] * 35 + ["a_b"] * 35 + [""] * 10)
    options = {"method": "bioclim", "background": 200, "overwrite": True}
    both = lm.run_each(table, site.layers, tmp_path, "kind", **options)
    assert "10 records have no value for kind" in both.attrs["notes"][0]
    one = lm.run_each(
        lm.read_records(table, where={"kind": "a_b"}), site.layers, tmp_path, "kind", **options
    )
    assert one["folder"].tolist() == both["folder"].tolist()[1:]
    assert one.attrs["notes"] == ["These folders are from earlier runs, and were left: a_b."]


def test_records_in_degrees_give_the_same_model(site):
    records = lm.read_records(site.records, crs="EPSG:32632").to_geopandas()
    first, second = (
        lm.fit(given, site.layers, "zinc", settings={"n_estimators": 5}).held_out["predicted"]
        for given in (
            records,
            records.to_crs(4326).set_precision(1e-6).to_frame("geometry").join(records["zinc"]),
        )
    )
    np.testing.assert_array_equal(first, second)
