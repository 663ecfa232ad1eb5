"""likelymap change compare"""

from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from likelymap.change.fitted_change import shows_fitted_change
from likelymap.change.memory import check_room
from likelymap.change.scoring import Comparison, LandMaps, Origin, score_change
from likelymap.data.grid import Grid
from likelymap.data.layer import Layer
from likelymap.data.layers import Layers
from likelymap.data.opening import LayersLike, open_layers
from likelymap.errors import InputError, listing
from likelymap.mapping.workers import Progress, Workers
from likelymap.model.readings import check_same_legend
from likelymap.notes import Note
from likelymap.options import SEED
from likelymap.recipes import Recipe
from likelymap.report.wording import counted
from likelymap.results.provenance import Command, file_of
from likelymap.results.results import Results, check_folder
from likelymap.spelling import spelled, spelling_as
from likelymap.workflows.change.comparison_page import comparison_page
from likelymap.workflows.change.simulation_files import (
    CLASS_PROBABILITY,
    Companions,
    fitted_change_of,
    simulated_file,
)

# At the peak, which is the sorting for a TOC curve.
BYTES_PER_CELL = 150
MOST_CLASSES = 256
FILES = ("figure_of_merit.csv", "fuzzy_similarity.csv", "toc.csv", "transitions.csv")
ONE_MAP = Note(
    "one-map",
    f"The simulated map has no {CLASS_PROBABILITY} of its own beside it, so it is judged alone. "
    "Another run of its model could score otherwise.",
)
UNKNOWN_PERIOD = Note(
    "unknown-period",
    "The simulated map does not say what its model was fitted on. If that was this period, the "
    "comparison is no test.",
)


@spelling_as(renamed={"folder": "output"})
def compare_change(
    before: LayersLike,
    observed: LayersLike,
    simulated: LayersLike,
    output: str | Path | None = None,
    *,
    probability: LayersLike = (),
    seed: int = SEED,
    overwrite: bool = False,
    threads: int | None = None,
    progress: Progress | None = None,
) -> Comparison:
    """Score simulated change, beside the same quantity placed at random and by distance alone.

    Parameters
    ----------
    before, observed, simulated : Layers, or what :func:`open_layers` takes
        Class maps on one grid: the start, the real later map, and the model's map or folder.
        A simulation's folder, or the map in it, is judged by the mean of all possible replicates.
    output : str or Path, optional
        A folder for the report, the summary and the tables. Left out, nothing is written.
    probability : Layers, or what :func:`open_layers` takes, optional
        Maps to draw TOC curves for, or a folder of them. One named ``probability_<from>_to_<to>``
        is scored on that transition, and any other on change of any kind.
    seed, overwrite, threads, progress : int, bool, int, callable
        As for :func:`run`.

    Returns
    -------
    Comparison

    References
    ----------
    Pontius and Si (2014), on the total operating characteristic.

    Examples
    --------
    >>> perfect = lm.compare_change("before.tif", "after.tif", "after.tif")
    >>> perfect.summary["scores"]["simulated"]["figure_of_merit"]
    1.0
    """
    workers = Workers(threads, progress)
    check_folder(output, overwrite, FILES)
    sources = [*probability] if isinstance(probability, list | tuple) else [probability]
    given = {"before": before, "after": observed, "simulated": simulated}
    recipe: Recipe = {name: file_of(source) for name, source in given.items()}
    recipe |= {"probability": list(map(file_of, sources)), "seed": seed}
    comparison, inputs = _compare(before, observed, simulated, sources, seed)
    if output is None:
        return comparison

    results = Results(
        command=Command.of("change compare", [inputs], recipe),
        findings=comparison.summary,
        page=lambda summary, views: comparison_page(comparison, inputs.grid),
        workers=workers,
        tables=comparison.tables,
    )
    return replace(comparison, summary=results.write(output, overwrite=overwrite))


def _compare(
    before: LayersLike, observed: LayersLike, simulated: LayersLike, sources: list[Any], seed: int
) -> tuple[Comparison, Layers]:
    """Also all the maps that were read."""
    path = simulated_file(simulated)
    maps = [open_layers(source) for source in (before, observed, path or simulated)]
    given = [layers for source in sources for layers in _open_probabilities(source)]
    grid = _common_grid([*maps, *given])
    first, later, ours = (opened.layers[0] for opened in maps)
    check_same_legend(first.class_names, first.name, later)
    check_room(grid.width * grid.height, BYTES_PER_CELL, "Comparing")
    companions = Companions.of(path, maps[2])
    rankings = given
    if companions.change and not any(_is_same_file(companions.change, one) for one in given):
        rankings = [companions.change, *given]
        _common_grid([maps[0], companions.change])
    inputs = [opened.layers[0] for opened in (*maps, *rankings, companions.classes) if opened]
    notes = [note for layer in inputs for note in layer.notes]
    classes = _read_classes(maps, notes)
    companions.check_start(classes.before, classes.simulated, first.name)
    if companions.classes is None:
        notes.append(ONE_MAP)
    own = companions.classes.layers[0] if companions.classes else ours
    is_fitted = _is_fitted_period(own, given, classes, grid, notes)
    chances = companions.chances() if companions.classes else None
    origin = Origin(chances, companions.may_change(grid), is_fitted)
    return score_change(classes, origin, rankings, grid, seed, notes), Layers(inputs, grid)


