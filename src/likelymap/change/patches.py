"""The sizes and shapes of patches of change, and how they are estimated from two maps."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy import ndimage

from likelymap.kernels.growing import ANYWHERE, grow_patches

NEIGHBOURS = np.ones((3, 3), bool)
SHAPE = ["mean_size", "size_variance", "isometry"]
TRIAL_ISOMETRIES = np.linspace(0.25, 2, 8)
TRIAL_PATCHES = 100
# Two cells have only one shape, and very large patches would take long to imitate.
TRIAL_SIZES = 3, 2000
TRIAL_WIDTH = 201


@dataclass(frozen=True, eq=False)
class Patches:
    """Three tables, in the forms that ``likelymap.exchange.dinamica`` reads and writes."""

    shares: pd.DataFrame  # from, to, share: the part of the change that the expander makes
    expander: pd.DataFrame  # from, to, mean_size, size_variance, isometry; sizes in hectares
    patcher: pd.DataFrame  # the same


def estimate_patches(
    before: np.ndarray,
    after: np.ndarray,
    transitions: Iterable[tuple[int, int]],
    cell_hectares: float,
) -> Patches:
    """Measure the patches of each (from, to) between two class maps. NaN is no data.

    A patch is a group of cells with one transition that touch at sides or corners. It is the
    expander's if it touches the new class on the first map, and otherwise the patcher's. Where
    there are none to measure, the tables give single cells.
    """
    shares = []
    expander: list[tuple[float, ...]] = []
    patcher: list[tuple[float, ...]] = []
    for start, end in transitions:
        changed = (before == start) & (after == end)
        labels, count = ndimage.label(changed, NEIGHBOURS)
        members = labels[changed] - 1
        sizes = np.bincount(members, minlength=count)
        neighbours = ndimage.correlate(changed.view(np.uint8), NEIGHBOURS, mode="constant") - 1
        pairs = np.bincount(members, neighbours[changed], count) / 2
        is_beside = ndimage.maximum_filter(before == end, 3)
        expands = np.bincount(members, is_beside[changed], count) > 0
        shares.append((start, end, sizes[expands].sum() / max(1, int(sizes.sum()))))
        for rows, chosen in ((expander, expands), (patcher, ~expands)):
            hectares = cell_hectares * (sizes[chosen] if chosen.any() else np.ones(1))
            isometry = _matching_isometry(sizes[chosen], pairs[chosen])
            rows.append((start, end, hectares.mean(), hectares.var(), isometry))
    columns = ["from", "to", *SHAPE]
    return Patches(
        pd.DataFrame(shares, columns=["from", "to", "share"]),
        pd.DataFrame(expander, columns=columns),
        pd.DataFrame(patcher, columns=columns),
    )


def _matching_isometry(sizes: np.ndarray, pairs: np.ndarray) -> float:
    """The isometry at which patches of these sizes, grown on even ground, are as compact.

    Compactness is the number of pairs of adjoining cells.
    """
    usable = np.flatnonzero((sizes >= TRIAL_SIZES[0]) & (sizes <= TRIAL_SIZES[1]))
    if len(usable) == 0:
        return 1.0
    # Evenly through the sizes; a few patches are each grown several times.
    ranks = np.linspace(0, len(usable), TRIAL_PATCHES, endpoint=False).astype(int)
    chosen = usable[np.argsort(sizes[usable], kind="stable")[ranks]]
    empty = np.zeros((TRIAL_WIDTH, TRIAL_WIDTH), np.float32)
    even = np.ones_like(empty)
    touching = empty.astype(np.uint8)
    centre = np.array([empty.size // 2])
    old, new = np.float32(0), np.float32(1)
    grown = np.zeros(len(TRIAL_ISOMETRIES))
    for stream, size in enumerate(sizes[chosen].tolist()):
        one_patch = np.array([size])
        for index, isometry in enumerate(TRIAL_ISOMETRIES):
            ground = empty, empty.copy(), even, old, new, ANYWHERE, stream
            grown[index] += grow_patches(*ground, centre, one_patch, isometry, size, touching)[1]
    return float(np.interp(pairs[chosen].sum(), np.maximum.accumulate(grown), TRIAL_ISOMETRIES))
