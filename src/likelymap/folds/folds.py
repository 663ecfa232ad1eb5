"""Which rows are held out together."""

from dataclasses import dataclass, field, replace

import numpy as np
import pandas as pd
from scipy.spatial import KDTree

from likelymap.data.bounds import unbroken
from likelymap.data.dates import range_notes
from likelymap.data.earth import ground_distances
from likelymap.data.linking import linked
from likelymap.data.names import find_name, plain, value_key
from likelymap.data.numbers import as_text
from likelymap.data.response import Task
from likelymap.errors import InputError
from likelymap.folds.dealing import join_bare_folds
from likelymap.folds.held_out import held_out_distances
from likelymap.folds.schemes import ONE_AT_A_TIME, SCHEMES, Division, split_sites
from likelymap.folds.sites import Sites, in_predictor_space
from likelymap.folds.splits import Splits
from likelymap.folds.times import apart_in_both, forward, periods
from likelymap.notes import Note
from likelymap.options import TAKEN_BY, FoldOptions
from likelymap.samples import Samples
from likelymap.spelling import spelled

IN_TIME = TAKEN_BY["time"]
KINDS = (*SCHEMES, *IN_TIME, "group")
MOST_BLOCKS = 20
LEVELS = np.linspace(0, 1, 51)


@dataclass(frozen=True, eq=False)
class Folds:
    scheme: str
    splits: Splits
    sites: np.ndarray  # each row's site
    blocks: np.ndarray  # each row's neighbourhood, the unit that intervals count in
    suits_null: bool  # folds that part neighbours would let unrelated layers pass
    is_random: bool = False
    # Quantiles of the distance to the nearest training site: from other "sites", from "held_out"
    # ones, and from the "map".
    distances: dict[str, list[float]] = field(default_factory=dict)
    notes: list[Note] = field(default_factory=list)

    @property
    def of_row(self) -> np.ndarray:
        return self.splits.of_row

    @property
    def reach(self) -> float:
        """How far from training a held-out record usually was."""
        return float(np.median(self.distances["held_out"]))


def make_folds(samples: Samples, options: FoldOptions, seed: int) -> Folds:
    """Records that share a place are one site.

    Background follows the nearest presence, unless the folds are random.
    """
    grouping = _Grouping(samples, seed)
    sites, scheme = grouping.sites, options.scheme
    is_column = plain(scheme) not in KINDS and plain(scheme) in map(plain, samples.attributes)
    if is_column or plain(scheme) in ONE_AT_A_TIME:
        options.refuse(
            ["fold_count"], f"of no use with the folds '{scheme}', which set their number"
        )
    if options.fold_count == FoldOptions.fold_count:
        options = replace(options, fold_count=min(options.fold_count, len(sites)))
    if is_column:
        division = Division(f"column {scheme}", grouping.by_column(scheme))
    else:
        scheme = find_name(scheme, KINDS, "kind of folds (or column)", "likelymap")
        split = grouping.in_time if scheme in IN_TIME else grouping.in_space
        division = split(scheme, options)
    scheme, splits, notes = division.scheme, division.splits, division.notes
    _check(splits, samples)
    bare = sum(not samples.observed[test].any() for test in splits.tests)
    if bare and samples.task == Task.PRESENCE_ABSENCE and scheme not in ONE_AT_A_TIME:
        text = f"{bare} of the folds test no presences. Scores pool all the folds."
        notes = [*notes, Note("folds-without-presences", text)]
    blocks = sites.clusters.cut(min(MOST_BLOCKS, division.cluster_count or len(sites)))
    folds = Folds(
        scheme,
        splits,
        grouping.site_of,
        blocks[grouping.site_of],
        suits_null=scheme == "knndm",
        is_random=scheme == "random" or (scheme == "knndm" and not sites.matching.is_clustered),
        distances=grouping.distances(splits),
        notes=notes,
    )
    if not samples.task.has_background:
        return folds
    # The background stands for the whole area, whichever neighbourhoods were surveyed.
    scattered = with_scattered_background(folds, samples, seed)
    return scattered if folds.is_random else replace(folds, blocks=scattered.blocks)


def with_scattered_background(folds: Folds, samples: Samples, seed: int) -> Folds:
    """Each cell of background follows a presence at random, or the one that it holds."""
    places = samples.places
    cells, cell_of = np.unique(places.earth.grid.cells_at(places.x, places.y), return_inverse=True)
    records = np.flatnonzero(samples.is_record)
    records = records[np.argsort(cell_of[records], kind="stable")]
    of_cell = records[np.random.default_rng(seed).permutation(len(cells)) % len(records)]
    of_cell[cell_of[records]] = records
    leaders = np.where(samples.is_record, np.arange(len(samples)), of_cell[cell_of])
    return replace(
        folds,
        splits=folds.splits.followed_by(leaders),
        sites=folds.sites[leaders],
        blocks=folds.blocks[leaders],
    )


def column_of(samples: Samples, name: str | None, option: str) -> pd.Series:
    if name is None:
        raise InputError(
            f"These folds need a column of the records. Name it with {spelled(option)}."
        )
    return samples.attributes[find_name(name, samples.attributes.columns, "column", "the records")]


