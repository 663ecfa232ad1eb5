"""Step a land map ahead with a fitted model."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import cached_property, partial
from pathlib import Path

import numpy as np
import pandas as pd
from scipy.ndimage import distance_transform_edt

from likelymap.change.allocation import PRUNE_FACTOR, Allocation, allocate
from likelymap.change.calibration import written
from likelymap.change.census import Pair, class_codes
from likelymap.change.change_model import ChangeModel
from likelymap.change.memory import check_room
from likelymap.change.patch_survey import cell_hectares
from likelymap.change.patches import Patches
from likelymap.change.stack import Stack
from likelymap.data.cells import Cells, Places
from likelymap.data.grid import Grid
from likelymap.data.layers import Layers
from likelymap.data.names import find_name
from likelymap.errors import InputError, listing
from likelymap.exchange import dinamica
from likelymap.mapping.painting import CELLS_AT_ONCE
from likelymap.mapping.workers import Workers
from likelymap.model.matching import SAMPLE, refuse_other_units
from likelymap.notes import Note
from likelymap.options import SEED
from likelymap.summary import BaseSummary, TransitionSummary, with_notes

# Beyond the layers and probabilities: the maps, the allocation, and a distance transform.
BYTES_PER_CELL = 60
TOTALS = ["demand", "allocated", "remainder"]


@dataclass(frozen=True)
class SimulationOptions:
    steps: int | None = None
    replicates: int = 1
    distances: Mapping[str, int] | None = None
    matrix: str | Path | None = None
    patches: str | Path | None = None
    expander_patches: str | Path | None = None
    expander_shares: str | Path | None = None
    prune_factor: float = PRUNE_FACTOR
    ignore_ranges: bool = False
    seed: int = SEED


class SimulationSummary(BaseSummary):
    task: str
    start: str
    steps: int
    replicates: int
    distances: dict[str, int]
    transitions: list[dict[str, int]]  # the first replicate's totals
    fitted: list[TransitionSummary]
    seed: int


@dataclass(frozen=True, eq=False)
class Simulation:
    """What :func:`simulate_change` returns. The maps are rows x columns, with NaN for no data."""

    summary: SimulationSummary
    grid: Grid
    simulated: np.ndarray  # the first replicate's last map
    change_probability: np.ndarray  # the share of replicates that end in another class
    allocation: pd.DataFrame  # demand, allocated and remainder for each step, in cells


def run_steps(
    model: ChangeModel, stack: Stack, options: SimulationOptions, workers: Workers
) -> Simulation:
    steps = model.summary["steps"] if options.steps is None else options.steps
    if min(steps, options.replicates) < 1 or options.seed < 0:
        raise InputError("Give 1 or more steps and replicates, and a seed of 0 or more.")
    numeric = [name for name in stack.drivers.names if name not in stack.drivers.categorical]
    distances = {
        find_name(name, numeric, "numeric layer", "the model"): code
        for name, code in (options.distances or {}).items()
    }
    rates, notes = _rates(model, options.matrix)
    patches = _patches(model, options)
    notes += _unlisted_notes(patches, rates)
    first, values = _read(model, stack, options)
    drivers = Drivers(model, stack.drivers, values, distances, Workers(workers.threads))
    notes += drivers.replace_distances(first)
    place = partial(allocate, prune_factor=options.prune_factor)

    def step(classes: np.ndarray, random: np.random.Generator) -> Allocation:
        demands = {
            pair: round(rate * np.count_nonzero((classes == pair[0]) & drivers.usable))
            for pair, rate in rates.items()
        }
        chances = drivers.probabilities(classes)
        return place(classes, chances, demands, patches, cell_hectares(stack), seed=random)

    simulated, shares, table = _replicate(first, step, steps, options, workers)
    is_unknown = np.isin(first, model.starts) & ~drivers.usable
    shares[np.isnan(first) | is_unknown] = np.nan
    if is_unknown.any():
        text = (
            f"{is_unknown.sum():,} cells lack layers. They stay as they are, add nothing to the "
            "demand, and have no probability of change."
        )
        notes.append(Note("cells-without-layers", text))
    if remainder := table["remainder"].sum():
        text = f"Over all runs, {remainder:,} cells of demand found no cell that could change."
        notes.append(Note("unmet-demand", text))
    totals = table[table["replicate"] == 1].groupby(["from", "to"])[TOTALS].sum()
    summary: SimulationSummary = {
        "task": "land change simulation",
        "start": stack.maps[0].name,
        "steps": steps,
        "replicates": options.replicates,
        "distances": distances,
        "transitions": totals.reset_index().to_dict("records"),
        "fitted": model.summary["transitions"],
        "seed": options.seed,
        **with_notes([*notes, *stack.drivers.notes]),
    }
    return Simulation(summary, stack.grid, simulated, shares, table)


def _replicate(
    first: np.ndarray,
    step: Callable[[np.ndarray, np.random.Generator], Allocation],
    steps: int,
    options: SimulationOptions,
    workers: Workers,
) -> tuple[np.ndarray, np.ndarray, pd.DataFrame]:
    """The first run's last map, the share of runs that change each cell, and all the counts."""
    changes = np.zeros(first.shape, np.float32)
    rows = []
    streams = np.random.default_rng(options.seed).spawn(options.replicates)
    for replicate, random in enumerate(streams, 1):
        classes = first
        for number in range(1, steps + 1):
            placed = step(classes, random)
            classes = placed.classes
            rows.append(placed.table.assign(replicate=replicate, step=number))
            if workers.progress:
                workers.progress("Simulating", len(rows), options.replicates * steps)
        changes += classes != first
        if replicate == 1:
            simulated = classes
    table = pd.concat(rows, ignore_index=True)
    table["allocated"] = table["demand"] - table["remainder"]
    columns = ["replicate", "step", "from", "to", *TOTALS, "expanded", "patched"]
    return simulated, changes / options.replicates, table[columns]


