"""What the examples in docstrings run on: a small simulated study in the working folder."""

import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import likelymap as lm
from likelymap.simulation.fields import random_field
from tests.helpers import write_raster

SHAPE = (30, 40)


@pytest.fixture(scope="session")
def example_study(tmp_path_factory):
    """layers/ has heat, rain and rock; samples.csv has zinc; before.tif becomes after.tif."""
    folder, random = tmp_path_factory.mktemp("examples"), np.random.default_rng(1)
    heat, rain, rock = (random_field(SHAPE, 2, random) for _ in range(3))
    layers = {"heat": heat, "rain": rain, "rock": np.digitize(rock, [-0.5, 0.5]).astype(np.uint8)}
    for name, values in layers.items():
        write_raster(folder / "layers" / f"{name}.tif", values)
    rows, columns = np.divmod(random.choice(heat.size, 60, replace=False), SHAPE[1])
    zinc = 10 + 3 * heat[rows, columns] + rain[rows, columns] + random.normal(0, 0.3, 60)
    samples = {"x": 500_050 + 100 * columns, "y": 5_299_950 - 100 * rows, "zinc": zinc.round(2)}
    pd.DataFrame(samples).to_csv(folder / "samples.csv", index=False)
    for name, cut in (("before", 1.2), ("after", 0.6)):
        write_raster(folder / f"{name}.tif", np.uint8(1 + (heat > cut)))
    return folder


@pytest.fixture(autouse=True)
def examples(request, doctest_namespace):
    if isinstance(request.node, pytest.DoctestItem):
        folder = request.getfixturevalue("tmp_path") / "study"
        shutil.copytree(request.getfixturevalue("example_study"), folder)
        request.getfixturevalue("monkeypatch").chdir(folder)
        doctest_namespace.update(lm=lm, np=np, pd=pd, Path=Path)
