"""The real job on a simulated survey, where the map's true error can be measured."""

import tempfile
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from likelymap.data.layers import open_layers
from likelymap.mapping.staging import Destination
from likelymap.mapping.workers import Workers
from likelymap.mapping.writer import MapFile, create_map
from likelymap.model.fit import fit
from likelymap.model.model import Model
from likelymap.report.tables import write_table
from likelymap.results.provenance import how_to_repeat
from likelymap.simulation.landscape import simulate_landscape
from likelymap.simulation.surveys import clustered_cells
from likelymap.workflows.model_results import RUN_FILES, write_results

SHAPE = (360, 480)
MEASURING_ERROR = 2.0
HIGHEST_SURVEYED = 1200.0
INPUT_FILES = ("layers.tif", "survey.csv", "truth.tif")


def run_demo(folder: Path, seed: int, workers: Workers, overwrite: bool) -> dict[str, Any]:
    """Write the simulated inputs and the results into a folder, and return the summary."""
    destination = Destination(folder, RUN_FILES + INPUT_FILES, overwrite)
    with tempfile.TemporaryDirectory() as scratch:
        model = _fit_simulated(Path(scratch), seed, workers)
        assert model.origin
        layers, inputs = model.match(model.origin.layers), Path(scratch).iterdir()
        recipe = model.origin.records.recipe | layers.recipe | {"response": "cover", "seed": seed}
        repeat = how_to_repeat(
            "run", recipe, Path(scratch), [Path(scratch, "survey.csv"), *layers.files], workers
        )
        return write_results(
            model.with_summary(repeat=repeat), layers, destination, workers, extras=inputs
        ).summary


def _fit_simulated(folder: Path, seed: int, workers: Workers) -> Model:
    random = np.random.default_rng(seed)
    landscape = simulate_landscape(SHAPE, random)
    # Like most surveys, this one keeps to where the going is easy.
    cells = clustered_cells(landscape.layers["elevation"] < HIGHEST_SURVEYED, 20, 20, 7, random)
    x, y = landscape.grid.centres(cells)
    measured = landscape.cover.ravel()[cells] + random.normal(0, MEASURING_ERROR, len(cells))
    write_table(
        pd.DataFrame({"x": x, "y": y, "cover": measured.clip(0, 100).round(1)}),
        folder / "survey.csv",
    )
    with create_map(folder, MapFile("truth", ["cover"]), landscape.grid) as draft:
        draft.write(landscape.cover[None])

    layers = open_layers(landscape.write(folder), categorical="geology")
    spatial = fit(
        folder / "survey.csv",
        layers,
        "cover",
        seed=seed,
        threads=workers.threads,
        progress=workers.progress,
    )
    on_land = np.isfinite(landscape.cover)
    maps = spatial.maps.paint(layers.table(layers.read()[:, on_land]), {"prediction", "applicable"})
    # Held-out records carry measuring error, so the truth is given the same to compare fairly.
    squared = (maps["prediction"] - landscape.cover[on_land]) ** 2 + MEASURING_ERROR**2
    errors = {
        "random_folds": spatial.summary["validation"]["random_folds"]["rmse"],
        "spatial_folds": spatial.summary["validation"]["scores"]["rmse"],
        "true": float(np.sqrt(squared.mean())),
        "true_where_applicable": float(np.sqrt(squared[maps["applicable"]].mean())),
    }
    return spatial.with_summary(demo=errors)
