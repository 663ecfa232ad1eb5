"""Which rows a rule matches, and what it would add to the list. Rows are bits, as in the sample."""

from typing import NamedTuple

import numpy as np

from likelymap.kernels.compiling import inlined
from likelymap.kernels.vectors import broadcast, count_bits, less, load, multiply_add, store
from likelymap.methods.garp import genes
from likelymap.methods.garp.genes import CONCLUSION, HEAD, KIND, LOGIT, NEGATED, UNUSED

WORDS = 8
# Fitness lost for each condition, so that a rule keeps only those that earn their place.
CONDITION_COST = 0.02


class Sample(NamedTuple):
    """One run's training rows, class by class, with each class starting on a fresh word."""

    bins: np.ndarray  # layers x rows
    standard: np.ndarray  # layers x rows: standardised values, for logit rules
    bin_counts: np.ndarray
    is_set: np.ndarray  # per layer: whether its bins have no order
    class_words: np.ndarray  # where each class starts, and the last one ends
    weights: np.ndarray  # what one row of each class counts for
    below: np.ndarray  # layers x bins + 1 x words: the rows in lower bins
    remaining: np.ndarray  # the rows that no rule of the list has matched
    open_rows: np.ndarray  # the same as a list, class by class
    open_starts: np.ndarray
    matched: np.ndarray  # the result of ``match``


@inlined
def index_rows(sample: Sample) -> None:
    below = sample.below
    for layer in range(len(below)):
        for row in range(sample.bins.shape[1]):
            below[layer, sample.bins[layer, row] + 1, row >> 6] |= np.uint64(1 << (row & 63))
        for edge in range(sample.bin_counts[layer]):
            for word in range(below.shape[2]):
                below[layer, edge + 1, word] |= below[layer, edge, word]


@inlined
def list_open_rows(sample: Sample) -> int:
    """Bring the list of unmatched rows up to date. Returns how many classes it still holds."""
    count = classes = 0
    for label in range(len(sample.weights)):
        for row in range(64 * sample.class_words[label], 64 * sample.class_words[label + 1]):
            sample.open_rows[count] = row
            count += int(sample.remaining[row >> 6] >> np.uint64(row & 63) & np.uint64(1) != 0)
        sample.open_starts[label + 1] = count
        classes += count > sample.open_starts[label]
    return classes


@inlined
def match(sample: Sample, rule: np.ndarray, terms: np.ndarray) -> None:
    """Set ``sample.matched`` to the remaining rows that meet the rule's conditions."""
    matched = sample.matched
    below = sample.below
    words = len(sample.matched)
    if rule[KIND] == LOGIT:
        for word in range(words):
            if sample.remaining[word]:
                total = broadcast(np.float32(terms[genes.INTERCEPT] - terms[genes.CUT]), 64)
                for layer in range(len(below)):
                    if rule[HEAD + 2 * layer] != UNUSED:
                        values = load(sample.standard, (layer * words + word) * 64, 64)
                        total = add_terms(total, values, terms, layer)
                matched[word] = less(broadcast(np.float32(0), 64), total)
            matched[word] &= sample.remaining[word]
        return
    for word in range(0, words, WORDS):
        remaining = inside = load(sample.remaining, word, WORDS)
        for layer in range(len(below)):
            low = rule[HEAD + 2 * layer]
            high = rule[HEAD + 2 * layer + 1]
            if low == UNUSED:
                continue
            first = layer * below.shape[1] * words + word
            if sample.is_set[layer]:
                members = remaining ^ remaining
                changes = high ^ (high << 1)  # a run of neighbouring classes is one range
                for edge in range(sample.bin_counts[layer] + 1):
                    if changes >> edge & 1:
                        members = members ^ load(below, first + edge * words, WORDS)
                inside &= members
            else:
                up_to = load(below, first + (high + 1) * words, WORDS)
                inside &= up_to ^ load(below, first + low * words, WORDS)
        store(matched, word, inside ^ remaining if rule[KIND] == NEGATED else inside)


@inlined
def add_terms(total: float, values: float, terms: np.ndarray, layer: int) -> float:
    """A layer's linear and squared terms of a logit, for 64 rows."""
    linear = broadcast(np.float32(terms[HEAD + 2 * layer]), 64)
    squared = broadcast(np.float32(terms[HEAD + 2 * layer + 1]), 64)
    return multiply_add(multiply_add(squared, values, linear), values, total)


@inlined
def evaluate(
    sample: Sample, rule: np.ndarray, terms: np.ndarray, tally: np.ndarray
) -> tuple[float, float, int]:
    """The rule's fitness, its significance among the remaining rows, and its likeness.

    Significance is the manual's z, with rows weighted to count as the distinct records they stand
    for. A rule other than a logit takes the conclusion that suits it best. Rules of one likeness
    share their kind, conclusion and layers.
    """
    match(sample, rule, terms)
    covered = everything = 0.0
    for label in range(len(tally)):
        count = 0
        for word in range(sample.class_words[label], sample.class_words[label + 1]):
            count += count_bits(sample.matched[np.uint64(word)])
        tally[label] = count * sample.weights[label]
        covered += tally[label]
        everything += _open_weight(sample, label)
    fitness = significance = 0.0
    for label in range(len(tally)):
        prior = _open_weight(sample, label) / everything
        if tally[label] > covered * prior and (rule[KIND] != LOGIT or rule[CONCLUSION] == label):
            z = (tally[label] - covered * prior) / np.sqrt(covered * prior * (1 - prior))
            if z * tally[label] / covered > fitness:
                fitness = z * tally[label] / covered
                significance = z
                rule[CONCLUSION] = label
    likeness = rule[KIND] + 4 * rule[CONCLUSION]
    for layer in range(len(sample.bins)):
        if rule[HEAD + 2 * layer] != UNUSED:
            fitness *= 1 - CONDITION_COST
            likeness = likeness * 1_000_003 + layer + 1
    return fitness, significance, likeness


@inlined
def _open_weight(sample: Sample, label: int) -> float:
    return (sample.open_starts[label + 1] - sample.open_starts[label]) * sample.weights[label]