def _is_same_file(one: Layers, other: Layers) -> bool:
    return bool(other.files) and one.files[0].samefile(other.files[0])


def _is_fitted_period(
    simulated: Layer, rankings: list[Layers], maps: LandMaps, grid: Grid, notes: list[Note]
) -> bool | None:
    """For a simulated map that does not say, the probability maps given with it answer."""

    def was_fitted_here(layer: Layer) -> bool | None:
        fitted = fitted_change_of(layer)
        return shows_fitted_change(fitted, maps.before, maps.observed, grid) if fitted else None

    answer = was_fitted_here(simulated)
    flattered = listing(one.names[0] for one in rankings if was_fitted_here(one.layers[0]))
    if answer is None and flattered:
        return True
    if answer is None:
        notes.append(UNKNOWN_PERIOD)
    elif flattered and not answer:
        text = f"These maps were fitted on this very change, so their AUC is no test: {flattered}."
        notes.append(Note("fitted-probability", text))
    return answer


def _open_probabilities(source: LayersLike) -> Iterator[Layers]:
    # Opening a folder would pass over our own maps.
    own = Path(source).glob("probability_*_to_*.tif") if isinstance(source, str | Path) else ()
    parts: list[LayersLike] = [*sorted(own)]
    for layers in map(open_layers, parts or [source]):
        yield from (layers.with_layers([layer]) for layer in layers.layers)


def _label(layers: Layers) -> str:
    return str(layers.files[0]) if layers.files else layers.names[0]


def _common_grid(maps: list[Layers]) -> Grid:
    first = maps[0]
    for layers in maps:
        if len(layers) > 1:
            raise InputError(
                f"{_label(layers)} gives {len(layers)} layers ({listing(layers.names)}). "
                "Give each class map as one file with one band."
            )
        if not layers.grid.matches(first.grid):
            size, usual = (f"{one.grid.width} x {one.grid.height}" for one in (layers, first))
            cause = "its corners or coordinate system differ"
            if size != usual:
                cause = f"it has {size} cells, not {usual}"
            raise InputError(
                f"{_label(layers)} is not on the grid of {_label(first)}: {cause}. Resampling can "
                "look like change, so align the maps first, by nearest neighbour."
            )
    return first.grid


def _read_classes(maps: list[Layers], notes: list[Note]) -> LandMaps:
    """The three maps, with no data wherever any of them has none."""
    arrays = [layers.read()[0] for layers in maps]
    gaps = np.isnan(arrays).sum(axis=0, dtype=np.uint8)
    if gaps.all():
        raise InputError("No cell has data in all three maps. Check that they cover the same area.")
    if partial := np.count_nonzero(gaps % 3):
        text = f"Left out: {partial:,} cells that have data in only some of the three maps."
        notes.append(Note("cells-left-out", text))
    found = []
    for layers, values in zip(maps, arrays, strict=True):
        values[gaps > 0] = np.nan
        codes = pd.unique(values[gaps == 0])
        if len(codes) > MOST_CLASSES or np.any(codes % 1):
            raise InputError(
                f"{_label(layers)} is not a class map: it needs whole numbers, and at most "
                f"{MOST_CLASSES} different ones. Pass a probability map with "
                f"{spelled('probability')}."
            )
        found.append(set(codes.astype(int).tolist()))
    # A few stray cells are a slip, and many are a new class or another legend.
    most_cells = {
        code: max(int(np.sum(values == code)) for values in arrays)
        for code in set.union(*found) - set.intersection(*found)
    }
    for name, codes in zip(("first", "observed", "simulated"), found, strict=True):
        if absent := sorted(set.union(*found) - codes):
            cells = listing(counted(most_cells[code], "cell") for code in absent)
            text = (
                f"The {name} map has no class {listing(absent)}, which another map has ({cells})."
            )
            notes.append(Note("lone-classes", f"{text} Check that the maps share one legend."))
    return LandMaps(*arrays)
