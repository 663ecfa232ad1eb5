"""Maxent, BIOCLIM, boosting and the ensemble."""

import numpy as np
import pandas as pd
import pytest
from scipy.optimize import minimize
from scipy.special import logsumexp
from scipy.stats import percentileofscore, spearmanr

import likelymap as lm
from likelymap.methods.binning import Bins
from likelymap.methods.lookup import Lookup
from likelymap.methods.maxent.features import Features, Moments
from likelymap.methods.maxent.solver import solve

METHODS = [
    lm.Maxent(),
    lm.Bioclim(),
    lm.Boosting(max_iter=20),
    lm.PresenceEnsemble(n_estimators=10, runs=5),
]


def niche(count, seed=0, background=2000):
    """Presences whose true intensity is known, then background."""
    random = np.random.default_rng(seed)
    table = pd.DataFrame(random.normal(size=(background, 3)), columns=["heat", "rain", "noise"])
    table["rock"] = pd.Categorical(random.choice([10, 20, 30], background))
    truth = np.exp(table["heat"] - table["rain"] ** 2 + (table["rock"] == 20)).to_numpy()
    found = table.iloc[random.choice(background, count, p=truth / truth.sum())]
    return (
        pd.concat([found, table], ignore_index=True),
        np.arange(count + background) < count,
        truth,
    )


def test_maxent_finds_the_optimum_that_a_general_solver_finds():
    random = np.random.default_rng(1)
    cells = np.array(
        [random.random(400), random.random(400), random.integers(3, size=400)], np.float32
    )
    features = Features.of("lqpht", [0, 1], {2: 3})
    presences = np.ascontiguousarray(
        cells[:, np.argsort(np.abs(cells[0] - 0.6) + 0.3 * random.random(400))[:60]]
    )
    everything = np.arange(len(features.terms))
    design, targets = (
        features.columns(cells, everything).astype(float),
        features.columns(presences, everything).mean(axis=1),
    )
    np.testing.assert_allclose(
        Moments(features, presences).means(np.full(60, 1 / 60)), targets, atol=1e-5
    )
    penalties = features.penalties(Moments(features, presences), 1)

    def objective(parts):
        terms = np.subtract(*parts.reshape(2, -1))
        sums = terms @ design
        slopes = design @ np.exp(sums - logsumexp(sums)) - targets
        cost = np.tile(penalties, 2)
        return logsumexp(sums) - terms @ targets + cost @ parts, np.append(slopes, -slopes) + cost

    start = np.zeros(2 * len(targets))
    best = minimize(objective, start, jac=True, bounds=[(0, None)] * len(start), tol=1e-13)
    ours = solve(features, cells, targets, penalties)
    assert objective(np.append(ours.clip(0), -ours.clip(max=0)))[0] == pytest.approx(
        best.fun, abs=2e-4
    )


def test_maxent_kernel_equals_its_features_and_its_outputs_their_formulas():
    table, present, _ = niche(300, background=1003)
    raw = (
        model := lm.Maxent("lqpht", output="raw", regularization=0.3).fit(table, present)
    ).predict_proba(table)[:, 1]
    assert set(model.features_["type"]) >= {"product", "hinge", "threshold", "class"}
    scaled = (model._cells(table) - model.scales_[:, :1]) * model.scales_[:, 1:]
    kept = Features("", model.terms_, *model.numbers_[:, 1:].T)
    plain = np.exp(model.numbers_[:, 0] @ kept.columns(scaled, np.arange(len(model.terms_))))
    np.testing.assert_allclose(raw, plain / plain.sum(), rtol=1e-3)
    rate = raw * np.exp(-raw @ np.log(raw))
    for output, expected in {"cloglog": 1 - np.exp(-rate), "logistic": rate / (1 + rate)}.items():
        np.testing.assert_allclose(
            model.set_params(output=output).predict_proba(table)[:, 1], expected, rtol=1e-4
        )


