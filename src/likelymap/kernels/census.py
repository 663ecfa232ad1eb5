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


@inlined
def _slot_of(value: float, slots: np.ndarray, values: np.ndarray) -> int:
    """Where a value's number is, or would be put."""
    slot = int(min(abs(value), 1e12) * 3) & (SLOTS - 1)
    while slots[slot] and values[slots[slot]] != value:
        slot = (slot + 1) & (SLOTS - 1)
    return slot


@kernel
def number_values(cells: np.ndarray, slots: np.ndarray, values: np.ndarray, met: int) -> int:
    """Number the different values from 1, until ``values`` is full. Return how many there are."""
    index = 0
    while index < len(cells):
        value = cells[index]
        if abs(value) < LARGEST_VALUE:
            slot = _slot_of(value, slots, values)
            if not slots[slot]:
                met += 1
                if met == len(values):
                    return met
                slots[slot], values[met] = met, value
        index += 1
        # Class layers are mostly long runs of one value, or of none.
        if index + LANES <= len(cells) and (cells[index] == value or np.isnan(value)):
            part = load(cells, index, LANES)
            others = equal(part, part) & ~equal(part, broadcast(value, LANES))
            index += int(np.int64(lowest_bit(others))) if others else LANES
    return met


@kernel
def count_neighbours(
    band: np.ndarray, step: int, slots: np.ndarray, values: np.ndarray, pairs: np.ndarray
) -> None:
    """Count how often each numbered value lies beside each other, along every ``step``-th row."""
    for row in range(0, len(band), step):
        left = 0
        for column in range(band.shape[1]):
            value, below = band[row, column], band[min(row + 1, len(band) - 1), column]
            number = slots[_slot_of(value, slots, values)] if abs(value) < LARGEST_VALUE else 0
            pairs[number, left] += 1
            if row + 1 < len(band) and abs(below) < LARGEST_VALUE:
                pairs[slots[_slot_of(below, slots, values)], number] += 1
            left = number
