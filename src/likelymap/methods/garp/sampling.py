"""Which rows a run sees, and which runs are kept."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np

from likelymap.methods.garp.genes import CONCLUSION

if TYPE_CHECKING:  # presampling alone need not load scikit-learn
    from likelymap.methods.garp.rule_lists import RuleLists

# The most rows of a class in one of many runs, and in a single run.
ROWS_PER_CLASS, ROWS_PER_CLASS_ALONE = 768, 16_384


def presample(
    pools: Sequence[np.ndarray], total: int, replace: bool, random: np.random.Generator
) -> list[np.ndarray]:
    """The manual's presampling: ``total`` rows in equal proportions from each class's pool.

    Without replacement, the rarest class limits them all.
    """
    filled = [pool for pool in pools if len(pool)]
    sizes = np.diff(np.arange(len(filled) + 1) * max(total, len(filled)) // len(filled))
    shares = iter(sizes if replace else np.minimum(sizes, min(map(len, filled))))
    return [random.choice(pool, next(shares), replace) if len(pool) else pool for pool in pools]


def draw_rows(
    pools: Sequence[np.ndarray],
    random: np.random.Generator,
    presampled: int | None,
    replace: bool,
    is_one_of_many: bool,
) -> list[np.ndarray]:
    """Rows of each class in random order: presampled, a bootstrap sample, or all there are."""
    if presampled is not None:
        return presample(pools, presampled, replace, random)
    most = ROWS_PER_CLASS if is_one_of_many else ROWS_PER_CLASS_ALONE
    return [random.choice(pool, min(len(pool), most), is_one_of_many) for pool in pools]


def best_subset(
    lists: RuleLists, cells: np.ndarray, background: np.ndarray, held_out: Sequence[np.ndarray]
) -> np.ndarray:
    """Of the fifth of the lists with least omission, the middle half by commission."""
    omission, commission = np.empty((2, len(lists)))
    for number, presences in enumerate(held_out):
        one = lists.take(np.array([number]))
        says_present = one.sum_first(cells, one.rules[:, [CONCLUSION]])[0]
        omission[number] = np.sum(1 - says_present[presences]) / max(1, len(presences))
        commission[number] = says_present[background].mean()
    sound = np.argsort(omission, kind="stable")[: max(1, round(len(lists) / 5))]
    kept = -(-len(sound) // 2)
    first = max(0, int(np.ceil(len(sound) // 2 - kept / 2)))
    return sound[np.argsort(commission[sound], kind="stable")][first : first + kept]
