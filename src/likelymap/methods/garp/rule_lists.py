"""Finished rule lists: what they match, and what they say there."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from likelymap.kernels.compiling import plain_array
from likelymap.methods.garp.genes import HEAD, KIND, KINDS, UNUSED
from likelymap.methods.garp.packed_rules import LANES, PackedRules, match_rules, sum_first_matches
from likelymap.methods.garp.scaling import Scaling


@dataclass(frozen=True, eq=False)
class RuleLists:
    """Several lists end to end, with rules written as in ``genes``."""

    scaling: Scaling
    starts: np.ndarray  # where each list starts, and the last one ends
    rules: np.ndarray
    terms: np.ndarray

    def __post_init__(self) -> None:
        shape = len(self.rules), HEAD + 2 * len(self.scaling.bins)
        is_sound = (
            self.rules.shape == self.terms.shape == shape
            and self.starts.dtype.kind == self.rules.dtype.kind == "i"
            and self.starts.ndim == 1
            and (self.starts[0], self.starts[-1]) == (0, len(self.rules))
            and np.all(self.starts[1:] >= self.starts[:-1])  # a difference could overflow
            and np.all((self.rules[:, KIND] >= 0) & (self.rules[:, KIND] < len(KINDS)))
        )
        if not is_sound:
            raise ValueError("the rules do not fit together")

    def __len__(self) -> int:
        return len(self.starts) - 1

    @property
    def list_of_rule(self) -> np.ndarray:
        return np.arange(len(self)).repeat(np.diff(self.starts))

    def rules_of(self, lists: np.ndarray) -> np.ndarray:
        return np.concatenate([np.arange(*self.starts[number : number + 2]) for number in lists])

    def take(self, lists: np.ndarray) -> RuleLists:
        rows = self.rules_of(lists)
        starts = np.concatenate([[0], np.cumsum(np.diff(self.starts)[lists])])
        return RuleLists(self.scaling, starts, self.rules[rows], self.terms[rows])

    @cached_property
    def packed(self) -> PackedRules:
        lows = self.rules[:, HEAD::2]
        highs = self.rules[:, HEAD + 1 :: 2]
        owners, layers = np.nonzero(lows != UNUSED)
        low, high = lows[owners, layers], highs[owners, layers]
        limits = np.zeros((len(layers), 2), np.float32)
        for layer in np.flatnonzero(~self.scaling.is_set):
            ends = np.column_stack([low, high + 1])[layers == layer]
            limits[layers == layer] = self.scaling.bins[layer].limits[ends]
        return PackedRules(
            self.rules[:, KIND].astype(np.int64),
            plain_array(self.terms, np.float64),
            np.searchsorted(owners, np.arange(len(self.rules) + 1)),
            layers.astype(np.uint32),
            limits,
            high.astype(np.uint64),
            self.scaling.is_set,
            plain_array(self.scaling.scales),
        )

    def counts(self, cells: np.ndarray, chosen: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """For groups of cells (groups x cells, true or false): how many each rule matches, and how
        many it decides by being the first of its list to match. Both are rules x groups."""
        words = -(-cells.shape[1] // LANES)
        matches = np.empty((len(self.rules), words), np.uint64)
        match_rules(self.packed, self._prepared(cells), matches)
        firsts = matches.copy()
        for start, end in zip(self.starts[:-1], self.starts[1:], strict=True):
            firsts[start + 1 : end] &= ~np.bitwise_or.accumulate(matches[start:end])[:-1]
        padded = np.pad(chosen, ((0, 0), (0, -cells.shape[1] % LANES)))
        groups = np.packbits(padded, axis=1, bitorder="little").view(np.uint64)

        def by_group(bits: np.ndarray) -> np.ndarray:
            counts = [np.bitwise_count(bits & group).sum(axis=1, dtype=int) for group in groups]
            return np.column_stack(counts)

        return by_group(matches), by_group(firsts)

    def sum_first(self, cells: np.ndarray, values: np.ndarray) -> np.ndarray:
        """Outputs x cells: the sum over lists of the first matching rule's values, or of 0."""
        count = cells.shape[1]
        sums = np.zeros((values.shape[1], count + -count % LANES), np.float32)
        starts = plain_array(self.starts, np.int64)
        values = plain_array(values, np.float32)
        sum_first_matches(self.packed, starts, values, self._prepared(cells), sums)
        return sums[:, :count]

    def _prepared(self, cells: np.ndarray) -> np.ndarray:
        return plain_array(self.scaling.with_merged_classes(cells), np.float32)
