"""Patches of land change in the mean: maps hold probabilities, where ``growing`` holds classes."""

import numpy as np

from likelymap.kernels.compiling import kernel

# The expander counts no more neighbours than this.
MOST_BESIDE = 4
# A probability below this is not followed further.
NEGLIGIBLE = 1e-6
# A patch among n free cells goes on with probability 1 - exp(-ROOM n).
ROOM = 1.2
AROUND = (-1, -1), (-1, 0), (-1, 1), (0, -1), (0, 1), (1, -1), (1, 0), (1, 1)


@kernel
def chances_beside(new: np.ndarray, cells: np.ndarray, clumping: float) -> np.ndarray:
    """Counts x cells: how likely a cell that is not of the new class has 0 to 4 neighbours in it.

    ``new`` is each cell's probability of that class. At a ``clumping`` of 0 neighbours change
    independently, and at 1 a cell never changes without those that are likelier to.
    """
    height, width = new.shape
    chances = np.empty((MOST_BESIDE + 1, len(cells)), np.float32)
    for index in range(len(cells)):
        row, column = divmod(cells[index], width)
        own = new[row, column]
        per_rest = 1 / max(1 - own, NEGLIGIBLE)
        # A cell that has left the class is tied less to its neighbours than one yet to join it.
        together = clumping * (1 - own * own / 2)
        none, one, two, three, more = 1.0, 0.0, 0.0, 0.0, 0.0
        for down, across in AROUND:
            y, x = row + down, column + across
            if 0 <= y < height and 0 <= x < width and new[y, x] > 0:
                without_own = max(new[y, x] - own, 0) * per_rest
                chance = min(together * without_own + (1 - together) * new[y, x], 1)
                more += three * chance
                three += (two - three) * chance
                two += (one - two) * chance
                one += (none - one) * chance
                none -= none * chance
        for count, chance in enumerate((none, one, two, three, more)):
            chances[count, index] = chance
    return chances


@kernel
def step_outwards(
    front: np.ndarray,
    faintest: float,
    cells: np.ndarray,
    free: np.ndarray,
    weights: np.ndarray,
    stride: int,
    moved: np.ndarray,
) -> None:
    """Share out each cell's ``front`` among the eight that are ``stride`` away, by their weights.

    Part of it is lost where few of them are ``free``, as a patch that is hemmed in stops short.
    ``moved`` is all zeros on entry and on return, and ``weights`` is zero outside ``cells``.
    """
    height, width = free.shape
    for index in range(len(cells)):
        if front[index] <= faintest:
            continue
        row, column = divmod(cells[index], width)
        room = total = 0.0
        for down, across in AROUND:
            y, x = row + down * stride, column + across * stride
            if 0 <= y < height and 0 <= x < width:
                room += free[y, x]
                total += weights[y, x]
        if total == 0:
            continue
        share = front[index] * (1 - np.exp(-ROOM * room)) / total
        for down, across in AROUND:
            y, x = row + down * stride, column + across * stride
            if 0 <= y < height and 0 <= x < width:
                moved[y, x] += share * weights[y, x]
    arrived = moved.reshape(-1)
    for index in range(len(cells)):
        front[index] = arrived[cells[index]]
        arrived[cells[index]] = 0
