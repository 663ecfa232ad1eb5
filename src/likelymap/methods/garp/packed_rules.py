"""Apply finished rules to cells, 64 at a time and in the layers' own units."""

from typing import NamedTuple

import numpy as np

from likelymap.kernels.compiling import inlined, kernel
from likelymap.kernels.vectors import (
    broadcast,
    less,
    load,
    lowest_bit,
    maximum,
    minimum,
    multiply_add,
    select,
    store,
)
from likelymap.methods.garp.fitness import add_terms
from likelymap.methods.garp.genes import CUT, INTERCEPT, LOGIT, NEGATED

LANES = 64
ALL = ~np.uint64(0)


class PackedRules(NamedTuple):
    kinds: np.ndarray
    terms: np.ndarray
    starts: np.ndarray  # where each rule's conditions start, and the last one's end
    layers: np.ndarray  # per condition
    limits: np.ndarray  # per condition: the least value inside, and the least above
    members: np.ndarray  # per condition: the classes inside
    is_set: np.ndarray  # per layer
    scales: np.ndarray  # per layer: least and greatest value, and the factor and shift to standard


@kernel
def match_rules(rules: PackedRules, cells: np.ndarray, matches: np.ndarray) -> None:
    """Set ``matches`` (rules x words) to the cells that meet each rule, whatever its order."""
    block = np.empty((2, len(cells), LANES), np.float32)
    classes = np.empty((len(cells), 65), np.uint64)
    for word in range(matches.shape[1]):
        present = _take_block(rules, cells, word * LANES, block, classes)
        for rule in range(len(matches)):
            matches[rule, word] = present & _meeting(rules, rule, block, classes)


@kernel
def sum_first_matches(
    rules: PackedRules,
    list_starts: np.ndarray,
    values: np.ndarray,
    cells: np.ndarray,
    sums: np.ndarray,
) -> None:
    """Add to ``sums`` (outputs x padded cells) the values of each list's first matching rule."""
    block = np.empty((2, len(cells), LANES), np.float32)
    classes = np.empty((len(cells), 65), np.uint64)
    for start in range(0, cells.shape[1], LANES):
        present = _take_block(rules, cells, start, block, classes)
        for number in range(len(list_starts) - 1):
            undecided = present
            for rule in range(list_starts[number], list_starts[number + 1]):
                decided = undecided & _meeting(rules, rule, block, classes)
                for output in range(len(sums)):
                    before = load(sums, output * sums.shape[1] + start, LANES)
                    after = before + broadcast(values[np.uint64(rule), output], LANES)
                    store(sums, output * sums.shape[1] + start, select(decided, after, before))
                undecided ^= decided
                if not undecided:
                    break


@inlined
def _take_block(
    rules: PackedRules, cells: np.ndarray, start: int, block: np.ndarray, classes: np.ndarray
) -> np.uint64:
    """Copy 64 cells, raw and standardised, and sort them by class. Returns the lanes in use."""
    size = min(LANES, cells.shape[1] - start)
    for layer in range(len(cells)):
        source = cells[layer, start : start + size]
        for lane in range(size):
            block[0, layer, lane] = source[lane]
        if rules.is_set[layer]:
            for slot in range(65):
                classes[layer, slot] = 0
            for lane in range(size):  # an unseen class is -1, and lands in the spare last slot
                classes[layer, int(source[lane])] |= np.uint64(1 << lane)
        least, greatest, factor, shift = rules.scales[layer]
        values = maximum(load(block, layer * LANES, LANES), broadcast(least, LANES))
        values = minimum(values, broadcast(greatest, LANES))
        standard = multiply_add(values, broadcast(factor, LANES), broadcast(shift, LANES))
        store(block, (len(cells) + layer) * LANES, standard)
    return ALL >> np.uint64(LANES - size)


@inlined
def _meeting(rules: PackedRules, rule: int, block: np.ndarray, classes: np.ndarray) -> np.uint64:
    conditions = range(rules.starts[rule], rules.starts[rule + 1])
    if rules.kinds[rule] == LOGIT:
        terms = rules.terms[rule]
        total = broadcast(np.float32(terms[INTERCEPT] - terms[CUT]), LANES)
        for condition in conditions:
            layer = rules.layers[np.uint64(condition)]
            standard = load(block, (len(classes) + layer) * LANES, LANES)
            total = add_terms(total, standard, terms, layer)
        return less(broadcast(np.float32(0), LANES), total)
    inside = ALL
    for condition in conditions:
        index = np.uint64(condition)
        layer = rules.layers[index]
        if rules.is_set[layer]:
            members = rules.members[index]
            found = np.uint64(0)
            while members:
                found |= classes[layer, lowest_bit(members)]
                members &= members - np.uint64(1)
            inside &= found
        else:
            values = load(block, layer * LANES, LANES)
            inside &= less(values, broadcast(rules.limits[index, 1], LANES))
            inside &= ~less(values, broadcast(rules.limits[index, 0], LANES))
    return ~inside if rules.kinds[rule] == NEGATED else inside
