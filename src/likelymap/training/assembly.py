"""Set aside the records that cannot be used, and table the rest with the background."""

from dataclasses import replace

import numpy as np
import pandas as pd

from likelymap.data.cells import Places
from likelymap.data.doubtful_records import KEPT_ON_REQUEST
from likelymap.data.judging import refuse_doubtful_sea
from likelymap.data.layers import Layers
from likelymap.data.names import natural_order
from likelymap.data.records import Records
from likelymap.data.response import Response, Task
from likelymap.errors import InputError, listing
from likelymap.mapping.study_area import StudyArea
from likelymap.notes import Note
from likelymap.options import FitOptions
from likelymap.samples import Samples, Targets
from likelymap.spelling import spelled
from likelymap.training.thinning import thin_records

FEWEST_SITES = 10
FEWEST_PER_CLASS = 3
MOST_LAYER_CLASSES = 1000
MAY_BE_CLASSES = 30
REPEATED = Note("repeated", "in a cell that already has a presence")


def assemble(
    records: Records,
    response: Response,
    cells: np.ndarray,
    background: Places,
    values: np.ndarray,
    area: StudyArea,
    options: FitOptions,
) -> tuple[Records, Samples]:
    """``cells`` has a number for each record, and ``values`` is layers x (records, background)."""
    layers = area.layers
    task = response.task
    extra = len(background.x)
    records = _drop_nodata(records, layers, values[:, : len(records)])
    records_in_cell = pd.Series(cells[records.used]).value_counts()
    if task.has_background:
        records = records.drop(_repeats(records, cells), REPEATED)
    if options.sampling.thin is not None:
        records = thin_records(records, response, layers.earth, options.sampling.thin, options.seed)
    used = np.flatnonzero(records.used)
    response = _with_used_classes(response, used)
    _check_enough(records, response, cells[used], response.values[used])
    if task.has_background and extra < FEWEST_SITES:
        raise InputError(f"Only {extra} background cells have data. Give many more.")

    weights = np.ones(len(used) + extra, int)
    sharing = len(used) - len(np.unique(cells[used]))
    if task.has_background:
        weights[: len(used)] = records_in_cell[cells[used]]
    elif sharing:
        text = f"{sharing:,} records share a cell with another. They were kept, in one fold."
        records = records.note(Note("shared-cells", text))
    table = layers.table(np.concatenate([values[:, used], values[:, len(records) :]], axis=1))
    if task.has_background:
        refuse_doubtful_sea(layers.layers, values[:, used])
    x = np.append(layers.grid.wrap(records.x[used]), background.x)
    y = np.append(records.y[used], background.y)
    sites = layers.grid.cells_at(x, y)
    if records.groups is not None:
        sites[: len(used)] = records.groups[used]
    observed = np.append(response.values[used], np.zeros(extra))
    samples = Samples(
        places=Places(x, y, layers.earth),
        sites=sites,
        table=table,
        attributes=records.table.iloc[used].reset_index(drop=True).reindex(range(len(table))),
        weights=weights,
        task=task,
        observed=observed if task == Task.QUANTITY else observed.astype(int),
        targets=Targets.of(area),
        area=area.with_background(table[len(used) :], not options.sampling.is_random),
        response=response.name,
        classes=tuple(response.classes),
    )
    return records.note(*_examine_layers(table, area)), samples


def in_standard_order(samples: Samples) -> tuple[Samples, np.ndarray]:
    """Rows by place and layers by name, so that the order they came in cannot matter.

    Also where each row stood before.
    """
    x = samples.places.x
    y = samples.places.y
    grid = samples.places.earth.grid
    # By cell first, which the rounding in another coordinate system does not change.
    down, across = np.divmod(grid.cells_at(x, y), grid.width)
    rows = np.lexsort((y, x, samples.observed, -down, across))
    return samples.with_layers(sorted(samples.table, key=natural_order)).take(rows), rows


