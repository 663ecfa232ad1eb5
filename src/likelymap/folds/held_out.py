"""Distances from held-out rows to the training rows of their folds."""

from collections.abc import Iterator

import numpy as np

from likelymap.folds.splits import Splits
from likelymap.kernels.nearest import (
    LANES,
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
    if splits.is_plain:
        groups, tested = splits.of_row, np.concatenate(splits.tests)
        tree, queries, pairs = build_tree(points), points[:, tested], (groups, groups[tested])
        return (
            nearest_distances(tree, queries, pairs)
            if radius is None
            else count_within(tree, queries, radius, pairs)
        )
    results = []
    for train, test in splits:
        if len(test) < LANES:  # too few to repay building a tree
            rows = _each_to_all(points, test, train)
            results.append([row.min() if radius is None else np.sum(row < radius) for row in rows])
        else:
            tree, queries = build_tree(points[:, train]), points[:, test]
            results.append(
                list(
                    nearest_distances(tree, queries)
                    if radius is None
                    else count_within(tree, queries, radius)
                )
            )
    return np.concatenate(results)


def mean_held_out_distance(points: np.ndarray, splits: Splits) -> float:
    """The mean, over tests, of the mean distance to the training points."""
    means: list[float] = []
    for train, test in splits:
        if len(test) < LANES:
            means.extend(row.mean(dtype=float) for row in _each_to_all(points, test, train))
        else:
            means.extend(
                summed_distances(build_tree(points[:, train]), points[:, test]) / len(train)
            )
    return float(np.mean(means))


def _each_to_all(points: np.ndarray, rows: np.ndarray, others: np.ndarray) -> Iterator[np.ndarray]:
    return (np.sqrt(((points - points[:, row, None]) ** 2).sum(axis=0)[others]) for row in rows)
