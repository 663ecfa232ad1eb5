import json

import numpy as np
import pandas as pd
import pytest
from affine import Affine
from pyproj import CRS
from sklearn import metrics

import likelymap as lm
from likelymap.data.earth import Earth
from likelymap.data.grid import Grid
from likelymap.data.response import Task
from likelymap.folds.clusters import SiteClusters
from likelymap.folds.knndm import DistanceMatching
from likelymap.validation.held_out import HeldOut
from likelymap.validation.scores import boyce
from likelymap.validation.tasks import TASKS
from likelymap.validation.verdict import judge_map

QUICK = {"settings": {"n_estimators": 20}}


@pytest.mark.parametrize("name", ["bioclim", "chile", "synthetic", "cookfarm"])
def test_knndm_agrees_with_cast(data, name):
    folder = data / "cast" / name
    case = json.loads((folder / "knndm" / "case.json").read_text())
    train, targets = (pd.read_csv(folder / case[key]) for key in ("train", "predpoints"))
    x, y = train["x"].to_numpy(), train["y"].to_numpy()
    earth = Earth(Grid(Affine(1, 0, x[0], 0, -1, y[0]), 1, 1, CRS.from_epsg(case["epsg"])))
    matching = DistanceMatching(
        np.column_stack([x, y]),
        earth.positions(x, y),
        earth.positions(targets["x"], targets["y"]),
        earth,
    )
    expected = pd.read_csv(folder / "knndm" / "expected_train.csv")["fold"].to_numpy()
    assert matching.mismatch(expected) == pytest.approx(case["expected"]["W"], rel=1e-5)
    assert matching.is_clustered == (case["expected"]["clusters"] != "random CV")
    if matching.is_clustered:
        clusters = SiteClusters(earth.positions(x, y), earth, np.random.default_rng(0))
        best = matching.best_folds(clusters, case["k"], lambda _: True)
        assert best.cluster_count == case["expected"]["clusters"]
        np.testing.assert_array_equal(best.folds + 1, expected)


def held_out(observed, predicted, threshold=np.nan, blocks=None):
    blocks = np.arange(len(observed)) if blocks is None else blocks
    return HeldOut(observed, predicted, blocks, True, threshold, np.full(len(observed), threshold))


def test_scores_agree_with_scikit_learn():
    random = np.random.default_rng(0)
    truth = random.normal(size=300)
    guess = truth + random.normal(0.3, 1, 300)
    assert TASKS[Task.QUANTITY].scores(held_out(truth, guess)) == pytest.approx(
        {
            "rmse": metrics.root_mean_squared_error(truth, guess),
            "mae": metrics.mean_absolute_error(truth, guess),
            "r2": metrics.r2_score(truth, guess),
        }
    )
    present, score = (truth > 0.5) * 1, (1 / (1 + np.exp(-guess))).round(1).clip(0.01, 0.99)
    scores = TASKS[Task.PRESENCE_ABSENCE].scores(held_out(present, score, 0.7))
    is_flagged = score >= 0.7
    del scores["boyce"]
    assert scores == pytest.approx(
        {
            "auc": metrics.roc_auc_score(present, score),
            "tss": metrics.balanced_accuracy_score(present, is_flagged, adjusted=True),
            "omission": 1 - metrics.recall_score(present, is_flagged),
            "threshold": 0.7,
            "accuracy": metrics.accuracy_score(present, is_flagged),
            "kappa": metrics.cohen_kappa_score(present, is_flagged),
            "log_loss": metrics.log_loss(present, score),
        }
    )

    labels, chances = random.integers(3, size=300), random.dirichlet([1, 2, 3], 300)
    assert TASKS[Task.CLASSES].scores(held_out(labels, chances)) == pytest.approx(
        {
            "accuracy": metrics.accuracy_score(labels, chances.argmax(1)),
            "kappa": metrics.cohen_kappa_score(labels, chances.argmax(1)),
            "log_loss": metrics.log_loss(labels, chances),
        }
    )


def test_boyce_is_one_when_presences_thicken_with_the_score():
    area = np.linspace(0, 1, 20_001)
    assert boyce(np.sqrt(area), area) == pytest.approx(1)
    assert boyce(1 - np.sqrt(area), area) == pytest.approx(-1)


def test_boyce_depends_on_ranks_alone():
    random = np.random.default_rng(0)
    presences, area = random.normal(1.5, 1, 60), random.normal(0, 1, 5000)
    assert boyce(presences, area) > 0.8
    assert boyce(np.exp(6 * presences), np.exp(6 * area)) == boyce(presences, area)


def test_the_verdict_allows_for_rows_that_err_together():
    """Twelve clusters of 30 near-copies: an interval over rows would claim skill in a third."""
    random = np.random.default_rng(0)
    blocks = np.arange(12).repeat(30)
    present = blocks % 2
    trials = (random.normal(size=12)[blocks] + random.normal(0, 0.1, 360) for _ in range(200))
    rules = TASKS[Task.PRESENCE_ABSENCE]
    tests = (held_out(present, scores, blocks=blocks) for scores in trials)
    assert [judge_map(rules, [one]) for one in tests].count("skill") <= 14


def test_background_follows_the_nearest_presence(site):
    rows = lm.fit(site.presences, site.layers, folds="cluster", background=500, **QUICK).held_out
    presences, background = rows[rows["observed"] == 1], rows[rows["observed"] == 0]
    assert sorted(presences["fold"].unique()) == [1, 2, 3, 4, 5]
    gaps = np.hypot(
        *(background[axis].to_numpy()[:, None] - presences[axis].to_numpy() for axis in "xy")
    )
    same_fold = background["fold"].to_numpy()[:, None] == presences["fold"].to_numpy()
    np.testing.assert_array_equal(np.where(same_fold, gaps, np.inf).min(1), gaps.min(1))


@pytest.mark.parametrize("folds", ["knndm", "random"])
def test_repeated_measurements_share_a_fold(site, folds):
    once = pd.read_csv(site.records)
    twice = pd.concat([once, once.assign(x=once["x"] + 20)])
    held_out = lm.fit(twice, site.layers, "zinc", folds=folds, **QUICK).held_out
    np.testing.assert_array_equal(*np.split(held_out["fold"].to_numpy(), 2))


def test_importance_finds_the_layers_that_matter(site):
    importance = lm.fit(site.records, site.layers, "zinc", **QUICK).summary["importance"]
    assert next(iter(importance)) == "heat"
    assert list(importance)[-1] == "noise"
    assert importance["noise"] < 0.05 * importance["heat"]
