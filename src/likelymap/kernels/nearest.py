"""Exact distances from many queries to a set of points: the nearest one, and the mean.

Queries are sorted by the k-d tree leaf they fall in. A group of them then walks the tree together,
one query a lane, and skips a node whose box is too far for every lane. At a leaf the lanes turn
round: each query that is near enough is measured against all the leaf's points at once. Points
should be turned to their principal axes first, because the boxes are then much tighter.
"""

from typing import Any, NamedTuple

import numpy as np

from likelymap.kernels.compiling import inlined, kernel, plain_array
from likelymap.kernels.vectors import (
    aligned_copy,
    aligned_zeros,
    broadcast,
    count_bits,
    element,
    equal,
    less,
    load,
    lowest_bit,
    maximum,
    minimum,
    multiply_add,
    select,
    smallest,
    square_root,
    store,
)

LANES = 64
DISTANCE, PLACE, COUNT = range(3)


class PointTree(NamedTuple):
    """A complete binary tree: node i has the children 2i and 2i + 1, and the root is 1."""

    points: np.ndarray  # leaves x axes x lanes; a spare lane lies at infinity
    rows: np.ndarray  # leaves x lanes: which of the given points each is
    low: np.ndarray  # nodes x axes: the bounding boxes; an empty one lies at infinity
    high: np.ndarray
    split_axes: np.ndarray
    split_values: np.ndarray


class Lanes(NamedTuple):
    """The queries that are walking the tree together."""

    question: int
    reach: np.float32  # the squared distance beyond which nothing matters
    values: np.ndarray  # axes x lanes
    point_groups: np.ndarray
    groups: np.ndarray
    best: np.ndarray  # squared distances
    found: np.ndarray  # the nearest point's place in the tree, or the count


