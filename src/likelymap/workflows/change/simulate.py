"""likelymap change simulate"""

import json
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from threadpoolctl import threadpool_limits

from likelymap.change.change_model import ChangeModel, load_change, map_tags, model_file
from likelymap.change.simulation import Simulation, SimulationOptions, SimulationSummary, run_steps
from likelymap.change.stack import Stack, open_land_maps
from likelymap.data.grid import Grid
from likelymap.data.layer import Layer
from likelymap.data.layers import Layers
from likelymap.data.opening import LayersLike
from likelymap.data.sources import ArraySource
from likelymap.mapping.output import NO_CODE, Output
from likelymap.mapping.workers import Progress, Workers
from likelymap.model.readings import check_same_legend
from likelymap.options import changed_options, from_keywords
from likelymap.report.atlas import Atlas
from likelymap.report.methods_text import Methods
from likelymap.report.page import Page
from likelymap.report.previews import View
from likelymap.report.wording import counted
from likelymap.results.provenance import Command, file_of
from likelymap.results.results import Results, check_folder
from likelymap.workflows.change.simulation_files import (
    CHANGE_PROBABILITY,
    CLASS_PROBABILITY,
    CODES_TAG,
    SIMULATED,
    SIMULATED_TAG,
    map_digest,
)

FILES = (SIMULATED, CHANGE_PROBABILITY, CLASS_PROBABILITY, "allocation.csv")
TABLE_OPTIONS = ("matrix", "patches", "expander_patches", "expander_shares")


def simulate_change(
    model: ChangeModel | str | Path,
    start: LayersLike,
    layers: LayersLike,
    folder: str | Path | None = None,
    *,
    overwrite: bool = False,
    threads: int | None = None,
    progress: Progress | None = None,
    **options: Any,
) -> Simulation:
    """Change a land map step by step, at the fitted rates and in patches like the observed ones.

    Parameters
    ----------
    model : ChangeModel, str or Path
        From :func:`fit_change`, or its folder or model file.
    start, layers : Layers, or what :func:`open_layers` takes
        The land map to start from, and the model's layers.
    folder, overwrite, threads, progress : path, bool, int, callable
        As for :func:`fit_change`.
    **options : dict
        ``seed`` as for :func:`fit`, ``ignore_ranges`` as for :func:`predict`, and those below.

    Returns
    -------
    Simulation

    Other Parameters
    ----------------
    steps : int, optional
        By default as many as the fitted period had.
    replicates : int, default=1
        How many runs to draw and count. The probabilities do not depend on it, or on the seed.
    distances : dict, optional
        For a layer's name, the class to which it is the distance in metres, computed at each step.
    matrix, patches, expander_patches, expander_shares : str or Path, optional
        Dinamica EGO's tables, in place of what was fitted. The matrix gives the rates of one step.
        ``patches`` serves the expander too, unless that has its own.
    prune_factor : float, default=10
        Patches start among the best ``prune_factor`` x demand cells.

    Examples
    --------
    >>> model = lm.fit_change("before.tif", "after.tif", "layers")
    >>> lm.simulate_change(model, "before.tif", "layers").summary["transitions"]
    [{'from': 1, 'to': 2, 'demand': 200, 'allocated': 200, 'remainder': 0}]
    """
    chosen = from_keywords(SimulationOptions, options)
    workers = Workers(threads, progress)
    check_folder(folder, overwrite, FILES)
    source = model if isinstance(model, ChangeModel) else model_file(model)
    model = source if isinstance(source, ChangeModel) else load_change(source)
    stack = Stack.of(open_land_maps(start), model.match(layers))
    check_same_legend(dict(model.summary["land_classes"]), "the fitted maps", stack.maps[0])
    with threadpool_limits(1):
        simulation = run_steps(model, stack, chosen, workers)
    if folder is None:
        return simulation

    recipe = {"model": file_of(source), "start": file_of(start), **changed_options(chosen)}
    recipe |= {name: file_of(options.get(name)) for name in TABLE_OPTIONS}
    recipe |= {"distance": recipe.pop("distances", None), "seed": chosen.seed}
    recipe |= {"use": None, "categorical": None}  # the model decides these
    grid = stack.grid
    arrays = {
        "classes": simulation.simulated,
        "change": simulation.change_probability,
        "shares": simulation.replicate_share,
        **{f"class {code}": values for code, values in simulation.class_probability.items()},
    }
    maps = [Layer(name, ArraySource(values), grid) for name, values in arrays.items()]
    results = Results(
        command=Command.of("change simulate", [stack, stack.drivers], recipe),
        findings=simulation.summary,
        page=partial(_page, grid),
        workers=workers,
        tables={"allocation": simulation.allocation},
        layers=Layers(maps, grid, needed_share=0),
        outputs=_outputs(simulation, map_tags(model)),
    )
    return replace(simulation, summary=results.write(folder, overwrite=overwrite))


def _outputs(simulation: Simulation, tags: dict[str, str]) -> list[Output]:
    classes = simulation.simulated
    codes = np.sort(pd.unique(classes[~np.isnan(classes)])).astype(int).tolist()
    land = Output(
        "simulated",
        ["simulated"],
        lambda cells: cells.table["classes"],
        storage="uint8" if codes[0] >= 0 and codes[-1] < NO_CODE else "float32",
        legend={code: f"class {code}" for code in codes},
        tags={f"CLASS_{code}": str(code) for code in codes} | tags,
        title="Simulated land",
        caption="One possible outcome: the first replicate.",
    )
    change = Output(
        "change_probability",
        ["probability of change"],
        lambda cells: cells.table["change"],
        tags=tags,
        title="Probability of change",
        caption="How likely a cell is to end in another class, over all possible replicates.",
    )
    changing = list(simulation.class_probability)
    bands = [f"class {code}" for code in changing]
    each_class = Output(
        "class_probability",
        bands,
        lambda cells: cells.table[bands],
        tags={CODES_TAG: json.dumps(changing), SIMULATED_TAG: map_digest(classes)} | tags,
    )
    outputs = [land, change, each_class]
    if (replicates := simulation.summary["replicates"]) > 1:
        shares = Output(
            "replicate_share",
            ["share of replicates"],
            lambda cells: cells.table["shares"],
            tags=tags,
            title="Share of replicates",
            caption=f"The share of {replicates} replicates in which a cell ended in another class.",
        )
        outputs.append(shares)
    return outputs


def _page(grid: Grid, summary: SimulationSummary, views: list[View]) -> Page:
    sentences = [
        f"Starting from {summary['start']}, we simulated {counted(summary['steps'], 'step')} of "
        f"land change in {counted(summary['replicates'], 'replicate')} with likelymap "
        f"{summary['version']}.",
        "In each step, a transition's demand was its rate times the cells then in its class.",
        "Change was allocated by the modelled transition probabilities, partly by expanding "
        "existing patches and partly by starting new ones.",
        "The probability of change was approximated by taking each cell's class probabilities "
        "through the same steps.",
    ]
    if renewed := ", ".join(summary["distances"]):
        sentences.append(f"Distances ({renewed}) were computed anew before each step.")
    title = f"{summary['start']} after {counted(summary['steps'], 'simulated step')}"
    lead = "This is what may happen if change goes on as modelled."
    parts = {"methods": Methods(sentences)}
    return Page(title, lead, Atlas(grid, views), template="simulation.html", parts=parts)
