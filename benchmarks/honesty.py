"""Verdicts, errors and intervals on simulated studies whose truth is known"""

import os
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd

from benchmarks import hard_cases
from benchmarks.measuring import header, row
from benchmarks.studies import CLUSTERS, SIZE, TASKS, landscape, study
from likelymap.errors import InputError
from likelymap.simulation.fields import random_field

TRIALS = int(os.environ.get("TRIALS", 60))
FIRST_SEED = int(os.environ.get("FIRST_SEED", 20_000))
CLEARLY_GOOD = {"r2": 0.3, "auc": 0.75, "kappa": 0.3}
NO_USE = 0.02  # a true score so near chance counts as no better
FEW_PRESENCES = 15


def one_study(task, design, folder, random):
    """With default settings, on layers that are the cause, or on unrelated ones.

    Those can still outline a broad pattern. They cannot outline small patches.
    """
    place = landscape(folder, random, is_masked=random.random() < 0.5)
    kind = random.choice(["related", "broad", "patchy"], p=[0.5, 0.25, 0.25])
    is_related = kind == "related"
    cause = place.cause(random.uniform(0.4, 1) if is_related else 0)
    if kind == "patchy":
        cause = random_field((SIZE, SIZE), 1, random).ravel()[place.land]
    one = study(place, task, CLUSTERS[design], cause, random)
    model = one.fit(threads=1)
    found = model.summary["validation"]
    truth = one.true_scores(model)
    name = found["interval"]["score"]
    result = {
        "task": task,
        "design": design,
        "is_related": is_related,
        "is_useless": truth[name] <= found["interval"]["chance"] + NO_USE,
        "is_good": truth[name] > CLEARLY_GOOD[name] and CLUSTERS[design] >= 30,
        "skill": found["verdict"] == "skill",
        "proven": found["layers_verdict"] == "proven",
    }
    for score, true in truth.items():
        low, high = found["intervals"][score]
        result[f"cover {score}"] = low is not None and low <= true <= high
    if task == "quantity":
        maps = one.mapped(model)
        is_held = (maps["interval_lower"] <= one.truth) & (one.truth <= maps["interval_upper"])
        result["held"] = is_held[maps["applicable"]].mean()
        result["ratio"] = found["scores"]["rmse"] / truth["rmse"]
        result["random ratio"] = found["random_folds"]["rmse"] / truth["rmse"]
    return result


def few_presences(folder, random):
    place = landscape(folder, random)
    one = study(place, "presence-only", FEW_PRESENCES, place.cause(0.9), random, FEW_PRESENCES)
    model = one.fit(threads=1)
    return model.summary["binary"]["omission"], one.true_scores(model)["omission"]


def _seeded(trial, seed):
    """Nothing, if the study is one that likelymap refuses, as when it met no presence."""
    with TemporaryDirectory() as folder:
        try:
            return trial(Path(folder), np.random.default_rng(seed))
        except InputError:
            return None


def trials(trial, stream, count=TRIALS):
    seeds = [[FIRST_SEED + number, stream] for number in range(count)]
    with ProcessPoolExecutor() as pool:
        return [found for found in pool.map(partial(_seeded, trial), seeds) if found is not None]


def share(flags):
    flags = pd.Series(flags).dropna()
    return f"{flags.astype(float).mean():.1%} of {len(flags):,}" if len(flags) else ""


def report(results):
    header("Studies", "Skill, useless map", "Skill, good map", "Proven, unrelated", "Cover")
    groups = [*results.groupby("task", sort=False), *results.groupby("design", sort=False)]
    for name, rows in [*groups, ("all", results)]:
        row(
            name,
            share(rows["skill"][rows["is_useless"]]),
            share(rows["skill"][rows["is_good"]]),
            share(rows["proven"][~rows["is_related"]]),
            share(rows.filter(like="cover").to_numpy().ravel()),
        )
    print()
    header("Score", "Cover")
    for name, column in results.filter(like="cover").items():
        row(name.removeprefix("cover "), share(column))
    print()
    header("Design", "Reported / true RMSE", "The same, random folds", "Cover of 90% intervals")
    for name, rows in results[results["task"] == "quantity"].groupby("design", sort=False):
        ratios = rows[["ratio", "random ratio"]].median()
        row(name, *ratios, f"{rows['held'].mean():.1%}")


def run(scratch):
    kinds = [partial(one_study, task, design) for task in TASKS for design in CLUSTERS]
    found = [one for stream, kind in enumerate(kinds) for one in trials(kind, stream)]
    report(pd.DataFrame(found))
    print()
    header("Case", "Proven")
    for stream, (name, case) in enumerate(hard_cases.CASES.items(), len(kinds)):
        row(name, share(trials(case, stream, 5 * TRIALS)))
    reported, true = np.mean(trials(few_presences, 0), axis=0)
    print(f"\nOmission with {FEW_PRESENCES} presences: reported {reported:.1%}, true {true:.1%}")
