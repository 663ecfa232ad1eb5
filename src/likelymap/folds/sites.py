"""The places that folds are made of."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from likelymap.data.earth import Earth
from likelymap.errors import InputError
from likelymap.folds.clusters import SiteClusters
from likelymap.folds.knndm import DistanceMatching
from likelymap.methods.schema import Schema


@dataclass(frozen=True, eq=False)
class Sites:
    coordinates: np.ndarray  # sites x axes, as given; they only order clusters
    positions: np.ndarray  # sites x axes, where straight lines measure nearness
    targets: np.ndarray  # positions spread evenly over the area to be mapped
    earth: Earth | None  # None in predictor space
    labels: np.ndarray  # the class of each, from 0, which folds balance
    random: np.random.Generator
    norm: int = 2  # 1 sums the differences, as Gower's distance does

    def __len__(self) -> int:
        return len(self.positions)

    @cached_property
    def matching(self) -> DistanceMatching:
        return DistanceMatching(
            self.coordinates, self.positions, self.targets, self.earth, self.norm
        )

    @cached_property
    def clusters(self) -> SiteClusters:
        return SiteClusters(self.positions, self.earth, np.random.default_rng(0), self.norm)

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


def in_predictor_space(sites: Sites, table: pd.DataFrame, area: pd.DataFrame) -> Sites:
    """Layers standardised by the sites. With a class layer the distance is Gower's: the mean of
    each layer's difference over its range at the sites, where two classes differ by 1."""
    schema = Schema.of(table)
    both = np.hstack([schema.cells(part, np.float64) for part in (table, area)])
    columns = []
    for name, values in zip(schema.names, both, strict=True):
        own = values[: len(table)]
        if name in schema.classes:  # the first column stands for every unseen class
            columns += [(values == code) / 2 for code in range(-1, len(schema.classes[name]))]
        elif np.nanmax(own) > np.nanmin(own):
            spread = np.nanmax(own) - np.nanmin(own) if schema.classes else np.nanstd(own, ddof=1)
            columns.append(np.nan_to_num((values - np.nanmean(own)) / spread))
    if not columns:
        raise InputError("Folds in predictor space need a layer that varies among the records.")
    points = np.column_stack(columns) / (len(schema.names) if schema.classes else 1)
    own, targets = np.split(points, [len(table)])
    return Sites(own, own, targets, None, sites.labels, sites.random, 1 if schema.classes else 2)