def _drop_nodata(records: Records, layers: Layers, values: np.ndarray) -> Records:
    lost = ~layers.in_study_area(values)
    gaps = np.isnan(values) & records.used & lost
    reason = "on a cell with no data"
    if "area" in layers.recipe:
        reason += ", or outside the study area"
    records = records.drop(lost, Note("no-data", reason))
    # Where only some layers have the gap, leaving one out may win the records back.
    counts = pd.Series((gaps & ~gaps.all(axis=0)).sum(axis=1), layers.names).sort_values()[::-1]
    culprits = listing(f"{name} ({count:,})" for name, count in counts.items() if count)
    blame = f"Records were lost to gaps that only some layers have: {culprits}." if culprits else ""
    if not records.used.any():
        blame += "".join(f" {note}" for note in layers.notes if note.code in ("sea", "zero-margin"))
        raise InputError(
            f"No record of {records.name} lies on a cell that has data in every layer "
            f"({_reasons(records)}). {blame} Check the records' coordinate system "
            f"({spelled('crs')}), or leave out a layer with {spelled('use')}."
        )
    return records.note(Note("gaps-at-records", blame)) if blame else records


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
        dropped += "".join(f" {note}" for note in records.notes if note.code == KEPT_ON_REQUEST)
        raise InputError(
            f"Too few records: those of {records.name} fall in {sites} cells of the layers, and "
            f"validating a map takes at least {FEWEST_SITES}.{dropped} Add records, "
            "or use finer layers."
        )
    if response.task.has_background:
        return
    if np.ptp(observed) == 0:
        value = response.classes[0] if response.classes else f"{observed[0]:g}"
        raise InputError(
            f"The response {response.name} is constant: every record has the value {value}. "
            f"Choose another column, or leave out {spelled('response')} if the records are all "
            "presences."
        )
    if response.task == Task.PRESENCE_ABSENCE:
        for label, word in enumerate(("absences", "presences")):
            count = len(np.unique(cells[observed == label]))
            if count < FEWEST_PER_CLASS:
                raise InputError(
                    f"Too few {word}: they fall in {count} cells, and validating a map takes at "
                    f"least {FEWEST_PER_CLASS}. Add records."
                )


def _examine_layers(table: pd.DataFrame, area: StudyArea) -> list[Note]:
    counts = table.nunique()
    if (counts <= 1).all():
        raise InputError(
            "Every layer has one and the same value at all the records, so nothing can be learnt. "
            "Use layers that vary among them."
        )
    for name in area.layers.categorical:
        check_class_count(name, counts[name])
    gaps = table.isna()
    if gaps.any(axis=1).all():
        shares = gaps.mean().sort_values(ascending=False)
        named = listing(f"{name} ({share:.0%})" for name, share in shares.items() if share)
        raise InputError(
            f"No record has a value in every layer. These have gaps: {named}. Leave one out with "
            f"{spelled('use')}. Tiles of one layer need names like dem_1 and dem_2."
        )
    notes = []
    if gapped := area.sample.table.isna().any(axis=1).mean():
        text = (
            f"In {gapped:.1%} of the area some layers have no data. The rest decide there, and it "
            "counts as outside the area of applicability."
        )
        notes.append(Note("gaps", text))
    if constant := listing(counts.index[counts == 1]):
        text = f"These layers have one value at all records and say nothing: {constant}."
        notes.append(Note("constant-layers", text))
    suspects = [
        name
        for name, values in area.sample.table.select_dtypes("number").items()
        if not np.any(values % 1 > 0) and 2 < values.nunique() <= MAY_BE_CLASSES
    ]
    if suspects:
        text = (
            f"Taken as quantities, though they hold only a few whole numbers: {listing(suspects)}. "
            f"If those are class codes, pass {spelled('categorical', suspects)}."
        )
        notes.append(Note("maybe-classes", text))
    return notes


def check_class_count(layer: str, count: int) -> None:
    if count > MOST_LAYER_CLASSES:
        raise InputError(
            f"The class layer {layer} has over {MOST_LAYER_CLASSES:,} classes, which is the "
            f"limit. Merge classes, or do not pass it to {spelled('categorical')}."
        )
