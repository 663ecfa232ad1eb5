"""One step of land change: the expander grows existing patches, and the patcher starts new ones."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import partial

import numpy as np
import pandas as pd

from likelymap.change.memory import check_room
from likelymap.change.patches import SHAPE, Patches
from likelymap.errors import InputError
from likelymap.kernels.compiling import plain_array
from likelymap.kernels.growing import (
    ANYWHERE,
    EXPANDER,
    PATCHER,
    draw_turns,
    grow_patches,
    list_candidates,
)
from likelymap.options import SEED

# Beyond the inputs: the new map (4 as float32), candidates (8) and neighbour counts (1).
BYTES_PER_CELL = 13
# Patch sizes, while they are drawn.
BYTES_PER_CHANGED_CELL = 48
PRUNE_FACTOR = 10.0
# How often the expander or patcher looks for new seeds, before it passes the rest on.
ROUNDS = 4

Transition = tuple[int, int]


@dataclass(frozen=True, eq=False)
class Allocation:
    classes: np.ndarray
    # from, to, demand, expanded, patched, remainder: in cells, and the last three sum to the demand
    table: pd.DataFrame


def allocate(
    classes: np.ndarray,
    probabilities: Mapping[Transition, np.ndarray],
    demands: Mapping[Transition, int],
    patches: Patches,
    cell_hectares: float,
    *,
    seed: int | np.random.Generator = SEED,
    prune_factor: float = PRUNE_FACTOR,
) -> Allocation:
    """Change as many cells as each (from, to) demands, and none twice.

    What the expander cannot place goes to the patcher, and what that cannot place clear of the new
    class goes on any free cell. So a remainder is left only when no cell of the old class with a
    probability above zero is free.

    Parameters
    ----------
    classes
        Rows x columns, as integers or as float32 with NaN for no data. It is left as it is.
    probabilities
        For each transition, float32 of the same shape. A cell with 0 or NaN never changes. Each is
        fetched once, so the mapping may compute them on demand.
    demands
        Cells to change.
    patches
        A transition that a table lacks gets no expander share, or patches of one cell.
    seed
        Pass one generator to successive steps.
    prune_factor
        Patches start among the best ``prune_factor`` x demand cells; ``inf`` admits them all.
    """
    if not prune_factor >= 1:
        raise InputError(f"The prune factor must be 1 or more, not {prune_factor}.")
    for transition, demand in demands.items():
        _check_demand(classes, transition, demand)
    largest = min(max(demands.values(), default=0), classes.size)
    extra = int(BYTES_PER_CHANGED_CELL * largest / max(1, classes.size))
    check_room(classes.size, BYTES_PER_CELL + extra, "Simulating")
    step = _Step(plain_array(classes), np.random.default_rng(seed), prune_factor)
    rows = []
    # Transitions out of one class compete for its cells, so none may always choose first.
    for start, end in step.random.permutation(sorted(demands)).tolist():
        transition = start, end
        demand = int(demands[transition])
        expanded = patched = 0
        if demand:
            probability = probabilities.get(transition)
            if probability is None or probability.shape != classes.shape:
                raise InputError(
                    f"The transition {start} to {end} has no probability map on the class map's "
                    "grid. Give one, or leave the transition out."
                )
            place = partial(step.place, transition, plain_array(probability, np.float32))
            expanded, patched = meet_demand(place, patches, transition, demand, cell_hectares)
        rows.append((start, end, demand, expanded, patched, demand - expanded - patched))
    columns = ["from", "to", "demand", "expanded", "patched", "remainder"]
    return Allocation(step.after, pd.DataFrame(sorted(rows), columns=columns))


def meet_demand(
    place: Callable[[int, np.ndarray, int], int],
    patches: Patches,
    transition: Transition,
    demand: int,
    cell_hectares: float,
) -> tuple[int, int]:
    """The cells that the expander changed, and those that the patcher did.

    ``place(mode, shape, wanted)`` is one round of seeds, and returns how many cells it changed.
    """
    units = [cell_hectares, cell_hectares**2, 1]  # of a patch's mean size, variance and isometry
    [share] = _settings(patches.shares, transition, ["share"], [0])
    expander = _settings(patches.expander, transition, SHAPE, [0, 0, 1]) / units
    patcher = _settings(patches.patcher, transition, SHAPE, [0, 0, 1]) / units

    def in_rounds(mode: int, shape: np.ndarray, wanted: int) -> int:
        left = wanted
        for _ in range(ROUNDS):
            placed = place(mode, shape, left) if left > 0 else 0
            if placed == 0:
                break
            left -= placed
        return wanted - left

    expanded = in_rounds(EXPANDER, expander, round(min(share, 1) * demand))
    patched = in_rounds(PATCHER, patcher, demand - expanded)
    patched += in_rounds(ANYWHERE, patcher, demand - expanded - patched)
    return expanded, patched


def draw_sizes(shape: np.ndarray, count: int, most: int, random: np.random.Generator) -> np.ndarray:
    """Patch sizes in cells: lognormal, and rounded at random so that rounding keeps the mean."""
    mean, variance, _ = shape
    if mean == 0:
        return np.ones(count, np.int64)
    spread = np.log1p(variance / mean**2)
    sizes = random.lognormal(np.log(mean) - spread / 2, np.sqrt(spread), count)
    sizes += random.random(count)
    return sizes.clip(1, most, out=sizes).astype(np.int64)


class _Step:
    def __init__(
        self, before: np.ndarray, random: np.random.Generator, prune_factor: float
    ) -> None:
        self.before = before
        self.after = before.copy()
        self.random, self.prune_factor = random, prune_factor
        self.candidates = np.empty(before.size + 1, np.int64)
        self.touching = np.zeros(before.shape, np.uint8)

    def place(
        self,
        transition: Transition,
        probability: np.ndarray,
        mode: int,
        shape: np.ndarray,
        demand: int,
    ) -> int:
        """Change up to ``demand`` cells, and return how many were changed."""
        _, _, isometry = shape
        start, end = map(self.before.dtype.type, transition)
        shared = self.before, self.after, probability, start, end, mode  # by both kernels
        listing, growing = self.random.integers(1 << 62, size=2).tolist()
        count = list_candidates(*shared, listing, self.candidates)
        if count == 0:
            return 0
        # The patcher passes over seeds that its own patches have come to touch.
        seeds = self._seeds(count, demand, 2 * demand if mode == PATCHER else demand, listing)
        sizes = draw_sizes(shape, len(seeds), demand, self.random)
        return grow_patches(*shared, growing, seeds, sizes, isometry, demand, self.touching)[0]

    def _seeds(self, count: int, demand: int, wanted: int, stream: int) -> np.ndarray:
        pool = self.candidates[:count]
        pruned = count - int(min(count, self.prune_factor * demand))
        pool.partition(pruned)
        pool = pool[pruned:]
        draw_turns(pool, stream)
        pool.partition(min(wanted, len(pool)) - 1)
        pool[:wanted].sort()
        return pool[:wanted]


def _check_demand(classes: np.ndarray, transition: Transition, demand: int) -> None:
    start, end = transition
    if start == end or not (demand >= 0 and float(demand).is_integer()):
        raise InputError(
            f"Cannot change {demand} cells from class {start} to class {end}. Give two different "
            "classes and a whole number of 0 or more."
        )
    if np.any(np.array(transition).astype(classes.dtype) != transition):
        raise InputError(
            f"A map of {classes.dtype} cannot hold both class {start} and class {end}. "
            "Convert it to a larger type."
        )


def _settings(
    table: pd.DataFrame, transition: Transition, names: list[str], otherwise: list[float]
) -> np.ndarray:
    start, end = transition
    is_match = (table["from"].to_numpy() == start) & (table["to"].to_numpy() == end)
    if not is_match.any():
        return np.array(otherwise, float)
    values = np.array([table[name].to_numpy()[is_match][0] for name in names], float)
    if not np.all(np.isfinite(values) & (values >= 0)):
        raise InputError(
            f"For the transition {start} to {end}, {', '.join(names)} must be "
            "numbers of 0 or more. Correct the patch tables."
        )
    return values
