"""The estimator contract, the forest, and other people's estimators."""

from typing import ClassVar

import numpy as np
import pandas as pd
import pytest
import rasterio
from lightgbm import LGBMClassifier, LGBMRegressor
from sklearn import ensemble
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.linear_model import LinearRegression, LogisticRegression
from sklearn.svm import LinearSVC
from sklearn.utils.estimator_checks import parametrize_with_checks
from xgboost import XGBClassifier, XGBRegressor

import likelymap as lm
from tests.helpers import read_raster, write_raster


@parametrize_with_checks(
    [
        lm.Forest("quantity", n_estimators=10),
        lm.Forest("classes", n_estimators=10),
        lm.Garp(5),
        lm.DempsterShafer(),
        lm.WeightsOfEvidence(),
        lm.Garp(5, task="quantity"),
        lm.Maxent(),
        lm.Bioclim(),
        lm.Boosting("classes", max_iter=30, learning_rate=0.3),
        lm.Boosting("quantity", max_iter=30, learning_rate=0.3),
        lm.PresenceEnsemble(n_estimators=5, runs=3),
    ]
)
def test_scikit_learn_accepts_our_estimators(estimator, check):
    check(estimator)


def test_background_does_not_drown_presences():
    """With nothing to learn, balanced trees answer a half, however rare the presences."""
    table, observed = np.zeros((1010, 1)), np.arange(1010) < 10
    assert lm.Forest().fit(table, observed).predict_proba([[0]])[0, 1] == 0.5
    assert lm.Forest("presence-absence").fit(table, observed).predict_proba([[0]])[0, 1] < 0.02


def test_one_presence_is_enough_to_fit():
    forest = lm.Forest().fit(np.arange(100)[:, None], np.arange(100) == 50)
    assert forest.predict_proba(np.arange(100)[:, None])[:, 1].argmax() == 50


def test_one_split_parts_any_classes_from_the_rest():
    rock = pd.DataFrame({"rock": pd.Categorical([1, 2, 3, 4] * 20)})
    forest = lm.Forest("quantity", max_depth=1).fit(rock, [0, 9, 0, 9] * 20)
    assert forest.predict(pd.DataFrame({"rock": pd.Categorical([4, 3, 2])})).tolist() == [9, 0, 9]


def mapped(model, site, folder):
    return read_raster(model.map(site.layers, folder, outputs=["prediction"])["prediction"])


