"""How many independent sites a clustered set is worth."""

from dataclasses import dataclass

import numpy as np

from likelymap.methods.dispersion import Blocks

# A block counts for at most this many times the sites that an even spread would give it.
MOST_CROWDING = 3


@dataclass(frozen=True, eq=False)
class Clustering:
    blocks: Blocks
    weights: np.ndarray  # of each site. They sum to their Kish effective number

    @classmethod
    def of(cls, positions: np.ndarray | None, observed: np.ndarray) -> Clustering:
        """Without positions, sites are independent."""
        blocks = Blocks.of(positions, observed)
        is_site = blocks.is_event
        if positions is None:
            return cls(blocks, np.ones(np.count_nonzero(is_site)))
        weights = np.mean([_crowding_weights(fine, is_site) for fine in blocks.scales[-1]], axis=0)
        return cls(blocks, weights * weights.sum() / (weights @ weights))

    def by_class(self, classes: np.ndarray, count: int) -> np.ndarray:
        """The sites' weight in each class. ``classes`` has each row's, or -1 for none."""
        return np.bincount(classes[self.blocks.is_event] + 1, self.weights, count + 1)[1:]

    def effective_sites(self, classes: np.ndarray) -> float:
        """How many independent sites would fix the classes' shares of them as well as these do."""
        count = self.weights @ (classes[self.blocks.is_event] >= 0)
        return float(max(min(count, 1), count / self.blocks.dispersion(classes, self.weights)))


def _crowding_weights(block: np.ndarray, is_site: np.ndarray) -> np.ndarray:
    """Otherwise one great cemetery outvotes all the small ones, and leaves the set worth little."""
    own = block[is_site]
    land_shares = np.bincount(block, ~is_site) / np.count_nonzero(~is_site)
    most = MOST_CROWDING * np.maximum(len(own) * land_shares[own], 1)
    return np.minimum(most / np.bincount(own)[own], 1)
