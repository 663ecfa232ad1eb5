"""Long memory, effective sizes and chance correlations, against closed forms and simulation."""

import numpy as np
import pandas as pd
import pytest
from pytest import approx
from scipy import linalg, signal

import likelymap as lm
from likelymap.autocorrelation.memory import MemoryModel
from likelymap.autocorrelation.series import Autoregression
from tests.helpers import likelymap, read_summary

tools = lm.autocorrelation


def draws(d, a, count, length=500):
    noise = tools.farima(length + 200, d, np.random.default_rng(5), count)
    return signal.lfilter([1], [1, -a], noise)[:, 200:]


def model(d, a, length=500):
    return MemoryModel(d, Autoregression(np.array([a]), 1, 0), length)


def correlation_matrix(d, a, length=500):
    """Of FARIMA(1, d, 0): Hosking's autocorrelations, passed through the autoregression."""
    lags = np.arange(1, length + 200)
    matrix = linalg.toeplitz(np.cumprod(np.append(1, (lags - 1 + d) / (lags - d))))
    for axis in (0, 1):
        matrix = signal.lfilter([1], [1, -a], matrix, axis)
    return matrix[200:, 200:] / matrix[-1, -1]


@pytest.mark.parametrize(("d", "a"), [(0, 0), (0, 0.6), (0, -0.5), (0.3, 0), (0.2, 0.5), (-0.2, 0)])
def test_effective_sizes_equal_their_definitions(d, a):
    matrix = correlation_matrix(d, a)
    assert model(d, a).effective_size == approx(500**2 / matrix.sum())
    centred = matrix - matrix.mean(axis=0)
    dutilleul = 1 + np.trace(centred) ** 2 / np.trace(centred @ centred)
    assert model(d, a).size_for_correlation(model(d, a)) == approx(dutilleul, rel=0.1)


def test_the_chance_correlation_of_noise_and_of_walks():
    assert model(0, 0, 102).chance_correlation == approx(0.1946, abs=1e-4)  # the tables' r, 100 df
    walks = draws(0, 0, 400).cumsum(axis=1)
    correlations = np.corrcoef(walks)[:200, 200:]
    assert model(1, 0).chance_correlation == approx(np.quantile(abs(correlations), 0.95), abs=0.04)


@pytest.mark.parametrize(("d", "a"), [(0, 0), (0, 0.6), (0.3, 0)])
def test_simulated_series_give_back_their_memory(d, a):
    found = [tools.assess_memory(series) for series in draws(d, a, 40)]
    assert np.mean([one.interval[0] <= d <= one.interval[1] for one in found]) >= 0.85
    assert np.mean([one.answer == "yes" for one in found]) == approx(float(d > 0), abs=0.15)
    size = np.median([one.model.effective_size for one in found])
    assert size == approx(500**2 / correlation_matrix(d, a).sum(), rel=0.2)


@pytest.mark.parametrize("period", [12, 9.3])
def test_a_cycle_is_no_long_memory_and_hides_none(period):
    cycle = 3 * np.sin(2 * np.pi * np.arange(500) / period)
    plain, long = ([tools.assess_memory(cycle + row) for row in draws(d, 0, 8)] for d in (0, 0.3))
    assert sum(one.answer == "yes" for one in plain) <= 1
    assert sum(one.answer == "yes" for one in long) >= 7
    assert plain[0].periods == approx([period], abs=0.02)
    assert plain[0].model.chance_correlation > 0.5  # two series with seasons correlate easily


def test_a_trend_in_noise_is_no_long_memory():
    answers = [tools.assess_memory(np.linspace(0, 1.5, 500) + row).answer for row in draws(0, 0, 8)]
    assert answers == ["trend"] * 8


def test_a_walk_wanders():
    answers = [tools.assess_memory(steps.cumsum()).answer for steps in draws(0, 0, 10)]
    assert answers.count("wanders") >= 9


@pytest.mark.parametrize(
    "series",
    [
        np.arange(30),
        np.sin(np.arange(300)),
        [1, -1] * 15,
        [0] * 20 + [1],
        [1, 3, 2, 5],
        [0, 1, 0, 1],
    ],
)
def test_odd_series_get_finite_answers(series):
    memory = tools.assess_memory(series)
    assert memory.interval[0] <= memory.d <= memory.interval[1]
    assert 0 < memory.size_range[0] <= memory.model.effective_size <= memory.size_range[1] < np.inf
    assert 0 < memory.model.chance_correlation < 1


def test_two_series_with_short_memory_are_worth_what_bartlett_says():
    table = pd.DataFrame(draws(0, 0.8, 2, 2000).T, columns=["flow", "rain"])
    summary = lm.describe_series(table, column="flow", versus="rain").summary
    assert summary["correlation"]["effective_size"] == approx(2000 * 0.36 / 1.64, rel=0.15)


def test_the_report_opens_with_long_memory(data, tmp_path):
    said = likelymap("autocorrelation", data / "autocorrelation/farima_d030.csv", "-o", tmp_path)
    assert said.stdout.startswith("From 1 to 500, x has long memory")
    summary = read_summary(tmp_path)
    low, high = summary["memory"]["d_interval"]
    assert 0.15 < low < 0.3 < high < 0.45
    assert summary["effective_size"] == approx(13.3, rel=0.25)
