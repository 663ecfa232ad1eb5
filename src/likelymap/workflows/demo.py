"""likelymap demo: the real job on a simulated survey, where the true error can be measured."""

import shutil
import tempfile
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd

from likelymap.data.cells import Cells
from likelymap.data.opening import open_layers
from likelymap.mapping.output import Output
from likelymap.mapping.workers import Progress, Workers
from likelymap.mapping.writer import create_map
from likelymap.model.fit import fit_model
from likelymap.model.model import Model
from likelymap.options import FitOptions, from_keywords
from likelymap.report.exports import write_table
from likelymap.results.results import RECIPE, check_folder
from likelymap.simulation.landscape import Landscape, simulate_landscape
from likelymap.simulation.surveys import clustered_cells
from likelymap.summary import Figures, Summary
from likelymap.workflows.run import RUN_FILES, run_results

SHAPE = (360, 480)
MEASURING_ERROR = 2.0
HIGHEST_SURVEYED = 1200.0
INPUT_FILES = ("layers.tif", "survey.csv", "truth.tif")


def run_demo(
    folder: Path, seed: int, overwrite: bool, threads: int | None, progress: Progress | None
) -> Summary:
    """Write the simulated inputs and the results into a folder, and return the summary."""
    check_folder(folder, overwrite, [*RUN_FILES, RECIPE, *INPUT_FILES])
    workers = Workers(threads, progress)
    options = from_keywords(FitOptions, {"response": "cover", "seed": seed})
    with tempfile.TemporaryDirectory() as name:
        scratch = Path(name)
        landscape = _simulate_survey(scratch, np.random.default_rng(seed))
        layers = open_layers(landscape.write(scratch), categorical="geology")
        model = fit_model(scratch / "survey.csv", layers, options, workers)
        values = layers.read()[:, np.isfinite(landscape.cover)]
        model.summary["demo"] = _errors(model, Cells(layers.table(values)), landscape.cover)
        results = run_results(model, options, None, workers)
        inputs = {path.name: partial(shutil.copy, path) for path in scratch.iterdir()}
        results = replace(results, command=replace(results.command, home=scratch), files=inputs)
        return results.write(folder, overwrite=overwrite)


def _simulate_survey(folder: Path, random: np.random.Generator) -> Landscape:
    landscape = simulate_landscape(SHAPE, random)
    # Like most surveys, this one keeps to where the going is easy.
    cells = clustered_cells(landscape.layers["elevation"] < HIGHEST_SURVEYED, 20, 20, 7, random)
    x, y = landscape.grid.centres(cells)
    measured = landscape.cover.ravel()[cells] + random.normal(0, MEASURING_ERROR, len(cells))
    survey = pd.DataFrame({"x": x, "y": y, "cover": measured.clip(0, 100).round(1)})
    write_table(survey, folder / "survey.csv")
    with create_map(folder, Output("truth", ["cover"]), landscape.grid) as draft:
        draft.write(landscape.cover[None])
    return landscape


def _errors(model: Model, land: Cells, truth: np.ndarray) -> Figures:
    errors = model.maps.prediction(land) - truth[np.isfinite(truth)]
    # Held-out records carry measuring error, so the truth is given the same to compare fairly.
    squared = errors**2 + MEASURING_ERROR**2
    return {
        "random_folds": model.summary["validation"]["random_folds"]["rmse"],
        "spatial_folds": model.summary["validation"]["scores"]["rmse"],
        "true": float(np.sqrt(squared.mean())),
        "true_where_applicable": float(
            np.sqrt(squared[model.maps.area_maps.is_inside(land)].mean())
        ),
    }
