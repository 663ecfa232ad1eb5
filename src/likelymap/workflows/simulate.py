"""A virtual species on real layers, and a survey of it."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from likelymap.data.layers import open_layers
from likelymap.data.names import find_name
from likelymap.errors import InputError
from likelymap.mapping.painting import paint_maps
from likelymap.mapping.staging import REPORT, SUMMARY, Destination
from likelymap.mapping.workers import Progress, Workers
from likelymap.mapping.writer import MapFile
from likelymap.options import SEED
from likelymap.report.atlas import Atlas, Dots
from likelymap.report.page import write_page
from likelymap.report.tables import as_plain_data, write_summary, write_table
from likelymap.report.views import painted_views
from likelymap.simulation import surveys
from likelymap.simulation.species import VirtualSpecies
from likelymap.version import __version__

SAMPLES = "samples.csv"


def simulate(
    layers: Any,
    folder: str | Path,
    *,
    means: Sequence[float] = (3, 1),
    widths: Sequence[float] = (2, 2),
    design: str | None = None,
    count: int = 100,
    clusters: int | None = None,
    radius: float | None = None,
    seed: int = SEED,
    threads: int | None = None,
    overwrite: bool = False,
    progress: Progress | None = None,
) -> dict[str, Any]:
    """Write a virtual species' true map and samples of it, and return the summary.

    Parameters
    ----------
    means, widths
        The optimum and the standard deviation of its niche on each principal component.
    design, count
        "random", "regular" or "clustered", and how many samples; a regular design has about so
        many.
    clusters, radius
        For a clustered design: how many, and how far they reach in metres; by default 15 and
        20,000. Either makes that the default design, which is otherwise random.
    """
    is_clustered = clusters is not None or radius is not None
    design = design or ("clustered" if is_clustered else "random")
    design = find_name(design, surveys.DESIGNS, "design", "likelymap")
    clusters, radius = 15 if clusters is None else clusters, 20_000 if radius is None else radius
    layers, folder, workers = open_layers(layers), Path(folder), Workers(threads, progress)
    names = ["response.tif", SAMPLES, REPORT, SUMMARY]
    destination = Destination(folder, names, overwrite, layers.files)
    species = VirtualSpecies.fit(layers, means, widths, workers)
    if not 1 <= count <= species.cell_count:
        raise InputError(f"Ask for 1 to {species.cell_count:,} samples, the number of cells.")
    groups = {}
    if design == "clustered":
        sample, cluster = surveys.clustered_sample(layers, count, clusters, radius, seed, workers)
        groups["cluster"] = cluster + 1
    elif design == "regular":
        sample = surveys.regular_sample(layers, np.sqrt(species.cell_count / count), seed, workers)
    else:
        sample = surveys.random_sample(layers, count, seed, workers)
    x, y = layers.grid.centres(sample.cells)
    if len(x) == 0:
        raise InputError("The lattice missed the study area. Ask for more samples.")
    samples = pd.DataFrame(
        {"x": x, "y": y, "response": species.suitability(sample.values)} | groups
    )
    summary = as_plain_data(
        {
            "layers": layers.names,
            "species": {
                name: getattr(species, name)
                for name in ("centres", "scales", "axes", "means", "widths")
            },
            "design": design,
            "samples": len(samples),
            "notes": layers.notes,
            "seed": seed,
            "version": __version__,
        }
    )
    with destination.staged() as stage:
        painted = paint_maps(
            layers,
            lambda table: {"response": species.suitability(table.to_numpy().T)},
            [MapFile("response", ["response"])],
            stage,
            workers,
        )
        write_table(samples, stage / SAMPLES)
        views = painted_views(painted, {"response": "The true response, from 0 to 1."})
        atlas = Atlas(layers.grid, views, [Dots("Samples", samples)])
        write_page(stage / REPORT, "Virtual species", simulation_sentence(summary), summary, atlas)
        write_summary(summary, stage / SUMMARY)
    return summary


def simulation_sentence(summary: dict[str, Any]) -> str:
    return f"A made-up species, with {summary['samples']:,} {summary['design']} samples of it."
