"""Series: R's values, theory, the experiment's published table, and the command."""

import json

import numpy as np
import pandas as pd
import pytest
from pytest import approx
from scipy import linalg, signal, special, stats

import likelymap as lm
from tests.helpers import likelymap, read_summary, refusal

tools = lm.autocorrelation


@pytest.fixture(scope="module")
def folder(data):
    return data / "autocorrelation"


@pytest.fixture(scope="module")
def reference(folder):
    return json.loads((folder / "series_reference.json").read_text())


@pytest.fixture(scope="module")
def temperatures(folder):
    return pd.read_csv(folder / "hadcrut_annual.csv", index_col="year")


@pytest.mark.parametrize("window", range(4))
def test_temperature_matches_r(reference, temperatures, window):
    known = reference["temperature"][window]
    series = temperatures.loc[known["first_year"] : known["last_year"], known["column"]]
    assert tools.acf(series) == approx(known["acf_lag_0_to_30"])
    assert tools.pacf(series)[1:] == approx(known["pacf_lag_1_to_30"])
    for method, key, variance, tolerance in (
        ("yule-walker", "ar1_yule_walker", "var_pred", 1e-9),
        ("least-squares", "ar1_ols", "var_pred", 1e-9),
        ("likelihood", "ar1_exact_ml", "sigma2", 1e-3),
    ):
        model = tools.fit_ar(series, 1, method)
        expected = [known[key]["a"], known[key][variance]]
        assert [*model.coefficients, model.variance] == approx(expected, rel=tolerance)
    assert model.mean == approx(known["ar1_exact_ml"]["mean"], abs=0.002)
    chosen = tools.fit_ar(series)
    assert chosen.coefficients == approx(known["ar_aic_yule_walker"]["coef"])
    assert chosen.variance == approx(known["ar_aic_yule_walker"]["var_pred"])
    assert tools.periodogram_d(series) == approx(known["d_gph"])
    assert tools.periodogram_d(series, smoothed=True) == approx(known["d_sperio"])

    # R approximates the likelihood, and its optimiser fails on the last window with an AR term.
    memory, expected = tools.fit_long_memory(series), known["fracdiff_0_d_0"]
    assert [memory.d, memory.sd] == approx([expected["d"], expected["sigma"]], rel=0.02)
    if window < 3:
        memory, expected = tools.fit_long_memory(series, 1), known["fracdiff_1_d_0"]
        assert [memory.d, *memory.coefficients] == approx([expected["d"], expected["ar"]], abs=0.03)


@pytest.mark.parametrize("order", [0, 1, 3])
def test_the_likelihood_fit_is_at_the_top_of_the_exact_likelihood(order):
    series = 5 + signal.lfilter([1], [1, -1.2, 0.5], np.random.default_rng(4).normal(size=40))

    def likelihood(mean, variance, *coefficients):
        echoes = signal.lfilter([1], [1, *np.negative(coefficients)], signal.unit_impulse(2000))
        covariances = variance * np.correlate(echoes, echoes, "full")[1999:][: len(series)]
        return stats.multivariate_normal.logpdf(series - mean, cov=linalg.toeplitz(covariances))

    model = tools.fit_ar(series, order, "likelihood")
    best = np.array([model.mean, model.variance, *model.coefficients])
    for step in 0.001 * np.eye(len(best)):
        assert likelihood(*best) > max(likelihood(*best + step), likelihood(*best - step))


@pytest.mark.parametrize("series", [np.arange(30), np.sin(np.arange(30)), [1, -1] * 15])
def test_the_likelihood_fit_survives_a_series_without_noise(series):
    model = tools.fit_ar(series, 6, "likelihood")
    assert np.isfinite([model.mean, *model.coefficients]).all()
    assert model.variance < 1e-4


