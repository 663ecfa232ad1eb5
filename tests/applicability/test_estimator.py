import numpy as np
import pandas as pd
import pytest
from scipy.spatial.distance import cdist
from sklearn.ensemble import RandomForestRegressor
from sklearn.inspection import permutation_importance
from sklearn.model_selection import RepeatedKFold

import likelymap as lm


@pytest.fixture
def ridge():
    """Two layers that rise together from 0 to 10, on two rocks."""
    heat = np.linspace(0, 10, 101)
    rain = heat + np.resize([0, 0.3, -0.3], 101)
    rock = pd.Categorical(np.resize(["chalk", "clay"], 101), ["chalk", "clay", "granite"])
    return pd.DataFrame({"heat": heat, "rain": rain, "rock": rock})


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


def test_mess_by_hand():
    area = lm.Applicability().fit(pd.DataFrame({"a": [0.0, 1, 2, 10], "b": [0.0, 10, 20, 30]}))
    found = area.mess(pd.DataFrame({"a": [-2, 1.5, 5, 1.5, np.nan], "b": [15, 15, 15, 45, 15]}))
    np.testing.assert_allclose(found["similarity"], [-20, 100, 50, -50, np.nan])
    assert found["layer"].cat.codes.tolist() == [0, 0, 0, 1, -1]


def test_exdet_is_the_range_overshoot_or_else_scipys_mahalanobis(ridge):
    table = ridge[["heat", "rain"]]
    new = pd.DataFrame({"heat": [12.0, -1, 5, 2], "rain": [5, 2 * table["rain"].max(), 5, 8]})
    known, found = (
        cdist(rows, [table.mean()], "mahalanobis", VI=np.linalg.inv(table.cov()))[:, 0] ** 2
        for rows in (table, new)
    )
    overshoot = table["rain"].max() / np.ptp(table["rain"])
    np.testing.assert_allclose(
        lm.Applicability().fit(table).exdet(new), [-0.2, -0.1 - overshoot, *found[2:] / known.max()]
    )


def test_each_reason_for_being_outside(ridge):
    new = pd.DataFrame(
        {
            "heat": [5, 30, 2, 5, 5],
            "rain": [5, 10, 8, 5, np.nan],
            "rock": ["clay", "clay", "clay", "granite", "clay"],
        }
    )
    why = lm.Applicability({"heat": 3, "rain": 1, "rock": 0.001}).fit(ridge).why_outside(new)
    reasons = ["inside", "beyond its range", "new combination", "unseen class", "no data"]
    assert why["reason"].tolist() == reasons
    assert why["layer"].tolist() == [np.nan, "heat", "rain", "rock", "rain"]


def test_next_sites_take_the_largest_gaps_first(ridge):
    area = lm.Applicability().fit(ridge)
    patches = pd.DataFrame(
        {"heat": [5.0, 30, 5, -20], "rain": 5.0, "rock": ["clay", "clay", "granite", "clay"]}
    )
    cells = patches.loc[patches.index.repeat([40, 10, 20, 30])].reset_index(drop=True)
    sites = area.next_sites(cells, 5)
    assert sites.index.tolist() == [70, 50, 40]
    assert sites["gain"].tolist() == pytest.approx([0.3, 0.2, 0.1])
    assert area.next_sites(cells[:40], 5).empty


def test_replicated_rows_do_not_shrink_the_area_to_nothing(ridge):
    area = lm.Applicability().fit(pd.concat([ridge, ridge]))
    once = lm.Applicability().fit(ridge)
    assert area.threshold_ == pytest.approx(once.threshold_, rel=0.01)


def test_repeated_folds_are_pooled_and_untested_rows_have_no_index(ridge):
    table, repeats = ridge[["heat"]], RepeatedKFold(n_splits=3, n_repeats=2, random_state=0)
    gaps = cdist(table, table)
    gaps /= gaps.sum() / (101 * 100)
    pooled = [gaps[np.ix_(test, train)].min(axis=1) for train, test in repeats.split(table)]
    area = lm.Applicability().fit(table, folds=repeats)
    assert area.quantiles_["90%"] == pytest.approx(np.quantile(np.hstack(pooled), 0.9), abs=1e-5)
    area.fit(table, folds=np.where(np.arange(101) < 100, np.nan, 0))
    expected = [np.nan] * 100 + [gaps[0, 1]]
    np.testing.assert_allclose(area.training_dissimilarity_, expected, atol=1e-5)


def test_weights_come_from_anyones_model_or_a_table(ridge):
    table, truth = ridge[["heat", "rain"]], ridge["rain"]
    forest = RandomForestRegressor(5, random_state=0).fit(table, truth)
    shuffled = permutation_importance(forest, table, truth, n_repeats=1, random_state=0)
    for source, expected in [
        (forest, forest.feature_importances_),
        (shuffled, shuffled.importances_mean),
        (pd.DataFrame({"layer": ["rain", "heat"], "weight": [2, 1]}), [1, 2]),
        (pd.DataFrame({"rain": [2], "heat": [1]}), [1, 2]),
    ]:
        weights = lm.Applicability(source).fit(table).weights_
        assert list(weights.values()) == pytest.approx(expected)


@pytest.mark.parametrize("value", [np.nan, np.inf])
def test_a_gap_in_training_is_named(ridge, value):
    ridge.loc[3, "rain"] = value
    with pytest.raises(lm.InputError, match="rain"):
        lm.Applicability().fit(ridge)
