"""A step of land change with expander and patcher (CPU seconds, one core)"""

from importlib.util import find_spec

import numpy as np
import pandas as pd

from benchmarks.measuring import best_time, header, row
from likelymap.change.allocation import allocate
from likelymap.change.patches import Patches
from likelymap.simulation.fields import random_field

RATES = {(1, 2): 0.04, (1, 3): 0.01, (3, 2): 0.05}
SHARE = 0.5
# Mean size in cells, its variance, and isometry.
SHAPES = {"single cells": (1.0, 0.0, 1.0), "patches of 10": (10.0, 100.0, 1.5)}


def run(scratch, sizes=(500, 2000)):
    header("Work", "likelymap", "landschaft", "Its / ours", "Cells we changed", "Cells it changed")
    random = np.random.default_rng(0)
    for size in sizes:
        classes = np.digitize(random_field((size, size), 8, random), [0.2, 0.8]).astype("uint8") + 1
        probabilities = {
            key: (1 / (1 + np.exp(-random_field(classes.shape, 20, random)))).astype(np.float32)
            for key in RATES
        }
        for name, shape in SHAPES.items():
            steps = [our_step, peer_step] if find_spec("landschaft") else [our_step]
            steps = [step(classes, probabilities, shape) for step in steps]
            changed = [int(np.count_nonzero(step() != classes)) for step in steps]
            ours, *peer = map(best_time, steps)
            beside = (peer[0], peer[0] / ours) if peer else ("not installed", "")
            row(f"{size} x {size} cells, 3 transitions, {name}", ours, *beside, *changed)


def our_step(classes, probabilities, shape):
    keys = pd.DataFrame(list(RATES), columns=["from", "to"])
    table = keys.assign(mean_size=shape[0], size_variance=shape[1], isometry=shape[2])
    patches = Patches(keys.assign(share=SHARE), table, table)

    def step():
        demands = {
            key: round(rate * np.count_nonzero(classes == key[0])) for key, rate in RATES.items()
        }
        return allocate(classes, probabilities, demands, patches, 1.0).classes

    return step


def peer_step(classes, probabilities, shape):
    import xarray as xr
    from landschaft import simulate

    matrix = np.zeros((3, 3))
    for (start, end), rate in RATES.items():
        matrix[start - 1, end - 1] = rate
    np.fill_diagonal(matrix, 1 - matrix.sum(axis=1))
    maps = xr.DataArray(
        np.stack(list(probabilities.values())),
        {"transition": [f"probability_{start}_to_{end}" for start, end in probabilities]},
        ("transition", "y", "x"),
    )
    model = simulate.Model(
        simulate.RasterPotential(maps),
        simulate.Markov(matrix, [1, 2, 3]),
        simulate.ExpanderPatcher(SHARE, shape, shape, steps=1),
    )
    return lambda: np.asarray(model.run(classes, seed=0, n_threads=1).maps[-1])
