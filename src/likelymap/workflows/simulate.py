"""A virtual species on real layers, and a survey of it."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from likelymap.data.layers import Layers
from likelymap.data.names import find_name
from likelymap.data.opening import LayersLike, open_layers
from likelymap.errors import InputError
from likelymap.mapping.output import Output
from likelymap.mapping.workers import Progress, Workers
from likelymap.options import SEED, Options, changed_options, from_keywords
from likelymap.report.atlas import Atlas, Dots
from likelymap.report.page import Page
from likelymap.results.provenance import Command
from likelymap.results.results import Results, check_folder, deliver
from likelymap.simulation import surveys
from likelymap.simulation.species import VirtualSpecies
from likelymap.summary import BaseSummary, with_notes

DESCRIBED = ("centres", "scales", "axes", "means", "widths")


class SpeciesSummary(BaseSummary):
    layers: list[str]
    species: dict[str, list]
    design: str
    samples: int
    seed: int


@dataclass(frozen=True)
class SurveyOptions(Options):
    design: str | None = None
    count: int = 100
    clusters: int | None = None
    radius: float | None = None
    seed: int = SEED

    def __post_init__(self) -> None:
        if self.scheme != "clustered":
            self.refuse(
                ["clusters", "radius"], f"for the clustered design, and this is {self.scheme}"
            )

    @property
    def scheme(self) -> str:
        """The design that was named, or else the one that the other options imply."""
        implied = "random" if self.clusters is None and self.radius is None else "clustered"
        return find_name(self.design or implied, surveys.DESIGNS, "design", "likelymap")


def simulate(
    layers: LayersLike,
    folder: str | Path | None = None,
    *,
    means: Sequence[float] = (3, 1),
    widths: Sequence[float] = (2, 2),
    threads: int | None = None,
    overwrite: bool = False,
    progress: Progress | None = None,
    **options: Any,
) -> SpeciesSummary | Any:
    """Make up a species on some layers, and give its true map and samples of it.

    Parameters
    ----------
    layers, folder, threads, overwrite, progress : LayersLike, path, int, bool, callable
        As for :func:`run`.
    means, widths : list of float, default=(3, 1) and (2, 2)
        The optimum and the standard deviation of its niche on each principal component.
    **options : dict
        Of the survey: its ``design`` ("random", "regular" or "clustered"), about how many samples
        (``count``, 100) and the ``seed``. Giving ``clusters`` (15) or their ``radius`` in metres
        (20,000) makes the default design clustered, which is otherwise random.

    Returns
    -------
    dict or Results
        The folder's summary; or with no folder, the results, ready to write.

    References
    ----------
    Leroy et al. (2016), on virtual species.

    Examples
    --------
    >>> samples = lm.simulate("layers", count=20, clusters=4, radius=500).tables["samples"]
    >>> len(samples), list(samples)
    (20, ['x', 'y', 'response', 'cluster'])
    """
    survey = from_keywords(SurveyOptions, options)
    workers = Workers(threads, progress)
    design = survey.scheme
    check_folder(folder, overwrite, ["response.tif", "samples.csv"])
    layers = open_layers(layers).judged(workers)
    species = VirtualSpecies.fit(layers, means, widths, workers)
    samples = _samples(species, layers, survey, workers)
    summary: SpeciesSummary = {
        "layers": layers.names,
        "species": {name: getattr(species, name) for name in DESCRIBED},
        "design": design,
        "samples": len(samples),
        "seed": survey.seed,
        **with_notes(layers.notes),
    }
    response = Output(
        "response",
        ["response"],
        lambda cells: species.suitability(cells.table.to_numpy().T),
        caption="The true response, from 0 to 1.",
    )
    # Any class layer has been left out, and the command has no word for one.
    recipe = changed_options(survey) | {"seed": survey.seed, "categorical": None}
    recipe |= {"means": ",".join(map(str, means)), "widths": ",".join(map(str, widths))}
    lead = simulation_sentence(summary)
    dots = [Dots("Samples", samples)]
    results = Results(
        command=Command.of("simulate", [layers], recipe),
        findings=summary,
        page=lambda summary, views: Page("Virtual species", lead, Atlas(layers.grid, views, dots)),
        workers=workers,
        tables={"samples": samples},
        layers=layers,
        outputs=[response],
    )
    return deliver(results, folder, overwrite)


def simulation_sentence(summary: SpeciesSummary) -> str:
    return f"A made-up species, with {summary['samples']:,} {summary['design']} samples of it."


def _samples(
    species: VirtualSpecies, layers: Layers, survey: SurveyOptions, workers: Workers
) -> pd.DataFrame:
    count, seed = survey.count, survey.seed
    if not 1 <= count <= species.cell_count:
        raise InputError(f"Ask for 1 to {species.cell_count:,} samples, the number of cells.")
    groups = {}
    if survey.scheme == "clustered":
        clusters = 15 if survey.clusters is None else survey.clusters
        radius = 20_000 if survey.radius is None else survey.radius
        sample, cluster = surveys.clustered_sample(layers, count, clusters, radius, seed, workers)
        groups["cluster"] = cluster + 1
    elif survey.scheme == "regular":
        sample = surveys.regular_sample(layers, np.sqrt(species.cell_count / count), seed, workers)
    else:
        sample = surveys.random_sample(layers, count, seed, workers)
    x, y = layers.grid.centres(sample.cells)
    if len(x) == 0:
        raise InputError("The lattice missed the study area. Ask for more samples.")
    return pd.DataFrame({"x": x, "y": y, "response": species.suitability(sample.values)} | groups)
