"""Deal sites, or whole groups of them, into folds."""

import numpy as np

from likelymap.errors import InputError

DEALS = 100


def deal_sites(labels: np.ndarray, count: int, random: np.random.Generator) -> np.ndarray:
    """In turn, class by class, so that sizes and classes are as even as they can be."""
    folds = np.empty(len(labels), int)
    folds[np.lexsort((random.random(len(labels)), labels))] = np.arange(len(labels)) % count
    return folds


def deal_groups(
    groups: np.ndarray, labels: np.ndarray, count: int, random: np.random.Generator, kind: str
) -> np.ndarray:
    """The best of many even deals: fewest folds that lack a class, then the most even classes."""
    groups = np.unique(groups, return_inverse=True, axis=0)[1].ravel()
    group_count = groups.max() + 1
    if group_count < count:
        raise InputError(
            f"{group_count} {kind} cannot make {count} folds. Ask for fewer folds, or make more "
            f"{kind}."
        )
    shares = np.bincount(labels).clip(1) / count

    def faults(deal: np.ndarray) -> tuple[int, float]:
        held = class_counts(labels, deal[groups], count)
        lacking = np.sum((held == 0) & (shares >= 1))
        return int(lacking), float(np.sum((held - shares) ** 2 / shares))

    deals = (random.permutation(group_count) % count for _ in range(DEALS))
    return min(deals, key=faults)[groups]


def class_counts(labels: np.ndarray, folds: np.ndarray, count: int) -> np.ndarray:
    """Folds x classes."""
    classes = labels.max() + 1
    return np.bincount(folds * classes + labels, minlength=count * classes).reshape(count, classes)


def join_bare_folds(folds: np.ndarray, is_presence: np.ndarray) -> np.ndarray:
    """Each fold with no presence joins the smallest that has one. Dealing the presences afresh
    would part neighbours, and so flatter the scores."""
    folds = folds.copy()
    usable = np.unique(folds[is_presence])
    for bare in np.setdiff1d(folds, usable):
        folds[folds == bare] = usable[np.bincount(folds)[usable].argmin()]
    return folds


def square_blocks(positions: np.ndarray, size: float) -> np.ndarray:
    return np.floor((positions - positions.min(axis=0)) / size)


def hexagon_blocks(positions: np.ndarray, size: float) -> np.ndarray:
    """Hexagons ``size`` across the flats: the nearest centre of two staggered lattices."""
    steps = np.array([size, size * 3**0.5])
    scaled = (positions - positions.min(axis=0)) / steps
    even = np.rint(scaled)
    odd = np.floor(scaled) + 0.5
    near_even = np.sum(((scaled - even) * steps) ** 2, axis=1)
    near_odd = np.sum(((scaled - odd) * steps) ** 2, axis=1)
    return np.where((near_even <= near_odd)[:, None], even, odd)
