"""Seeds and growth of patches of land change.

A candidate is one 64-bit number: a positive float32 above the cell's number. Such numbers sort as
their floats do, so NumPy can select among them in place.
"""

import heapq
from typing import Any

import numpy as np

from likelymap.kernels.compiling import inlined, kernel
from likelymap.kernels.drawing import mixed

# Where a patch may start: beside the new class, away from it, or anywhere.
EXPANDER, PATCHER, ANYWHERE = 0, 1, 2
# Zero would stop a patch at its first junction.
LEAST_ISOMETRY = 1e-3
LOW_HALF = 0xFFFFFFFF
MULTIPLIER = 0x45D9F3B
INVERSE = pow(MULTIPLIER, -1, 1 << 32)


@inlined
def _shuffled(number: int, multiplier: int) -> int:
    """A permutation of 32-bit numbers, which the multiplier's inverse undoes."""
    number = (number ^ (number >> 16)) * multiplier & LOW_HALF
    number = (number ^ (number >> 16)) * multiplier & LOW_HALF
    return number ^ (number >> 16)


@inlined
def _packed(value: Any, cell: int) -> Any:
    return np.int64(np.float32(value).view(np.uint32)) << 32 | cell


@kernel
def list_candidates(
    before: np.ndarray,
    after: np.ndarray,
    probability: np.ndarray,
    start: Any,
    end: Any,
    mode: int,
    stream: int,
    candidates: np.ndarray,
) -> int:
    """List the cells where a patch may start, by score, and return how many there are.

    Their numbers are shuffled, so that equal scores favour no side of the map.
    """
    height, width = after.shape
    in_column, packed = np.zeros(width + 2, np.uint8), np.empty(width, np.int64)
    count = 0
    for row in range(height):
        # At the map's edge the row stands in for its missing neighbour, and counts for nothing.
        above, here, below = after[max(row - 1, 0)], after[row], after[min(row + 1, height - 1)]
        has_above, has_below = row > 0, row < height - 1
        for column in range(width):
            in_column[column + 1] = (
                ((above[column] == end) & has_above)
                + (here[column] == end)
                + ((below[column] == end) & has_below)
            )
        earlier, chances = before[row], probability[row]
        for column in range(width):
            beside = in_column[column] + in_column[column + 1] + in_column[column + 2]
            quarters = min(beside, 4) if mode == EXPANDER else 4 * (mode == ANYWHERE or beside == 0)
            score = chances[column] * np.float32(quarters) * np.float32(0.25)
            is_free = (here[column] == start) & (earlier[column] == start) & (score > 0)
            number = _shuffled((row * width + column + stream) & LOW_HALF, MULTIPLIER)
            packed[column] = _packed(score, number) if is_free else 0
        for column in range(width):
            candidates[count] = packed[column]
            count += packed[column] != 0
    return count


@kernel
def draw_turns(candidates: np.ndarray, stream: int) -> None:
    """Replace scores by waiting times. In their order, cells are drawn in proportion to score."""
    for index in range(len(candidates)):
        cell = (_shuffled(candidates[index] & LOW_HALF, INVERSE) - stream) & LOW_HALF
        score = np.uint32(candidates[index] >> 32).view(np.float32)
        candidates[index] = _packed(abs(np.log(1 - mixed(stream, cell))) / score, cell)


@inlined
def _count_beside(after: np.ndarray, row: int, column: int, end: Any) -> int:
    count = 0
    for near_row in range(max(row - 1, 0), min(row + 2, after.shape[0])):
        for near_column in range(max(column - 1, 0), min(column + 2, after.shape[1])):
            count += after[near_row, near_column] == end
    return count


@kernel
def grow_patches(
    before: np.ndarray,
    after: np.ndarray,
    probability: np.ndarray,
    start: Any,
    end: Any,
    mode: int,
    stream: int,
    seeds: np.ndarray,
    sizes: np.ndarray,
    isometry: float,
    demand: int,
    touching: np.ndarray,
) -> tuple[int, int]:
    """Grow a patch from each seed in turn, until ``demand`` cells of ``after`` have changed.

    Returns the cells changed, and the pairs of adjoining cells within patches. ``touching`` is all
    zeros on entry and on return; meanwhile it counts each cell's neighbours in the growing patch.

    Each cell at the patch's edge waits an exponential time, drawn afresh when its weight changes.
    The first to finish is then a draw in proportion to weight, without summing over the edge.
    """
    height, width = after.shape
    pull = max(isometry, LEAST_ISOMETRY) ** np.arange(9.0)
    edge = [(0.0, 0, 0, 0)]
    placed = pairs = draws = 0
    for index in range(len(seeds)):
        if placed == demand:
            break
        goal = min(placed + sizes[index], demand)
        row, column = divmod(seeds[index] & LOW_HALF, width)
        edge.clear()
        edge.append((0.0, row, column, 0))
        while placed < goal and len(edge):
            now, row, column, links = heapq.heappop(edge)
            if links != touching[row, column]:
                continue  # a later draw has replaced this one
            touching[row, column] = 0
            if after[row, column] != start:
                continue
            if mode == PATCHER and _count_beside(after, row, column, end) > links:
                continue  # it would join another patch
            after[row, column] = end
            placed += 1
            pairs += links
            if placed == goal:
                break
            for y in range(max(row - 1, 0), min(row + 2, height)):
                for x in range(max(column - 1, 0), min(column + 2, width)):
                    if after[y, x] == start and before[y, x] == start and probability[y, x] > 0:
                        touching[y, x] += 1
                        count = np.intp(touching[y, x]).item()
                        draws += 1
                        wait = -np.log(1 - mixed(stream, draws)) / (probability[y, x] * pull[count])
                        heapq.heappush(edge, (now + wait, y, x, count))
        for _, row, column, _ in edge:
            touching[row, column] = 0
    return placed, pairs
