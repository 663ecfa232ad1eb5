"""One run: draw its rows and layers, and search them."""

from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise

import numpy as np

from likelymap.kernels.vectors import aligned_zeros
from likelymap.methods.garp.fitness import WORDS, Sample
from likelymap.methods.garp.genes import CONCLUSION, HEAD, KIND, RANGE, UNUSED
from likelymap.methods.garp.scaling import Scaling
from likelymap.methods.garp.search import Archive, Found, Plan, search

BLURRED_ROWS = 256


@dataclass(frozen=True, eq=False)
class Runs:
    """What all the runs of one fit share."""

    scaling: Scaling
    binned: np.ndarray
    standardised: np.ndarray
    plan: Plan
    population: int
    most_rules: int
    blurs: np.ndarray  # classes x layers: the spread, in bins, of the noise added to a row

    @cached_property
    def _nearest_filled(self) -> np.ndarray:
        """Layers x bins. Noise must not put rows where no row of another class can be."""
        filled = (np.flatnonzero(np.bincount(layer)) for layer in self.binned)
        every = np.arange(256)
        return np.array([one[np.searchsorted((one[1:] + one[:-1]) / 2, every)] for one in filled])

    def run(
        self,
        drawn: list[np.ndarray],
        totals: np.ndarray,
        layers: np.ndarray,
        random: np.random.Generator,
        seeds: tuple[np.ndarray, np.ndarray] | None = None,
    ) -> Found:
        """Search the ``drawn`` rows of each class, which together weigh its ``totals``."""
        columns = np.concatenate([np.arange(HEAD), (HEAD + 2 * layers[:, None] + [0, 1]).ravel()])
        rules, terms = _blank(self.population + 1, len(columns))
        scores = np.zeros(self.population)
        archive = Archive(rules, terms, scores, scores.copy(), np.full(self.population, -1))
        if seeds is not None:
            count = min(len(seeds[0]), self.population)
            rules[:count], terms[:count] = (part[:count, columns] for part in seeds)
            archive.fitness[:count] = 1  # taken, and scored as the search begins
        rules, terms = _blank(self.most_rules, len(columns))
        found = Found(rules, terms, np.zeros(len(rules)), np.zeros(len(rules), int))
        counter = np.array([random.integers(1 << 62), 0])
        sample = self._sample(drawn, totals, layers, random)
        length = search(sample, self.plan, archive, counter, found)
        if length < self.most_rules and self._close(sample, totals, found.rules[length]):
            length += 1
        rules, terms = _blank(length, HEAD + 2 * len(self.binned))
        rules[:, columns], terms[:, columns] = found.rules[:length], found.terms[:length]
        return Found(rules, terms, found.fitness[:length], found.generations[:length])

    def _close(self, sample: Sample, totals: np.ndarray, rule: np.ndarray) -> bool:
        """Write an envelope round the rows left over, if they clearly lean to one class.

        Rules are bred to part the remaining rows, so the class that is left last gets none.
        """
        is_open = np.unpackbits(sample.remaining.view(np.uint8), bitorder="little")
        bounds = pairwise(64 * sample.class_words)
        rows = [first + np.flatnonzero(is_open[first:last]) for first, last in bounds]
        left = sample.weights * list(map(len, rows))
        prior = totals / totals.sum()
        expected = left.sum() * prior
        z = (left - expected) / np.sqrt(np.maximum(expected * (1 - prior), 1e-9))
        label = int(z.argmax())
        if RANGE not in self.plan.kinds or z[label] <= self.plan.significance:
            return False
        rule[KIND], rule[CONCLUSION] = RANGE, label
        for layer, bins in enumerate(sample.bins[:, rows[label]].astype(np.int64)):
            count = int(sample.bin_counts[layer])
            if sample.is_set[layer]:
                ends = 0, np.bitwise_or.reduce(1 << bins)
                everything = 0, (1 << count) - 1
            else:
                ends = bins.min(), bins.max()
                everything = 0, count - 1
            if ends != everything:
                rule[HEAD + 2 * layer :][:2] = ends
        return bool(np.any(rule[HEAD::2] != UNUSED))

    def _sample(
        self,
        drawn: list[np.ndarray],
        totals: np.ndarray,
        layers: np.ndarray,
        random: np.random.Generator,
    ) -> Sample:
        blurred = np.flatnonzero(self.blurs.max(axis=1) > 0)
        drawn = list(drawn)
        for label in blurred:
            drawn[label] = np.resize(drawn[label], max(len(drawn[label]), BLURRED_ROWS))
        sizes = np.array([len(rows) for rows in drawn])
        class_words = np.concatenate([[0], np.cumsum(-(-sizes // 64))])
        words = class_words[-1] + -class_words[-1] % WORDS
        rows = np.full(64 * words, -1)
        for first, members in zip(64 * class_words, drawn, strict=False):
            rows[first : first + len(members)] = members
        counts = np.array([len(self.scaling.bins[layer]) for layer in layers])
        shape = len(layers), counts.max() + 1, words
        bins = self.binned.take(rows, axis=1)[layers]
        standard = self.standardised.take(rows, axis=1)[layers]
        ends = counts[:, None]
        for label in blurred:
            own = bins[:, 64 * class_words[label] :][:, : sizes[label]]
            moved = own + 0.5 + self.blurs[label, layers, None] * random.standard_normal(own.shape)
            # What falls off either end is reflected back, so that the end bins do not swell.
            own[:] = np.clip(ends - abs(ends - abs(moved)), 0, ends - 1)
            own[:] = np.take_along_axis(self._nearest_filled[layers], own, axis=1)
        return Sample(
            bins,
            standard,
            counts,
            self.scaling.is_set[layers],
            class_words,
            totals / np.maximum(sizes, 1),
            aligned_zeros(np.prod(shape), np.uint64).reshape(shape),
            np.packbits(rows >= 0, bitorder="little").view(np.uint64),
            np.zeros(len(rows) + 1, np.uint32),
            np.zeros(len(drawn) + 1, int),
            np.zeros(words, np.uint64),
        )


def _blank(count: int, width: int) -> tuple[np.ndarray, np.ndarray]:
    return np.full((count, width), UNUSED), np.zeros((count, width))
