"""The summed leaves of many decision trees, for a batch of cells at a time.

A set of cells is a row of bits. Each batch is first indexed, so that "the cells at or below this
threshold" is three rows of a table. A split then costs a few vector operations for the whole
batch, and branches that no cell takes are never visited. Similar cells share branches, so
neighbours should come together.
"""

from typing import NamedTuple

import numpy as np

from likelymap.kernels.compiling import inlined, kernel, plain_array
from likelymap.kernels.ranking import rank_values, search_tree
from likelymap.kernels.vectors import (
    aligned_copy,
    aligned_zeros,
    any_bit,
    broadcast,
    load,
    select,
    store,
)

BATCH = 2048
WORDS = BATCH // 64
# The sets waiting at splits are disjoint, so a ring of this many entries never overruns itself.
QUEUE = 2 * BATCH
OUTPUT_LANES = 4


class PackedTrees(NamedTuple):
    """Trees in the kernel's layout. A link is 2 x a split's number, or 2 x a leaf's number + 1."""

    roots: np.ndarray  # a link per tree
    splits: np.ndarray  # coarse row, fine row, left link, right link
    leaves: np.ndarray  # leaves x outputs
    keys: np.ndarray  # every column's thresholds, as search trees
    level_starts: np.ndarray
    columns: np.ndarray  # column, first level, last level, fine bits, first row, fine row, end


def pack_trees(
    roots: np.ndarray,
    children: np.ndarray,
    columns: np.ndarray,
    thresholds: np.ndarray,
    leaves: np.ndarray,
) -> PackedTrees:
    """Index the thresholds. A cell goes to a split's first child if it is at or below its own.

    A threshold's rank in its column is written with two digits, coarse and fine. The table then
    needs rows for two digits' values (about 2 sqrt(n) for n thresholds) rather than for all n.
    """
    order = _breadth_first(roots, children, len(leaves))
    renumbered = np.arange(2 * max(len(children), len(leaves)))
    renumbered[2 * order] = 2 * np.arange(len(order))
    roots, children = renumbered[roots], renumbered[children[order]]
    columns, thresholds = columns[order], thresholds[order]

    splits = np.zeros((len(children), 4), np.uint32)
    splits[:, 2:] = children
    keys, layout = [np.empty(0, np.float32)], []
    level_starts: list[int] = []
    row = key_count = 0
    for column in np.unique(columns):
        chosen = np.flatnonzero(columns == column)
        cuts, ranks = np.unique(thresholds[chosen], return_inverse=True)
        fine_bits = len(cuts).bit_length() // 2
        fine_row = row + (len(cuts) >> fine_bits) + 2
        end = fine_row + (1 << fine_bits)
        splits[chosen, 0] = (row + (ranks >> fine_bits)) * WORDS
        splits[chosen, 1] = (fine_row + ranks % (1 << fine_bits)) * WORDS
        column_keys, starts = search_tree(cuts)
        levels = len(level_starts), len(level_starts) + len(starts)
        layout.append((column, *levels, fine_bits, row, fine_row, end))
        level_starts.extend(starts + key_count)
        keys.append(column_keys)
        row, key_count = end, key_count + len(column_keys)
    padding = 0 if leaves.shape[1] == 1 else -leaves.shape[1] % OUTPUT_LANES
    return PackedTrees(
        roots.astype(np.uint32),
        aligned_copy(splits),
        aligned_copy(np.pad(leaves.astype(np.float64), ((0, 0), (0, padding)))),
        aligned_copy(np.concatenate(keys)),
        np.array(level_starts, np.int64),
        np.array(layout, np.int64).reshape(-1, 7),
    )