class _Grouping:
    """Samples as sites. Each site has a leader, which is its first record by place."""

    def __init__(self, samples: Samples, seed: int) -> None:
        places, is_record = samples.places, samples.is_record
        records = np.flatnonzero(is_record)
        by_place = np.lexsort((samples.observed[records], places.y[records], places.x[records]))
        self.samples = samples
        self.records = records[by_place]
        _, firsts, site_of_record = np.unique(
            samples.sites[self.records], return_index=True, return_inverse=True
        )
        self.leaders = self.records[firsts]
        if len(firsts) < 3:
            raise InputError(
                f"Folds need records in at least 3 places, and these are in {len(firsts)}."
            )
        positions = places.positions[self.leaders]
        self.site_of = np.empty(len(samples), int)
        self.site_of[self.records] = site_of_record
        self.site_of[~is_record] = KDTree(positions).query(places.positions[~is_record])[1]
        # The row whose columns count for each: a record's own, or for background its leader's.
        self.counted = np.where(is_record, np.arange(len(samples)), self.leaders[self.site_of])
        coordinates = np.column_stack([unbroken(places.x, places.earth.grid.crs), places.y])
        self.sites = Sites(
            coordinates[self.leaders],
            positions,
            samples.targets.positions,
            places.earth,
            self._labels(),
            np.random.default_rng(seed),
        )

    def _labels(self) -> np.ndarray:
        observed = self.samples.observed
        if self.samples.task == Task.QUANTITY:
            return np.zeros(len(self.leaders), int)
        if self.samples.task == Task.PRESENCE_ABSENCE:  # one find among many visits is a presence
            return np.unique(np.bincount(self.site_of, observed) > 0, return_inverse=True)[1]
        return np.unique(observed[self.leaders], return_inverse=True)[1]

    def by_column(self, name: str) -> Splits:
        """A column's folds, with the exclusions that ``likelymap folds`` writes beside them."""
        labels = as_text(column_of(self.samples, name, "folds")).iloc[self.counted]
        numbers = pd.to_numeric(labels, errors="coerce")
        are_numbers = numbers.notna().equals(labels != "")
        splits = Splits.of_labels(numbers if are_numbers else labels.where(labels != ""))
        if plain(name) != "fold" or "left_out_of" not in self.samples.attributes:
            return splits
        listed = as_text(self.samples.attributes["left_out_of"].iloc[self.counted])
        each = listed.reset_index(drop=True).str.split().explode().dropna().map(value_key)
        barred = each.index.groupby(each.to_numpy())
        folds = [value_key(labels.iloc[test[0]]) for test in splits.tests]
        return replace(splits, left_out=[np.array(barred.get(fold, ()), int) for fold in folds])

    def in_time(self, scheme: str, options: FoldOptions) -> Division:
        is_record = self.samples.is_record
        count = options.fold_count + 1 if scheme == "forward" else options.fold_count
        times = np.zeros(len(is_record), int)
        dates = column_of(self.samples, options.time, "time")[is_record]
        times[is_record] = periods(dates, count)
        notes = range_notes(dates)
        times = times[self.counted]
        if scheme == "forward":
            return Division(scheme, forward(times), notes=notes)
        if scheme == "time":
            return Division(scheme, Splits.of_labels(times), notes=notes)
        places = self.in_space("group" if options.group else "knndm", options)
        splits = apart_in_both(places.splits.of_row, times)
        return Division(scheme, splits, notes=notes, cluster_count=places.cluster_count)

    def in_space(self, scheme: str, options: FoldOptions) -> Division:
        samples, sites = self.samples, self.sites
        groups = self._groups(options.group) if scheme == "group" else None
        values = samples.observed[self.leaders] if samples.task == Task.QUANTITY else None
        if scheme == "predictors":
            if samples.targets.table is None:
                raise InputError("Folds in predictor space need the layers. Give them too.")
            table = samples.table.iloc[self.leaders]
            sites = in_predictor_space(sites, table, samples.targets.table)
        division = split_sites(scheme, options, sites, groups, values, samples.targets)
        splits, notes = division.splits, division.notes
        if samples.task == Task.PRESENCE_ABSENCE and scheme not in ONE_AT_A_TIME:
            is_presence = sites.labels == sites.labels.max()
            splits = Splits.of_labels(join_bare_folds(splits.of_row, is_presence))
            if len(splits) < len(division.splits):
                text = f"Folds with no presences were joined to others, which leaves {len(splits)}."
                notes = [*notes, Note("folds-joined", text)]
        return replace(division, splits=splits.followed_by(self.site_of), notes=notes)

    def _groups(self, name: str | None) -> np.ndarray:
        """Each site's group. Groups that share a site become one, so that neither is parted."""
        is_record = self.samples.is_record
        labels = as_text(column_of(self.samples, name, "group"))[is_record]
        if (labels == "").any():
            raise InputError(f"Some records have no value for the group {labels.name}. Fill it in.")
        site_of = self.site_of[is_record]
        groups = np.empty(len(self.leaders), int)
        groups[site_of] = linked(site_of, pd.factorize(labels, sort=True)[0])
        return groups

    def distances(self, splits: Splits) -> dict[str, list[float]]:
        positions = self.samples.places.positions[self.records]
        centred = (positions - positions.mean(axis=0)).T.astype(np.float32)
        straight = held_out_distances(centred, splits.followed_by(self.records))
        measured = {
            "sites": self.sites.matching.to_neighbour,
            "held_out": ground_distances(self.sites.earth, straight.astype(float)),
            "map": self.sites.matching.to_map,
        }
        return {name: np.quantile(values, LEVELS).tolist() for name, values in measured.items()}


def _check(splits: Splits, samples: Samples) -> None:
    needed = samples.observed == 1 if samples.task.has_presences else samples.is_record
    pairs = zip(splits.tests, splits.left_out, strict=True)
    held = [needed[test].sum() + needed[out].sum() for test, out in pairs]
    if not held or max(held) == needed.sum():
        kind = "records" if needed.all() else "presences"
        raise InputError(
            f"These folds leave one with no {kind} to train on. Choose other folds, or a smaller "
            f"{spelled('fold_size')}."
        )