def test_d_of_a_simulated_series_matches_r(folder, reference):
    series, known = pd.read_csv(folder / "farima_d030.csv")["x"], reference["farima_d030"]
    memory = tools.fit_long_memory(series)
    assert [memory.d, memory.sd] == approx(
        [known["fracdiff_d"], known["fracdiff_sigma"]], abs=0.003
    )
    assert not memory.is_at_bound
    assert tools.periodogram_d(series) == approx(known["d_gph"])
    assert tools.periodogram_d(series, smoothed=True) == approx(known["d_sperio"])
    assert tools.acf(series, 10) == approx(known["acf_lag_0_to_10"])


def test_fractional_draws_have_the_covariance_of_theory():
    random, lags = np.random.default_rng(1), np.arange(1, 12)
    correlations = np.cumprod(np.append(1, (lags - 0.7) / (lags - 0.3)))
    variance = special.gamma(0.4) / special.gamma(0.7) ** 2
    covariance = np.cov(tools.farima(12, 0.3, random, 40_000).T)
    assert covariance[0] == approx(variance * correlations, abs=0.03)
    assert covariance[-1, ::-1] == approx(variance * correlations, abs=0.03)
    sums = tools.fractional_noise(16, 0.8, random, 2000).sum(axis=1)
    assert sums.std() == approx(16**0.8, rel=0.05)


def test_matched_series_take_after_the_original():
    random, series = np.random.default_rng(2), np.zeros(3000)
    for step in range(1, len(series)):
        series[step] = 0.6 * series[step - 1] + random.normal()
    series += 10
    for kind, lag_one in {"independent": 0, "moving-average": 0.8, "ar": 0.6}.items():
        draws = tools.simulate_series(series, kind, 10, window=5)
        assert [draws.mean(), draws.std()] == approx([10, 1.25], rel=0.04)
        assert np.mean([tools.acf(draw, 1)[1] for draw in draws]) == approx(lag_one, abs=0.03)
    walk = tools.simulate_series(series, "walk")[0]
    assert walk[0] == approx(series[0])
    assert np.diff(walk).std() == approx(np.diff(series).std(), rel=0.05)
    assert tools.acf(np.diff(walk), 1)[1] == approx(0, abs=0.05)
    persistent = tools.farima(1000, 0.3, random)[0]
    for kind in ("farima", "fgn", "spectral"):
        draws = tools.simulate_series(persistent, kind, 20)
        assert draws.std() == approx(persistent.std(), rel=0.06)
        assert tools.fit_long_memory(draws[0]).hurst == approx(0.8, abs=0.1)
    assert tools.fit_ar(series, 1).effective_size(3000) == approx(3000 * 0.4 / 1.6, rel=0.1)


def test_scores_by_hand():
    assert tools.skill_scores([1, 2, 3], [3, 2, 1], 0) == approx((1, 1 - 8 / 14, 1 - 8 / 2))


def test_experiment_on_temperature(temperatures):
    table = tools.noise_experiment(temperatures.loc[:2000, "hadcrut4"]).table
    # Mean and sd of r2, then of RE, from an independent run of 500 repeats.
    for case, (r2, r2_sd, re, re_sd) in {
        ("within", "training", "raw"): (0.59, 0.06, 0.28, 0.18),
        ("within", "test", "raw"): (0.54, 0.09, 0.22, 0.26),
        ("within", "training", "smoothed"): (0.90, 0.06, 0.50, 0.24),
        ("within", "test", "smoothed"): (0.90, 0.06, 0.51, 0.25),
        ("beyond", "test", "raw"): (0.03, 0.04, 0.32, 0.34),
        ("beyond", "test", "smoothed"): (0.60, 0.24, 0.78, 0.28),
    }.items():
        for score, mean, sd in (("r2", r2, r2_sd), ("re", re, re_sd)):
            assert table.loc[case, score] == approx(mean, abs=0.005 + 3 * sd * (2 / 500) ** 0.5)
    assert table.loc[("within", "test", "raw"), "passed"] == approx(0.83, abs=0.07)
    assert table.loc[("beyond", "test", "raw"), "passed"] < 0.03
    assert table.loc[("beyond", "test", "raw"), "ce"] == approx(-2.6, abs=0.4)


