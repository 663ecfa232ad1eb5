"""python -m benchmarks [NAME...]"""

import os
import sys
import tempfile
from importlib import import_module
from pathlib import Path

# Figures are per core, and the libraries read these when they load.
for variable in ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"):
    os.environ[variable] = "1"

NAMES = [
    "forest_map",
    "dissimilarity",
    "commands",
    "garp",
    "weights",
    "allocation",
    "land_change",
    "belief",
    "accuracy",
]

for name in sys.argv[1:] or NAMES:
    benchmark = import_module(f"benchmarks.{name}")
    print(f"\n## {benchmark.__doc__.splitlines()[0]}\n")
    with tempfile.TemporaryDirectory() as scratch:
        benchmark.run(Path(scratch))
