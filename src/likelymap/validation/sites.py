"""The places that folds are made of."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from likelymap.data.earth import Earth
from likelymap.validation.clusters import SiteClusters
from likelymap.validation.knndm import DistanceMatching


@dataclass(frozen=True, eq=False)
class Sites:
    coordinates: np.ndarray  # sites x axes, as given; they only order clusters
    positions: np.ndarray  # sites x axes, where straight lines measure nearness
    targets: np.ndarray  # positions spread evenly over the area to be mapped
    earth: Earth | None  # None in predictor space
    labels: np.ndarray  # the class of each, from 0, which folds balance
    random: np.random.Generator

    def __len__(self) -> int:
        return len(self.positions)

    @cached_property
    def matching(self) -> DistanceMatching:
        return DistanceMatching(self.coordinates, self.positions, self.targets, self.earth)

    @cached_property
    def clusters(self) -> SiteClusters:
        return SiteClusters(self.positions, self.earth, np.random.default_rng(0))

    @property
    def flat_positions(self) -> np.ndarray:
        """Sites x 2 in metres. On the globe, an equal-area view centred on the sites."""
        if self.positions.shape[1] == 2:
            return self.positions
        radius = np.linalg.norm(self.positions[0])
        up = self.positions.mean(axis=0)
        up = up / np.linalg.norm(up)
        east = np.cross([0, 1e-9, 1], up)
        east /= np.linalg.norm(east)
        stretch = np.sqrt(2 / np.maximum(1 + self.positions @ up / radius, 1e-9))
        return stretch[:, None] * (self.positions @ np.column_stack([east, np.cross(up, east)]))
