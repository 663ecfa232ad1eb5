"""Which rows are held out together."""

from dataclasses import dataclass

import numpy as np
from scipy.spatial import KDTree

from likelymap.data.names import find_name
from likelymap.data.response import Task
from likelymap.errors import InputError
from likelymap.methods.contract import Context
from likelymap.validation.clusters import SiteClusters
from likelymap.validation.knndm import DistanceMatching

SCHEMES = ("knndm", "random")
MOST_BLOCKS = 20


@dataclass(frozen=True)
class Folds:
    scheme: str
    of_row: np.ndarray  # from 0
    blocks: np.ndarray  # each row's neighbourhood, the unit that intervals count in
    held_out_distance: float  # the median from a test site to the nearest training site
    map_distance: float  # the median from a cell of the map to the nearest site
    notes: list[str]


def make_folds(
    scheme: str, count: int, observed: np.ndarray, context: Context, targets: np.ndarray, seed: int
) -> Folds:
    """Deal sites into folds. Records that share a cell are one site; background follows presences.

    ``targets`` are positions spread evenly over the area to be mapped.
    """
    scheme = find_name(scheme, SCHEMES, "kind of folds", "likelymap")
    random = np.random.default_rng(seed)
    is_record = (
        observed == 1 if context.task == Task.PRESENCE_ONLY else np.ones(len(observed), bool)
    )
    records = np.flatnonzero(is_record)
    records = records[np.lexsort((observed[records], context.y[records], context.x[records]))]
    cells = context.earth.grid.cells_at(context.x[records], context.y[records])
    _, firsts, site_of_record = np.unique(cells, return_index=True, return_inverse=True)
    sites, positions = records[firsts], context.positions
    if not 2 <= count <= len(sites):
        raise InputError(
            f"{len(sites)} sites cannot make {count} folds. Choose from 2 to {len(sites)}."
        )
    site_of = np.empty(len(observed), int)
    site_of[records] = site_of_record
    site_of[~is_record] = KDTree(positions[sites]).query(positions[~is_record])[1]

    has_classes = context.task in (Task.PRESENCE_ABSENCE, Task.CLASSES)
    labels = observed[sites].astype(int) if has_classes else np.zeros(len(sites), int)
    matching = DistanceMatching(context.x[sites], context.y[sites], targets, context.earth)
    clusters = SiteClusters(positions[sites], context.earth, random)
    matched, notes = None, []
    if scheme == "knndm" and not matching.is_clustered:
        notes.append("The records are spread evenly enough that kNNDM chose random folds.")
    elif scheme == "knndm":
        # A class in a single patch cannot be in every training set, so two must do.
        matched = matching.best_folds(
            clusters, count, lambda folds: _leaves_two_classes(folds, labels)
        )
        if matched is None:
            scheme = "random"
            notes.append(
                "No spatial folds were usable, so these are random and the scores may flatter."
            )
    elif matching.is_clustered:
        notes.append("The records are clustered, so scores from random folds flatter the map.")

    folds = matched.folds if matched else _random_folds(labels, count, random)
    blocks = clusters.cut(min(MOST_BLOCKS, matched.cluster_count if matched else len(sites)))
    return Folds(
        scheme,
        folds[site_of],
        blocks[site_of],
        float(np.median(matching.held_out_distances(folds))),
        float(np.median(matching.to_map)),
        notes,
    )


def _random_folds(labels: np.ndarray, count: int, random: np.random.Generator) -> np.ndarray:
    """Dealt in turn, class by class, so that sizes and classes are as even as they can be."""
    folds = np.empty(len(labels), int)
    folds[np.lexsort((random.random(len(labels)), labels))] = np.arange(len(labels)) % count
    return folds


def _leaves_two_classes(folds: np.ndarray, labels: np.ndarray) -> bool:
    """Whether every training set still has classes to tell apart."""
    held_out = np.zeros((folds.max() + 1, labels.max() + 1), int)
    np.add.at(held_out, (folds, labels), 1)
    left = np.count_nonzero(held_out.sum(axis=0) - held_out, axis=1)
    return bool(labels.max() == 0 or left.min() >= 2)
