"""Passes over a layer's stored values, which tell what they stand for."""

import numpy as np

from likelymap.kernels.cells import LANES, LARGEST_VALUE
from likelymap.kernels.compiling import inlined, kernel
from likelymap.kernels.vectors import broadcast, count_bits, equal, less, load, lowest_bit

SLOTS = 1024  # of the table that finds a value's number


@inlined
def _note_low(lowest: np.ndarray, counts: np.ndarray, value: float, count: int) -> None:
    for place in range(len(lowest)):
        if value == lowest[place]:
            counts[place] += count
            return
        if value < lowest[place]:
            for later in range(len(lowest) - 1, place, -1):
                lowest[later], counts[later] = lowest[later - 1], counts[later - 1]
            lowest[place], counts[place] = value, count
            return


@inlined
def _note(ends: np.ndarray, counts: np.ndarray, value: float, count: int) -> None:
    if value <= ends[0, -1]:
        _note_low(ends[0], counts[0], value, count)
    if -value <= ends[1, -1]:
        _note_low(ends[1], counts[1], -value, count)


@kernel
def note_ends(values: np.ndarray, ends: np.ndarray, counts: np.ndarray) -> None:
    """Keep the lowest different values in ``ends[0]``, and the highest, negated, in ``ends[1]``."""
    whole = len(values) - len(values) % LANES
    for start in range(0, whole, LANES):
        part = load(values, start, LANES)
        is_inner = less(broadcast(ends[0, -1], LANES), part) & less(
            part, broadcast(-ends[1, -1], LANES)
        )
        waiting = equal(part, part) & ~is_inner
        while waiting:
            value = values[start + np.int64(lowest_bit(waiting))]
            alike = equal(part, broadcast(value, LANES))
            _note(ends, counts, value, np.int64(count_bits(alike)))
            waiting &= ~alike
    for index in range(whole, len(values)):
        _note(ends, counts, values[index], 1)


@kernel
def count_neighbours(
    band: np.ndarray, slots: np.ndarray, values: np.ndarray, met: int, pairs: np.ndarray
) -> int:
    """Count how often each value lies beside each other, and return how many values have been met.

    They are numbered from 1 as they come, and 0 is no data. Counting stops when ``values`` is full.
    """
    above = np.zeros(band.shape[1], np.int64)
    for row in range(band.shape[0]):
        left, last = 0, np.float32(np.nan)
        for column in range(band.shape[1]):
            value, number = band[row, column], left
            if not abs(value) < LARGEST_VALUE:
                number = 0
            elif value != last:
                slot = np.int64(min(abs(value) * 7.0, 1e18)) & (SLOTS - 1)
                while slots[slot] and values[slots[slot]] != value:
                    slot = (slot + 1) & (SLOTS - 1)
                if not slots[slot]:
                    met += 1
                    if met == len(values):
                        return met
                    slots[slot], values[met] = met, value
                number = slots[slot]
            pairs[number, left] += 1
            pairs[above[column], number] += 1
            above[column], left, last = number, number, value
    return met
