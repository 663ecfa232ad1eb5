"""By how many hits a simulation leads a baseline, and how much of that could be luck.

Changed cells come in patches, and patches in clusters, so the evidence is counted in blocks.
"""

from dataclasses import dataclass
from typing import TypedDict

import numpy as np
from scipy import ndimage, stats

from likelymap.change.transitions import LEAST_SIDE, block_folds
from likelymap.data.cells import Places
from likelymap.data.earth import earth_of
from likelymap.data.grid import Grid

CONFIDENCE = 0.95


class Lead(TypedDict):
    hits: float
    interval: list[float] | None  # None if all the observed change is in one block


@dataclass(frozen=True, eq=False)
class Blocks:
    """Parts of the map with about equal amounts of the observed change. No patch is split."""

    cells: np.ndarray  # those that changed
    members: np.ndarray  # the block of each, numbered from 0

    @classmethod
    def of(cls, changed: np.ndarray, grid: Grid) -> Blocks:
        cells = np.flatnonzero(changed)
        if len(cells) == 0:
            return cls(cells, cells)
        places = Places.of_cells(cells, earth_of(grid))
        blocks = block_folds(places, np.ones(len(cells)), LEAST_SIDE).blocks
        # Joined at sides only: with corners, dense but scattered change would be one patch.
        patches = ndimage.label(changed)[0].take(cells) - 1
        _, first_cells = np.unique(patches, return_index=True)
        return cls(cells, np.unique(blocks[first_cells], return_inverse=True)[1][patches])

    @property
    def sizes(self) -> np.ndarray:
        return np.bincount(self.members).astype(float)

    @property
    def effective_count(self) -> float:
        """How many blocks of equal size these are worth."""
        return float(len(self.cells) ** 2 / max(1, np.sum(self.sizes**2)))

    def totals(self, values: np.ndarray) -> np.ndarray:
        """A map's sum over each block's changed cells."""
        return np.bincount(self.members, values.take(self.cells))

    def lead(self, ours: np.ndarray, theirs: np.ndarray) -> Lead:
        """From the hits in each block. The interval comes from leaving out one at a time."""
        gains, sizes = ours - theirs, self.sizes
        lead = float(gains.sum())
        if len(sizes) < 2:
            return {"hits": lead, "interval": None}
        without_each = (lead - gains) / (sizes.sum() - sizes) * sizes.sum()
        error = np.sqrt((len(sizes) - 1) * without_each.var())
        margin = stats.t.ppf((1 + CONFIDENCE) / 2, max(1, self.effective_count - 1)) * error
        # A few blocks can agree by chance, so the margin is never below the noise of counting.
        margin = float(max(margin, 2 * np.sqrt(theirs.sum())))
        return {"hits": lead, "interval": [lead - margin, lead + margin]}


def is_clear(lead: Lead) -> bool:
    return lead["interval"] is not None and lead["interval"][0] > 0
