"""Distances from held-out rows to the training rows of their folds."""

from collections.abc import Iterator

import numpy as np

from likelymap.folds.splits import Splits
from likelymap.kernels.nearest import (
    LANES,
    Groups,
    PointTree,
    build_tree,
    count_within,
    nearest_distances,
    summed_distances,
)


def held_out_distances(
    points: np.ndarray, splits: Splits, radius: float | None = None
) -> np.ndarray:
    """For each test of each fold in turn: the distance to the nearest training point (axes x
    points), or with a ``radius`` how many lie within it."""

    def search(tree: PointTree, queries: np.ndarray, groups: Groups = None) -> np.ndarray:
        if radius is None:
            return nearest_distances(tree, queries, groups)
        return count_within(tree, queries, radius, groups)

    if splits.is_plain:
        folds = splits.of_row
        tested = np.concatenate(splits.tests)
        return search(build_tree(points), points[:, tested], (folds, folds[tested]))
    results = []
    for train, test in splits:
        if len(test) < LANES:  # too few to repay building a tree
            rows = _each_to_all(points, test, train)
            found = [row.min() if radius is None else np.sum(row < radius) for row in rows]
            results.append(np.array(found))
        else:
            results.append(search(build_tree(points[:, train]), points[:, test]))
    return np.concatenate(results)


def mean_held_out_distance(points: np.ndarray, splits: Splits) -> float:
    """The mean, over tests, of the mean distance to the training points."""
    means: list[float] = []
    for train, test in splits:
        if len(test) < LANES:
            means.extend(row.mean(dtype=float) for row in _each_to_all(points, test, train))
        else:
            sums = summed_distances(build_tree(points[:, train]), points[:, test])
            means.extend(sums / len(train))
    return float(np.mean(means))


def _each_to_all(points: np.ndarray, rows: np.ndarray, others: np.ndarray) -> Iterator[np.ndarray]:
    return (np.sqrt(((points - points[:, row, None]) ** 2).sum(axis=0)[others]) for row in rows)
