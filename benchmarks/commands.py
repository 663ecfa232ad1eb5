"""Whole commands (wall seconds)"""

import os
from functools import partial
from unittest.mock import patch

from threadpoolctl import threadpool_limits

import likelymap as lm
from benchmarks.inputs import DATA
from benchmarks.measuring import command, header, row, wall_time
from likelymap.validation import validation


def null_share(sloth, method, folder):
    job = partial(
        lm.run, sloth / "bradypus.csv", sloth, folder, method=method, overwrite=True, threads=1
    )
    with (
        patch.object(validation, "quick_null", wraps=validation.quick_null) as null,
        patch.object(validation, "Surrogates", wraps=validation.Surrogates) as surrogates,
    ):
        whole = wall_time(job, 2)
    with threadpool_limits(1):
        making = wall_time(partial(validation.Surrogates, *surrogates.call_args.args))
        return (making + wall_time(partial(validation.quick_null, *null.call_args.args))) / whole


def run(scratch):
    header("Command", "Seconds")
    row("`--help`", wall_time(lambda: command("--help"), 5))
    row("`demo`", wall_time(lambda: command("demo", "-o", scratch / "demo", "--overwrite"), 2))
    sloth, results = DATA / "bradypus", scratch / "sloth"
    if not sloth.exists():
        return
    job = [
        "run",
        sloth / "bradypus.csv",
        sloth,
        "--categorical",
        "biome",
        "-o",
        results,
        "--overwrite",
    ]
    row("`run`, the sloth, forest", wall_time(lambda: command(*job, "--method", "forest")))
    row("`run`, the sloth", wall_time(lambda: command(*job)))
    cold = os.environ | {"NUMBA_CACHE_DIR": str(scratch / "kernels")}
    row("`run`, the sloth, compiling", wall_time(lambda: command(*job, env=cold), 1))
    for method in ("forest", "auto"):
        row(
            f"Share of `lm.run` on the sloth that the verdict's null takes, {method}",
            null_share(sloth, method, results),
        )
    again = ["predict", results / "model.likelymap", sloth, "-o", scratch / "again", "--overwrite"]
    row("`predict`, the sloth", wall_time(lambda: command(*again)))
