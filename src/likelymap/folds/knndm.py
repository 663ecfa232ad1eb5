"""kNNDM (Linnenbrink et al. 2024): test sites as far from training as the map's cells are."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from scipy.spatial import KDTree

from likelymap.data.earth import Earth, ground_distances
from likelymap.folds.clusters import SiteClusters
from likelymap.kernels.nearest import build_tree, nearest_distances

CANDIDATES = 100
LARGEST_SHARE = 0.5
CLUSTERED_BELOW_P = 0.05
# Held-out distances are measured from at most about this many sites.
MOST_MEASURED = 3000


@dataclass(frozen=True)
class Matched:
    folds: np.ndarray
    cluster_count: int
    mismatch: float  # the Wasserstein distance W, in metres


class DistanceMatching:
    """Compares the distances that folds leave with those from the map's cells to the sites."""

    def __init__(
        self,
        coordinates: np.ndarray,
        positions: np.ndarray,
        targets: np.ndarray,
        earth: Earth | None,
        norm: int = 2,
    ) -> None:
        """``targets`` are positions spread evenly over the area to be mapped."""
        self._earth = earth
        self._coordinates = coordinates
        self._positions = positions
        self._norm = norm
        search = KDTree(positions)
        self.to_map = np.sort(ground_distances(earth, search.query(targets, p=norm)[0]))
        to_neighbour = search.query(positions, 2, p=norm)[0][:, 1]
        self.to_neighbour = np.sort(ground_distances(earth, to_neighbour))
        centred = (positions - positions.mean(axis=0)).T
        self._tree = build_tree(centred)
        self._measured = slice(None, None, -(-len(positions) // MOST_MEASURED))
        self._queries = np.ascontiguousarray(centred[:, self._measured], np.float32)

    @property
    def is_clustered(self) -> bool:
        """A one-sided Kolmogorov-Smirnov test: are sites nearer each other than the map is?"""
        sites, cells = len(self.to_neighbour), len(self.to_map)
        excess = _excess(self.to_neighbour, self.to_map)[1].max(initial=0)
        return bool(np.exp(-2 * excess**2 * sites * cells / (sites + cells)) < CLUSTERED_BELOW_P)

    def held_out_distances(self, folds: np.ndarray) -> np.ndarray:
        if self._norm != 2:  # our own search is Euclidean
            queries = self._positions[self._measured]
            own = folds[self._measured]
            distances = np.empty(len(own))
            for fold in np.unique(own):
                search = KDTree(self._positions[folds != fold])
                distances[own == fold] = search.query(queries[own == fold], p=self._norm)[0]
            return distances
        straight = nearest_distances(self._tree, self._queries, (folds, folds[self._measured]))
        return ground_distances(self._earth, straight.astype(float))

    def mismatch(self, folds: np.ndarray) -> float:
        steps, excess = _excess(np.sort(self.held_out_distances(folds)), self.to_map)
        return float(np.abs(excess[:-1]) @ np.diff(steps))

    def best_folds(
        self,
        clusters: SiteClusters,
        count: int,
        is_usable: Callable[[np.ndarray], bool],
        direction: int = 1,
    ) -> Matched | None:
        """The best match among cuts of the tree, or None if no cut gives usable folds.

        The main axis points along its largest component, or with ``direction`` -1 against it.
        """
        centred = self._coordinates - self._coordinates.mean(axis=0)
        axis = np.linalg.eigh(centred.T @ centred)[1][:, -1]
        along = centred @ (direction * axis * np.sign(axis[np.abs(axis).argmax()]))
        candidates = np.rint(np.geomspace(count, max(count, clusters.most - 2), CANDIDATES))
        best = None
        for cluster_count in np.unique(candidates.astype(int)).tolist():
            folds = _deal(clusters.cut(cluster_count), along, count)
            sizes = np.bincount(folds, minlength=count)
            if sizes.min() > 0 and sizes.max() <= LARGEST_SHARE * len(folds) and is_usable(folds):
                mismatch = self.mismatch(folds)
                if best is None or mismatch < best.mismatch:
                    best = Matched(folds, cluster_count, mismatch)
        return best


def _excess(first: np.ndarray, second: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The steps of two sorted samples' distribution functions, and the first minus the second."""
    steps = np.sort(np.concatenate([first, second]))
    shares = [np.searchsorted(sample, steps, "right") / len(sample) for sample in (first, second)]
    return steps, shares[0] - shares[1]


def _deal(cluster_of: np.ndarray, along: np.ndarray, count: int) -> np.ndarray:
    """Along the main axis, a large cluster takes a fold of its own, and the rest take turns."""
    sizes = np.bincount(cluster_of)
    order = np.argsort(np.bincount(cluster_of, along) / np.maximum(sizes, 1), kind="stable")
    is_large = sizes[order] >= len(cluster_of) / count
    taken = int(is_large.sum())
    fold_of = np.empty(len(sizes), int)
    fold_of[order[is_large]] = np.arange(taken)
    fold_of[order[~is_large]] = taken + np.arange(len(sizes) - taken) % max(1, count - taken)
    return fold_of[cluster_of]
