"""What is understood of a set of files, before any modelling."""

from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np
from rasterio.windows import Window

from likelymap.data.file_kinds import Kind, kind_of
from likelymap.data.grid import Grid
from likelymap.data.layers import Layers, open_layers
from likelymap.data.placing import check_coordinates, place_records
from likelymap.data.records import Conditions, Records, read_records
from likelymap.data.response import Task, read_response
from likelymap.data.vector_files import read_area
from likelymap.errors import InputError
from likelymap.mapping.engine import over_windows
from likelymap.mapping.workers import Progress, Workers
from likelymap.model.file import read_model_file
from likelymap.model.loading import load
from likelymap.model.matching import check_units
from likelymap.model.model import matching_layers
from likelymap.options import FitOptions
from likelymap.training.assembly import MOST_LAYER_CLASSES
from likelymap.training.from_layers import samples_from_layers
from likelymap.workflows.inspect.text import Inspection

# Each column's task is judged from at most this many of the rows in use, evenly spaced.
JUDGED_ROWS = 20_000
QUOTED_ROWS = 10


def inspect(
    *files: Any,
    response: str | None = None,
    task: str | None = None,
    use: str | Iterable[str] | None = None,
    categorical: str | Iterable[str] | None = None,
    nodata: Mapping[str, float | None] | None = None,
    area: Any = None,
    where: Conditions | None = None,
    x: str | None = None,
    y: str | None = None,
    crs: Any = None,
    sheet: str | None = None,
    encoding: str | None = None,
    threads: int | None = None,
    progress: Progress | None = None,
) -> Inspection:
    """Read any mix of layers, records, polygons and model files as a run would, and fit nothing.

    The options are those of :func:`read_records`, :func:`open_layers` and :func:`fit`. Polygons are
    the study area if there are other records and no ``area``; otherwise they are training areas.
    A file that cannot be read raises :class:`InputError`. What would stop a run later is listed
    under ``problems``.
    """
    given = [part for one in files for part in (one if isinstance(one, list | tuple) else [one])]
    if not given:
        raise InputError("Name at least one file to inspect.")
    kinds = [(source, kind_of(source)) for source in given]
    rasters, tables, models = (
        [source for source, kind in kinds if kind == wanted]
        for wanted in (Kind.LAYERS, Kind.RECORDS, Kind.MODEL)
    )
    shapes = [source for source, kind in kinds if kind == Kind.POLYGONS]
    if area is None and shapes and (tables or len(shapes) > 1):
        area = shapes.pop()
    workers, found = Workers(threads, progress), Inspection()

    layers = None
    if area is not None:
        polygons = read_area(area)
        found.area = {"polygons": len(polygons), "crs": polygons.crs and polygons.crs.name}
    if rasters:
        layers = open_layers(rasters, use=use, categorical=categorical, nodata=nodata, area=area)
        found.grid, found.layers = _describe_layers(layers, workers)
        found.notes += layers.notes
        if found.grid["cells_with_data"] == 0:
            found.problems.append("No cell has data in every layer. Leave one out with --use.")
    for source in tables + shapes:
        records = (
            source
            if isinstance(source, Records)
            else read_records(
                source, x=x, y=y, crs=crs, where=where, sheet=sheet, encoding=encoding
            )
        )
        found.records.append(_describe_records(records, layers, response, task, workers, found))
    found.models = [
        _describe_model(Path(path).expanduser(), layers, workers, found) for path in models
    ]
    found.notes = list(dict.fromkeys(found.notes))
    return found


@contextmanager
def _as_problem(found: Inspection) -> Iterator[None]:
    try:
        yield
    except InputError as error:
        found.problems.append(str(error))


