"""Weights of evidence for all transitions at once, counted over every cell."""

from collections.abc import Callable, Mapping
from itertools import combinations

import numpy as np
import pandas as pd
from rasterio.windows import Window
from scipy.special import logit

from likelymap.change.census import Domain, Pair
from likelymap.change.given_weights import Given, adopt_weights
from likelymap.change.stack import Stack, over_strips
from likelymap.data.layers import Layers
from likelymap.mapping.workers import Workers
from likelymap.methods.binning import Bins, shortest
from likelymap.methods.lookup import Lookup, look_up
from likelymap.methods.tallies import Tally
from likelymap.methods.weights.formulas import weights_table
from likelymap.methods.weights.independence import association
from likelymap.methods.weights.weights_of_evidence import WeightsOfEvidence

EVENT, LEFT_OUT = 1, 2

Counts = dict[Pair, list[np.ndarray]]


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
    units = np.append(domain.units, [1, 1])
    bins = []
    for layer, sampled in enumerate(method.schema_.cells(domain.table)):
        values = np.append(sampled, domain.extremes[layer])
        known = ~np.isnan(values)
        bins.append(method.fine_bins(method.schema_.names[layer], values[known], units[known]))
    return bins


def _count(
    methods: Mapping[Pair, WeightsOfEvidence],
    bins: Mapping[Pair, list[Bins]],
    stack: Stack,
    non_events: str,
    workers: Workers,
) -> Counts:
    lookups = {pair: Lookup(bins[pair]) for pair in methods}
    schemas = {start: method.schema_ for (start, _), method in methods.items()}

    def work(_: Window, values: np.ndarray) -> Counts:
        usable = stack.drivers.in_study_area(values[2:]) & ~np.isnan(values[1])
        counts = {}
        for start, schema in schemas.items():
            is_mine = (usable & (values[0] == start)).ravel()
            mine = values.reshape(len(values), -1).compress(is_mine, axis=1)
            cells = schema.cells(stack.drivers.table(mine[2:]))
            others = LEFT_OUT * (mine[1] != start) if non_events == "stayed" else 0
            for pair in methods:
                if pair[0] == start:
                    labels = np.where(mine[1] == pair[1], EVENT, others)
                    counts[pair] = lookups[pair].count(cells, labels, LEFT_OUT + 1)
        return counts

    return _summed(stack, work, workers, "Counting weights")


def _summed(
    layers: Layers, work: Callable[[Window, np.ndarray], Counts], workers: Workers, task: str
) -> Counts:
    totals: Counts = {}

    def add(part: Counts) -> None:
        for pair, counts in part.items():
            totals[pair] = (
                list(map(np.add, totals[pair], counts, strict=True)) if pair in totals else counts
            )

    over_strips(layers, work, add, workers, task)
    return totals


def _ranges(
    method: WeightsOfEvidence, layer: int, tally: Tally, extremes: np.ndarray
) -> pd.DataFrame:
    name = method.schema_.names[layer]
    posterior = method.posterior_
    tally = tally.merged(tally.bins.assign(posterior.bins[layer].edges))
    areas, events = tally.areas[:-1], tally.events[:-1]
    table = weights_table(areas, events, areas.sum(), events.sum())
    table = table.astype({"area": int, "events": int})
    table = table.assign(variable=name, weight=posterior.weights[layer][:-1])
    if name in method.schema_.classes:
        codes = np.array(method.schema_.classes[name], float)
        return table[1:].assign(low=codes, high=codes + 1)
    # Our outer ranges are open, but Dinamica's tables need numbers.
    extremes = np.nan_to_num(extremes)
    edges = tally.bins.edges
    step = method.increment_for(name, extremes) or 1
    least = min(extremes[0], 0, *(edges[:1] - step))
    greatest = max([extremes[1], *edges[-1:]])
    if len(edges) and edges[0] > 0 and extremes[0] >= 0:
        least = 0
    top = max((np.floor(greatest / step) + 1) * step, np.nextafter(np.float32(greatest), np.inf))
    limits = [float(shortest(limit)) for limit in (np.floor(least / step) * step, *edges, top)]
    return table.assign(low=limits[:-1], high=limits[1:])


def correlate(ranges: pd.DataFrame, stack: Stack, workers: Workers) -> pd.DataFrame:
    """The association of each pair of layers' ranges, over the whole map as in Dinamica."""
    names = stack.drivers.names
    bins: dict[Pair, dict[int, Bins]] = {}
    for (start, end, name), rows in ranges.groupby(["from", "to", "variable"], sort=False):
        limits = Bins.at([*rows["low"], rows["high"].iloc[-1]])
        bins.setdefault((int(start), int(end)), {})[names.index(name)] = limits

    def work(_: Window, values: np.ndarray) -> Counts:
        cells = values.reshape(len(values), -1)
        counts = {}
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

    totals = _summed(stack.drivers, work, workers, "Correlating")
    measured = [
        (*pair, names[first], names[second], *_measures(crosstab[:-1, :-1]))
        for pair, crosstabs in totals.items()
        for (first, second), crosstab in zip(combinations(bins[pair], 2), crosstabs, strict=True)
    ]
    columns = ["from", "to", "first", "second", *association(np.ones((1, 1)))]
    return pd.DataFrame(measured, columns=columns)


def _measures(crosstab: np.ndarray) -> list[float]:
    """Outer rows and columns lie beyond the ranges. If either is used, both count as classes."""
    height = len(crosstab) - (0 if crosstab[[0, -1]].any() else 2)
    width = len(crosstab.T) - (0 if crosstab.T[[0, -1]].any() else 2)
    return list(association(crosstab, (height, width)).values())
