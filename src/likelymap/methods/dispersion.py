"""How much more the counts of clustered events vary than those of independent ones."""

from dataclasses import dataclass

import numpy as np
from scipy.spatial import KDTree

from likelymap.methods.tallies import shares_of

BLOCK_COUNTS = (25, 100)
# Where one edge happens to cut a cluster should not matter, so blocks are laid out several times.
LAYOUTS = 4
MOST_LEVERAGE = 0.75  # a class may lie wholly in one block


@dataclass(frozen=True, eq=False)
class Blocks:
    """They depend on the places alone, so they favour no layer."""

    is_event: np.ndarray  # of each row; the others are land
    scales: list[list[np.ndarray]]  # each row's block in each layout, coarse and then fine

    @classmethod
    def of(cls, positions: np.ndarray | None, observed: np.ndarray) -> Blocks:
        """A row's block is the nearest of some rows of land. Without positions there are none."""
        is_event = observed == 1
        if positions is None:
            return cls(is_event, [])
        land = positions[~is_event]
        land = land[np.lexsort(land.T)]
        random = np.random.default_rng(0)
        orders = [random.permutation(len(land)) for _ in range(LAYOUTS)]
        scales = [
            [KDTree(land[order[:count]]).query(positions)[1] for order in orders]
            for count in BLOCK_COUNTS
        ]
        return cls(is_event, scales)

    def dispersion(
        self, classes: np.ndarray, weights: np.ndarray | None = None, *, beyond_land: bool = False
    ) -> float:
        """The variance of the classes' shares of the events, over that for independent events.

        ``classes`` has each row's, or -1 for none, and ``weights`` each event's. The land is a
        sample too, and ``beyond_land`` leaves its own noise out of the answer.
        """
        by_scale = [
            np.mean([_ratio(*self._counts(one, classes, weights), beyond_land) for one in layouts])
            for layouts in self.scales
        ]
        return float(np.max(by_scale, initial=1))

    def _counts(
        self, block: np.ndarray, classes: np.ndarray, weights: np.ndarray | None
    ) -> tuple[np.ndarray, np.ndarray]:
        """The events and the land, each as blocks x classes."""
        size = classes.max(initial=0) + 1
        places = np.where(classes >= 0, block * size + classes + 1, 0)
        length = (block.max() + 1) * size + 1
        events = np.bincount(places[self.is_event], weights, length)[1:]
        land = np.bincount(places[~self.is_event], minlength=length)[1:]
        return events.reshape(-1, size), land.reshape(-1, size)


def _ratio(events: np.ndarray, land: np.ndarray, beyond_land: bool) -> float:
    """How far the counts stray from what each class's density predicts, over how far by chance."""
    totals = events.sum(axis=0)
    areas = shares_of(land.sum(axis=0))
    land_totals = np.maximum(land.sum(axis=0), 1)
    leverage = land / land_totals
    # A block draws its class's density towards itself, which a jackknife undoes.
    strays = (events - totals * leverage) / (1 - np.minimum(leverage, MOST_LEVERAGE))
    # A cluster that falls on the classes in proportion to their areas moves no share.
    strays -= strays.sum(axis=1, keepdims=True) * areas
    variances = totals * (1 + totals / land_totals) if beyond_land else totals
    by_chance = variances @ (1 - 2 * areas + areas @ areas)
    return float(np.sum(strays**2) / by_chance) if by_chance > 0 else 1.0
