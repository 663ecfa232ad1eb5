"""From one layer's counts to its classes and their weights."""

from dataclasses import dataclass, replace
from itertools import pairwise

import numpy as np
import pandas as pd

from likelymap.methods.binning import range_words, shortest
from likelymap.methods.lookup import look_up
from likelymap.methods.tallies import Tally
from likelymap.methods.weights.formulas import class_weights, weights_table


@dataclass(frozen=True, eq=False)
class Evidence:
    """A layer's bins, and the class that each bin counts in."""

    tally: Tally  # areas in units
    groups: np.ndarray  # per bin
    rule: str  # for empty classes
    table: pd.DataFrame  # what was tested on the way
    dispersion: float  # 1 for independent events

    def weights(self, without: tuple[int, int] = (0, 0)) -> tuple[np.ndarray, np.ndarray]:
        """Per bin and then for no data, the weight and its variance; optionally ``without`` one
        unit of area, or an event too, in each class."""
        areas = np.bincount(self.groups, self.tally.areas[:-1])
        events = np.bincount(self.groups, self.tally.events[:-1])
        remaining = np.maximum(areas - without[0], 0), np.maximum(events - without[1], 0)
        weights, variances = class_weights(*remaining, areas.sum(), events.sum(), self.rule)
        variances = self.dispersion * variances
        return np.append(weights[self.groups], 0), np.append(variances[self.groups], 0)

    def leaving_out(self, values: np.ndarray, observed: np.ndarray, is_unit: bool) -> np.ndarray:
        """Each row's weight, as it would be had that row not been counted."""
        for_others, _ = self.weights(without=(int(is_unit), 0))
        for_events, _ = self.weights(without=(1, 1))
        both = look_up(self.tally.bins, np.column_stack([for_others, for_events]), values)
        return both[np.arange(len(values)), observed]


def class_evidence(
    tally: Tally, classes: list | None, rule: str, pooled_below: float, dispersion: float
) -> Evidence:
    """Each class or range against all others. Those with |t| below ``pooled_below`` become one."""
    areas, events = tally.areas[:-1], tally.events[:-1]
    table = weights_table(areas, events, areas.sum(), events.sum(), dispersion)
    is_pooled = table["studentised_contrast"].abs().to_numpy() < pooled_below
    groups = np.where(is_pooled, len(areas), np.arange(len(areas)))
    if classes is None:
        limits = tally.bins.limits
        names = [range_words(*pair) for pair in pairwise(limits)]
        table = table.assign(low=limits[:-1], high=limits[1:])
    else:
        names = ["unseen", *map(str, classes)]
        groups[0] = 0
    table.insert(0, "class", names)
    weights, variances = Evidence(tally, groups, rule, table, dispersion).weights()
    table = table.assign(pooled=is_pooled, weight=weights[:-1], sd_weight=np.sqrt(variances[:-1]))
    return Evidence(tally, groups, rule, table if classes is None else table[1:], dispersion)


def cumulative_evidence(
    tally: Tally, is_ascending: bool, rule: str, cut: str, least_t: float, dispersion: float
) -> Evidence:
    """Test "at most v" (or "at least v") for each bin's value v, and cut in two at the best.

    The largest contrast drifts to the tail, so by default the largest studentised contrast wins.
    If none reaches ``least_t``, the layer stays whole and says nothing.
    """
    order = np.arange(len(tally.bins))[:: 1 if is_ascending else -1]
    order = order[tally.areas[order] > 0]
    values = np.append(tally.bins.edges[:1] - 1, tally.bins.edges)[order]
    areas, events = np.cumsum(tally.areas[order]), np.cumsum(tally.events[order])
    table = weights_table(areas, events, areas[-1], events[-1], dispersion)
    side = "at most" if is_ascending else "at least"
    table.insert(0, "class", [f"{side} {shortest(value)}" for value in values])
    merit = table[cut].where((table["studentised_contrast"] >= least_t) & ~table["abnormal"])
    inside = len(order) if merit.isna().all() else int(merit.idxmax()) + 1
    starts = []
    if inside < len(order):
        starts.append(order[inside if is_ascending else inside - 1])
    halves = tally.merged(np.array(starts, int))
    evidence = Evidence(halves, np.arange(len(halves.bins)), rule, table, dispersion)
    weights, variances = evidence.weights()
    half = halves.bins.assign(values)
    table = table.assign(value=values, weight=weights[half], sd_weight=np.sqrt(variances[half]))
    return replace(evidence, table=table)
