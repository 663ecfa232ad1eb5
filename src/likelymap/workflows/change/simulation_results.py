"""A simulation, and its results folder."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from likelymap.data.grid import Grid
from likelymap.mapping.staging import REPORT, SUMMARY, Destination
from likelymap.mapping.writer import PREVIEW_SIZE, MapFile, create_map
from likelymap.report.atlas import Atlas
from likelymap.report.methods_text import Methods
from likelymap.report.page import write_page
from likelymap.report.previews import View
from likelymap.report.tables import write_summary, write_table
from likelymap.report.wording import counted

FEW_REPLICATES = 20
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
    with destination.staged() as stage:
        for file, values in zip(files, (classes, shares), strict=True):
            with create_map(stage, file, grid) as draft:
                draft.write(np.nan_to_num(values, nan=file.nodata).astype(file.storage)[None])
        write_table(simulation.allocation, stage / ALLOCATION)
        write_summary(summary, stage / SUMMARY)
        _write_report(simulation, codes, stage / REPORT)


def _write_report(simulation: Simulation, codes: list[int], path: Path) -> None:
    summary, replicates = simulation.summary, simulation.summary["replicates"]
    thinned = (slice(None, None, -(-max(simulation.simulated.shape) // PREVIEW_SIZE)),) * 2
    caption = (
        f"The share of {counted(replicates, 'replicate')} in which a cell ends in another class."
    )
    if replicates < FEW_REPLICATES:
        caption += " So few give only a rough probability; raise --replicates for a finer one."
    views = [
        View(
            "simulated",
            "Simulated land",
            simulation.simulated[thinned],
            "One possible outcome: the first replicate.",
            {code: f"class {code}" for code in codes},
        ),
        View(
            "change_probability",
            "Probability of change",
            simulation.change_probability[thinned],
            caption,
        ),
    ]
    write_page(
        path,
        f"{summary['start']} after {counted(summary['steps'], 'simulated step')}",
        "This is what may happen if change goes on as modelled. It is not a forecast for any one "
        "cell.",
        summary,
        Atlas(simulation.grid, views),
        template="simulation.html",
        methods=change_simulation_methods(summary),
    )


def change_simulation_methods(summary: dict[str, Any]) -> Methods:
    renewed = ", ".join(summary["distances"])
    return Methods(
        [
            f"Starting from {summary['start']}, we simulated {counted(summary['steps'], 'step')} "
            f"of land change in {counted(summary['replicates'], 'replicate')} with "
            f"likelymap {summary['version']}.",
            "In each step, a transition's demand was its rate times the cells then in its class.",
            "Change was allocated by the modelled transition probabilities, partly by expanding "
            "existing patches and partly by starting new ones.",
            f"Distances ({renewed}) were computed anew before each step." if renewed else "",
        ]
    )
