"""How much area, and how many events, each bin of each layer holds."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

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

    def merged(self, starts: np.ndarray) -> Tally:
        """Fewer bins, which begin at the first bin and at the bins numbered in ``starts``."""
        firsts = np.concatenate([[0], starts, [len(self.bins)]]).astype(int)
        areas, events = (np.add.reduceat(counts, firsts) for counts in (self.areas, self.events))
        return Tally(Bins(self.bins.edges[firsts[1:-1] - 1]), areas, events)


def shares_of(counts: np.ndarray) -> np.ndarray:
    """Each count over their sum, or zeros if there are none."""
    return counts / counts.sum() if counts.any() else np.zeros(counts.shape)


def stacked(tables: dict[str, pd.DataFrame]) -> pd.DataFrame:
    """The layers' tables as one, with the layer's name in its first column."""
    return pd.concat(tables, names=["layer"]).reset_index("layer").reset_index(drop=True)


@dataclass(frozen=True, eq=False)
class TrainingRows:
    """Rows to count, of which those where ``observed`` is 1 are events."""

    schema: Schema
    cells: np.ndarray
    observed: np.ndarray
    context: Context | None

    @property
    def rasters(self) -> Context | None:
        """The context, if areas come from the rasters. With real absences, rows are the sample."""
        return self.context if self.context and self.context.task.has_background else None

    @property
    def is_whole(self) -> bool:
        return self.context is None or self.context.is_whole

    def spread(self, layer: int) -> tuple[np.ndarray, np.ndarray]:
        """A numeric layer's values over the study area, and the area that each stands for."""
        if self.rasters:
            histogram = self.rasters.histograms[self.schema.names[layer]]
            return histogram.values, histogram.areas
        values = self.cells[layer, :: max(1, len(self.observed) // SAMPLED_ROWS)]
        values = values[~np.isnan(values)]
        return values, np.ones(len(values))

    def tallies(self, bins: Sequence[Bins]) -> list[Tally]:
        """Events, and areas in square metres or in rows.

        In a training fold, each bin's area is cut by the share of its background that was held out:
        otherwise the held-out land would count as land without events.
        """
        lookup = Lookup(bins)
        counts = lookup.count(self.cells, self.observed)
        areas = [rows[:, 0] * 1.0 for rows in counts]
        if self.rasters:
            background = self.schema.cells(self.rasters.background)
            everywhere = lookup.count(background, np.zeros(background.shape[1]))
            share = np.sum(self.observed == 0) / background.shape[1]
            for layer, name in enumerate(self.schema.names):
                histogram = self.rasters.histograms[name]
                values = histogram.values
                if name in self.schema.classes:
                    values = pd.Index(self.schema.classes[name]).get_indexer(values)
                known = np.bincount(bins[layer].assign(values), histogram.areas, len(bins[layer]))
                whole = np.append(known, histogram.missing)
                areas[layer] = whole * (areas[layer] + share) / (everywhere[layer][:, 0] + 1)
        events = [rows[:, 1] * 1.0 for rows in counts]
        return list(map(Tally, bins, areas, events, strict=True))
