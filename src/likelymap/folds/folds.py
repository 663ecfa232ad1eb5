"""Which rows are held out together."""

from dataclasses import dataclass, field, replace

import numpy as np
import pandas as pd
from scipy.spatial import KDTree

import likelymap.defaults as defaults
from likelymap.data.earth import Earth, ground_distances
from likelymap.data.linking import linked
from likelymap.data.names import find_name, plain, value_key
from likelymap.data.numbers import as_text
from likelymap.data.response import Task
from likelymap.errors import InputError
from likelymap.folds.dealing import join_bare_folds
from likelymap.folds.held_out import held_out_distances
from likelymap.folds.schemes import ONE_AT_A_TIME, SCHEMES, TAKEN_BY, Plan, split_sites
from likelymap.folds.sites import Sites, in_predictor_space, unbroken
from likelymap.folds.splits import Splits
from likelymap.folds.times import apart_in_both, forward, periods
from likelymap.methods.context import Context

IN_TIME = TAKEN_BY["--time"]
MOST_BLOCKS = 20
# The cells that stand for the map when folds are matched to it.
TARGETS = 2000
LEVELS = np.linspace(0, 1, 51)


@dataclass(frozen=True, eq=False)
class Rows:
    """What folds can be made from. Only the places are always needed."""

    x: np.ndarray
    y: np.ndarray
    earth: Earth
    targets: np.ndarray  # positions spread evenly over the area to be mapped
    task: Task
    observed: np.ndarray
    places: np.ndarray  # rows with one number are one site
    attributes: pd.DataFrame = field(default_factory=pd.DataFrame)
    table: pd.DataFrame | None = None  # the layers at the rows
    area: pd.DataFrame | None = None  # the layers over the area to be mapped

    @classmethod
    def of(cls, observed: np.ndarray, context: Context, targets: np.ndarray) -> "Rows":
        cells = context.earth.grid.cells_at(context.x, context.y)
        return cls(
            context.x,
            context.y,
            context.earth,
            targets,
            context.task,
            observed,
            cells if context.polygons is None else context.polygons,
            context.attributes,
        )

    def column(self, name: str | None, option: str) -> pd.Series:
        if name is None:
            raise InputError(f"These folds need a column of the records. Name it with {option}.")
        return self.attributes[find_name(name, self.attributes.columns, "column", "the records")]


@dataclass(frozen=True, eq=False)
class Folds:
    scheme: str
    splits: Splits
    sites: np.ndarray  # each row's site
    blocks: np.ndarray  # each row's neighbourhood, the unit that intervals count in
    # Quantiles of the distance to the nearest training site: from other "sites", from "held_out"
    # ones, and from the "map".
    distances: dict[str, list[float]]
    notes: list[str]
    is_random: bool

    @property
    def of_row(self) -> np.ndarray:
        return self.splits.of_row


def split_rows(plan: Plan, rows: Rows, seed: int = defaults.SEED) -> Folds:
    """Records that share a place are one site, and background follows the nearest presence."""
    is_record = (
        rows.observed == 1 if rows.task == Task.PRESENCE_ONLY else np.ones(len(rows.x), bool)
    )
    records = np.flatnonzero(is_record)
    records = records[np.lexsort((rows.observed[records], rows.y[records], rows.x[records]))]
    _, firsts, site_of_record = np.unique(
        rows.places[records], return_index=True, return_inverse=True
    )
    leaders, positions = records[firsts], rows.earth.positions(rows.x, rows.y)
    if len(leaders) < 3:
        raise InputError(
            f"Folds need records in at least 3 places, and these are in {len(leaders)}."
        )
    site_of = np.empty(len(rows.x), int)
    site_of[records] = site_of_record
    site_of[~is_record] = KDTree(positions[leaders]).query(positions[~is_record])[1]
    coordinates = np.column_stack([unbroken(rows.x, rows.earth.grid.crs), rows.y])[leaders]
    sites = Sites(
        coordinates,
        positions[leaders],
        rows.targets,
        rows.earth,
        _labels(rows, leaders, site_of),
        np.random.default_rng(seed),
    )

    notes: list[str]
    if plan.count == defaults.FOLD_COUNT:
        plan = replace(plan, count=min(plan.count, len(sites)))
    names = [*SCHEMES, *IN_TIME, "group"]
    if plain(plan.scheme) not in names and plain(plan.scheme) in map(
        plain, rows.attributes.columns
    ):
        by_row = np.where(is_record, np.arange(len(rows.x)), leaders[site_of])
        splits, notes, cluster_count = _own_folds(rows, plan.scheme, by_row), [], len(sites)
        plan = replace(plan, scheme=f"column {plan.scheme}")
    else:
        plan = replace(
            plan, scheme=find_name(plan.scheme, names, "kind of folds (or column)", "likelymap")
        )
        splits, notes, cluster_count, plan = _split(plan, rows, sites, leaders, site_of, is_record)
    _check(splits, rows)
    bare = sum(not rows.observed[test].any() for test in splits.tests)
    if bare and rows.task == Task.PRESENCE_ABSENCE and plan.scheme not in ONE_AT_A_TIME:
        notes.append(f"{bare} of the folds test no presences. Scores pool all the folds.")
    blocks = sites.clusters.cut(min(MOST_BLOCKS, cluster_count))[site_of]
    return Folds(
        plan.scheme,
        splits,
        site_of,
        blocks,
        _distances(sites, splits.followed_by(records), positions[records]),
        notes,
        plan.scheme == "random" or (plan.scheme == "knndm" and not sites.matching.is_clustered),
    )


