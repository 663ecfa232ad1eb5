"""Sums over all pairs of points, by distance band, without a matrix of pairs.

Points come in tiles of close neighbours: ``points`` is tiles x axes x TILE, padded with NaN, and
``boxes`` is tiles x axes x (least, greatest). Two boxes tell which few bands their pairs can fall
in. Band b holds the distances above ``edges[b]``, up to and including ``edges[b + 1]``.
"""

from typing import Any

import numpy as np

from likelymap.kernels.compiling import inlined, kernel
from likelymap.kernels.vectors import (
    broadcast,
    count_bits,
    less,
    load,
    lowest_bit,
    maximum,
    multiply_add,
    select,
    square_root,
    store,
)

TILE = 32
SHUFFLES = 128  # handled at once
SQUARED_DIFFERENCE, ROOT_DIFFERENCE, PRODUCT = range(3)
# Boxes and points round differently, which must not lose a pair that lies on an edge.
SLACK = 1e-12


@inlined
def _box_distances(boxes: np.ndarray, first: int, second: int) -> tuple[float, float]:
    nearest = farthest = 0.0
    for axis in range(boxes.shape[1]):
        ahead = boxes[second, axis, 0] - boxes[first, axis, 1]
        behind = boxes[first, axis, 0] - boxes[second, axis, 1]
        nearest += max(ahead, behind, 0.0) ** 2
        farthest += min(ahead, behind) ** 2
    return np.sqrt(nearest) * (1 - SLACK), np.sqrt(farthest) * (1 + SLACK)


@inlined
def _fill_distances(points: np.ndarray, first: int, second: int, distances: np.ndarray) -> None:
    """Within one tile, each pair appears once and the rest is NaN."""
    axes = points.shape[1]
    for point in range(TILE):
        squares = broadcast(0.0, TILE)
        for axis in range(axes):
            others = load(points, (second * axes + axis) * TILE, TILE)
            steps = others - broadcast(points[first, axis, point], TILE)
            squares = multiply_add(steps, steps, squares)
        store(distances, point * TILE, square_root(squares))
        if first == second:
            for other in range(point + 1):
                distances[point, other] = np.nan


@inlined
def _open_tiles(
    points: np.ndarray,
    boxes: np.ndarray,
    edges: np.ndarray,
    first: int,
    second: int,
    distances: np.ndarray,
) -> tuple[int, int]:
    """The range of bands that two tiles reach, with ``distances`` filled if there are any."""
    nearest, farthest = _box_distances(boxes, first, second)
    start = stop = 0
    for band in range(len(edges) - 1):
        start += edges[band + 1] < nearest
        stop += edges[band] < farthest
    if start < stop:
        _fill_distances(points, first, second, distances)
    return start, stop


@inlined
def _in_band(distances: Any, edges: np.ndarray, band: int) -> Any:
    beyond = less(broadcast(edges[band + 1], TILE), distances)
    return less(broadcast(edges[band], TILE), distances) & ~beyond


@inlined
def _term(kind: int, own: Any, others: Any) -> Any:
    if kind == PRODUCT:
        return own * others
    if kind == ROOT_DIFFERENCE:
        return square_root(maximum(own - others, others - own))
    return (own - others) * (own - others)


@kernel
def sum_pairs(
    points: np.ndarray, boxes: np.ndarray, edges: np.ndarray, values: np.ndarray, kind: int
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """For each band: its pairs, and lane by lane the sums of their distances and of a term."""
    counts = np.zeros(len(edges) - 1, np.int64)
    lengths, totals = np.zeros((len(counts), TILE)), np.zeros((len(counts), TILE))
    distances = np.empty((TILE, TILE))
    for first in range(len(points)):
        for second in range(first, len(points)):
            start, stop = _open_tiles(points, boxes, edges, first, second, distances)
            others = load(values, second * TILE, TILE)
            for band in range(start, stop):
                length, total = load(lengths, band * TILE, TILE), load(totals, band * TILE, TILE)
                count = 0
                for point in range(TILE):
                    row = load(distances, point * TILE, TILE)
                    inside = _in_band(row, edges, band)
                    term = _term(kind, broadcast(values[first * TILE + point], TILE), others)
                    count += count_bits(inside)
                    length = select(inside, length + row, length)
                    total = select(inside, total + term, total)
                counts[band] += count
                store(lengths, band * TILE, length)
                store(totals, band * TILE, total)
    return counts, lengths, totals


@kernel
def sum_shuffled_products(
    points: np.ndarray, boxes: np.ndarray, edges: np.ndarray, shuffled: np.ndarray
) -> np.ndarray:
    """Bands x SHUFFLES sums of products, from float32 values as points x SHUFFLES."""
    totals = np.zeros((len(edges) - 1, SHUFFLES))
    distances = np.empty((TILE, TILE))
    for first in range(len(points)):
        partial = np.zeros(totals.shape, np.float32)
        for second in range(first, len(points)):
            start, stop = _open_tiles(points, boxes, edges, first, second, distances)
            for band in range(start, stop):
                total = load(partial, band * SHUFFLES, SHUFFLES)
                for point in range(TILE):
                    inside = _in_band(load(distances, point * TILE, TILE), edges, band)
                    if not inside:
                        continue
                    around = broadcast(np.float32(0), SHUFFLES)
                    while inside:
                        other = second * TILE + lowest_bit(inside)
                        around += load(shuffled, other * SHUFFLES, SHUFFLES)
                        inside &= inside - np.uint64(1)
                    own = load(shuffled, (first * TILE + point) * SHUFFLES, SHUFFLES)
                    total = multiply_add(own, around, total)
                store(partial, band * SHUFFLES, total)
        totals += partial
    return totals


@kernel
def count_partners(points: np.ndarray, boxes: np.ndarray, edges: np.ndarray) -> np.ndarray:
    """Bands x points: how many other points lie in each band round each point."""
    counts = np.zeros((len(edges) - 1, len(points) * TILE))
    distances = np.empty((TILE, TILE))
    for first in range(len(points)):
        for second in range(first, len(points)):
            start, stop = _open_tiles(points, boxes, edges, first, second, distances)
            for band in range(start, stop):
                offset = band * counts.shape[1] + second * TILE
                others = broadcast(0.0, TILE)
                for point in range(TILE):
                    inside = _in_band(load(distances, point * TILE, TILE), edges, band)
                    counts[band, first * TILE + point] += count_bits(inside)
                    others = select(inside, others + broadcast(1.0, TILE), others)
                store(counts, offset, load(counts, offset, TILE) + others)
    return counts


@kernel
def largest_distance(points: np.ndarray, boxes: np.ndarray) -> float:
    largest = 0.0
    distances = np.empty((TILE, TILE))
    for first in range(len(points)):
        for second in range(len(points) - 1, first - 1, -1):
            if _box_distances(boxes, first, second)[1] > largest:
                _fill_distances(points, first, second, distances)
                for distance in distances.flat:
                    if distance > largest:
                        largest = distance
    return largest