@pytest.mark.parametrize(
    ("response", "estimator"),
    [
        ("zinc", ensemble.RandomForestRegressor(10, random_state=1)),
        ("zinc", ensemble.GradientBoostingRegressor(n_estimators=10, random_state=1)),
        ("zinc", ensemble.HistGradientBoostingRegressor(max_iter=10, random_state=1)),
        ("found", ensemble.ExtraTreesClassifier(10, random_state=1)),
        ("found", ensemble.HistGradientBoostingClassifier(max_iter=10, random_state=1)),
        ("cover", ensemble.RandomForestClassifier(11, min_samples_leaf=4, random_state=1)),
        ("cover", ensemble.GradientBoostingClassifier(n_estimators=5, random_state=1)),
        ("zinc", LGBMRegressor(n_estimators=10, random_state=1, n_jobs=1, verbose=-1)),
        ("cover", LGBMClassifier(n_estimators=10, random_state=1, n_jobs=1, verbose=-1)),
        ("zinc", XGBRegressor(n_estimators=10, random_state=1, n_jobs=1)),
        ("found", XGBClassifier(n_estimators=10, random_state=1, n_jobs=1)),
    ],
    ids=lambda value: value if isinstance(value, str) else type(value).__name__,
)
def test_tree_ensembles_save_and_map_as_a_fit_by_hand(site, tmp_path, response, estimator):
    layers = lm.open_layers(site.layers, continuous="rock")
    lm.fit(site.records, layers, response, method=estimator).save(tmp_path / "model")
    ours = mapped(lm.load(tmp_path / "model"), site, tmp_path)

    records = pd.read_csv(site.records)
    stack = np.stack([site.values[name] for name in sorted(site.values)], axis=-1)
    estimator.fit(
        stack[(5_300_000 - records["y"]) // 100, (records["x"] - 500_000) // 100], records[response]
    )
    land = np.isfinite(site.truth)
    if response == "zinc":
        expected = estimator.predict(stack[land])
    else:
        chances = estimator.predict_proba(stack[land])
        expected = chances[:, 1] if response == "found" else 1 + chances.argmax(axis=1)
    np.testing.assert_allclose(ours[land], expected, rtol=1e-6)


@pytest.mark.parametrize(
    "booster",
    [XGBRegressor(n_estimators=3, n_jobs=1), LGBMRegressor(n_estimators=3, n_jobs=1, verbose=-1)],
    ids=["xgboost", "lightgbm"],
)
def test_boosters_take_layers_of_any_name(site, tmp_path, booster):
    def results(*names):
        path = write_raster(tmp_path / f"{names[0][0]}.tif", [*site.values.values()], names=names)
        layers = lm.open_layers(path, categorical=[names[3]])
        lm.fit(site.records, layers, "zinc", method=booster, fold_count=2).save(
            tmp_path / "model", overwrite=True
        )
        model = lm.load(tmp_path / "model")
        assert set(model.explain(layers, 504_050, 5_296_050).layers.index) == set(names)
        return model.map(layers, outputs="prediction")["prediction"]

    # The first two would be one name, if their signs were merely replaced.
    awkward = results("a<b c", "a[b_c", 'rain: "wet", {mm}', "rock [type]")
    np.testing.assert_array_equal(awkward, results("heat", "rain", "noise", "rock"))


def test_any_estimator_maps_with_classes_encoded_but_is_not_saved(site, tmp_path):
    records = pd.read_csv(site.records)
    linear = 2 * site.values["heat"] + 5 * (site.values["rock"] == 20)
    records["exact"] = linear[(5_300_000 - records["y"]) // 100, (records["x"] - 500_000) // 100]
    model = lm.fit(records, site.layers, "exact", method=LinearRegression(), categorical="rock")
    np.testing.assert_allclose(mapped(model, site, tmp_path), linear, atol=1e-4)
    with pytest.raises(lm.InputError, match="LinearRegression cannot be saved"):
        model.save(tmp_path / "model")
    assert not (tmp_path / "model").exists()
    summary = lm.run(
        records, site.layers, tmp_path / "run", "exact", method=LinearRegression()
    ).summary
    assert "cannot be saved" in summary["notes"][-1] and summary["repeat"]["command"] is None
    assert (tmp_path / "run" / "report.html").exists()


@pytest.mark.parametrize("estimator", [LogisticRegression(), LinearSVC(), LinearRegression()])
def test_presences_take_any_kind_of_score(site, estimator):
    model = lm.fit(site.records, site.layers, "found", method=estimator)
    assert model.summary["validation"]["scores"]["auc"] > 0.8


def test_a_forest_that_predicts_otherwise_keeps_its_own_answers(site, tmp_path):
    class Doubled(ensemble.RandomForestRegressor):
        def predict(self, X):
            return 2 * super().predict(X)

    model = lm.fit(site.records, site.layers, "zinc", method=Doubled(5))
    assert np.nanmean(mapped(model, site, tmp_path)) == pytest.approx(
        2 * np.nanmean(site.truth), 0.1
    )


class Listener(ClassifierMixin, BaseEstimator):
    heard: ClassVar = []

    def fit(self, X, y, context=None):
        self.heard.append((X, context, context.histograms))
        self.classes_ = np.array([0, 1])
        return self

    def predict_proba(self, X):
        chance = 1 / (1 + np.exp(-X["heat"]))
        return np.column_stack([1 - chance, chance])

    def predict_bands(self, X):
        return {"warmth": X["heat"] + 1, "weather": X[["heat", "rain"]]}


def test_a_method_gets_its_context_and_maps_its_bands(site, tmp_path):
    model = lm.fit(site.records, site.layers, "found", method=Listener(), categorical="rock")
    assert sorted(len(table) for table, *_ in Listener.heard) == [160] * 6 + [
        200
    ]  # five folds, the beyond-range test, and all
    for table, context, histograms in Listener.heard:
        assert table["rock"].dtype == "category"
        cells = (
            ((5_300_000 - context.y) // 100).astype(int),
            ((context.x - 500_000) // 100).astype(int),
        )
        np.testing.assert_array_equal(table["heat"], site.values["heat"][cells])
        np.testing.assert_array_equal(context.attributes["x"].astype(float), context.x)
        assert histograms is Listener.heard[0][2]
    areas = [100 * 100 * np.sum(site.values["rock"] == code) for code in (10, 20, 30)]
    np.testing.assert_allclose(histograms["rock"].areas, areas)

    paths = model.map(site.layers, tmp_path)
    np.testing.assert_array_equal(read_raster(paths["warmth"]), site.values["heat"] + 1)
    with rasterio.open(paths["weather"]) as weather:
        assert weather.descriptions == ("heat", "rain")
        np.testing.assert_array_equal(weather.read(2), site.values["rain"])


def test_the_forest_does_not_depend_on_units():
    table = np.random.default_rng(0).normal(size=(200, 3))
    response, tiny = table[:, 0] * table[:, 1], 2.0**-40
    usual = lm.Forest("quantity", n_estimators=5).fit(table, response).predict(table)
    small = lm.Forest("quantity", n_estimators=5).fit(table * tiny, response * tiny)
    np.testing.assert_allclose(small.predict(table * tiny) / tiny, usual, rtol=1e-6)