def test_command_on_temperature(folder, tmp_path):
    line = "autocorrelation", folder / "hadcrut_annual.csv", "-o", tmp_path
    assert "hadcrut4, hadcrut5" in refusal(*line)
    line += "--column", "hadcrut4", "--to", 2000, "--versus", "hadcrut5"
    likelymap(*line, "--experiment", "--repeats", 10, "--surrogates", 3)
    summary = read_summary(tmp_path)
    assert (summary["count"], summary["ar"]["order"]) == (151, 4)
    assert summary["correlation"]["effective_size"] < 30
    assert any("bound" in note for note in summary["notes"])
    assert sorted(path.name for path in tmp_path.iterdir()) == sorted(summary["files"])
    assert pd.read_csv(tmp_path / "surrogates.csv").shape == (151, 4)
    assert "--overwrite" in refusal(*line)


def test_faults_in_a_series_are_named(tmp_path):
    values, file = np.random.default_rng(3).normal(size=40), tmp_path / "series.csv"
    line = "autocorrelation", file, "-o", tmp_path / "out"
    years, is_tenth = np.arange(1900, 1940), np.arange(40) == 10
    for table, words in (
        ({"year": years, "flow": np.where(is_tenth, np.nan, values)}, "gap, after 1909"),
        ({"year": years, "flow": np.where(is_tenth, -9999, values)}, "gap, after 1909"),
        ({"year": years, "flow": np.where(is_tenth, "dry", values.astype(str))}, "Row 12"),
        ({"flow": np.where(is_tenth, "", values.astype(str))}, "gap"),
        ({"year": years + 0.4 * is_tenth, "flow": values}, "uneven"),
        ({"year": years + is_tenth, "flow": values}, "1911 more than once"),
        ({"year": years, "flow": 3}, "constant"),
    ):
        pd.DataFrame(table).to_csv(file, index=False)
        assert words in refusal(*line)
    assert not (tmp_path / "out").exists()

    months = pd.date_range("2001-01-01", periods=40, freq="MS")
    pd.DataFrame({"date": months, "<b>$\\x$": values})[~is_tenth][::-1].to_csv(file, index=False)
    assert "gap, after 2001-10" in refusal(*line)
    likelymap(*line, "--interpolate")
    values[10] = (values[9] + values[11]) / 2
    assert read_summary(tmp_path / "out")["lag_one"] == approx(tools.acf(values)[1])
    assert "<b>" not in (tmp_path / "out" / "report.html").read_text(encoding="utf-8")


def test_a_gap_in_an_index_of_dates_is_named(tmp_path):
    series = pd.Series(np.sin(np.arange(30)), pd.date_range("2020-01-01", periods=30))
    with pytest.raises(lm.InputError, match="gap, after 2020-01-05"):
        lm.describe_series(series.drop("2020-01-06"), tmp_path)


@pytest.mark.parametrize("method", ["yule-walker", "least-squares", "likelihood"])
@pytest.mark.parametrize("order", [1, 2, 6])
def test_the_mean_of_a_straight_line_is_its_middle(method, order):
    line = 100 + 2 * np.arange(30)
    model = tools.fit_ar(line, order, method)
    assert model.mean == approx(129, abs=0.01)
    if method == "least-squares":
        assert np.mean(model.errors(line) ** 2) == approx(model.variance, abs=1e-9)


def test_the_table_of_models_has_the_noise_that_their_coefficients_leave(temperatures, tmp_path):
    series = temperatures["hadcrut5"]
    summary = lm.describe_series(series, tmp_path)
    centred = series - series.mean()
    terms = enumerate(summary["ar"]["coefficients"], 1)
    left = centred - sum(term * centred.shift(lag) for lag, term in terms)
    assert summary["ar"]["sd"] == approx((left**2).mean() ** 0.5)
    assert summary["ar"]["sd"] < summary["long_memory"]["sd"]
    page = (tmp_path / "report.html").read_text(encoding="utf-8")
    assert ">0.119<" in page.split("AR(1)<")[1].split("</tr>")[0]
    assert summary["memory"]["answer"] == "wanders"
