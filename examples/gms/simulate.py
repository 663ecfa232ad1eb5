"""Make Example/ and Example2/ in the working directory: invented forests, with gliders.

Each folder gets parameters, data, layers and `truth`, the real density class of every cell.
"""

from contextlib import chdir
from pathlib import Path

import numpy as np

from likelymap.cli import app
from likelymap.simulation.fields import random_field

MISSING = -9999
VARIABLES = f"""\
Missingval {MISSING}
Variable 0 Glider 0 3 c class %1.0f
Variable 1 Height 0 60 r m %2.1f
Variable 2 Rain 400 2000 r mm %4.0f
Variable 3 Forest 1 3 c type %1.0f
Variable 4 Slope 0 2 o class %1.0f
"""


def simulate(
    folder: Path, width: int, height: int, surveyed: float, random: np.random.Generator
) -> None:
    shape = (height, width)
    fields = [random_field(shape, 1.5, random) for _ in range(4)]
    trees = np.clip(30 + 10 * fields[0], 0, 60)
    rain = np.clip(1200 + 250 * fields[1], 400, 2000)
    forest = 1 + np.digitize(fields[2], [-0.8, 0.4])
    slope = np.digitize(fields[3], [-0.5, 0.5])
    # Gliders shun forest type 1. Elsewhere they like tall trees, most of all where it is wet.
    density = np.select([forest == 1, trees < 27, rain < 1200], [0, 1, 2], 3)

    rows, columns = np.indices(shape)
    is_lake = (rows < height // 5) & (columns < width // 5)
    seen = np.where(random.random(shape) < surveyed, density, MISSING)
    table = np.dstack([columns + 0.5, height - rows - 0.5, seen, trees, rain, forest, slope])
    folder.mkdir(exist_ok=True)
    with chdir(folder):
        Path("parameters").write_text(f"Columns 0 {width} 1\nRows {height} 0 1\n{VARIABLES}")
        np.savetxt("data", table[~is_lake], "%g")
        np.savetxt("truth", np.where(is_lake, MISSING, density), "%d")
        app(["gms", "rasteriz", "-file", "data", "-all"], standalone_mode=False)


if __name__ == "__main__":
    generator = np.random.default_rng(1)
    simulate(Path("Example"), 20, 20, 0.8, generator)
    simulate(Path("Example2"), 140, 100, 0, generator)
