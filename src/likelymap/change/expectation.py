"""The mean of all the replicates that a simulation could give, worked out without drawing any.

It takes the same steps as a replicate, but a cell holds a probability for each class.
"""

from functools import partial
from itertools import groupby

import numpy as np
from scipy.ndimage import uniform_filter

from likelymap.change.allocation import meet_demand
from likelymap.change.census import Pair
from likelymap.change.drivers import Drivers
from likelymap.change.expected_patches import expected_round
from likelymap.change.rules import Rules
from likelymap.kernels.spreading import NEGLIGIBLE
from likelymap.mapping.workers import Workers

# A square that is expected to hold this many cells of a class holds any about half the time.
# Scattered cells would need log 2, but they come in patches.
EVEN_ODDS_CELLS = 1.4

ClassChances = dict[int, np.ndarray]


def expected_classes(first: np.ndarray, rules: Rules, steps: int, workers: Workers) -> ClassChances:
    """For each class that gains or loses cells, a map of how likely each cell is to end in it."""
    codes = sorted({code for pair in rules.rates for code in pair})
    chances = {code: (first == code).astype(np.float32) for code in codes}

    def metres_to(code: int) -> np.ndarray:
        chance = chances[code] if code in chances else (first == code).astype(np.float32)
        return _median_distance(chance, rules.drivers)

    for number in range(1, steps + 1):
        rules.drivers.renew_distances(metres_to)
        # Transitions out of one class compete for its cells, so they take turns to choose first.
        _step(chances, rules, sorted(rules.rates, reverse=number % 2 == 0))
        if workers.progress:
            workers.progress("Working out probabilities", number, steps)
    for values in chances.values():
        values.clip(0, 1, out=values)  # of rounding
    return chances


def chance_of_change(first: np.ndarray, chances: ClassChances) -> np.ndarray:
    """How likely each cell is to end in another class than it started in."""
    change = np.zeros_like(first)
    for code, values in chances.items():
        change += np.where(first == code, 0, values)
    return change.clip(0, 1, out=change)


def _median_distance(chance: np.ndarray, drivers: Drivers) -> np.ndarray:
    """Metres to the nearest cell of a class, when each is of it with some probability."""
    is_likely = chance > 0.5
    metres = drivers.distance_to(is_likely)
    # Of many cells that are each unlikely to be of the class, some will be.
    others = np.where(is_likely, 0, chance)
    side = drivers.cell_sides.mean()
    reach = 1
    while reach * side < metres.max():
        width = 2 * reach + 1
        count = uniform_filter(others, width, mode="constant") * width**2 - others
        np.minimum(metres, reach * side, out=metres, where=count > EVEN_ODDS_CELLS)
        reach += -(-reach // 2)
    return metres


def _step(chances: ClassChances, rules: Rules, order: list[Pair]) -> None:
    # No cell changes twice in a step, so what a class gains is not free to leave it.
    free = {start: chances[start] * rules.drivers.usable for start in {pair[0] for pair in order}}
    demands = rules.demands({start: values.sum(dtype=float) for start, values in free.items()})

    def place(
        pair: Pair, probability: np.ndarray, mode: int, shape: np.ndarray, wanted: int
    ) -> int:
        start, end = pair
        cells = np.flatnonzero((free[start] > NEGLIGIBLE) & (probability > 0))
        if len(cells) == 0:
            return 0
        ground = cells, free[start].take(cells), probability.take(cells), chances[end]
        taken = expected_round(*ground, mode, shape, wanted, rules.prune_factor)
        free[start].ravel()[cells] -= taken
        chances[start].ravel()[cells] -= taken
        chances[end].ravel()[cells] += taken
        return round(taken.sum(dtype=float))

    for start, pairs in groupby(order, key=lambda pair: pair[0]):
        probabilities = rules.drivers.probabilities(start, free[start] > NEGLIGIBLE)
        for pair in pairs:
            one_round = partial(place, pair, probabilities.pop(pair))
            meet_demand(one_round, rules.patches, pair, demands[pair], rules.cell_hectares)
