import numpy as np
import pandas as pd
import pytest
from pyproj import Geod
from scipy.spatial.distance import cdist
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.model_selection import GridSearchCV, cross_val_score

import likelymap as lm
from likelymap.validation.selection import uncorrelated_layers

WHOLE = ["knndm", "random", "cluster", "group", "blocks", "hexagons", "predictors"]
SINGLE = ["loo", "buffer", "nndm"]
IN_TIME = ["time", "space-time", "forward"]
LAYERS = ["heat", "rain"]


@pytest.fixture(scope="module")
def rows():
    """Twelve villages of three plots, each visited in two years."""
    random = np.random.default_rng(0)
    places = random.uniform(0, 100_000, (12, 2)).repeat(3, axis=0) + random.normal(0, 500, (36, 2))
    plots = pd.DataFrame(places, columns=["x", "y"]).assign(village=np.arange(36) // 3)
    plots[LAYERS] = places / 30_000 + random.normal(0, 0.05, (36, 2))
    rows = pd.concat([plots, plots]).rename_axis("plot").reset_index()
    return rows.assign(
        year=2000 + random.permutation(72) % 8,
        zinc=rows["heat"] - rows["rain"] + random.normal(0, 0.1, 72),
        found=(rows["plot"] % 3 == 0) * 1,
    )


def splitter(rows, scheme, **options):
    area = pd.DataFrame(np.random.default_rng(1).uniform(0, 3.3, (200, 2)), columns=LAYERS)
    usual = {
        "groups": rows["village"] if scheme in ("group", "space-time") else None,
        "times": rows["year"] if scheme in IN_TIME else None,
        "area": area if scheme == "predictors" else None,
    }
    if scheme not in ("blocks", "hexagons", "buffer", "nndm"):
        options.pop("size", None)
    if scheme not in SINGLE:
        usual["n_splits"] = 3
    return lm.SpatialFolds(rows[["x", "y"]], scheme, **usual | options)


@pytest.mark.parametrize("scheme", WHOLE + SINGLE + IN_TIME)
def test_every_scheme_is_a_scikit_learn_splitter(rows, scheme):
    folds, X, y = splitter(rows, scheme), rows[LAYERS], rows["zinc"]
    pairs, scoring = list(folds.split(X, y)), "neg_mean_squared_error"
    for train, test in pairs:
        assert not set(train) & set(test)
        if scheme not in ("time", "forward"):
            assert not set(rows["plot"][train]) & set(rows["plot"][test])
    tested = rows.index[rows["year"] >= (2002 if scheme == "forward" else 0)]
    assert sorted(np.concatenate([test for _, test in pairs])) == list(tested)
    scores = cross_val_score(Ridge(), X, y, cv=folds, scoring=scoring)
    assert len(scores) == len(pairs) == folds.get_n_splits(X, y)
    search = GridSearchCV(Ridge(), {"alpha": [1e4, 1]}, cv=folds, scoring=scoring).fit(X, y)
    assert search.best_score_ == pytest.approx(scores.mean())


def test_folds_nest_and_follow_the_index(rows):
    folds, shuffled = splitter(rows, "cluster"), rows.sample(frac=1, random_state=0)
    for train, test in folds.split(shuffled):
        assert not set(shuffled["village"].iloc[train]) & set(shuffled["village"].iloc[test])
    search = GridSearchCV(Ridge(), {"alpha": [1e4, 0.01]}, cv=folds, error_score="raise")
    assert cross_val_score(search, rows[LAYERS], rows["zinc"], cv=folds).min() > 0.5


@pytest.mark.parametrize("scheme", ["random", "group", "blocks", "hexagons"])
def test_classes_are_balanced(rows, scheme):
    found = (rows["village"] % 2).to_numpy()
    pairs = splitter(rows, scheme, size=8000).split(rows, found)
    assert [found[test].sum() for _, test in pairs] == [12, 12, 12]


@pytest.mark.parametrize("scheme", WHOLE)
def test_no_fold_lacks_presences(rows, scheme):
    ends = rows["village"][[rows["x"].idxmin(), rows["x"].idxmax()]]
    found, folds = rows["village"].isin(ends) * rows["found"], splitter(rows, scheme, size=8000)
    for train, test in folds.split(rows[LAYERS], found):
        assert found[train].any() and found[test].any()
    scores = cross_val_score(LogisticRegression(), rows[LAYERS], found, cv=folds, scoring="roc_auc")
    assert np.isfinite(scores).all()


def test_counts_are_not_taken_for_classes(rows):
    folds, counts = splitter(rows, "knndm"), (100 * rows["zinc"]).astype(int)
    np.testing.assert_array_equal(folds.folds(rows, counts).of_row, folds.folds(rows).of_row)


def test_a_buffer_leaves_out_exactly_what_is_near(rows):
    gaps = cdist(rows[["x", "y"]], rows[["x", "y"]])
    for train, test in splitter(rows, "buffer", size=20_000).split(rows):
        np.testing.assert_array_equal(train, np.flatnonzero(gaps[test[0]] > 20_000))


def test_folds_in_time(rows):
    year = rows["year"]
    for train, test in splitter(rows, "forward").split(rows):
        assert list(train) == list(rows.index[year < year[test].min()])
    for train, test in splitter(rows, "space-time").split(rows):
        assert not year[train].isin(year[test]).any()
        assert not rows["village"][train].isin(rows["village"][test]).any()


@pytest.mark.parametrize("scheme", ["knndm", "cluster", "blocks", "hexagons", "buffer", "nndm"])
def test_the_antimeridian_is_like_any_other(rows, scheme):
    east, north = (rows["x"] - rows["x"][0]) / 30_000, 60 + rows["y"] / 60_000

    def folds(middle):
        moved = rows.assign(x=(middle + east + 180) % 360 - 180, y=north)
        pairs = splitter(moved, scheme, crs="EPSG:4326", size=40_000).split(rows)
        return [(list(train), list(test)) for train, test in pairs]

    assert folds(180) == folds(10)
    if scheme == "buffer":
        for train, (row, *_) in folds(180):
            ends = np.full(72, east[row]), np.full(72, north[row]), east, north
            assert train == list(np.flatnonzero(Geod(a=6_371_010, f=0).inv(*ends)[2] > 40_000))


@pytest.mark.parametrize(
    ("scheme", "options", "message"),
    [
        ("group", {"n_splits": 13}, "12 groups cannot make 13 folds"),
        ("cluster", {"n_splits": 40}, "36 sites cannot make 40 folds"),
        ("blocks", {"size": 1e6}, "cannot make 3 folds"),
        ("buffer", {"size": 1e6}, "no records to train on"),
        ("time", {"n_splits": 9}, "8 different times"),
        ("hexagon", {}, "hexagons"),
        ("random", {"n_splits": 1}, "at least 2 folds"),
    ],
)
def test_impossible_folds_are_refused(rows, scheme, options, message):
    with pytest.raises(lm.InputError, match=message):
        splitter(rows, scheme, **options).split(rows)


def test_the_screen_drops_one_of_two_layers_that_rank_alike(rows):
    table = rows[LAYERS].assign(warmth=np.exp(rows["heat"]), flat=1.0)
    assert uncorrelated_layers(table, 0.9) == ["heat", "rain", "flat"]


def test_groups_imply_their_folds_as_in_a_fit(site):
    records = pd.read_csv(site.records).assign(farm=np.arange(200) % 17)
    places, farms = records[["x", "y"]], records["farm"]
    model = lm.fit(records, site.layers, "zinc", group="farm", settings={"n_estimators": 2})
    given_early = lm.SpatialFolds(places, groups=farms).folds(places, records["zinc"])
    given_late = lm.SpatialFolds(places).folds(places, records["zinc"], farms)
    for folds in (given_early, given_late):
        assert folds.scheme == model.summary["validation"]["scheme"] == "group"
        assert (pd.Series(folds.of_row).groupby(farms).nunique() == 1).all()


@pytest.mark.parametrize("keyword", ["groups", "times", "size"])
def test_what_a_scheme_would_not_use_is_refused_by_its_own_name(rows, keyword):
    given = {keyword: 1000 if keyword == "size" else rows["village"]}
    with pytest.raises(lm.InputError, match=f"do not use {keyword}=.*choose scheme="):
        lm.SpatialFolds(rows[["x", "y"]], "random", **given).folds(rows)
