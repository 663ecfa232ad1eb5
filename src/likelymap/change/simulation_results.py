"""A simulation, and its results folder."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from likelymap.data.grid import Grid
from likelymap.mapping.staging import REPORT, SUMMARY, Destination
from likelymap.mapping.writer import PREVIEW_SIZE, MapFile, create_map
from likelymap.report.figures import class_colours, map_figure
from likelymap.report.page import TEMPLATES
from likelymap.report.tables import write_summary, write_table

ALLOCATION = "allocation.csv"
SIMULATION_FILES = ("simulated.tif", "change_probability.tif", ALLOCATION, REPORT, SUMMARY)


@dataclass(frozen=True, eq=False)
class Simulation:
    """What :func:`simulate_change` returns. The maps are rows x columns, with NaN for no data."""

    summary: dict[str, Any]
    grid: Grid
    simulated: np.ndarray  # the first replicate's last map
    change_probability: np.ndarray  # the share of replicates that end in another class
    allocation: pd.DataFrame  # demand, allocated and remainder for each step, in cells


def write_simulation(simulation: Simulation, destination: Destination) -> None:
    grid, classes, shares = simulation.grid, simulation.simulated, simulation.change_probability
    codes = np.sort(pd.unique(classes[~np.isnan(classes)])).astype(int).tolist()
    storage = "uint8" if codes[0] >= 0 and codes[-1] < 255 else "float32"
    files = [
        MapFile(
            "simulated", ["simulated"], storage, {f"CLASS_{code}": str(code) for code in codes}
        ),
        MapFile("change_probability", ["probability of change"]),
    ]
    summary = simulation.summary
    thinned = (slice(None, None, -(-max(classes.shape) // PREVIEW_SIZE)),) * 2
    with destination.staged() as stage:
        for file, values in zip(files, (classes, shares), strict=True):
            with create_map(stage, file, grid) as draft:
                draft.write(np.nan_to_num(values, nan=file.nodata).astype(file.storage)[None])
        write_table(simulation.allocation, stage / ALLOCATION)
        write_summary(summary, stage / SUMMARY)
        page = TEMPLATES.get_template("simulation.html").render(
            summary=summary,
            simulated=map_figure(grid, classes[thinned], codes=codes),
            legend=zip(codes, class_colours(len(codes)), strict=True),
            probability=map_figure(grid, shares[thinned]),
        )
        (stage / REPORT).write_text(page, encoding="utf-8")
