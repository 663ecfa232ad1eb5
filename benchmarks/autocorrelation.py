"""Autocorrelation (CPU seconds, one core)"""

import esda
import libpysal
import numpy as np

import likelymap as lm
from benchmarks.measuring import best_time, header, row

tools = lm.autocorrelation


def run(scratch):
    header("Work", "likelymap", "Target", "Target / ours")
    random = np.random.default_rng(0)
    places = random.uniform(0, 10_000, (20_000, 2))
    values = tools.field_at(places, tools.VariogramModel("exponential", 0.2, 0.8, 500), random)

    half, measured = places[:10_000], values[:10_000]
    weights, theirs = tools.nearest_weights(half, 8), libpysal.weights.KNN(half, k=8)
    np.testing.assert_allclose(
        tools.moran(measured, weights).statistic, esda.Moran(measured, theirs, permutations=0).I
    )
    peer = best_time(lambda: esda.Moran(measured, theirs, permutations=999))
    ours = best_time(lambda: tools.moran(measured, weights, 999))
    work = f"Moran, 10,000 points, 999 permutations (a third of esda's {peer:.3g})"
    row(work, ours, peer / 3, peer / 3 / ours)

    ours = best_time(lambda: tools.variogram(places, values))
    row("Variogram, 20,000 points", ours, 0.38, 0.38 / ours)

    # As long and as persistent as the chapter's temperatures.
    series = tools.farima(151, 0.49, random)[0] + np.linspace(0, 6, 151)
    ours = best_time(lambda: tools.noise_experiment(series, 500))
    row("The chapter's experiment, 500 repeats", ours, 3.0, 3 / ours)
