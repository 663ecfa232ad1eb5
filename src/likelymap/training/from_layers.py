"""From records and layers to the table that a method learns from."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from likelymap.data.lattice import Lattice
from likelymap.data.layers import Layers
from likelymap.data.names import natural_order
from likelymap.data.placing import place_records
from likelymap.data.records import Records
from likelymap.data.response import Response, Task, read_response
from likelymap.errors import InputError, listing
from likelymap.mapping.survey import CellValues, survey_layers
from likelymap.mapping.workers import Workers
from likelymap.methods.context import Context, StudyArea
from likelymap.training.background import effort_cells, target_group_cells
from likelymap.training.thinning import thin_records

FEWEST_SITES = 10
FEWEST_PER_CLASS = 3
MOST_LAYER_CLASSES = 1000
AREA_SAMPLE = 10_000
MAY_BE_CLASSES = 30


@dataclass(frozen=True, eq=False)
class Sampling:
    """Which records and background to learn from."""

    background: int
    target_group: Records | None
    effort: Any
    thin: float | None
    seed: int

    @property
    def is_random(self) -> bool:
        return self.target_group is None and self.effort is None

    def check(self, task: Task) -> None:
        if task != Task.PRESENCE_ONLY and not self.is_random:
            raise InputError(
                f"A target group or survey effort is for presences alone, and this task is {task}. "
                "Leave it out."
            )
        if self.target_group is not None and self.effort is not None:
            raise InputError("Give a target group or a survey effort, not both.")
        if self.background < FEWEST_SITES:
            raise InputError(f"{self.background} background points are too few. Ask for thousands.")


@dataclass(frozen=True, eq=False)
class Training:
    records: Records  # in the layers' coordinates, each with its reason if it is not used
    response: Response
    table: pd.DataFrame  # the used records in their order, then any background
    observed: np.ndarray
    context: Context
    area: pd.DataFrame  # random cells that stand for the map
    area_positions: np.ndarray
    notes: list[str]
    layers: Layers
    lattice: Lattice
    given_order: np.ndarray  # where each row stood at first

    def in_standard_order(self) -> "Training":
        """Rows by place and layers by name, so that the order they came in cannot matter."""
        x, y, grid = self.context.x, self.context.y, self.layers.grid
        # By cell first, which the rounding in another coordinate system does not change.
        down, across = np.divmod(grid.cells_at(x, y), grid.width)
        rows = np.lexsort((y, x, self.observed, -down, across))
        names = sorted(self.table.columns, key=natural_order)
        table = self.table[names].iloc[rows].reset_index(drop=True)
        return replace(
            self,
            table=table,
            observed=self.observed[rows],
            context=self.context.take(rows),
            given_order=rows,
        )


def prepare_records(
    records: Records, layers: Layers, response: str | None, task: str | None
) -> tuple[Records, Response]:
    """All that can be settled without reading the layers."""
    if response is not None:
        records.column(response)  # a misspelt name is the likelier mistake, so it is named first
    return read_response(place_records(records, layers.grid), response, task)


def gather_training(
    records: Records, response: Response, layers: Layers, sampling: Sampling, workers: Workers
) -> Training:
    grid, seed, count = layers.grid, sampling.seed, sampling.background
    cells = np.where(records.used, grid.cells_at(records.x, records.y), -1)
    chosen, notes = np.empty(0, int), []
    if sampling.target_group is not None:
        chosen = target_group_cells(sampling.target_group, layers, cells[cells >= 0], seed)
        notes = [
            f"The background is where the target group {sampling.target_group.name} was recorded."
        ]
    elif sampling.effort is not None:
        chosen, is_unsought = effort_cells(sampling.effort, layers, cells, count, seed, workers)
        records = records.drop(is_unsought, "where the survey effort is 0 or missing")
        notes = ["The background was drawn in proportion to the survey effort."]
    sizes = [AREA_SAMPLE, count * (response.task == Task.PRESENCE_ONLY and sampling.is_random)]
    lattice = Lattice(layers.grid, len(layers))
    found, (area, drawn) = survey_layers(
        layers, np.append(cells, chosen), sizes, seed, workers, lattice
    )
    values, at_chosen = np.split(found, [len(cells)], axis=1)
    if not sampling.is_random:
        inside = np.flatnonzero(layers.in_study_area(at_chosen))
        if sampling.target_group is not None:
            if len(inside) and np.isin(chosen[inside], cells).all():
                raise InputError(
                    f"The target group {sampling.target_group.name} has no places besides the "
                    "presences' own. Give the records of other species that were sought in the "
                    "same way."
                )
            inside = inside[:count]
        drawn = CellValues(chosen[inside], at_chosen[:, inside])
    sites = Located(records.x, records.y, values, cells)
    background = Located(*grid.centres(drawn.cells), drawn.values, drawn.cells)
    records = replace(records, notes=[*records.notes, *layers.notes, *notes])
    return assemble(records, response, sites, background, area, layers, lattice, sampling, workers)


@dataclass(frozen=True, eq=False)
class Located:
    x: np.ndarray
    y: np.ndarray
    values: np.ndarray  # layers x rows
    places: np.ndarray  # rows with one number share a cell


def assemble(
    records: Records,
    response: Response,
    sites: Located,
    background: Located,
    area: CellValues,
    layers: Layers,
    lattice: Lattice,
    sampling: Sampling,
    workers: Workers,
) -> Training:
    """Set aside the records that cannot be used, and table the rest with the background."""
    cells, has_background = sites.places, response.task == Task.PRESENCE_ONLY
    records, notes = _drop_nodata(records, layers, sites.values)
    before_repeats = records.used
    if has_background:
        records = records.drop(_repeats(records, cells), "in a cell that already has a presence")
    if sampling.thin is not None:
        records = thin_records(records, response, layers.earth, sampling.thin, sampling.seed)
    used = np.flatnonzero(records.used)
    response = _with_used_classes(response, used)
    _check_enough(records, response, cells[used], response.values[used])
    if has_background and len(background.x) < FEWEST_SITES:
        raise InputError(f"Only {len(background.x)} background cells have data. Give many more.")

    observed = np.append(response.values[used], np.zeros(len(background.x)))
    attributes = records.table.iloc[used].reset_index(drop=True).reindex(range(len(observed)))
    table = layers.table(np.concatenate([sites.values[:, used], background.values], axis=1))
    repeats, study_area = np.ones(len(observed), int), StudyArea(layers, workers)
    if has_background:
        repeats[: len(used)] = pd.Series(cells[before_repeats]).value_counts()[cells[used]]
    elif sharing := len(used) - len(np.unique(cells[used])):
        notes.append(f"{sharing:,} records share a cell with another. They were kept, in one fold.")
    context = Context(
        response.task,
        np.append(sites.x[used], background.x),
        np.append(sites.y[used], background.y),
        attributes,
        layers.earth,
        repeats,
        table[len(used) :],
        study_area if sampling.is_random else study_area.like(table[len(used) :]),
        None if records.groups is None else np.pad(records.groups[used], (0, len(background.x))),
    )
    return Training(
        records,
        response,
        table,
        observed if response.task == Task.QUANTITY else observed.astype(int),
        context,
        layers.table(area.values),
        layers.earth.positions(*layers.grid.centres(area.cells)),
        [*records.notes, *notes, *_examine_layers(table, area, layers)],
        layers,
        lattice.with_cells(area.cells, area.values),
        np.arange(len(table)),
    )


def _drop_nodata(records: Records, layers: Layers, values: np.ndarray) -> tuple[Records, list[str]]:
    lost = ~layers.in_study_area(values)
    gaps = np.isnan(values) & records.used & lost
    reason = "on a cell with no data" + (
        "" if "area" not in layers.recipe else ", or outside the study area"
    )
    # Where only some layers have the gap, leaving one out may win the records back.
    counts = pd.Series((gaps & ~gaps.all(axis=0)).sum(axis=1), layers.names).sort_values()[::-1]
    culprits = [f"{name} ({count:,})" for name, count in counts.items() if count]
    notes = [f"Records were lost to gaps that only some layers have: {listing(culprits)}."]
    records = records.drop(lost, reason)
    if not records.used.any():
        raise InputError(
            f"No record of {records.name} lies on a cell that has data in every layer "
            f"({_reasons(records)}). {notes[0] if culprits else ''} Check the records' coordinate "
            "system (--crs), or leave out a layer with --use."
        )
    return records, notes if culprits else []


def _repeats(records: Records, cells: np.ndarray) -> np.ndarray:
    """All but one record of each cell; which one stays does not depend on their order."""
    order = np.lexsort((records.y, records.x))
    repeated = np.empty(len(cells), bool)
    repeated[order] = pd.Series(np.where(records.used, cells, -1)[order]).duplicated()
    return repeated


def _with_used_classes(response: Response, used: np.ndarray) -> Response:
    if response.task != Task.CLASSES:
        return response
    kept = np.unique(response.values[used])
    classes = [response.classes[int(position)] for position in kept]
    return replace(response, values=np.searchsorted(kept, response.values), classes=classes)


def _reasons(records: Records) -> str:
    return "; ".join(f"{count:,} {reason}" for reason, count in records.dropped.items())


def _check_enough(
    records: Records, response: Response, cells: np.ndarray, observed: np.ndarray
) -> None:
    sites = len(np.unique(cells))
    if sites < FEWEST_SITES:
        dropped = f" Dropped: {_reasons(records)}." if records.dropped else ""
        raise InputError(
            f"Too few records: those of {records.name} fall in {sites} cells of the layers, and "
            f"validating a map takes at least {FEWEST_SITES}.{dropped} Add records, "
            "or use finer layers. Tiles of one layer must be merged first."
        )
    if response.task == Task.PRESENCE_ONLY:
        return
    if np.ptp(observed) == 0:
        value = response.classes[0] if response.classes else f"{observed[0]:g}"
        raise InputError(
            f"The response {response.name} is constant: every record has the value {value}. "
            "Choose another column, or leave out --response if the records are all presences."
        )
    if response.task == Task.PRESENCE_ABSENCE:
        for label, word in enumerate(("absences", "presences")):
            if (count := len(np.unique(cells[observed == label]))) < FEWEST_PER_CLASS:
                raise InputError(
                    f"Too few {word}: they fall in {count} cells, and validating a map takes at "
                    f"least {FEWEST_PER_CLASS}. Add records."
                )


def _examine_layers(table: pd.DataFrame, area: CellValues, layers: Layers) -> list[str]:
    counts = table.nunique()
    if (counts <= 1).all():
        raise InputError(
            "Every layer has one and the same value at all the records, so nothing can be learnt. "
            "Use layers that vary among them."
        )
    for name in layers.categorical:
        if counts[name] > MOST_LAYER_CLASSES:
            raise InputError(
                f"The class layer {name} has over {MOST_LAYER_CLASSES:,} classes, which is the "
                "limit. Merge classes, or do not pass it to --categorical."
            )
    notes = []
    if gapped := layers.table(area.values).isna().any(axis=1).mean():
        notes.append(
            f"In {gapped:.1%} of the area some layers have no data. The rest decide there, and it "
            "counts as outside the area of applicability."
        )
    if constant := list(counts.index[counts == 1]):
        notes.append(
            f"These layers have one value at all records and say nothing: {listing(constant)}."
        )
    suspects = [
        name
        for name, values in zip(layers.names, area.values, strict=True)
        if name not in layers.categorical
        and not np.any(values % 1 > 0)
        and 2 < len(np.unique(values[~np.isnan(values)])) <= MAY_BE_CLASSES
    ]
    if suspects:
        notes.append(
            f"Taken as quantities, though they hold only a few whole numbers: {listing(suspects)}. "
            f"If those are class codes, pass --categorical {','.join(suspects)}."
        )
    return notes
