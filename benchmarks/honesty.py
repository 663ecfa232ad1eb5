"""Verdicts, errors and intervals on simulated studies whose truth is known"""

import os

import numpy as np
import pandas as pd
from affine import Affine

import likelymap as lm
from benchmarks.inputs import write_layer
from benchmarks.measuring import header, row
from likelymap.simulation.fields import random_field
from likelymap.simulation.surveys import clustered_cells

SIZE, LAYERS = 100, 5
# Clusters, records in each, and their radius in cells.
DESIGNS = {"random": (200, 1, 0), "mildly clustered": (40, 5, 4), "strongly clustered": (10, 20, 4)}
LON_LAT = {"crs": "EPSG:4326", "transform": Affine(0.4, 0, 0, 0, -0.4, 65)}
VERDICT_TRIALS, OTHER_TRIALS = (int(os.environ.get("TRIALS", 400)) // share for share in (1, 10))
FIRST_SEED = int(os.environ.get("FIRST_SEED", 10_000))
# Ten trees keep thousands of trials affordable; the null that guards "skill" does not use them.
QUICK = {"method": "forest", "settings": {"n_estimators": 10}, "background": 1000, "threads": 1}


def study(folder, random, is_masked=False):
    """Smooth layers, and one more field that none of them shows."""
    fields = np.array([random_field((SIZE, SIZE), 12, random, 0.8) for _ in range(LAYERS + 1)])
    if is_masked:
        height = random_field((SIZE, SIZE), 15, random)
        fields[:, height < np.quantile(height, 0.45)] = np.nan
    for number, field in enumerate(fields[:-1]):
        write_layer(folder / f"layer{number}.tif", field, **(LON_LAT if is_masked else {}))
    return lm.open_layers(folder), fields.reshape(len(fields), -1)


def records_at(layers, cells, **columns):
    x, y = layers.grid.centres(cells)
    return lm.read_records(pd.DataFrame({"x": x, "y": y, **columns}), crs=layers.grid.crs)


def sample(fields, design, random):
    return clustered_cells(np.isfinite(fields[0]).reshape(SIZE, SIZE), *design, random)


def claims_skill(folder, random, design, is_masked, is_quantity):
    layers, fields = study(folder, random, is_masked)
    cells = sample(fields, design, random)
    records = records_at(layers, cells, value=fields[-1, cells] + random.normal(0, 0.3, len(cells)))
    model = lm.fit(records, layers, "value" if is_quantity else None, **QUICK)
    return model.summary["validation"]["verdict"] == "skill"


def finds_preference(folder, random):
    """Sixty clusters, which like high values of one layer and middling ones of another."""
    layers, fields = study(folder, random)
    liking = np.exp(1.5 * fields[0] - fields[1] ** 2, dtype=float)
    centres = random.choice(SIZE**2, 60, p=liking / liking.sum()).repeat(4)
    places = np.clip(
        np.divmod(centres, SIZE) + random.integers(-2, 3, (2, len(centres))), 0, SIZE - 1
    )
    model = lm.fit(records_at(layers, places[0] * SIZE + places[1]), layers, **QUICK)
    return model.summary["validation"]["verdict"] == "skill"


def error_and_cover(folder, random, design):
    """With default settings: reported over true RMSE, the same for random folds, and the cover."""
    layers, fields = study(folder, random)
    truth = fields[0] + np.sin(1.5 * fields[1]) + 0.4 * fields[2] * fields[3] + 0.5 * fields[-1]
    measured = truth + random.normal(0, 0.3, len(truth))
    cells = sample(fields, design, random)
    model = lm.fit(records_at(layers, cells, value=measured[cells]), layers, "value", threads=1)
    maps = model.predict(layers.table(fields[:-1]))
    true_error = np.sqrt(np.mean((maps["prediction"] - measured) ** 2))
    validation = model.summary["validation"]
    is_covered = (maps["interval_lower"] <= measured) & (measured <= maps["interval_upper"])
    reported = (validation[kind]["rmse"] / true_error for kind in ("scores", "random_folds"))
    return *reported, is_covered[maps["applicable"]].mean()


def trials(trial, folder, count, *settings):
    return [
        trial(folder, np.random.default_rng(FIRST_SEED + number), *settings)
        for number in range(count)
    ]


def run(scratch):
    header(
        "Design",
        "False skill, projected",
        "False skill, masked lon/lat",
        "Reported / true RMSE",
        "The same, random folds",
        "Cover of 90% intervals",
    )
    for name, design in DESIGNS.items():
        false = []
        for is_masked in (False, True):  # half the trials are presences, and half quantities
            claims = [
                trials(claims_skill, scratch, VERDICT_TRIALS // 2, design, is_masked, kind)
                for kind in (False, True)
            ]
            false.append(f"{np.mean(claims):.1%}")
        spatial, at_random, cover = np.transpose(
            trials(error_and_cover, scratch, OTHER_TRIALS, design)
        )
        row(name, *false, np.median(spatial), np.median(at_random), f"{cover.mean():.1%}")
    print(
        "\nSkill for a clear preference: "
        f"{np.mean(trials(finds_preference, scratch, VERDICT_TRIALS)):.1%}"
    )
