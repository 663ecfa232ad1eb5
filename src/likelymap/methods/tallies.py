"""How much area, and how many events, each bin of each layer holds."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from likelymap.data.response import Task
from likelymap.methods.binning import Bins
from likelymap.methods.context import Context
from likelymap.methods.lookup import Lookup
from likelymap.methods.schema import Schema

# Without a context, a layer's spread is judged from about this many rows of each kind.
SAMPLED_ROWS = 100_000


@dataclass(frozen=True, eq=False)
class Tally:
    """One layer's counts: an entry per bin, and a last one for no data."""

    bins: Bins
    areas: np.ndarray
    events: np.ndarray

    def merged(self, starts: np.ndarray) -> "Tally":
        """Fewer bins, which begin at the first bin and at the bins numbered in ``starts``."""
        firsts = np.concatenate([[0], starts, [len(self.bins)]]).astype(int)
        areas, events = (np.add.reduceat(counts, firsts) for counts in (self.areas, self.events))
        return Tally(Bins(self.bins.edges[firsts[1:-1] - 1]), areas, events)


def counts_every_cell(context: Context | None) -> bool:
    """Whether areas come from the rasters. With real absences, the rows are the sample."""
    return context is not None and context.task == Task.PRESENCE_ONLY


def spread_of(
    schema: Schema, cells: np.ndarray, observed: np.ndarray, context: Context | None, layer: int
) -> tuple[np.ndarray, np.ndarray]:
    """A numeric layer's values over the study area, and the area that each stands for."""
    if context is not None and counts_every_cell(context):
        histogram = context.histograms[schema.names[layer]]
        return histogram.values, histogram.areas
    rows = slice(None, None, max(1, len(observed) // SAMPLED_ROWS))
    values = cells[layer, rows]
    values = values[~np.isnan(values)]
    return values, np.ones(len(values))


def tally_layers(
    schema: Schema,
    bins: Sequence[Bins],
    cells: np.ndarray,
    observed: np.ndarray,
    context: Context | None,
) -> list[Tally]:
    """Count the rows where ``observed`` is 1 as events, and areas in square metres or in rows.

    In a training fold, each bin's area is cut by the share of its background that was held out:
    otherwise the held-out land would count as land without events.
    """
    lookup = Lookup(bins)
    counts = lookup.count(cells, observed)
    if context is None or not counts_every_cell(context):
        return [
            Tally(one, rows[:, 0] * 1.0, rows[:, 1] * 1.0)
            for one, rows in zip(bins, counts, strict=True)
        ]
    background = schema.cells(context.background)
    everywhere = lookup.count(background, np.zeros(background.shape[1]))
    share = np.sum(observed == 0) / background.shape[1]
    tallies = []
    for name, one, rows, all_rows in zip(schema.names, bins, counts, everywhere, strict=True):
        histogram = context.histograms[name]
        values = histogram.values
        if name in schema.classes:
            values = pd.Index(schema.classes[name]).get_indexer(values)
        areas = np.append(
            np.bincount(one.assign(values), histogram.areas, len(one)), histogram.missing
        )
        tallies.append(
            Tally(one, areas * (rows[:, 0] + share) / (all_rows[:, 0] + 1), rows[:, 1] * 1.0)
        )
    return tallies
