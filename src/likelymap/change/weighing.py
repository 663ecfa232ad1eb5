"""Weights of evidence for all transitions at once, counted over every cell."""

from collections.abc import Mapping
from itertools import combinations

import numpy as np
import pandas as pd
from rasterio.windows import Window
from scipy.special import logit

from likelymap.change.census import Domain, Pair
from likelymap.change.given_weights import Given, adopt_weights
from likelymap.change.stack import Stack, over_strips
from likelymap.mapping.workers import Workers
from likelymap.methods.binning import Bins, shortest
from likelymap.methods.lookup import Lookup, look_up
from likelymap.methods.tallies import Tally
from likelymap.methods.weights.formulas import weights_table
from likelymap.methods.weights.independence import association
from likelymap.methods.weights.weights_of_evidence import WeightsOfEvidence

EVENT, LEFT_OUT = 1, 2


def weigh(
    methods: Mapping[Pair, WeightsOfEvidence],
    domains: Mapping[int, Domain],
    stack: Stack,
    non_events: str,
    given: Mapping[Pair, Given],
    workers: Workers,
) -> pd.DataFrame:
    """Fit each method in place, and return every range with its counts and its weight."""
    samples, bins = {}, {}
    for pair, method in methods.items():
        domain = domains[pair[0]]
        rows = domain.training_rows(pair, non_events)
        observed = (domain.ends[rows] == pair[1]).astype(int)
        samples[pair] = method.start_domain(domain.table.iloc[rows], observed, domain.classes)
        bins[pair] = _fine_bins(method, domain)
    counts = _count(methods, bins, stack, non_events, workers)
    tables = []
    for pair, method in methods.items():
        tallies = [
            Tally(one, rows[:, :LEFT_OUT].sum(axis=1) * 1.0, rows[:, EVENT] * 1.0)
            for one, rows in zip(bins[pair], counts[pair], strict=True)
        ]
        method.fit_tallies(tallies, *samples[pair])
        if pair in given:
            prior = logit(method.events_ / tallies[0].areas.sum())
            adopt_weights(method, given[pair], 0.0 if method.prior == "even" else float(prior))
        for layer, tally in enumerate(tallies):
            table = _ranges(method, layer, tally, domains[pair[0]].extremes[layer])
            tables.append(table.assign(**{"from": pair[0], "to": pair[1]}))
    return pd.concat(tables, ignore_index=True)


def _fine_bins(method: WeightsOfEvidence, domain: Domain) -> list[Bins]:
    bins, schema = [], method.schema_
    for name, sampled, ends in zip(
        schema.names, schema.cells(domain.table), domain.extremes, strict=True
    ):
        values, units = np.append(sampled, ends), np.append(domain.units, [1, 1])
        known = ~np.isnan(values)
        bins.append(method.fine_bins(name, values[known], units[known]))
    return bins


def _count(
    methods: Mapping[Pair, WeightsOfEvidence],
    bins: Mapping[Pair, list[Bins]],
    stack: Stack,
    non_events: str,
    workers: Workers,
) -> dict[Pair, list[np.ndarray]]:
    lookups = {pair: Lookup(bins[pair]) for pair in methods}
    schemas = {start: method.schema_ for (start, _), method in methods.items()}
    totals: dict[Pair, list[np.ndarray]] = {}

    def work(_: Window, values: np.ndarray) -> dict[Pair, list[np.ndarray]]:
        usable = stack.drivers.in_study_area(values[2:]) & ~np.isnan(values[1])
        counts = {}
        for start, schema in schemas.items():
            mine = values.reshape(len(values), -1).compress(
                (usable & (values[0] == start)).ravel(), 1
            )
            cells = schema.cells(stack.drivers.table(mine[2:]))
            others = LEFT_OUT * ((mine[1] != start) & (non_events == "stayed"))
            for pair in methods:
                if pair[0] == start:
                    labels = np.where(mine[1] == pair[1], EVENT, others)
                    counts[pair] = lookups[pair].count(cells, labels, LEFT_OUT + 1)
        return counts

    over_strips(stack, work, lambda part: _add(totals, part), workers, "Counting weights")
    return totals


