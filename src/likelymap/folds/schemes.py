"""The ways to split sites in space."""

from dataclasses import dataclass, field
from functools import partial

import numpy as np
from scipy.spatial import KDTree

from likelymap.autocorrelation.variograms import fit_variogram, variogram
from likelymap.data.earth import straight_distances
from likelymap.errors import InputError
from likelymap.folds.dealing import (
    class_counts,
    deal_groups,
    deal_sites,
    hexagon_blocks,
    square_blocks,
)
from likelymap.folds.nndm import nndm
from likelymap.folds.sites import Sites
from likelymap.folds.splits import Splits
from likelymap.notes import Note
from likelymap.options import FoldOptions
from likelymap.samples import Targets
from likelymap.spelling import spelled

ONE_AT_A_TIME = ("loo", "buffer", "nndm")
SCHEMES = ("knndm", "random", *ONE_AT_A_TIME, "cluster", "blocks", "hexagons", "predictors")
# Leaving one out at a time means a fit for every site.
MOST_SINGLE_SITES = 5000
VARIOGRAM_POINTS = 2000
EVENLY_SPREAD = Note(
    "evenly-spread", "The records are spread evenly enough that kNNDM chose random folds."
)
NO_SPATIAL_FOLDS = Note(
    "no-spatial-folds",
    "No spatial folds were usable, so these are random and the scores may flatter.",
)


@dataclass(frozen=True, eq=False)
class Division:
    scheme: str  # another may have had to stand in for the one that was asked for
    splits: Splits
    notes: list[Note] = field(default_factory=list)
    cluster_count: int | None = None  # if the sites fall into so few clusters


def split_sites(
    scheme: str,
    options: FoldOptions,
    sites: Sites,
    groups: np.ndarray | None,
    values: np.ndarray | None,
    targets: Targets,
) -> Division:
    """``values`` is a measured response; it, or else the layers at the targets, sizes blocks."""
    count, size = options.fold_count, options.fold_size
    _check_count(scheme, count, len(sites))
    notes = []
    if scheme in ("random", "loo") and sites.matching.is_clustered:
        text = f"The records are clustered, so scores from {scheme} folds flatter the map."
        notes = [Note("flattering-folds", text)]
    if scheme in ("buffer", "blocks", "hexagons") and size is None:
        size, note = _range_of(sites, values, targets)
        notes = [note]
    if scheme in ("knndm", "predictors"):
        return _matched(scheme, sites, count)
    if scheme in ONE_AT_A_TIME:
        return Division(scheme, _one_at_a_time(scheme, sites, size or np.inf), notes)

    balanced = sites.labels
    if values is not None:
        balanced = np.searchsorted(np.quantile(values, [0.25, 0.5, 0.75]), values)
    if scheme == "random":
        labels = deal_sites(sites.labels, count, sites.random)
    elif scheme == "cluster":
        labels = sites.clusters.cut(count)
    elif groups is not None:
        labels = deal_groups(groups, balanced, count, sites.random, "groups")
    else:
        make_blocks = square_blocks if scheme == "blocks" else hexagon_blocks
        blocks = make_blocks(sites.flat_positions, size or np.inf)
        labels = deal_groups(blocks, balanced, count, sites.random, "blocks")
    return Division(scheme, Splits.of_labels(labels), notes)


def _check_count(scheme: str, count: int, site_count: int) -> None:
    if scheme in ONE_AT_A_TIME and site_count > MOST_SINGLE_SITES:
        raise InputError(
            f"{scheme} folds fit a model for each site, and the limit is {MOST_SINGLE_SITES:,}. "
            "Use knndm."
        )
    if scheme not in ONE_AT_A_TIME and count > site_count:
        raise InputError(
            f"{site_count} sites cannot make {count} folds. Ask for fewer, with "
            f"{spelled('fold_count')}."
        )


def _one_at_a_time(scheme: str, sites: Sites, size: float) -> Splits:
    if scheme == "nndm":
        return nndm(sites, size)
    alone = Splits.of_labels(np.arange(len(sites)))
    if scheme == "loo":
        return alone
    reach = straight_distances(sites.earth, size)
    near = KDTree(sites.positions).query_ball_point(sites.positions, reach)
    left_out = [np.setdiff1d(others, site) for site, others in enumerate(near)]
    return Splits(len(sites), alone.tests, left_out)


def _matched(scheme: str, sites: Sites, count: int) -> Division:
    at_random = Splits.of_labels(deal_sites(sites.labels, count, sites.random))
    if not sites.matching.is_clustered:
        return Division(scheme, at_random, [EVENLY_SPREAD])
    # Best is every class in every fold; but one in a single patch must not force random folds.
    for is_usable in (_holds_every_class, _leaves_two_classes):
        matched = sites.matching.best_folds(sites.clusters, count, partial(is_usable, sites.labels))
        if matched:
            return Division(scheme, Splits.of_labels(matched.folds), [], matched.cluster_count)
    return Division("random", at_random, [NO_SPATIAL_FOLDS])


def _holds_every_class(labels: np.ndarray, folds: np.ndarray) -> bool:
    """In every training set, that is, and for each class with sites enough to share."""
    held = class_counts(labels, folds, folds.max() + 1)
    totals = held.sum(axis=0)
    is_shared = (held < totals) | (totals < len(held))
    return bool(is_shared.all()) and _leaves_two_classes(labels, folds)


def _leaves_two_classes(labels: np.ndarray, folds: np.ndarray) -> bool:
    held = class_counts(labels, folds, folds.max() + 1)
    return bool(labels.max() == 0 or np.count_nonzero(held.sum(axis=0) - held, axis=1).min() >= 2)


def _range_of(sites: Sites, values: np.ndarray | None, targets: Targets) -> tuple[float, Note]:
    """How far autocorrelation reaches: in a measured response, or else typically in the layers."""
    source = "the layers" if values is None else "the response"
    variables = []
    if values is not None:
        step = -(-len(sites) // VARIOGRAM_POINTS)
        variables.append((sites.positions[::step], values[::step]))
    elif targets.table is not None:
        for _, column in targets.table.select_dtypes("number").items():
            known = column.notna().to_numpy()
            variables.append((targets.positions[known], column.to_numpy()[known]))
    ranges = [
        fit_variogram(variogram(positions, variable, sites.earth)).practical_range
        for positions, variable in variables
        if len(np.unique(variable)) > 1
    ]
    if not ranges:
        raise InputError(
            "There is no response or numeric layer to size these folds by. Give "
            f"{spelled('fold_size')}."
        )
    reach = float(np.median(ranges))
    most = float(np.sqrt(np.prod(np.ptp(sites.flat_positions, axis=0)))) / 4
    if most == 0:  # the sites lie on a line
        most = np.ptp(sites.flat_positions) / 10
    if reach > most:
        return most, Note(
            "fold-size",
            f"Autocorrelation in {source} reaches further than folds can part, so their size was "
            f"cut to {most:,.0f} m.",
        )
    text = f"The folds' size, {reach:,.0f} m, is the range of the variogram of {source}."
    return reach, Note("fold-size", text)