def build_tree(points: np.ndarray) -> PointTree:
    """Index points given as axes x points, halving each node along its most varied axis."""
    points = points.astype(np.float32)
    leaf_count = 1 << ((points.shape[1] - 1) // LANES).bit_length()
    tree = PointTree(
        aligned_copy(np.full((leaf_count, len(points), LANES), np.inf, np.float32)),
        np.zeros((leaf_count, LANES), np.int64),
        np.full((2 * leaf_count, len(points)), np.inf, np.float32),
        np.full((2 * leaf_count, len(points)), np.inf, np.float32),
        np.zeros(leaf_count, np.uint32),
        np.full(leaf_count, np.inf, np.float32),
    )

    def grow(node: int, rows: np.ndarray) -> None:
        inside = points.take(rows, axis=1)
        tree.low[node], tree.high[node] = inside.min(axis=1), inside.max(axis=1)
        if node >= leaf_count:
            tree.points[node - leaf_count, :, : len(rows)] = inside
            tree.rows[node - leaf_count, : len(rows)] = rows
        elif len(rows) <= LANES:
            grow(2 * node, rows)
        else:
            # Cut between full leaves: a half-empty leaf costs as much to scan as a full one.
            half = -(-len(rows) // (2 * LANES)) * LANES
            axis = inside.var(axis=1).argmax()
            order = np.argpartition(inside[axis], half)
            tree.split_axes[node], tree.split_values[node] = axis, inside[axis, order[half]]
            grow(2 * node, rows[order[:half]])
            grow(2 * node + 1, rows[order[half:]])

    grow(1, np.arange(points.shape[1]))
    return tree


Groups = tuple[np.ndarray, np.ndarray] | None


def nearest_distances(tree: PointTree, queries: np.ndarray, groups: Groups = None) -> np.ndarray:
    """The distance from each query (axes x queries) to its nearest point; NaN for a NaN query.

    With ``groups``, a whole number for each point and for each query, a query ignores the points
    of its own group.
    """
    return _ask(tree, queries, groups, DISTANCE, np.inf)


def nearest_rows(tree: PointTree, queries: np.ndarray) -> np.ndarray:
    """Which point is nearest to each query; the first for a NaN query."""
    return tree.rows.ravel()[np.nan_to_num(_ask(tree, queries, None, PLACE, np.inf)).astype(int)]


def count_within(
    tree: PointTree, queries: np.ndarray, radius: float, groups: Groups = None
) -> np.ndarray:
    """How many points are nearer to each query than the radius; NaN for a NaN query."""
    return _ask(tree, queries, groups, COUNT, radius)


def _ask(
    tree: PointTree, queries: np.ndarray, groups: Groups, question: int, radius: float
) -> np.ndarray:
    point_groups, query_groups = (groups[0][tree.rows].ravel(), groups[1]) if groups else ((), ())
    answers = np.empty(queries.shape[1], np.float32)
    lanes = Lanes(
        question,
        np.float32(radius**2),
        aligned_zeros(len(queries) * LANES, np.float32),
        np.array(point_groups, np.int32),
        np.zeros(LANES, np.int32),
        np.zeros(LANES, np.float32),
        np.zeros(LANES, np.float32),
    )
    _search(
        tree, plain_array(queries, np.float32), np.array(query_groups, np.int32), lanes, answers
    )
    return answers


def summed_distances(tree: PointTree, queries: np.ndarray) -> np.ndarray:
    """For each query (axes x queries), the sum of its distances to all the points."""
    sums = np.zeros((queries.shape[1], LANES), np.float32)
    filled = np.isfinite(tree.points[:, 0, 0])
    _sum_distances(aligned_copy(tree.points[filled]), plain_array(queries, np.float32), sums)
    return sums.sum(axis=1, dtype=np.float64)


@kernel
def _sum_distances(points: np.ndarray, queries: np.ndarray, sums: np.ndarray) -> None:
    infinity, zero = broadcast(np.float32(np.inf), LANES), broadcast(np.float32(0), LANES)
    for start in range(0, len(sums), LANES):
        for leaf in range(len(points)):
            for query in range(start, min(start + LANES, len(sums))):
                distances = square_root(_to_leaf(points, leaf, queries, query, len(sums)))
                real = select(less(distances, infinity), distances, zero)
                store(sums, query * LANES, load(sums, query * LANES, LANES) + real)


@kernel
def _search(
    tree: PointTree, queries: np.ndarray, groups: np.ndarray, lanes: Lanes, answers: np.ndarray
) -> None:
    count = len(answers)
    leaves, order = np.empty(count, np.uint32), np.empty(count, np.uint32)
    _sort_by_leaf(tree, queries, leaves, np.empty(len(tree.low) + 1, np.uint32), order)
    for start in range(0, count, LANES):
        for lane in range(LANES):
            query = order[min(start + lane, count - 1)]
            for axis in range(len(queries)):
                lanes.values[axis * LANES + lane] = queries[axis, query]
            if len(groups):
                lanes.groups[lane] = groups[query]
        _walk(tree, leaves[order[min(start + LANES // 2, count - 1)]], lanes)
        if lanes.question == DISTANCE:
            store(lanes.found, 0, square_root(load(lanes.best, 0, LANES)))
        for lane in range(min(LANES, count - start)):
            answers[order[start + lane]] = lanes.found[lane]


@inlined
def _sort_by_leaf(
    tree: PointTree,
    queries: np.ndarray,
    leaves: np.ndarray,
    starts: np.ndarray,
    order: np.ndarray,
) -> None:
    # Level by level, a few hundred queries at a time, so that their descents overlap in the CPU.
    for start in range(0, len(leaves), 256):
        nodes = leaves[start : start + 256]
        for query in range(len(nodes)):
            nodes[query] = 1
        while nodes[0] < len(tree.split_axes):
            for query in range(len(nodes)):
                node = nodes[query]
                value = queries[tree.split_axes[node], np.uint64(start + query)]
                nodes[query] = 2 * node + (value >= tree.split_values[node])
    for node in range(len(starts)):
        starts[node] = 0
    for leaf in leaves:
        starts[leaf + 1] += 1
    for node in range(1, len(starts)):
        starts[node] += starts[node - 1]
    for query in range(len(leaves)):
        order[starts[leaves[query]]] = query
        starts[leaves[query]] += 1


@inlined
def _walk(tree: PointTree, home: int, lanes: Lanes) -> None:
    """Visit the leaves that matter to any lane, starting at the home leaf and working outwards."""
    nothing = broadcast(np.float32(0), LANES)
    for axis in range(tree.low.shape[1]):
        values = load(lanes.values, axis * LANES, LANES)
        nothing = select(equal(values, values), nothing, values)
    store(lanes.found, 0, nothing)
    store(lanes.best, 0, nothing + broadcast(lanes.reach, LANES))
    # ``turns`` numbers the nodes of a mirrored tree, whose left branch always leads towards home.
    first_leaf = len(tree.split_axes)
    turns, height = first_leaf, 0
    while True:
        node = turns ^ ((home - first_leaf) >> height)
        near = less(_to_box(tree, node, lanes.values), load(lanes.best, 0, LANES))
        if near and height:
            step = min(height, 2)  # testing every other level prunes as much for less work
            turns, height = turns << step, height - step
            continue
        _scan_leaf(tree.points, node - first_leaf, near, lanes)
        while turns & 1:
            turns, height = turns >> 1, height + 1
        if turns == 0:
            return
        turns += 1


@inlined
def _scan_leaf(points: np.ndarray, leaf: int, near: np.uint64, lanes: Lanes) -> None:
    best = lanes.best
    while near:
        lane = np.uint32(lowest_bit(near))
        near &= near - np.uint64(1)
        distances = _to_leaf(points, leaf, lanes.values, lane, LANES)
        if len(lanes.point_groups):
            own = equal(
                load(lanes.point_groups, leaf * LANES, LANES), broadcast(lanes.groups[lane], LANES)
            )
            distances = select(own, broadcast(best[lane], LANES), distances)
        if lanes.question == COUNT:
            lanes.found[lane] += count_bits(less(distances, broadcast(lanes.reach, LANES)))
            continue
        least = smallest(distances)
        if lanes.question == PLACE and least < best[lane]:
            lanes.found[lane] = leaf * LANES + lowest_bit(equal(distances, broadcast(least, LANES)))
        best[lane] = min(best[lane], least)


@inlined
def _to_box(tree: PointTree, node: int, lanes: np.ndarray) -> Any:
    """Squared distances from every query to one box."""
    total = broadcast(np.float32(0), LANES)
    for axis in range(tree.low.shape[1]):
        values = load(lanes, axis * LANES, LANES)
        inside = maximum(values, broadcast(tree.low[np.uint64(node), axis], LANES))
        gap = values - minimum(inside, broadcast(tree.high[np.uint64(node), axis], LANES))
        total = multiply_add(gap, gap, total)
    return total


@inlined
def _to_leaf(points: np.ndarray, leaf: int, queries: np.ndarray, query: int, stride: int) -> Any:
    """Squared distances from one query to every point of a leaf."""
    axes = points.shape[1]
    total = broadcast(np.float32(0), LANES)
    for axis in range(axes):
        value = broadcast(element(queries, axis * stride + query), LANES)
        gap = load(points, (leaf * axes + axis) * LANES, LANES) - value
        total = multiply_add(gap, gap, total)
    return total
