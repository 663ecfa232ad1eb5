"""Records as rows to split and measure, with no model to fit and perhaps no layers."""

from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from likelymap.data.lattice import Lattice
from likelymap.data.layers import Layers
from likelymap.data.names import plain
from likelymap.data.placing import place_records
from likelymap.data.records import Records
from likelymap.data.response import Task, read_response
from likelymap.errors import InputError
from likelymap.folds.folds import TARGETS, Rows
from likelymap.folds.splitter import around
from likelymap.mapping.survey import survey_layers
from likelymap.mapping.workers import Workers
from likelymap.training.from_layers import AREA_SAMPLE

OFF_LAYERS = "outside the layers"


def record_rows(
    records: Records,
    layers: Layers | None,
    response: str | None,
    asked_task: str | None,
    seed: int,
    workers: Workers,
    lattice: Lattice | None = None,
) -> tuple[Records, Rows, np.ndarray]:
    """The records with their reasons, the rows of those in use, and the cells of ``rows.area``."""
    table = area = None
    if layers is None:
        records = replace(records, crs=records.known_crs)
        if records.crs is None:
            records = records.note("The coordinates were taken to be metres. If not, give --crs.")
        cells, area_cells = np.full(len(records), -1), np.empty(0, int)
    else:
        records = place_records(records, layers.grid)
        cells = np.where(records.used, layers.grid.cells_at(records.x, records.y), -1)
        values, (sample,) = survey_layers(layers, cells, [AREA_SAMPLE], seed, workers, lattice)
        if len(sample.cells) == 0:
            raise InputError("No cell has data in every layer. Leave one out with --use.")
        records, table = _with_layers(records, layers, values)
        area, area_cells = layers.table(sample.values), sample.cells
    task, observed = Task.PRESENCE_ONLY, np.ones(len(records))
    if response is not None:
        records, target = read_response(records, response, asked_task)
        task, observed = target.task, target.values
    if not (used := records.used).any():
        raise InputError(
            f"No record of {records.name} has both a place and all its values. Check --x, --y "
            "and --crs, or leave out a layer with --use."
        )
    points = np.column_stack([records.x, records.y])[used]
    if layers is None:
        earth, targets = around(points, records.crs)
    else:
        earth = layers.earth
        targets = earth.positions(*layers.grid.centres(area_cells[:TARGETS]))
    spots = np.unique(points, axis=0, return_inverse=True)[1].ravel()
    rows = Rows(
        points[:, 0],
        points[:, 1],
        earth,
        targets,
        task,
        observed[used],
        np.where(cells[used] >= 0, cells[used], -1 - spots)
        if records.groups is None
        else records.groups[used],
        records.table[used].reset_index(drop=True),
        None if table is None else table[used].reset_index(drop=True),
        area,
    )
    return records, rows, area_cells


def _with_layers(
    records: Records, layers: Layers, values: np.ndarray
) -> tuple[Records, pd.DataFrame]:
    """A table that has all the layers as columns is what its owner's model was trained on."""
    if set(map(plain, layers.names)) <= set(map(plain, records.table.columns)):
        is_off = (records.reasons == OFF_LAYERS) & np.isfinite(records.x + records.y)
        records = replace(records, reasons=np.where(is_off, "", records.reasons))
        values = np.array([records.predictor(one.name, one.class_names) for one in layers.layers])
        records = records.note("The layers' values at the records came from their own columns.")
    records = records.drop(np.isnan(values).any(axis=0), "no value for some layer")
    return records, layers.table(values)


def record_counts(records: Records) -> dict[str, Any]:
    return {"read": len(records), "used": int(records.used.sum()), "dropped": records.dropped}
