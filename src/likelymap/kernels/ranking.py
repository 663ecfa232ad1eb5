"""How many of a sorted list of cuts lie below each value: the search behind splits and bins."""

import numpy as np

from likelymap.kernels.compiling import inlined
from likelymap.kernels.vectors import broadcast, count_bits, less, load

FAN_OUT = 16
# Up to this many nodes, meeting every cut with many values at once is quicker than a search.
FEW_NODES = 5


def search_tree(cuts: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Lay sorted cuts out as a 16-way tree: its keys, and where each level starts among them.

    A node holds the last cut of each of its children, so one vector comparison picks the child.
    """
    levels = []
    keys = cuts.astype(np.float32)
    while True:
        # At least one infinite key closes every level, which keeps each search within bounds.
        padding = np.full(FAN_OUT - len(keys) % FAN_OUT, np.inf, np.float32)
        levels.append(np.concatenate([keys, padding]))
        if len(levels[-1]) == FAN_OUT:
            break
        keys = levels[-1][FAN_OUT - 1 : -1 : FAN_OUT]
    levels.reverse()
    return np.concatenate(levels), np.cumsum([0] + [len(level) for level in levels[:-1]])


@inlined
def rank_values(
    keys: np.ndarray, level_starts: np.ndarray, values: np.ndarray, ranks: np.ndarray
) -> None:
    """Level by level rather than value by value, so that the searches overlap in the CPU."""
    for index in range(len(values)):
        ranks[index] = 0
    if (
        len(level_starts) <= 2
        and keys[level_starts[0] + (FEW_NODES - 1 if len(level_starts) == 2 else FAN_OUT - 1)]
        == np.inf
    ):
        start, fourth = level_starts[-1], np.float32(0)
        while fourth != np.inf:
            first, second, third, fourth = (
                keys[start],
                keys[start + 1],
                keys[start + 2],
                keys[start + 3],
            )
            start += 4
            for index in range(len(values)):
                value = values[index]
                ranks[index] += (
                    (first < value) + (second < value) + (third < value) + (fourth < value)
                )
        return
    for start in level_starts:
        for index in range(len(values)):
            node = ranks[index] * FAN_OUT
            below = less(load(keys, start + node, FAN_OUT), broadcast(values[index], FAN_OUT))
            ranks[index] = node + count_bits(below)