def test_maxent_clamps_layers_to_their_training_range():
    table, present, _ = niche(100)
    beyond = table[:2].assign(
        heat=[table["heat"].max(), 9.0], rain=0.0, noise=0.0, rock=table["rock"][0]
    )
    clamped, free = (
        lm.Maxent("l", clamp=clamp).fit(table, present).predict_proba(beyond)[:, 1]
        for clamp in (True, False)
    )
    assert clamped[0] == pytest.approx(clamped[1])
    assert free[1] > free[0]


def test_bioclim_is_the_least_of_twice_the_nearer_tails():
    table, present, _ = niche(41)
    numeric = table.drop(columns="rock").round(1).astype(np.float32)
    shares = np.array(
        [percentileofscore(column[present], column, "mean") / 100 for _, column in numeric.items()]
    )
    expected = 2 * np.minimum(shares, 1 - shares).min(axis=0)
    np.testing.assert_allclose(
        lm.Bioclim().fit(numeric, present).predict_proba(numeric)[:, 1], expected, atol=1e-9
    )


@pytest.mark.parametrize(
    ("method", "least"),
    [(lm.Maxent(), 0.95), (lm.Boosting(), 0.85), (lm.PresenceEnsemble(), 0.93)],
    ids=str,
)
def test_a_known_niche_is_recovered(method, least):
    table, present, truth = niche(200)
    assert spearmanr(method.fit(table, present).predict_proba(table[200:])[:, 1], truth)[0] > least


@pytest.mark.parametrize("method", METHODS, ids=lambda method: type(method).__name__)
@pytest.mark.parametrize("case", ["one", "two", "separable", "duplicates", "constant"])
def test_awkward_tables_give_a_model(method, case):
    table, present, _ = niche({"one": 1, "two": 2}.get(case, 30), background=300)
    if case == "separable":
        table.loc[present, "heat"] += 50
    table["more"] = {"duplicates": table["heat"], "constant": 7.0}.get(case, table["noise"] ** 2)
    table.loc[len(table) - 1, "rock"] = 30
    method.fit(table, present)
    table["rock"] = table["rock"].cat.rename_categories({30: 99})
    scores = method.predict_proba(table)[:, 1]
    assert np.all((scores >= 0) & (scores <= 1))
    if case not in ("one", "two"):
        assert scores[present].mean() > scores[~present].mean()


def test_the_ensemble_is_its_members_mean_and_maps_their_spread():
    table, present, _ = niche(50)
    ensemble = lm.PresenceEnsemble(n_estimators=10, runs=5).fit(table, present)
    each = np.array([member.predict_proba(table)[:, 1] for member in ensemble.members_.values()])
    np.testing.assert_allclose(ensemble.predict_proba(table)[:, 1], each.mean(axis=0), atol=1e-6)
    np.testing.assert_allclose(
        ensemble.predict_bands(table)["disagreement"], each.std(axis=0), atol=1e-6
    )


def test_background_at_a_presences_own_site_is_left_out():
    table, present, _ = niche(40, background=300)
    is_repeat = ~present & table.duplicated()
    fits = (
        lm.PresenceEnsemble(n_estimators=5, runs=2).fit(table[rows], present[rows])
        for rows in (present | True, ~is_repeat)
    )
    np.testing.assert_array_equal(*(fit.predict_proba(table) for fit in fits))


def test_summed_products_equal_numpy():
    random = np.random.default_rng(0)
    bins, cells = (
        [Bins.at([-1, 0, 1]), Bins.at([0.5])],
        random.integers(-2, 3, (2, 1025)).astype(np.float32),
    )
    tables = [random.normal(size=(len(one) + 1, 50)) for one in bins]
    expected = np.prod(
        [table[one.assign(row)] for table, one, row in zip(tables, bins, cells, strict=True)],
        axis=0,
    )
    np.testing.assert_allclose(
        Lookup(bins).summed_products(cells, tables), expected.sum(axis=1), atol=1e-5
    )
