"""One pass over both land maps: what became of each class, and a sample of each outcome."""

from collections import Counter, defaultdict
from dataclasses import dataclass

import numpy as np
import pandas as pd
from rasterio.windows import Window

from likelymap.change.stack import Stack, over_strips
from likelymap.data.lattice import Lattice
from likelymap.errors import InputError
from likelymap.kernels.drawing import draw_cells
from likelymap.mapping.study_area import StudyArea
from likelymap.mapping.survey import CellValues, Draw
from likelymap.mapping.workers import Workers
from likelymap.training.assembly import check_class_count

MOST_CLASSES = 100
SAMPLED_CELLS = 5000  # for each pair of classes

Pair = tuple[int, int]


@dataclass(frozen=True, eq=False)
class Domain:
    """The cells of one starting class that have layers, through a sample of each outcome."""

    table: pd.DataFrame
    cells: np.ndarray
    ends: np.ndarray  # each row's later class; the rows of one are in random order
    units: np.ndarray  # how many cells each row stands for
    extremes: np.ndarray  # layers x (least, greatest), NaN for a layer without data here
    classes: dict[str, list[int]]

    def count(self, rows: np.ndarray) -> int:
        return round(self.units[rows].sum())

    def non_events(self, pair: Pair, rule: str) -> np.ndarray:
        return self.ends == pair[0] if rule == "stayed" else self.ends != pair[1]

    def training_rows(self, pair: Pair, rule: str) -> np.ndarray:
        """The sampled events, and non-events with each outcome in its true proportion."""
        others = self.non_events(pair, rule)
        outcomes = pd.Series(self.units).groupby(self.ends)
        quotas = outcomes.transform("sum") / self.units[others].max(initial=1)
        is_drawn = (outcomes.cumcount() < quotas).to_numpy()
        return np.flatnonzero((self.ends == pair[1]) | (others & is_drawn))


@dataclass(frozen=True, eq=False)
class _Part:
    """What one window holds of one pair of classes."""

    pair: Pair
    count: int
    usable: int
    tickets: np.ndarray
    sample: CellValues
    extremes: np.ndarray
    classes: dict[str, list[int]]


class Census:
    def __init__(self, stack: Stack, seed: int, workers: Workers) -> None:
        self._stack = stack
        self._stream = int(np.random.default_rng(seed).integers(1 << 62))
        self._all: Counter[Pair] = Counter()
        self.usable: Counter[Pair] = Counter()  # the cells that have layers too
        self._draws: dict[Pair, Draw] = {}
        self._extremes: dict[int, np.ndarray] = {}
        self._classes: dict[tuple[int, str], set[int]] = defaultdict(set)
        self._lattice = Lattice(stack.grid, len(stack.drivers))
        over_strips(stack, self._work, self._collect, workers, "Counting change")
        if not self.usable:
            raise InputError(
                "No cell has data in both land maps and in the layers. Check that they cover the "
                "same area."
            )

    @property
    def counts(self) -> pd.DataFrame:
        return _as_table(self._all)

    @property
    def usable_counts(self) -> pd.DataFrame:
        return _as_table(self.usable)

    def domain(self, start: int) -> Domain:
        drivers = self._stack.drivers
        pairs = sorted(pair for pair in self.usable if pair[0] == start)
        samples = [self._draws[pair].sample for pair in pairs]
        sizes = [len(sample.cells) for sample in samples]
        return Domain(
            drivers.table(np.concatenate([sample.values for sample in samples], axis=1)),
            np.concatenate([sample.cells for sample in samples]),
            np.repeat([end for _, end in pairs], sizes),
            np.repeat(np.divide([self.usable[pair] for pair in pairs], sizes), sizes),
            self._extremes[start],
            {name: sorted(self._classes[start, name]) for name in drivers.categorical},
        )

    def study_area(self, start: int, workers: Workers) -> StudyArea:
        """For the transitions out of a class. Its null slides all of the layers."""
        commonest = next(pair for pair, _ in self.usable.most_common() if pair[0] == start)
        return StudyArea(self._stack.drivers, self._draws[commonest].sample, self._lattice, workers)

    def _work(self, window: Window, values: np.ndarray) -> list[_Part]:
        width = self._stack.grid.width
        drivers = self._stack.drivers
        first_cell = window.row_off * width + window.col_off
        self._lattice.add(window, values[2:])
        known = ~np.isnan(values[:2]).any(axis=0)
        places = np.empty(known.size, np.int64)
        tickets = np.empty(known.size)
        shares = np.broadcast_to(np.ones((1, 1)), known.shape)
        count = draw_cells(known, shares, first_cell, width, self._stream, 1.0, places, tickets)
        places = places[:count]
        cells = values.reshape(len(values), -1)
        has_layers = drivers.in_study_area(values[2:]).ravel()[places]
        starts, start_codes = class_codes(cells[0, places], self._stack.maps[0].name)
        ends, end_codes = class_codes(cells[1, places], self._stack.maps[1].name)
        keys = (starts * len(end_codes) + ends).astype(np.uint16)
        groups = np.split(np.argsort(keys, kind="stable"), np.bincount(keys).cumsum()[:-1])
        parts = []
        for key, group in enumerate(groups):
            if len(group) == 0:
                continue
            pair = start_codes[key // len(end_codes)], end_codes[key % len(end_codes)]
            usable = group[has_layers[group]]
            found = cells[2:].take(places[usable], axis=1)
            limit = self._draws[pair].limit if pair in self._draws else 1
            offered = np.flatnonzero(tickets[usable] < limit)
            offered = offered[np.argsort(tickets[usable[offered]])[:SAMPLED_CELLS]]
            rows, columns = np.divmod(places[usable[offered]], window.width)
            sample = CellValues(first_cell + rows * width + columns, found[:, offered])
            table = drivers.table(found)
            classes = {name: table[name].cat.categories.tolist() for name in drivers.categorical}
            drawn = tickets[usable[offered]]
            extremes = _extremes(found)
            parts.append(_Part(pair, len(group), len(usable), drawn, sample, extremes, classes))
        return parts

    def _collect(self, parts: list[_Part]) -> None:
        for part in parts:
            start = part.pair[0]
            self._all[part.pair] += part.count
            if part.usable == 0:
                continue
            self.usable[part.pair] += part.usable
            draw = Draw(SAMPLED_CELLS, self._stream, len(part.extremes))
            self._draws.setdefault(part.pair, draw).add(part.tickets, part.sample)
            so_far = self._extremes.get(start, part.extremes)
            self._extremes[start] = _extremes(np.hstack([so_far, part.extremes]))
            for name, codes in part.classes.items():
                self._classes[start, name].update(codes)
                check_class_count(name, len(self._classes[start, name]))


def class_codes(values: np.ndarray, name: str) -> tuple[np.ndarray, list[int]]:
    """Each value's position among the codes that occur, and those codes."""
    positions, codes = pd.factorize(values)
    if len(codes) > MOST_CLASSES or np.any(codes % 1):
        raise InputError(
            f"{name} is not a land map, which holds at most {MOST_CLASSES} whole numbers. "
            "Name the land maps before the layers."
        )
    return positions, codes.astype(int).tolist()


def _as_table(counts: Counter[Pair]) -> pd.DataFrame:
    rows = [(*pair, count) for pair, count in sorted(counts.items())]
    return pd.DataFrame(rows, columns=["from", "to", "cells"])


def _extremes(cells: np.ndarray) -> np.ndarray:
    return np.column_stack([end.reduce(cells, 1, initial=np.nan) for end in (np.fmin, np.fmax)])