def _breadth_first(roots: np.ndarray, children: np.ndarray, leaf_count: int) -> np.ndarray:
    """The splits in the order that the kernel visits them, which lets the CPU fetch ahead.

    The kernel checks no bounds, so this also proves that the links form trees.
    """
    every_node = np.concatenate([2 * np.arange(len(children)), 2 * np.arange(leaf_count) + 1])
    if not np.array_equal(np.sort(np.append(roots, children)), np.sort(every_node)):
        raise ValueError("the links do not form trees")
    links, tree = roots, np.arange(len(roots))
    visited, owners = [], []
    while len(links):
        is_split = links % 2 == 0
        visited.append(links[is_split] // 2)
        owners.append(tree[is_split])
        links, tree = children[visited[-1]].ravel(), owners[-1].repeat(2)
    order = np.concatenate(visited)[np.argsort(np.concatenate(owners), kind="stable")]
    if len(order) != len(children):
        raise ValueError("some splits belong to no tree")
    return order


def sum_leaves(trees: PackedTrees, cells: np.ndarray) -> np.ndarray:
    """For cells given as columns x cells, the sum over trees: cells x (padded) outputs."""
    sums = np.zeros((cells.shape[1], trees.leaves.shape[1]))
    table = aligned_zeros(trees.columns[:, -1].max(initial=0) * WORDS, np.uint64)
    sets = aligned_zeros((BATCH + 1) * WORDS, np.uint64)
    _sum_leaves(trees, plain_array(cells, np.float32), table, sets, sums)
    return sums


@kernel
def _sum_leaves(
    trees: PackedTrees, cells: np.ndarray, table: np.ndarray, sets: np.ndarray, sums: np.ndarray
) -> None:
    ranks = np.empty(BATCH, np.uint32)
    links = np.empty(BATCH + 1, np.uint32)
    queue = np.empty(QUEUE, np.int64)
    slots = np.empty(BATCH, np.uint16)
    plane = np.empty(WORDS, np.uint64)
    reached = np.empty(BATCH)
    for start in range(0, cells.shape[1], BATCH):
        stop = min(start + BATCH, cells.shape[1])
        for layout in trees.columns:
            level_starts = trees.level_starts[layout[1] : layout[2]]
            rank_values(trees.keys, level_starts, cells[layout[0], start:stop], ranks)
            _index_column(ranks[: stop - start], layout[3], layout[4], layout[5], layout[6], table)
        for root in trees.roots:
            leaf_count = _descend(root, trees.splits, table, sets, links, queue)
            _number_cells(sets, leaf_count, plane, slots)
            _add_leaves(trees.leaves, links[:leaf_count], slots, reached, sums[start:stop])


@inlined
def _index_column(
    ranks: np.ndarray, fine_bits: int, first_row: int, fine_row: int, end: int, table: np.ndarray
) -> None:
    """Coarse row d: cells whose coarse digit is below d. Fine row d: fine digit at most d."""
    for row in range(first_row, end):
        store(table, row * WORDS, broadcast(np.uint64(0), WORDS))
    for cell in range(len(ranks)):
        bit = np.uint64(1 << (cell & 63))
        coarse = first_row + 1 + (ranks[cell] >> fine_bits)
        fine = fine_row + (ranks[cell] & ((1 << fine_bits) - 1))
        table[np.uint64(coarse * WORDS + (cell >> 6))] |= bit
        table[np.uint64(fine * WORDS + (cell >> 6))] |= bit
    for first, last in ((first_row, fine_row), (fine_row, end)):
        so_far = broadcast(np.uint64(0), WORDS)
        for row in range(first, last):
            so_far |= load(table, row * WORDS, WORDS)
            store(table, row * WORDS, so_far)


@inlined
def _descend(
    root: int,
    splits: np.ndarray,
    table: np.ndarray,
    sets: np.ndarray,
    links: np.ndarray,
    queue: np.ndarray,
) -> int:
    """Divide the batch into sets, one for each leaf reached, and return how many there are.

    A set is split in place: one half stays, and the other starts a new set. Both are always
    written, and kept only by moving a counter, so there is no branch to mispredict.
    """
    store(sets, 0, broadcast(~np.uint64(0), WORDS))
    links[0], queue[0] = root, root << 32  # an entry holds a set's link and its slot
    count, head, tail = 1, 0, 1 - (root & 1)
    while head < tail:
        entry = queue[head & (QUEUE - 1)]
        head += 1
        slot, split = np.uint32(entry), np.uint32(entry >> 33)
        coarse, fine = splits[split, 0], splits[split, 1]
        left_link, right_link = splits[split, 2], splits[split, 3]
        cells = load(sets, slot * WORDS, WORDS)
        tied = load(table, coarse + WORDS, WORDS) & load(table, fine, WORDS)
        left = cells & (load(table, coarse, WORDS) | tied)
        right = cells ^ left
        any_left, any_right = int(any_bit(left)), int(any_bit(right))
        right_slot = np.uint32(slot + (count - slot) * any_left)
        store(sets, slot * WORDS, left)
        store(sets, right_slot * WORDS, right)
        links[slot], links[right_slot] = left_link, right_link
        count += any_left & any_right
        queue[tail & (QUEUE - 1)] = slot | left_link << 32
        tail += any_left & ~left_link
        queue[tail & (QUEUE - 1)] = right_slot | right_link << 32
        tail += any_right & ~right_link
    return count


@inlined
def _number_cells(sets: np.ndarray, count: int, plane: np.ndarray, slots: np.ndarray) -> None:
    """Give each cell the number of the leaf set that holds it, one binary digit at a time."""
    for first in range(0, BATCH, 32):
        store(slots, first, broadcast(np.uint16(0), 32))
    digit = 1
    while count > 1:
        store(sets, count * WORDS, broadcast(np.uint64(0), WORDS))
        count = (count + 1) >> 1
        in_odd_set = broadcast(np.uint64(0), WORDS)
        for pair in range(count):
            even = load(sets, 2 * pair * WORDS, WORDS)
            odd = load(sets, (2 * pair + 1) * WORDS, WORDS)
            in_odd_set |= odd
            store(sets, pair * WORDS, even | odd)
        store(plane, 0, in_odd_set)
        raised = broadcast(np.uint16(digit), 32)
        for part in range(BATCH // 32):
            numbers = load(slots, part * 32, 32)
            mask = plane[part >> 1] >> np.uint64(32 * (part & 1))
            store(slots, part * 32, select(mask, numbers | raised, numbers))
        digit *= 2


@inlined
def _add_leaves(
    leaves: np.ndarray, links: np.ndarray, slots: np.ndarray, reached: np.ndarray, sums: np.ndarray
) -> None:
    outputs = leaves.shape[1]
    if outputs == 1:
        for slot in range(len(links)):
            reached[slot] = leaves[links[slot] >> 1, 0]
        for cell in range(len(sums)):
            store(sums, cell, load(sums, cell, 1) + load(reached, slots[cell], 1))
        return
    for output in range(0, outputs, OUTPUT_LANES):
        for cell in range(len(sums)):
            leaf = load(leaves, (links[slots[cell]] >> 1) * outputs + output, OUTPUT_LANES)
            place = cell * outputs + output
            store(sums, place, load(sums, place, OUTPUT_LANES) + leaf)
