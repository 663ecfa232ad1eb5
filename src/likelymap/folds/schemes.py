"""The ways to split sites in space."""

from dataclasses import dataclass, field
from functools import partial

import numpy as np
import pandas as pd
from scipy.spatial import KDTree

import likelymap.defaults as defaults
from likelymap.autocorrelation.variograms import fit_variogram, variogram
from likelymap.data.earth import straight_distances
from likelymap.data.names import plain
from likelymap.errors import InputError, listing
from likelymap.folds.dealing import deal_groups, deal_sites, hexagon_blocks, square_blocks
from likelymap.folds.nndm import nndm
from likelymap.folds.sites import Sites
from likelymap.folds.splits import Splits

SCHEMES = (
    "knndm",
    "random",
    "loo",
    "buffer",
    "nndm",
    "cluster",
    "blocks",
    "hexagons",
    "predictors",
)
ONE_AT_A_TIME = ("loo", "buffer", "nndm")
TAKEN_BY = {
    "--time": ("time", "space-time", "forward"),
    "--group": ("group", "space-time"),
    "--fold-size": ("blocks", "hexagons", "buffer", "nndm"),
}
# Leaving one out at a time means a fit for every site.
MOST_SINGLE_SITES = 5000
VARIOGRAM_POINTS = 2000


@dataclass(frozen=True)
class Plan:
    scheme: str = defaults.FOLD_SCHEME
    count: int = defaults.FOLD_COUNT
    size: float | None = None  # of a block or buffer, or the farthest that NNDM excludes; metres
    group: str | None = None  # columns of the records
    time: str | None = None

    def __post_init__(self) -> None:
        if self.count < 2 or (self.size is not None and not self.size > 0):
            raise InputError("Ask for at least 2 folds, and for a fold size above 0.")

    @classmethod
    def asked(
        cls, scheme: str, count: int, size: float | None, group: str | None, time: str | None
    ) -> "Plan":
        """From a user's options. Each implies its kind of folds, and none may go unused."""
        if not isinstance(scheme, str):
            raise InputError(
                "Give the folds as the name of a kind, or of a column of the records that holds "
                "your own."
            )
        given = {"--time": time, "--group": group, "--fold-size": size}
        kinds = {option: TAKEN_BY[option] for option, value in given.items() if value is not None}
        if scheme == defaults.FOLD_SCHEME and kinds:
            scheme = "space-time" if time and group else next(iter(kinds.values()))[0]
        for option, takers in kinds.items():
            if plain(scheme) not in takers:
                raise InputError(
                    f"The folds '{scheme}' do not use {option}. Leave it out, or choose --folds "
                    f"from: {listing(takers)}."
                )
        return cls(scheme, count, size, group, time)


@dataclass(frozen=True, eq=False)
class Dealt:
    splits: Splits
    notes: list[str] = field(default_factory=list)
    cluster_count: int | None = None  # if the sites fall into so few clusters
    scheme: str | None = None  # if another had to stand in


def split_sites(
    plan: Plan,
    sites: Sites,
    groups: np.ndarray | None,
    values: np.ndarray | None,
    area: pd.DataFrame | None,
    targets: np.ndarray,
) -> Dealt:
    """``values`` is a measured response; it, or else the layers over the ``area``, sizes blocks."""
    scheme, count, alone = plan.scheme, plan.count, Splits.of_labels(np.arange(len(sites)))
    if scheme in ONE_AT_A_TIME:
        if len(sites) > MOST_SINGLE_SITES:
            raise InputError(
                f"{scheme} folds fit a model for each site, and the limit is "
                f"{MOST_SINGLE_SITES:,}. Use knndm."
            )
    elif count > len(sites):
        raise InputError(
            f"{len(sites)} sites cannot make {count} folds. Ask for fewer, with --fold-count."
        )
    is_clustered = sites.matching.is_clustered
    warning = [
        f"The records are clustered, so scores from {scheme} folds flatter the map."
    ] * is_clustered
    balanced = (
        sites.labels
        if values is None
        else np.searchsorted(np.quantile(values, [0.25, 0.5, 0.75]), values)
    )

    if scheme in ("knndm", "predictors"):
        return _matched(sites, count)
    if scheme == "random":
        return Dealt(Splits.of_labels(deal_sites(sites.labels, count, sites.random)), warning)
    if scheme == "loo":
        return Dealt(alone, warning)
    if scheme == "nndm":
        return Dealt(nndm(sites, plan.size or np.inf))
    if scheme == "cluster":
        return Dealt(Splits.of_labels(sites.clusters.cut(count)))
    if groups is not None:
        return Dealt(Splits.of_labels(deal_groups(groups, balanced, count, sites.random, "groups")))

    size, notes = (plan.size, []) if plan.size else _range_of(sites, values, area, targets)
    if scheme == "buffer":
        near = KDTree(sites.positions).query_ball_point(
            sites.positions, straight_distances(sites.earth, size)
        )
        return Dealt(
            Splits(
                len(sites),
                alone.tests,
                [np.setdiff1d(others, site) for site, others in enumerate(near)],
            ),
            notes,
        )
    blocks = (square_blocks if scheme == "blocks" else hexagon_blocks)(sites.flat_positions, size)
    return Dealt(
        Splits.of_labels(deal_groups(blocks, balanced, count, sites.random, "blocks")), notes
    )


