import re

import numba
import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import roc_auc_score

import likelymap as lm
from likelymap.methods.binning import Bins
from likelymap.methods.garp.logit import RIDGE, ridge_logistic
from likelymap.methods.garp.sampling import presample
from tests.helpers import likelymap, read_raster, read_summary, refusal
from tests.helpers.rules import landscape, planted


def holds(rule, table):
    """A printed rule, read back with no help from the library."""
    text = re.fullmatch("IF (.*) THEN .*", rule["rule"])[1]
    if rule["type"] == "logit":
        return table.eval(rule["formula"].removeprefix("logit = ").replace("^", "**"))
    inside = pd.Series(True, table.index)
    for part in text.removeprefix("NOT (").removesuffix(")").split(" AND "):
        name, words = part.split(" is ")
        if name == "rock":
            inside &= table[name].isin(words.removeprefix("one of ").split(", "))
        if low := re.search(r"from (\S+)|(\S+) or more", words):
            inside &= table[name] >= float(low[1] or low[2])
        if high := re.search(r"(?:under|below) (\S+)", words):
            inside &= table[name] < float(high[1])
    return ~inside if rule["type"] == "negated" else inside


def test_the_search_recovers_a_planted_rule():
    table, fresh = landscape(), landscape(seed=1)
    garp = lm.Garp(1, task="presence-absence", patience=30).fit(table, planted(table))
    assert garp.rules_["rule"][0] == (
        "IF a is from 10 to under 25 AND c is 20 or more AND rock is one of v, y THEN present"
    )
    np.testing.assert_array_equal(garp.predict(fresh), planted(fresh))


def test_evolution_beats_its_first_generation_and_a_random_search_of_equal_cost():
    table = landscape()

    def best(seed, **settings):
        garp = lm.Garp(1, task="presence-absence", max_rules=1, patience=99, random_state=seed)
        return garp.set_params(**settings).fit(table, planted(table)).fitness_[0]

    for seed in range(5):
        evolved = best(seed, generations=25)
        assert evolved > 1.2 * best(seed, generations=1)
        assert evolved > best(seed, generations=25, newcomers=1)


def test_the_search_runs_longer_where_there_is_more_to_find():
    table = landscape()
    easy, hard = (
        lm.Garp(20, task="presence-absence", max_rules=1, max_features=1).fit(table, observed)
        for observed in (table["rock"] == "u", planted(table))
    )
    assert hard.generations_.mean() > 1.5 * easy.generations_.mean()


@pytest.mark.parametrize("kind", ["atomic", "range", "negated", "logit"])
def test_printed_rules_and_their_statistics_are_what_the_model_applies(kind):
    table = landscape(1001)
    chance = 1 / (
        1 + np.exp(((table["a"] - 15) / 8) ** 2 - table["b"] / 20 + (table["rock"] == "u"))
    )
    present = np.random.default_rng(0).random(len(table)) < chance
    garp = lm.Garp(1, task="presence-absence", rule_types=kind).fit(table, present)
    fired = np.zeros(len(table))
    assert set(garp.rules_["type"]) == {kind}
    for rule in garp.rules_.to_dict("records"):
        matched, concluded = holds(rule, table), present == (rule["conclusion"] == "present")
        n, k, prior = matched.sum(), (matched & concluded).sum(), concluded.mean()
        assert (rule["coverage"], rule["prior"], rule["posterior"]) == pytest.approx(
            (n / 1001, prior, k / n)
        )
        assert rule["significance"] == pytest.approx(
            (k - n * prior) / np.sqrt(n * prior * (1 - prior))
        )
        fired[(fired == 0) & matched] = rule["order"]
    np.testing.assert_array_equal(garp.predict_bands(table)["rule"], fired)
    scores = np.append(np.nan, garp.rules_["score"])[fired.astype(int)]
    np.testing.assert_allclose(
        garp.predict_proba(table)[fired > 0, 1], scores[fired > 0], atol=1e-6
    )


def test_logits_agree_with_scikit_learn():
    random = np.random.default_rng(0)
    values, weights = random.normal(size=400), random.uniform(0.2, 1, 400)
    outcomes = random.random(400) < 1 / (1 + np.exp(values**2 - values - 1))
    design = np.array([np.ones(400), values, values**2], np.float32)
    fit = numba.njit(lambda *arguments: ridge_logistic(*arguments))
    ours = fit(design, outcomes.astype(np.float32), weights.astype(np.float32), 1e-4)
    theirs = LogisticRegression(alpha=RIDGE, tol=1e-8).fit(
        design[1:].T.astype(float), outcomes, weights
    )
    np.testing.assert_allclose(ours, np.append(theirs.intercept_, theirs.coef_), atol=1e-3)


