"""Whole commands (wall seconds)"""

import os

from benchmarks.inputs import DATA
from benchmarks.measuring import command, header, row, wall_time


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
    again = ["predict", results / "model.likelymap", sloth, "-o", scratch / "again", "--overwrite"]
    row("`predict`, the sloth", wall_time(lambda: command(*again)))
