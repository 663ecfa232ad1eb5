"""How many independent sites a clustered set is worth."""

from dataclasses import dataclass

import numpy as np
from scipy.spatial import KDTree

from likelymap.methods.tallies import shares_of

BLOCK_COUNTS = (25, 100)
# Where one edge happens to cut a cluster should not matter, so blocks are laid out several times.
LAYOUTS = 4
# A block counts for at most this many times the sites that an even spread would give it.
MOST_CROWDING = 3
MOST_LEVERAGE = 0.75  # a class may lie wholly in one block


@dataclass(frozen=True, eq=False)
class Clustering:
    """It depends on the places alone, so it favours no layer."""

    is_site: np.ndarray  # of each row; the others are land
    blocks: list[list[np.ndarray]]  # each row's block, at each scale and in each layout
    weights: np.ndarray  # of each site. They sum to their Kish effective number

    @classmethod
    def of(cls, positions: np.ndarray | None, observed: np.ndarray) -> "Clustering":
        """Without positions, sites are independent."""
        is_site = observed == 1
        if positions is None:
            return cls(is_site, [], np.ones(np.count_nonzero(is_site)))
        blocks = _spatial_blocks(positions, is_site)
        weights = np.mean([_crowding_weights(block, is_site) for block in blocks[-1]], axis=0)
        return cls(is_site, blocks, weights * weights.sum() / (weights @ weights))

    def by_class(self, classes: np.ndarray, count: int) -> np.ndarray:
        """The sites' weight in each class. ``classes`` has each row's, or -1 for none."""
        return np.bincount(classes[self.is_site] + 1, self.weights, count + 1)[1:]

    def effective_sites(self, classes: np.ndarray) -> float:
        """How many independent sites would fix the classes' shares of them as well as these do."""
        size = classes.max(initial=0) + 1
        count = self.by_class(classes, size).sum()
        by_scale = [
            np.mean([_dispersion(*self._counts(block, classes, size)) for block in layouts])
            for layouts in self.blocks
        ]
        return float(max(min(count, 1), count / max([1.0, *by_scale])))

    def _counts(self, block: np.ndarray, classes: np.ndarray, size: int) -> np.ndarray:
        """The sites and the land, each as blocks x classes."""
        places = np.where(classes >= 0, block * size + classes, -1)
        length = (block.max() + 1) * size
        land = np.bincount(places[~self.is_site] + 1, minlength=length + 1)[1:]
        return np.reshape([self.by_class(places, length), land], (2, -1, size))


def _dispersion(sites: np.ndarray, land: np.ndarray) -> float:
    """How far the counts (blocks x classes) stray from what each class's density predicts, over how
    far independent sites would."""
    totals = sites.sum(axis=0)
    areas = shares_of(land.sum(axis=0))
    leverage = land / np.maximum(land.sum(axis=0), 1)
    # A block draws its class's density towards itself, which a jackknife undoes.
    strays = (sites - totals * leverage) / (1 - np.minimum(leverage, MOST_LEVERAGE))
    # A cluster that falls on the classes in proportion to their areas moves no share.
    strays -= strays.sum(axis=1, keepdims=True) * areas
    by_chance = totals @ (1 - 2 * areas + areas @ areas)
    return float(np.sum(strays**2) / by_chance) if by_chance > 0 else 1.0


def _spatial_blocks(positions: np.ndarray, is_site: np.ndarray) -> list[list[np.ndarray]]:
    """Each row's block, at a coarse and a fine scale: the nearest of some background rows."""
    background = positions[~is_site]
    background = background[np.lexsort(background.T)]
    random = np.random.default_rng(0)
    orders = [random.permutation(len(background)) for _ in range(LAYOUTS)]
    return [
        [KDTree(background[order[:count]]).query(positions)[1] for order in orders]
        for count in BLOCK_COUNTS
    ]


def _crowding_weights(block: np.ndarray, is_site: np.ndarray) -> np.ndarray:
    """Otherwise one great cemetery outvotes all the small ones, and leaves the set worth little."""
    own = block[is_site]
    land_shares = np.bincount(block, ~is_site) / np.count_nonzero(~is_site)
    most = MOST_CROWDING * np.maximum(len(own) * land_shares[own], 1)
    return np.minimum(most / np.bincount(own)[own], 1)