def _read(
    model: ChangeModel, stack: Stack, options: SimulationOptions
) -> tuple[np.ndarray, np.ndarray]:
    """The land map and the layers, if they fit in memory and suit the model."""
    per_cell = BYTES_PER_CELL + 4 * (len(stack) + len(model.transitions))
    check_room(stack.grid.width * stack.grid.height, per_cell, "Simulating")
    values = stack.read()
    first = values[0]
    layers = values[1:]
    _, present = class_codes(first[~np.isnan(first)], stack.maps[0].name)
    if not set(present) & set(model.starts):
        raise InputError(
            f"{stack.maps[0].name} has none of the classes that change ({listing(model.starts)}). "
            "Give a land map with the codes that the model was fitted on."
        )
    if absent := set((options.distances or {}).values()) - set(present):
        raise InputError(
            f"There is no class {listing(absent)} to measure a distance to. "
            f"Choose from: {listing(sorted(present))}."
        )
    if not options.ignore_ranges:
        may_change = np.flatnonzero(np.isin(first, model.starts))
        sample = layers.reshape(len(layers), -1)[:, may_change[:: 1 + len(may_change) // SAMPLE]]
        refuse_other_units(model.summary["training_area"], stack.drivers, sample)
    return first, layers


def _rates(model: ChangeModel, matrix: str | Path | None) -> tuple[dict[Pair, float], list[Note]]:
    table = dinamica.read_matrix(matrix) if matrix else model.tables["multi_step"]
    rows = table[["from", "to", "rate"]].itertuples(index=False)
    offered = {(start, end): rate for start, end, rate in rows if start != end}
    fitted = {(one.start, one.end) for one in model.transitions}
    rates = {pair: rate for pair, rate in offered.items() if pair in fitted}
    if not rates:
        raise InputError("The matrix has no rate for any fitted transition. Check its class codes.")
    others = listing(written(pair for pair in offered if pair not in fitted))
    text = f"These transitions were not fitted, so they do not happen: {others}."
    return rates, [Note("not-fitted", text)] if others else []


def _patches(model: ChangeModel, options: SimulationOptions) -> Patches:
    shares = options.expander_shares
    expander = options.expander_patches or options.patches
    return Patches(
        dinamica.read_expander_shares(shares) if shares else model.tables["shares"],
        dinamica.read_patches(expander) if expander else model.tables["expander"],
        dinamica.read_patches(options.patches) if options.patches else model.tables["patcher"],
    )


def _unlisted_notes(patches: Patches, rates: Mapping[Pair, float]) -> list[Note]:
    notes = []
    for table, title, outcome in (
        (patches.shares, "expander's shares", "the patcher makes all their change"),
        (patches.expander, "expander's patches", "it adds single cells"),
        (patches.patcher, "patcher's patches", "it adds single cells"),
    ):
        listed = set(zip(table["from"], table["to"], strict=True))
        if absent := listing(written(pair for pair in rates if pair not in listed)):
            text = f"The table of the {title} lacks {absent}, so {outcome}."
            notes.append(Note("unlisted-transitions", text))
    return notes


@dataclass(frozen=True, eq=False)
class Drivers:
    """The layers in memory, of which the distances follow the land map."""

    model: ChangeModel
    layers: Layers
    values: np.ndarray
    distances: Mapping[str, int]
    workers: Workers

    def distance_to(self, is_target: np.ndarray) -> np.ndarray:
        grid = self.layers.grid
        rows = grid.height / 2 + np.array([0, 1, 0])
        columns = grid.width / 2 + np.array([0, 0, 1])
        corners = self.layers.earth.positions(*grid.coordinates(rows, columns))
        sides = np.linalg.norm(corners[1:] - corners[0], axis=1)
        if not is_target.any():  # the class has vanished, so it is as far as can be
            return np.full(is_target.shape, np.hypot(*(sides * is_target.shape)))
        return distance_transform_edt(~is_target, sides)

    def replace_distances(self, classes: np.ndarray) -> list[Note]:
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
                text = (
                    f"{name} is unlike the distance in metres to class {code}, which replaced it. "
                    "Unless that class has since spread or shrunk much, check its units and class."
                )
                notes.append(Note("unlike-distance", text))
        return notes

    @cached_property
    def usable(self) -> np.ndarray:
        """The cells that have layers. Distances, once replaced, have no gaps to change that."""
        return self.layers.in_study_area(self.values)

    def probabilities(self, classes: np.ndarray) -> dict[Pair, np.ndarray]:
        for name, code in self.distances.items():
            self.values[self.layers.names.index(name)] = self.distance_to(classes == code)
        pairs = [(one.start, one.end) for one in self.model.transitions]
        maps = {pair: np.zeros(classes.shape, np.float32) for pair in pairs}

        def fill(start: int, part: np.ndarray) -> None:
            table = self.layers.table(self.values.reshape(len(self.values), -1).take(part, axis=1))
            cells = Cells(table, partial(Places.of_cells, part, self.layers.earth))
            for transition, chances in self.model.probabilities(start, cells).items():
                maps[start, transition.end].reshape(-1)[part] = chances

        for start in self.model.starts:
            mine = np.flatnonzero(self.usable & (classes == start))
            parts = [mine[at : at + CELLS_AT_ONCE] for at in range(0, len(mine), CELLS_AT_ONCE)]
            list(self.workers.each("Mapping", partial(fill, start), parts))
        return maps
