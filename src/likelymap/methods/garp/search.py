"""The genetic search for one ordered rule list.

Rules are applied in order, so each is bred for the rows that the list does not yet match. When the
best rule stops improving it joins the list, and the archive goes on to compete for the rest.
"""

from typing import NamedTuple

import numpy as np

from likelymap.kernels.compiling import inlined, kernel
from likelymap.methods.garp.fitness import Sample, evaluate, index_rows, list_open_rows, match
from likelymap.methods.garp.genes import CUT, KIND, LOGIT
from likelymap.methods.garp.logit import fit_logit
from likelymap.methods.garp.variation import cross, join, mutate, pick, seed, tidy, uniform

CROSSOVER, JOIN = 0.15, 0.1
# A generation counts as progress if it raises the best fitness by this share.
PROGRESS = 0.005
# A logit costs as much to fit as fifty other rules to test, so few are fitted in a generation.
LOGIT_FITS, FIRST_LOGIT_FITS = 1, 4


class Plan(NamedTuple):
    kinds: np.ndarray
    generations: int  # the most for one rule
    patience: int
    newcomers: float  # the share of each generation that is seeded afresh
    significance: float


class Archive(NamedTuple):
    """The fittest rule of each likeness. The last row is the candidate being made."""

    rules: np.ndarray
    terms: np.ndarray
    fitness: np.ndarray  # 0 in a free row
    significance: np.ndarray
    likeness: np.ndarray


class Found(NamedTuple):
    rules: np.ndarray
    terms: np.ndarray
    fitness: np.ndarray
    generations: np.ndarray


@kernel
def search(sample: Sample, plan: Plan, archive: Archive, counter: np.ndarray, found: Found) -> int:
    """Fill ``found`` with a list, and return its length. Rules in the archive take part."""
    index_rows(sample)
    tally = np.empty(len(sample.weights))
    candidate = len(archive.fitness)
    rule, terms = archive.rules[candidate], archive.terms[candidate]
    for length in range(len(found.rules)):
        if list_open_rows(sample) < 2:
            return length
        best = _reassess(sample, archive, tally)
        generation = stalled = 0
        while generation < plan.generations and stalled < plan.patience:
            before = archive.fitness[best]
            fits = LOGIT_FITS if generation else FIRST_LOGIT_FITS
            for _ in range(candidate):
                is_new = generation == 0 or uniform(counter) < plan.newcomers
                parent = -1 if is_new else _select(archive, best, counter)
                needs_fit = _breed(sample, plan, archive, parent, fits > 0, counter)
                if tidy(sample, rule, counter):
                    if needs_fit:
                        fit_logit(sample, rule, terms)
                        fits -= 1
                    best = _offer(archive, best, *evaluate(sample, rule, terms, tally))
            generation += 1
            stalled = 0 if archive.fitness[best] > before * (1 + PROGRESS) else stalled + 1
        # The first rule is kept whatever its significance: one presence can offer no more.
        is_weak = length > 0 and archive.significance[best] < plan.significance
        if archive.fitness[best] == 0 or is_weak:
            return length
        _copy(archive.rules[best], found.rules[length])
        _copy(archive.terms[best], found.terms[length])
        found.fitness[length] = archive.fitness[best]
        found.generations[length] = generation
        match(sample, archive.rules[best], archive.terms[best])
        for word in range(len(sample.remaining)):
            sample.remaining[word] ^= sample.matched[word]
    return len(found.rules)


@inlined
def _reassess(sample: Sample, archive: Archive, tally: np.ndarray) -> int:
    """Score the archive on the rows that are left, and return its best rule."""
    best = 0
    for row in range(len(archive.fitness)):
        if archive.fitness[row] > 0:
            scores = evaluate(sample, archive.rules[row], archive.terms[row], tally)
            archive.fitness[row], archive.significance[row], archive.likeness[row] = scores
        if archive.fitness[row] > archive.fitness[best]:
            best = row
    return best


@inlined
def _select(archive: Archive, best: int, counter: np.ndarray) -> int:
    """The best rule, or the winner of a tournament of three; -1 if those drawn are all free."""
    winner = best
    if uniform(counter) < 0.7:
        winner = pick(counter, len(archive.fitness))
        for _ in range(2):
            rival = pick(counter, len(archive.fitness))
            if archive.fitness[rival] > archive.fitness[winner]:
                winner = rival
    return winner if archive.fitness[winner] > 0 else -1


@inlined
def _breed(
    sample: Sample, plan: Plan, archive: Archive, parent: int, may_fit: bool, counter: np.ndarray
) -> bool:
    """Make the candidate. Returns whether it is a logit whose coefficients must be fitted."""
    rule, terms = archive.rules[-1], archive.terms[-1]
    if parent < 0:
        # Logit comes last among the kinds, and is left out once the fits are spent.
        choice = len(plan.kinds) - (plan.kinds[-1] == LOGIT and not may_fit)
        seed(sample, rule, plan.kinds[pick(counter, choice)], counter)
        return rule[KIND] == LOGIT
    _copy(archive.rules[parent], rule)
    if rule[KIND] == LOGIT and not may_fit:
        _copy(archive.terms[parent], terms)
        terms[CUT] += 16 * (uniform(counter) - 0.5) ** 3
        return False
    partner = _select(archive, parent, counter)
    roll = uniform(counter)
    is_paired = partner >= 0 and partner != parent and archive.rules[partner, KIND] == rule[KIND]
    if is_paired and roll < 2 * CROSSOVER:  # only about half the partners are of the same kind
        cross(rule, archive.rules[partner], counter)
    elif is_paired and roll < 2 * (CROSSOVER + JOIN):
        join(rule, archive.rules[partner])
    else:
        mutate(sample, rule, counter)
    return rule[KIND] == LOGIT


@inlined
def _offer(archive: Archive, best: int, fitness: float, significance: float, likeness: int) -> int:
    """The candidate replaces its like, or else the least fit rule, if it is fitter than that."""
    rival = 0
    for row in range(len(archive.fitness)):
        if archive.likeness[row] == likeness:
            rival = row
            break
        if archive.fitness[row] < archive.fitness[rival]:
            rival = row
    if fitness <= archive.fitness[rival]:
        return best
    _copy(archive.rules[-1], archive.rules[rival])
    _copy(archive.terms[-1], archive.terms[rival])
    archive.fitness[rival], archive.significance[rival] = fitness, significance
    archive.likeness[rival] = likeness
    return rival if fitness > archive.fitness[best] else best


@inlined
def _copy(source: np.ndarray, target: np.ndarray) -> None:
    for index in range(len(source)):
        target[index] = source[index]
