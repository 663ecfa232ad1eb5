"""Samples to split or measure, with no model to fit and perhaps no layers."""

from dataclasses import replace

import numpy as np
import pandas as pd

from likelymap.data.bounds import bounding_box
from likelymap.data.cells import Places
from likelymap.data.directions import from_column
from likelymap.data.doubtful_records import refuse_idle_keeping
from likelymap.data.layers import Layers
from likelymap.data.names import plain
from likelymap.data.placing import OUTSIDE
from likelymap.data.pooling import check_species
from likelymap.data.records import Records
from likelymap.data.response import Response, Task, read_response
from likelymap.errors import InputError
from likelymap.mapping.study_area import survey_area
from likelymap.mapping.workers import Workers
from likelymap.notes import Note
from likelymap.options import ColumnOptions
from likelymap.samples import Samples, Targets
from likelymap.spelling import spelled
from likelymap.summary import RecordCounts
from likelymap.training.placement import place_for_training


def samples_from_records(
    records: Records, layers: Layers | None, columns: ColumnOptions, seed: int, workers: Workers
) -> tuple[Records, Samples]:
    """No background is drawn, and records that share a cell all stay."""
    refuse_idle_keeping(records, layers is not None)
    records = place_for_training(records, layers, workers)
    area = None
    cells = np.full(len(records), -1)
    table = pd.DataFrame(index=range(len(records)))
    if layers is None:
        records = replace(records, crs=records.known_crs)
        if records.crs is None:
            text = f"The coordinates were taken to be metres. If not, give {spelled('crs')}."
            records = records.note(Note("flat-coordinates", text))
    else:
        cells = np.where(records.used, layers.grid.cells_at(records.x, records.y), -1)
        area, values, _ = survey_area(layers, cells, seed, workers)
        if len(area.sample) == 0:
            raise InputError(
                f"No cell has data in every layer. Leave one out with {spelled('use')}."
            )
        records, table = _with_layers(records, layers, values)
    response = Response(Task.PRESENCE_ONLY, None, np.ones(len(records)))
    if columns.response is not None:
        records, response = read_response(records, columns.response, columns.task, is_mapped=False)
    else:
        records = check_species(records, None, must_be_one=False)
    used = records.used
    if not used.any():
        raise InputError(
            f"No record of {records.name} has both a place and all its values. Check "
            f"{spelled('x')}, {spelled('y')} and {spelled('crs')}, or leave out a layer with "
            f"{spelled('use')}."
        )
    points = np.column_stack([records.x, records.y])[used]
    if area is None:
        earth, box = bounding_box(points, records.crs)
        targets = Targets(box)
    else:
        earth = area.layers.earth
        targets = Targets.of(area)
    spots = np.unique(points, axis=0, return_inverse=True)[1].ravel()
    sites = np.where(cells[used] >= 0, cells[used], -1 - spots)
    return records, Samples(
        places=Places(points[:, 0], points[:, 1], earth),
        sites=sites if records.groups is None else records.groups[used],
        table=table[used].reset_index(drop=True),
        attributes=records.table[used].reset_index(drop=True),
        weights=np.ones(len(points), int),
        task=response.task,
        observed=response.values[used],
        targets=targets,
        area=area,
    )


def _with_layers(
    records: Records, layers: Layers, values: np.ndarray
) -> tuple[Records, pd.DataFrame]:
    """A table that has all the layers as columns is what its owner's model was trained on."""
    if {plain(layer.given_name) for layer in layers.layers} <= set(
        map(plain, records.table.columns)
    ):
        records = records.restore(OUTSIDE, where=np.isfinite(records.x + records.y))
        values = np.array(
            [
                from_column(one, records.predictor(one.given_name, one.class_names))
                for one in layers.layers
            ]
        )
        quantities = dict.fromkeys(
            one.given_name for one in layers.layers if not one.is_categorical
        )
        text = "The layers' values at the records came from their own columns."
        records = records.note(Note("own-values", text), *records.limit_notes(quantities))
    reason = Note("no-data", "no value for some layer")
    return records.drop(np.isnan(values).any(axis=0), reason), layers.table(values)


def record_counts(records: Records) -> RecordCounts:
    dropped = records.dropped
    return {
        "read": len(records),
        "used": int(records.used.sum()),
        "dropped": {str(reason): count for reason, count in dropped.items()},
        "dropped_codes": {str(reason): reason.code for reason in dropped},
    }