def _matched(sites: Sites, count: int) -> Dealt:
    at_random = Splits.of_labels(deal_sites(sites.labels, count, sites.random))
    if not sites.matching.is_clustered:
        return Dealt(
            at_random, ["The records are spread evenly enough that kNNDM chose random folds."]
        )
    # Best is every class in every fold; but one in a single patch must not force random folds.
    for is_usable in (_holds_every_class, _leaves_two_classes):
        if matched := sites.matching.best_folds(
            sites.clusters, count, partial(is_usable, sites.labels)
        ):
            return Dealt(Splits.of_labels(matched.folds), cluster_count=matched.cluster_count)
    return Dealt(
        at_random,
        ["No spatial folds were usable, so these are random and the scores may flatter."],
        scheme="random",
    )


def _class_counts(labels: np.ndarray, folds: np.ndarray) -> np.ndarray:
    classes = labels.max() + 1
    return np.bincount(folds * classes + labels, minlength=(folds.max() + 1) * classes).reshape(
        -1, classes
    )


def _holds_every_class(labels: np.ndarray, folds: np.ndarray) -> bool:
    """In every training set, that is, and for each class with sites enough to share."""
    held = _class_counts(labels, folds)
    return bool(
        np.all((held < held.sum(axis=0)) | (held.sum(axis=0) < len(held)))
    ) and _leaves_two_classes(labels, folds)


def _leaves_two_classes(labels: np.ndarray, folds: np.ndarray) -> bool:
    held = _class_counts(labels, folds)
    return bool(labels.max() == 0 or np.count_nonzero(held.sum(axis=0) - held, axis=1).min() >= 2)


def _range_of(
    sites: Sites, values: np.ndarray | None, area: pd.DataFrame | None, targets: np.ndarray
) -> tuple[float, list[str]]:
    """How far autocorrelation reaches: in a measured response, or else typically in the layers."""
    if values is not None:
        step = -(-len(sites) // VARIOGRAM_POINTS)
        samples, source = [(sites.positions[::step], values[::step])], "the response"
    elif area is not None:
        columns = (
            column.to_numpy() for _, column in area[: len(targets)].select_dtypes("number").items()
        )
        samples, source = (
            [(targets[~np.isnan(column)], column[~np.isnan(column)]) for column in columns],
            "the layers",
        )
    else:
        samples = []
    ranges = [
        fit_variogram(variogram(*sample, sites.earth)).practical_range
        for sample in samples
        if len(np.unique(sample[1])) > 1
    ]
    if not ranges:
        raise InputError(
            "There is no response or numeric layer to size these folds by. Give --fold-size."
        )
    reach, most = (
        float(np.median(ranges)),
        float(np.sqrt(np.prod(np.ptp(sites.flat_positions, axis=0)))) / 4
        or np.ptp(sites.flat_positions) / 10,
    )
    if reach > most:
        return most, [
            f"Autocorrelation in {source} reaches further than folds can part, so their size was "
            f"cut to {most:,.0f} m."
        ]
    return reach, [f"The folds' size, {reach:,.0f} m, is the range of the variogram of {source}."]