def _own_folds(rows: Rows, name: str, by_row: np.ndarray) -> Splits:
    """A column's folds, with the exclusions that ``likelymap folds`` writes beside them."""
    labels = as_text(rows.column(name, "--folds"))
    numbers = pd.to_numeric(labels, errors="coerce")
    own = numbers if numbers.notna().equals(labels != "") else labels.where(labels != "")
    splits = Splits.of_labels(own.to_numpy()[by_row])
    if plain(name) != "fold" or "left_out_of" not in rows.attributes:
        return splits
    listed = as_text(rows.column("left_out_of", "--folds").iloc[by_row]).reset_index(drop=True)
    each = listed.str.split().explode().dropna().map(value_key)
    barred = {
        fold: each.index[places] for fold, places in each.groupby(each.to_numpy()).indices.items()
    }
    left_out = [
        np.array(barred.get(value_key(labels.iloc[by_row[test[0]]]), ()), int)
        for test in splits.tests
    ]
    return replace(splits, left_out=left_out)


def _split(
    plan: Plan,
    rows: Rows,
    sites: Sites,
    leaders: np.ndarray,
    site_of: np.ndarray,
    is_record: np.ndarray,
) -> tuple[Splits, list[str], int, Plan]:
    if plan.scheme in IN_TIME:
        times = np.zeros(len(site_of), int)
        times[is_record] = periods(
            rows.column(plan.time, "--time")[is_record], plan.count + (plan.scheme == "forward")
        )
        times[~is_record] = times[leaders[site_of[~is_record]]]
        if plan.scheme != "space-time":
            return (
                forward(times) if plan.scheme == "forward" else Splits.of_labels(times),
                [],
                len(sites),
                plan,
            )
        places, _, cluster_count, _ = _split(
            replace(plan, scheme="group" if plan.group else "knndm"),
            rows,
            sites,
            leaders,
            site_of,
            is_record,
        )
        return apart_in_both(places.of_row, times), [], cluster_count, plan
    groups = None
    if plan.scheme == "group":
        groups = _joined_groups(
            as_text(rows.column(plan.group, "--group"))[is_record], site_of[is_record]
        )
    if plan.scheme == "predictors":
        if rows.table is None or rows.area is None:
            raise InputError("Folds in predictor space need the layers. Give them too.")
        sites = in_predictor_space(sites, rows.table.iloc[leaders], rows.area[: len(rows.targets)])
    values = rows.observed[leaders] if rows.task == Task.QUANTITY else None
    dealt = split_sites(plan, sites, groups, values, rows.area, rows.targets)
    splits, notes = dealt.splits, dealt.notes
    if rows.task == Task.PRESENCE_ABSENCE and plan.scheme not in ONE_AT_A_TIME:
        splits = Splits.of_labels(
            join_bare_folds(splits.of_row, sites.labels == sites.labels.max())
        )
        if len(splits) < len(dealt.splits):
            notes = [
                *notes,
                f"Folds with no presences were joined to others, which leaves {len(splits)}.",
            ]
    return (
        splits.followed_by(site_of),
        notes,
        dealt.cluster_count or len(sites),
        replace(plan, scheme=dealt.scheme or plan.scheme),
    )


def _labels(rows: Rows, leaders: np.ndarray, site_of: np.ndarray) -> np.ndarray:
    if rows.task == Task.QUANTITY:
        return np.zeros(len(leaders), int)
    observed = rows.observed[leaders]
    if rows.task == Task.PRESENCE_ABSENCE:  # one find among many visits makes a presence
        observed = np.bincount(site_of, rows.observed) > 0
    return np.unique(observed, return_inverse=True)[1]


def _joined_groups(labels: pd.Series, site_of: np.ndarray) -> np.ndarray:
    """Each site's group. Groups that share a site become one, so that neither is ever parted."""
    if (labels == "").any():
        raise InputError(f"Some records have no value for the group {labels.name}. Fill it in.")
    groups = np.empty(site_of.max() + 1, int)
    groups[site_of] = linked(site_of, pd.factorize(labels, sort=True)[0])
    return groups


def _check(splits: Splits, rows: Rows) -> None:
    needed = (
        rows.observed == 1
        if rows.task in (Task.PRESENCE_ONLY, Task.PRESENCE_ABSENCE)
        else np.ones(splits.count, bool)
    )
    held = [
        needed[test].sum() + needed[out].sum()
        for test, out in zip(splits.tests, splits.left_out, strict=True)
    ]
    if not held or max(held) == needed.sum():
        kind = "records" if needed.all() else "presences"
        raise InputError(
            f"These folds leave one with no {kind} to train on. Choose other folds, or a smaller "
            "--fold-size."
        )


def _distances(sites: Sites, splits: Splits, positions: np.ndarray) -> dict[str, list[float]]:
    centred = (positions - positions.mean(axis=0)).T.astype(np.float32)
    held_out = ground_distances(sites.earth, held_out_distances(centred, splits).astype(float))
    samples = {
        "sites": sites.matching.to_neighbour,
        "held_out": held_out,
        "map": sites.matching.to_map,
    }
    return {name: np.quantile(sample, LEVELS).tolist() for name, sample in samples.items()}
