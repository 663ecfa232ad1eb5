"""python -m benchmarks [NAME...]"""

import os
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

for name in sys.argv[1:] or NAMES:
    benchmark = import_module(f"benchmarks.{name}")
    print(f"\n## {benchmark.__doc__.splitlines()[0]}\n")
    with tempfile.TemporaryDirectory() as scratch:
        benchmark.run(Path(scratch))
