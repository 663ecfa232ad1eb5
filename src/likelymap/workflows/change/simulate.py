"""Step a land map ahead with a fitted model."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from scipy.ndimage import distance_transform_edt
from threadpoolctl import threadpool_limits

from likelymap.change.allocation import PRUNE_FACTOR, allocate
from likelymap.change.census import Pair, class_codes
from likelymap.change.memory import check_room
from likelymap.change.model import ChangeModel, load_change
from likelymap.change.patch_survey import cell_hectares
from likelymap.change.patches import Patches
from likelymap.change.stack import Stack, open_land_maps
from likelymap.data.layers import Layers
from likelymap.data.names import find_name
from likelymap.errors import InputError, listing
from likelymap.exchange import dinamica
from likelymap.mapping.painting import CELLS_AT_ONCE
from likelymap.mapping.staging import Destination
from likelymap.mapping.workers import Progress, Workers
from likelymap.model.matching import SAMPLE, refuse_other_units
from likelymap.model.readings import check_same_legend
from likelymap.options import SEED
from likelymap.version import __version__
from likelymap.workflows.change.simulation_results import (
    SIMULATION_FILES,
    Simulation,
    write_simulation,
)

# Beyond the layers and probabilities: the maps, the allocation, and a distance transform.
BYTES_PER_CELL = 60


def simulate_change(
    model: ChangeModel | str | Path,
    start: Any,
    layers: Any,
    folder: str | Path | None = None,
    *,
    steps: int | None = None,
    replicates: int = 1,
    distances: Mapping[str, int] | None = None,
    matrix: str | Path | None = None,
    patches: str | Path | None = None,
    expander_patches: str | Path | None = None,
    expander_shares: str | Path | None = None,
    prune_factor: float = PRUNE_FACTOR,
    ignore_ranges: bool = False,
    seed: int = SEED,
    threads: int | None = None,
    overwrite: bool = False,
    progress: Progress | None = None,
) -> Simulation:
    """Change a land map step by step, at the fitted rates and in patches like the observed ones.

    Parameters
    ----------
    model
        From :func:`fit_change`, or its folder or model file.
    start, layers
        The land map to start from, and the model's layers.
    folder
        Where to write the maps, the table and the report. Left out, nothing is written.
    steps
        By default as many as the fitted period had.
    replicates
        How many runs to summarise as a probability of change.
    distances
        For a layer's name, the class to which it is the distance in metres. It is computed anew
        before each step.
    matrix, patches, expander_patches, expander_shares
        Dinamica EGO's tables, in place of what was fitted. The matrix gives the rates of one step.
        ``patches`` serves the expander too, unless that has its own.
    prune_factor
        Patches start among the best ``prune_factor`` x demand cells.
    ignore_ranges
        Go on although a layer's values barely overlap those in the fit.
    """
    workers = Workers(threads, progress)
    inputs = [Path(path) for path in (matrix, patches, expander_patches, expander_shares) if path]
    model = model if isinstance(model, ChangeModel) else load_change(model)
    steps = model.summary["steps"] if steps is None else steps
    if min(steps, replicates) < 1 or seed < 0:
        raise InputError("Give 1 or more steps and replicates, and a seed of 0 or more.")
    numeric = [name for name in model.summary["layers"] if name not in model.summary["categorical"]]
    distances = {
        find_name(name, numeric, "numeric layer", "the model"): code
        for name, code in (distances or {}).items()
    }
    stack = Stack.of(open_land_maps(start), model.match(layers))
    check_same_legend(dict(model.summary["land_classes"]), "the fitted maps", stack.maps[0])
    destination = (
        Destination(folder, SIMULATION_FILES, overwrite, [*stack.files, *inputs])
        if folder
        else None
    )
    rates, notes = _rates(model, matrix)
    tables, expander_patches = model.tables, expander_patches or patches
    shapes = Patches(
        dinamica.read_expander_shares(expander_shares) if expander_shares else tables["shares"],
        dinamica.read_patches(expander_patches) if expander_patches else tables["expander"],
        dinamica.read_patches(patches) if patches else tables["patcher"],
    )
    notes += _unlisted_notes(shapes, rates)
    per_cell = BYTES_PER_CELL + 4 * (len(stack) + len(model.transitions))
    check_room(stack.grid.width * stack.grid.height, per_cell, "Simulating")
    values = stack.read()
    first = values[0]
    present = class_codes(first[~np.isnan(first)], stack.maps[0].name)[1]
    if not set(present) & set(model.starts):
        raise InputError(
            f"{stack.maps[0].name} has none of the classes that change ({listing(model.starts)}). "
            "Give a land map with the codes that the model was fitted on."
        )
    if absent := set(distances.values()) - set(present):
        raise InputError(
            f"There is no class {listing(absent)} to measure a distance to. "
            f"Choose from: {listing(sorted(present))}."
        )
    may_change = np.isin(first, model.starts)
    if not ignore_ranges:
        places = np.flatnonzero(may_change)
        cells = values[1:].reshape(len(values) - 1, -1)[:, places[:: 1 + len(places) // SAMPLE]]
        refuse_other_units(model.summary["training_area"], stack.drivers, cells)
    ground = _Ground(model, stack.drivers, values[1:], distances, workers)
    notes += ground.replace_distances(first)
    is_unknown = may_change & ~ground.usable
    if is_unknown.any():
        notes.append(
            f"{is_unknown.sum():,} cells lack layers. They stay as they are, add nothing to the "
            "demand, and have no probability of change."
        )

    changes, rows, simulated = np.zeros(first.shape, np.float32), [], first
    with threadpool_limits(1):
        for replicate, random in enumerate(np.random.default_rng(seed).spawn(replicates)):
            classes = first
            for step in range(steps):
                demands = {
                    pair: round(rate * np.count_nonzero((classes == pair[0]) & ground.usable))
                    for pair, rate in rates.items()
                }
                placed = allocate(
                    classes,
                    ground.probabilities(classes),
                    demands,
                    shapes,
                    cell_hectares(stack),
                    seed=random,
                    prune_factor=prune_factor,
                )
                classes = placed.classes
                rows.append(placed.table.assign(replicate=replicate + 1, step=step + 1))
                if progress:
                    progress("Simulating", len(rows), replicates * steps)
            changes += classes != first
            simulated = classes if replicate == 0 else simulated
    table = pd.concat(rows, ignore_index=True)
    table["allocated"] = table["demand"] - table["remainder"]
    table = table[
        [
            "replicate",
            "step",
            "from",
            "to",
            "demand",
            "allocated",
            "remainder",
            "expanded",
            "patched",
        ]
    ]
    if remainder := int(table["remainder"].sum()):
        notes.append(
            f"Over all runs, {remainder:,} cells of demand found no cell that could change."
        )
    totals = table[table["replicate"] == 1].groupby(["from", "to"])[
        ["demand", "allocated", "remainder"]
    ]
    summary = {
        "task": "land change simulation",
        "start": stack.maps[0].name,
        "steps": steps,
        "replicates": replicates,
        "distances": distances,
        "transitions": totals.sum().reset_index().to_dict("records"),
        "fitted": model.summary["transitions"],
        "seed": seed,
        "version": __version__,
        "notes": [*notes, *stack.drivers.notes],
    }
    shares = np.where(np.isnan(first) | is_unknown, np.float32("nan"), changes / replicates)
    simulation = Simulation(summary, stack.grid, simulated, shares, table)
    if destination:
        write_simulation(simulation, destination)
    return simulation


def _rates(model: ChangeModel, matrix: str | Path | None) -> tuple[dict[Pair, float], list[str]]:
    table = dinamica.read_matrix(matrix) if matrix else model.tables["multi_step"]
    rows = zip(table["from"].tolist(), table["to"].tolist(), table["rate"].tolist(), strict=True)
    rates = {(start, end): rate for start, end, rate in rows if start != end}
    fitted = {(one.start, one.end) for one in model.transitions}
    others = listing(f"{start}:{end}" for start, end in rates if (start, end) not in fitted)
    if not fitted & set(rates):
        raise InputError("The matrix has no rate for any fitted transition. Check its class codes.")
    notes = [f"These transitions were not fitted, so they do not happen: {others}."]
    return {pair: rates[pair] for pair in rates if pair in fitted}, notes if others else []


def _unlisted_notes(shapes: Patches, rates: Mapping[Pair, float]) -> list[str]:
    notes = []
    for table, title, outcome in (
        (shapes.shares, "expander's shares", "the patcher makes all their change"),
        (shapes.expander, "expander's patches", "it adds single cells"),
        (shapes.patcher, "patcher's patches", "it adds single cells"),
    ):
        listed = set(zip(table["from"], table["to"], strict=True))
        if absent := [f"{start}:{end}" for start, end in rates if (start, end) not in listed]:
            notes.append(f"The table of the {title} lacks {listing(absent)}, so {outcome}.")
    return notes


@dataclass(frozen=True, eq=False)
class _Ground:
    """The layers in memory, of which the distances follow the land map."""

    model: ChangeModel
    layers: Layers
    values: np.ndarray
    distances: Mapping[str, int]
    workers: Workers

    def distance_to(self, is_target: np.ndarray) -> np.ndarray:
        grid, earth = self.layers.grid, self.layers.earth
        rows, columns = grid.height / 2 + np.array([0, 1, 0]), grid.width / 2 + np.array([0, 0, 1])
        corners = earth.positions(*grid.coordinates(rows, columns))
        sides = np.linalg.norm(corners[1:] - corners[0], axis=1)
        if not is_target.any():  # the class has vanished, so it is as far as can be
            return np.full(is_target.shape, np.hypot(*(sides * is_target.shape)))
        return distance_transform_edt(~is_target, sides)

    def replace_distances(self, classes: np.ndarray) -> list[str]:
        """Put the first map's distances in place of those given, with notes on any unlike them.

        A layer in other units, or for another class, would silently get the wrong weights.
        """
        notes = []
        for name, code in self.distances.items():
            given = self.values[self.layers.names.index(name)]
            known = ~np.isnan(given) & ~np.isnan(classes)
            measured = self.distance_to(classes == code)
            old, new = given[known].sum(), measured[known].sum()
            given[...] = measured
            if not new / 2 <= old <= 2 * new:
                notes.append(
                    f"{name} is unlike the distance in metres to class {code}, which replaced "
                    "it. Unless that class has since spread or shrunk much, check its units and "
                    "class."
                )
        return notes

    @cached_property
    def usable(self) -> np.ndarray:
        """The cells that have layers. Distances, once replaced, have no gaps to change that."""
        return self.layers.in_study_area(self.values)

    def probabilities(self, classes: np.ndarray) -> dict[Pair, np.ndarray]:
        for name, code in self.distances.items():
            self.values[self.layers.names.index(name)] = self.distance_to(classes == code)
        maps = {
            (one.start, one.end): np.zeros(classes.shape, np.float32)
            for one in self.model.transitions
        }

        def fill(part: tuple[int, np.ndarray]) -> None:
            start, places = part
            table = self.layers.table(
                self.values.reshape(len(self.values), -1).take(places, axis=1)
            )
            for transition, chances in self.model.probabilities(start, table).items():
                maps[start, transition.end].reshape(-1)[places] = chances

        for start in self.model.starts:
            places = np.flatnonzero(self.usable & (classes == start))
            parts = [
                (start, places[first : first + CELLS_AT_ONCE])
                for first in range(0, len(places), CELLS_AT_ONCE)
            ]
            list(Workers(self.workers.threads).each("Mapping", fill, parts))
        return maps