def _describe_layers(
    layers: Layers, workers: Workers
) -> tuple[dict[str, Any], dict[str, dict[str, Any]]]:
    lowest, highest = np.full((2, len(layers)), np.nan, np.float32)
    counts = np.zeros(len(layers) + 1, int)  # the last is for cells that have every layer
    codes = {name: np.empty(0, np.float32) for name in layers.categorical}

    def measure(_: Window, values: np.ndarray) -> tuple[Any, ...]:
        cells = values.reshape(len(values), -1)
        known = ~np.isnan(cells)
        present = {
            name: np.unique(row[is_known])
            for name, row, is_known in zip(layers.names, cells, known, strict=True)
            if name in codes
        }
        counted = np.append(known.sum(axis=1), layers.in_study_area(cells).sum())
        return np.fmin.reduce(cells, axis=1), np.fmax.reduce(cells, axis=1), counted, present

    def collect(_: Window, measured: tuple[Any, ...]) -> None:
        low, high, counted, present = measured
        np.fmin(lowest, low, out=lowest)
        np.fmax(highest, high, out=highest)
        np.add(counts, counted, out=counts)
        for name in codes:
            codes[name] = np.union1d(codes[name], present[name])[: MOST_LAYER_CLASSES + 1]

    over_windows(layers, measure, collect, workers, "Measuring layers")
    grid = layers.grid
    classes: dict[str, Any] = {name: present.tolist() for name, present in codes.items()}
    described = {
        layer.name: {
            "range": (float(low), float(high)) if count else None,
            "cells_without_data": grid.width * grid.height - int(count),
            "nodata": [code for code in layer.nodata if not np.isnan(code)],
            "classes": (
                {code: layer.class_names.get(code, "") for code in classes[layer.name]}
                if layer.is_categorical
                else None
            ),
            "resampled_from": None if layer.grid.matches(grid) else _describe_grid(layer.grid),
        }
        for layer, low, high, count in zip(layers.layers, lowest, highest, counts[:-1], strict=True)
    }
    return _describe_grid(grid) | {"cells_with_data": int(counts[-1])}, described


def _describe_grid(grid: Grid) -> dict[str, Any]:
    step = grid.transform
    return {
        "width": grid.width,
        "height": grid.height,
        "cell_size": (float(np.hypot(step.a, step.d)), float(np.hypot(step.b, step.e))),
        "bounds": grid.bounds,
        "crs": grid.crs and grid.crs.name,
    }


def _describe_records(
    records: Records,
    layers: Layers | None,
    response: str | None,
    task: str | None,
    workers: Workers,
    found: Inspection,
) -> dict[str, Any]:
    across, up = records.x[records.used], records.y[records.used]
    described = {
        "name": records.name,
        "shapes": "points" if records.groups is None else "polygons",
        "coordinates": records.coordinate_columns,
        "crs": records.crs and records.crs.name,
        "bounds": [
            float(end(axis)) for end in (np.min, np.max) for axis in (across, up) if len(axis)
        ],
        "task": None,
    }
    before_response = records
    # Each step goes as far as it can, so that a problem still leaves the rest to be seen.
    with _as_problem(found):
        check_coordinates(records)
        if layers is not None:
            before_response = records = place_records(records, layers.grid)
        records, target = read_response(records, response, task)
        described["task"] = str(target.task)
        if layers is not None:
            records, _ = samples_from_layers(records, target, layers, FitOptions(), workers)
    found.notes += records.notes
    return described | {
        "read": len(records),
        "used": int(records.used.sum()),
        "dropped": records.dropped,
        "first_dropped_rows": {
            reason: records.table.index[records.reasons == reason].unique()[:QUOTED_ROWS].tolist()
            for reason in records.dropped
        },
        "columns": _describe_columns(before_response),
    }


def _describe_columns(records: Records) -> dict[str, dict[str, Any]]:
    """What each column would give as the response, or why it would be refused."""
    rows = np.flatnonzero(records.used)
    rows = rows[:: max(1, -(-len(rows) // JUDGED_ROWS))]
    table, reasons = records.table.iloc[rows], records.reasons[rows]
    sample = Records(records.name, table, records.x[rows], records.y[rows], records.crs, reasons)
    columns: dict[str, dict[str, Any]] = {}
    for name in table.columns.difference(records.coordinate_columns or [], sort=False):
        try:
            kept, response = read_response(sample, name)
        except InputError as error:
            columns[name] = {"task": None, "refusal": str(error)}
            continue
        values = response.values[kept.used]
        columns[name] = {"task": str(response.task)}
        if response.task == Task.CLASSES:
            columns[name]["classes"] = response.classes
        elif response.task == Task.PRESENCE_ABSENCE:
            columns[name]["share_present"] = float(values.mean())
        else:
            columns[name]["range"] = float(values.min()), float(values.max())
    return columns


def _describe_model(
    path: Path, layers: Layers | None, workers: Workers, found: Inspection
) -> dict[str, Any]:
    def describe(state: dict[str, Any]) -> dict[str, Any]:
        summary = state["summary"]
        return {
            "name": path.name,
            "task": str(summary["task"]),
            "method": str(summary["method"]),
            "layers": list(summary["layers"]),
            "verdict": str(summary["validation"]["verdict"]),
        }

    described = read_model_file(path, describe)
    if described["task"] in set(Task):  # and so not one of land change
        model = load(path)
        if layers is not None:
            with _as_problem(found):
                check_units(model.summary["training_area"], matching_layers(model, layers), workers)
    return described