def test_ordered_classes_get_ranges():
    depth = pd.Categorical(
        ["thin", "fair", "deep", "vast"] * 30, ["thin", "fair", "deep", "vast"], True
    )
    garp = lm.Garp(1, task="presence-absence", rule_types="range")
    rules = garp.fit(pd.DataFrame({"soil": depth}), depth >= "deep").rules_["rule"]
    assert rules[0] in (
        "IF soil is deep to vast THEN present",
        "IF soil is thin to fair THEN absent",
    )


def test_a_layer_with_very_many_classes():
    codes = np.random.default_rng(0).geometric(0.03, 4000)
    table = pd.DataFrame({"unit": pd.Categorical(codes)})
    garp = lm.Garp(3, task="presence-absence").fit(table, codes % 2)
    assert roc_auc_score(codes % 2, garp.predict_proba(table)[:, 1]) > 0.9


def test_threads_do_not_change_the_rules():
    table = landscape()
    one, three = (lm.Garp(8, n_jobs=count).fit(table, planted(table)).rules_ for count in (1, 3))
    pd.testing.assert_frame_equal(one, three)


def test_presampling_is_even_and_does_not_inflate_significance():
    pools, random = [np.arange(900), np.arange(900, 930)], np.random.default_rng(0)
    assert list(map(len, presample(pools, 2500, True, random))) == [1250, 1250]
    assert [len(set(rows)) for rows in presample(pools, 2500, False, random)] == [30, 30]
    table = landscape(500)
    assert lm.Garp.classic().fit(table, planted(table)).rules_["matched"].max() <= 500


def test_best_subsets_keeps_a_tenth_of_the_runs_and_votes():
    table, fresh = landscape(), landscape(seed=1)
    garp = lm.Garp.classic(runs=40, best_subsets=True).fit(table, planted(table))
    scores = garp.predict_proba(fresh)[:, 1]
    assert garp.rules_["list"].max() == 4
    np.testing.assert_allclose(scores * 8, np.rint(scores * 8), atol=1e-5)
    assert roc_auc_score(planted(fresh), scores) > 0.97


def test_unmatched_cells_are_not_absences():
    table = pd.DataFrame({"a": np.arange(300.0)})
    garp = lm.Garp.classic(max_rules=1, rule_types="range").fit(table, table["a"] < 100)
    bands = garp.predict_bands(table)
    unmatched = bands["rule"] == 0
    assert 90 < unmatched.sum() < 210
    assert (bands["rule_conclusion"][unmatched] == -1).all()
    assert (bands["rule_coverage"] == ~unmatched).all()
    assert (garp.predict_proba(table)[unmatched] == 0.5).all()


def test_one_presence_works_and_is_not_called_evidence():
    table = landscape(500)
    garp = lm.Garp(10).fit(table, np.arange(500) == 7)
    assert np.mean(garp.predict_proba(table)[:, 1] > garp.predict_proba(table[7:8])[0, 1]) < 0.02
    assert "not evidence" in garp.exhibits([], None)[0].text


def test_quantile_bins_are_even_and_their_edges_short():
    values = np.random.default_rng(0).lognormal(3, 1, 10_000).astype(np.float32)
    bins = Bins.by_quantile(values, np.ones(10_000), 10)
    assert np.ptp(np.bincount(bins.assign(values))) < 400
    assert all(edge == np.float32(f"{edge:.3g}") for edge in bins.edges)
    assert Bins.by_quantile(np.array([0.1, 0.2, 7], np.float32), np.ones(3), 10).assign(
        [0.1, 0.2, 7]
    ).tolist() == [0, 1, 2]


@pytest.mark.parametrize("response", ["zinc", "found", "cover"])
def test_every_task_runs_and_predicts_again(site, tmp_path, response):
    options = [
        "--method",
        "garp",
        "--set",
        "runs=20",
        "--categorical",
        "rock",
        "--response",
        response,
    ]
    likelymap("run", site.records, site.layers, "-o", tmp_path, *options)
    assert read_summary(tmp_path)["validation"]["verdict"] == "skill"
    rules = pd.read_csv(tmp_path / "rules.csv")
    assert np.nanmax(read_raster(tmp_path / "rule.tif")) <= np.sum(rules["list"] == 1)
    assert rules["rule"][0] in (tmp_path / "report.html").read_text(encoding="utf-8")
    likelymap("predict", tmp_path / "model.likelymap", site.layers, "-o", tmp_path / "again")
    for name in ("prediction.tif", "rule.tif"):
        np.testing.assert_array_equal(
            read_raster(tmp_path / name), read_raster(tmp_path / "again" / name)
        )


def test_bad_settings_are_named(site, tmp_path):
    job = ["run", site.presences, site.layers, "-o", tmp_path, "--method", "garp", "--set"]
    assert "runs takes a whole number" in refusal(*job, "runs=0")
    assert "negated" in refusal(*job, "rule_types=range,fuzzy")
