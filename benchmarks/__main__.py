"""python -m benchmarks [NAME...]"""

import os
import subprocess
import sys
import tempfile
from importlib import import_module
from pathlib import Path

# Figures are per core, and the libraries read these when they load.
for variable in ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"):
    os.environ[variable] = "1"

NAMES = sorted(
    path.stem
    for path in Path(__file__).parent.glob("*.py")
    if "\ndef run(" in path.read_text(encoding="utf-8")
)

names = sys.argv[1:] or NAMES
if len(names) > 1:  # each in a process of its own, so that none inherits another's peak memory
    for name in names:
        subprocess.run([sys.executable, "-m", "benchmarks", name], check=True)
else:
    benchmark = import_module(f"benchmarks.{names[0]}")
    print(f"\n## {benchmark.__doc__.splitlines()[0]}\n")
    with tempfile.TemporaryDirectory() as scratch:
        benchmark.run(Path(scratch))