def _add(totals: dict[Pair, list[np.ndarray]], part: dict[Pair, list[np.ndarray]]) -> None:
    for pair, counts in part.items():
        totals[pair] = list(map(np.add, totals[pair], counts)) if pair in totals else counts


def _ranges(
    method: WeightsOfEvidence, layer: int, tally: Tally, extremes: np.ndarray
) -> pd.DataFrame:
    name, posterior = method.schema_.names[layer], method.posterior_
    tally = tally.merged(tally.bins.assign(posterior.bins[layer].edges))
    areas, events = tally.areas[:-1], tally.events[:-1]
    table = weights_table(areas, events, areas.sum(), events.sum())
    table = table.astype({"area": int, "events": int}).assign(
        variable=name, weight=posterior.weights[layer][:-1]
    )
    if name in method.schema_.classes:
        codes = np.array(method.schema_.classes[name], float)
        return table[1:].assign(low=codes, high=codes + 1)
    # Our outer ranges are open, but Dinamica's tables need numbers.
    extremes, edges = np.nan_to_num(extremes), tally.bins.edges
    step = method.increment_for(name, extremes) or 1
    least, greatest = min(extremes[0], 0, *(edges[:1] - step)), max([extremes[1], *edges[-1:]])
    if len(edges) and edges[0] > 0 <= extremes[0]:
        least = 0
    top = max((np.floor(greatest / step) + 1) * step, np.nextafter(np.float32(greatest), np.inf))
    limits = [float(shortest(limit)) for limit in (np.floor(least / step) * step, *edges, top)]
    return table.assign(low=limits[:-1], high=limits[1:])


def correlate(ranges: pd.DataFrame, stack: Stack, workers: Workers) -> pd.DataFrame:
    """The association of each pair of layers' ranges, over the whole map as in Dinamica."""
    names = stack.drivers.names
    bins: dict[Pair, dict[int, Bins]] = {}
    for _, rows in ranges.groupby(["from", "to", "variable"], sort=False):
        start, end, name = rows[["from", "to", "variable"]].iloc[0]
        limits = Bins.at([*rows["low"], rows["high"].iloc[-1]])
        bins.setdefault((int(start), int(end)), {})[names.index(str(name))] = limits
    totals: dict[Pair, list[np.ndarray]] = {}

    def work(_: Window, values: np.ndarray) -> dict[Pair, list[np.ndarray]]:
        cells, counts = values.reshape(len(values), -1), {}
        for pair, layers in bins.items():
            coded = [
                (look_up(one, np.arange(len(one) + 1), cells[layer]).astype(np.int32), len(one) + 1)
                for layer, one in layers.items()
            ]
            counts[pair] = [
                np.bincount(first * width + second, minlength=height * width).reshape(height, width)
                for (first, height), (second, width) in combinations(coded, 2)
            ]
        return counts

    over_strips(stack.drivers, work, lambda part: _add(totals, part), workers, "Correlating")
    measured = [
        (*pair, names[first], names[second], *_measures(crosstab[:-1, :-1]))
        for pair, crosstabs in totals.items()
        for (first, second), crosstab in zip(combinations(bins[pair], 2), crosstabs, strict=True)
    ]
    return pd.DataFrame(
        measured, columns=["from", "to", "first", "second", *association(np.ones((1, 1)))]
    )


def _measures(crosstab: np.ndarray) -> list[float]:
    """Outer rows and columns lie beyond the ranges. If either is used, both count as classes."""
    height, width = (
        len(side) - (0 if side[[0, -1]].any() else 2) for side in (crosstab, crosstab.T)
    )
    return list(association(crosstab, (height, width)).values())
