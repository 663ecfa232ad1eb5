"""Pairs of points, grouped by the distance between them."""

from collections.abc import Iterator

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from likelymap.autocorrelation.checks import check_same_length, checked_positions
from likelymap.data.earth import Earth, ground_distances, straight_distances
from likelymap.errors import InputError
from likelymap.kernels import pairs
from likelymap.kernels.pairs import SHUFFLES, TILE
from likelymap.kernels.shuffling import shuffle_columns

# The default reach, as a share of the diagonal of the points' bounding box. It is gstat's.
REACH = 0.33333


class Bands:
    """Distance bands, closed above. Coincident points fall in a band that starts at 0.

    ``bands`` is a number of equal bands out to ``cutoff``, or else their edges. A ``cutoff`` of
    infinity takes in every pair.
    """

    def __init__(
        self,
        positions: ArrayLike,
        earth: Earth | None,
        bands: int | ArrayLike,
        cutoff: float | None = None,
    ) -> None:
        places = checked_positions(positions)
        self._earth = earth
        self.size = len(places)
        self._order = np.concatenate(list(_tiles(places, np.arange(self.size))))
        tiled = self._padded(places).reshape(-1, TILE, places.shape[1])
        points = tiled.transpose(0, 2, 1).copy()
        boxes = np.stack([np.nanmin(points, axis=2), np.nanmax(points, axis=2)], axis=2)

        if cutoff is None:
            cutoff = REACH * self._ground(np.linalg.norm(np.ptp(places, axis=0)))
        elif cutoff == np.inf:
            cutoff = self._ground(pairs.largest_distance(points, boxes)) * (1 + pairs.SLACK)
        if isinstance(bands, int | np.integer):
            bands = np.linspace(0, cutoff, max(int(bands), 0) + 1)
        self.edges = np.array(bands, float)
        if self.edges.size < 2 or self.edges[0] < 0 or not np.all(np.diff(self.edges) > 0):
            raise InputError(
                "Give at least one distance band, with edges that rise from 0 or more."
            )
        straight = np.array([straight_distances(earth, edge) for edge in self.edges], float)
        straight[straight == 0] = -1  # takes in coincident points
        self._layout = points, boxes, straight

    def _ground(self, straight: float | np.floating) -> float:
        return float(ground_distances(self._earth, np.asarray(straight)))

    def _padded(self, rows: np.ndarray) -> np.ndarray:
        padding = np.full((-self.size % TILE, *rows.shape[1:]), np.nan)
        return np.concatenate([rows[self._order], padding])

    def means(self, values: np.ndarray, term: int) -> pd.DataFrame:
        """For each band that holds pairs: their mean ``distance``, ``pairs`` and ``mean`` term."""
        check_same_length(values, self.size)
        counts, lengths, totals = pairs.sum_pairs(*self._layout, self._padded(values), term)
        lengths, totals = lengths.sum(axis=1), totals.sum(axis=1)
        held = np.flatnonzero(counts)
        # Pairs are banded exactly. On the globe, only their mean distance is taken along chords.
        distances = ground_distances(self._earth, lengths[held] / counts[held])
        return pd.DataFrame(
            {"distance": distances, "pairs": counts[held], "mean": totals[held] / counts[held]},
            index=pd.Index(held, name="band"),
        )

    def shuffled_products(self, values: np.ndarray, count: int, seed: int) -> np.ndarray:
        """Bands x ``count``: the sums of products, with the values dealt out at random."""
        table = np.repeat(values.astype(np.float32)[:, None], SHUFFLES, axis=1)
        sums = []
        for stream in np.random.default_rng(seed).integers(1 << 62, size=-(-count // SHUFFLES)):
            shuffle_columns(table, stream)
            sums.append(pairs.sum_shuffled_products(*self._layout, table))
        return np.hstack(sums)[:, :count]

    def partners(self) -> np.ndarray:
        """Bands x points, in no set order: how many others lie in each band round each point."""
        return pairs.count_partners(*self._layout)[:, : self.size]


def _tiles(places: np.ndarray, members: np.ndarray) -> Iterator[np.ndarray]:
    """Compact groups of points. All but the last are full."""
    if len(members) <= TILE:
        yield members
        return
    own = places[members]
    middle = -(-len(members) // (2 * TILE)) * TILE
    members = members[np.argpartition(own[:, np.ptp(own, axis=0).argmax()], middle)]
    yield from _tiles(places, members[:middle])
    yield from _tiles(places, members[middle:])
