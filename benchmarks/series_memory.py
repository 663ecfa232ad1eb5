"""Long memory, effective size and chance correlation, on series whose truth is known"""

from itertools import product

import numpy as np
from scipy import signal

import likelymap as lm
from benchmarks.measuring import header, row

tools = lm.autocorrelation
REPEATS = 200
RUN_IN = 200
# d, and the autoregressive coefficients
KINDS = {
    "White noise": (0, []),
    "AR(1), 0.2": (0, [0.2]),
    "AR(1), 0.6": (0, [0.6]),
    "AR(1), 0.9": (0, [0.9]),
    "AR(2), 0.5 and 0.3": (0, [0.5, 0.3]),
    "FARIMA, 0.15": (0.15, []),
    "FARIMA, 0.3": (0.3, []),
    "FARIMA, 0.45": (0.45, []),
    "Random walk": (1, []),
}


def draws(length, d, terms, count, random):
    if d == 1:
        return random.normal(size=(count, length)).cumsum(axis=1)
    noise = tools.farima(length + RUN_IN, d, random, count)
    return signal.lfilter([1], [1, *np.negative(terms)], noise)[:, RUN_IN:]


def true_size(length, d, terms):
    if d == 1:
        return 1.0
    lags = np.arange(1, length)
    correlations = np.cumprod((lags - 1 + d) / (lags - d))
    if terms:
        echoes = signal.lfilter([1], [1, *np.negative(terms)], signal.unit_impulse(2 * length))
        correlations = np.array([echoes[lag:] @ echoes[:-lag] for lag in lags]) / (echoes @ echoes)
    return length / (1 + 2 * correlations @ (1 - lags / length))


def run(scratch):
    header(
        "Series",
        "Length",
        "Cover of d",
        "Yes / no / trend / wanders",
        "True size",
        "Median size",
        "Beyond the chance correlation",
    )
    random = np.random.default_rng(1)
    for length, (name, (d, terms)) in product((150, 500), KINDS.items()):
        series = draws(length, d, terms, REPEATS, random)
        found = [tools.assess_memory(values) for values in series]
        answers = np.array([one.answer for one in found])
        limits = np.array([one.model.chance_correlation for one in found])
        others = draws(length, d, terms, REPEATS, random)
        correlations = np.corrcoef(series, others)[:REPEATS, REPEATS:]
        row(
            name,
            length,
            f"{np.mean([one.interval[0] <= d <= one.interval[1] for one in found]):.0%}",
            " / ".join(
                f"{np.mean(answers == one):.0%}" for one in ("yes", "no", "trend", "wanders")
            ),
            true_size(length, d, terms),
            np.median([one.model.effective_size for one in found]),
            f"{np.mean(np.abs(correlations) > limits[:, None]):.1%}",
        )
