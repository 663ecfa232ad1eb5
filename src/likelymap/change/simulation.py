"""Step a land map ahead with a fitted model."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd

from likelymap.change.allocation import PRUNE_FACTOR, Allocation, allocate
from likelymap.change.calibration import written
from likelymap.change.census import Pair, class_codes
from likelymap.change.change_model import ChangeModel
from likelymap.change.drivers import Drivers
from likelymap.change.expectation import ClassChances, chance_of_change, expected_classes
from likelymap.change.memory import check_room
from likelymap.change.patch_survey import cell_hectares
from likelymap.change.patches import Patches
from likelymap.change.rules import Rules
from likelymap.change.stack import Stack
from likelymap.data.grid import Grid
from likelymap.data.names import find_name
from likelymap.errors import InputError, listing
from likelymap.exchange import dinamica
from likelymap.mapping.workers import Workers
from likelymap.methods.settings import refuse_spelt_twice
from likelymap.model.units import SAMPLE, check_units
from likelymap.notes import Note
from likelymap.options import SEED, Options
from likelymap.summary import BaseSummary, TransitionSummary, with_notes

# Beyond the layers and probabilities: the maps, and a round of seeds or a distance transform.
BYTES_PER_CELL = 60
TOTALS = ["demand", "allocated", "remainder"]


@dataclass(frozen=True)
class SimulationOptions(Options):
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
    change_probability: np.ndarray  # how likely a cell is to end in another class
    class_probability: ClassChances  # and to end in each class that gains or loses cells
    replicate_share: np.ndarray  # the share of replicates in which it ends in another class
    allocation: pd.DataFrame  # demand, allocated and remainder for each step, in cells


def run_steps(
    model: ChangeModel, stack: Stack, options: SimulationOptions, workers: Workers
) -> Simulation:
    steps = model.summary["steps"] if options.steps is None else options.steps
    if min(steps, options.replicates) < 1 or options.seed < 0:
        raise InputError("Give 1 or more steps and replicates, and a seed of 0 or more.")
    numeric = [name for name in stack.drivers.names if name not in stack.drivers.categorical]
    refuse_spelt_twice(options.distances or {})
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
    rules = Rules(drivers, rates, patches, cell_hectares(stack), options.prune_factor)
    simulated, shares, table = _replicate(first, rules, steps, options, workers)
    chances = expected_classes(first, rules, steps, workers)
    change = chance_of_change(first, chances)
    is_unknown = np.isin(first, model.starts) & ~drivers.usable
    for values in (shares, change, *chances.values()):
        values[np.isnan(first) | is_unknown] = np.nan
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
    return Simulation(summary, stack.grid, simulated, change, chances, shares, table)


def _step(classes: np.ndarray, rules: Rules, random: np.random.Generator) -> Allocation:
    drivers = rules.drivers
    drivers.renew_distances(lambda code: drivers.distance_to(classes == code))
    counts = {}
    chances: dict[Pair, np.ndarray] = {}
    for start in drivers.model.starts:
        among = classes == start
        counts[start] = int(np.count_nonzero(among & drivers.usable))
        chances |= drivers.probabilities(start, among)
    demands = rules.demands(counts)
    placing = rules.patches, rules.cell_hectares
    return allocate(
        classes, chances, demands, *placing, seed=random, prune_factor=rules.prune_factor
    )


def _replicate(
    first: np.ndarray,
    rules: Rules,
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
            placed = _step(classes, rules, random)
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
    changing = {code for one in model.transitions for code in (one.start, one.end)}
    per_cell = BYTES_PER_CELL + 4 * (len(stack) + len(model.transitions) + 2 * len(changing))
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
        check_units(model.summary["training_area"], stack.drivers, Workers(1), sample)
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
