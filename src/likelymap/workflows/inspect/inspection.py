"""What is understood of a set of files, before any modelling."""

from collections import defaultdict
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from pyproj import CRS
from rasterio.windows import Window

from likelymap.change.change_model import load_change
from likelymap.data.doubtful_records import NOTHING_TO_KEEP, refuse_idle_keeping
from likelymap.data.file_kinds import Kind, kind_of
from likelymap.data.formats import options_for
from likelymap.data.grid import CrsLike, Grid
from likelymap.data.layers import Layers
from likelymap.data.names import Names
from likelymap.data.opening import open_layers
from likelymap.data.record_files import Conditions, read_records
from likelymap.data.records import Records
from likelymap.data.response import Task, read_column, read_response
from likelymap.data.vector_files import AreaLike, read_area
from likelymap.errors import InputError
from likelymap.mapping.engine import over_windows
from likelymap.mapping.workers import Progress, Workers
from likelymap.model.file import read_model_file
from likelymap.model.loading import load
from likelymap.model.model import matching_layers
from likelymap.model.units import check_units
from likelymap.options import FitOptions, Options, from_keywords
from likelymap.spelling import OWNERS, spelled, spelling_as
from likelymap.training.assembly import MOST_LAYER_CLASSES
from likelymap.training.from_layers import samples_from_layers
from likelymap.training.placement import place_for_training
from likelymap.workflows.inspect.text import Facts, Inspection

# Each column's task is judged from at most this many of the rows in use, evenly spaced.
JUDGED_ROWS = 20_000
QUOTED_ROWS = 10
OF_LAYERS = ("use", "categorical", "continuous", "nodata")


@dataclass(frozen=True)
class InspectOptions(Options):
    response: str | None = None
    task: str | None = None
    use: Names = None
    categorical: Names = None
    continuous: Names = None
    nodata: Mapping[str, float | None] | None = None
    area: AreaLike | None = None
    where: Conditions | None = None
    x: str | None = None
    y: str | None = None
    crs: CrsLike | None = None
    sheet: str | None = None
    encoding: str | None = None
    keep_uncertain: bool = False
    keep_fossils: bool = False

    def among(self, *names: str) -> Facts:
        return {name: getattr(self, name) for name in names}


@spelling_as(renamed={name: name for name in OWNERS})
def inspect(
    *files: Any, threads: int | None = None, progress: Progress | None = None, **options: Any
) -> Inspection:
    """Read any mix of layers, records, polygons and model files as a run would, and fit nothing.

    Parameters
    ----------
    *files : str, Path, Layers, Records or DataFrame, or lists of them
        Polygons are the study area if there are other records and no ``area``; otherwise they are
        training areas. A file that cannot be read raises :class:`InputError`.
    threads, progress, **options : int, callable, dict
        As for :func:`read_records` and :func:`open_layers`, and :func:`fit`'s ``response`` and
        ``task``.

    Returns
    -------
    Inspection

    Examples
    --------
    >>> found = lm.inspect("samples.csv", "layers", response="zinc")
    >>> list(found.layers), found.records[0]["task"], found.problems
    (['heat', 'rain', 'rock'], 'quantity', [])
    """
    chosen = from_keywords(InspectOptions, options)
    workers = Workers(threads, progress)
    given = defaultdict(list)
    for one in files:
        for source in one if isinstance(one, list | tuple) else [one]:
            given[kind_of(source)].append(source)
    if not given:
        raise InputError("Name at least one file to inspect.")
    tables, shapes = given[Kind.RECORDS], given[Kind.POLYGONS]
    area = chosen.area
    if area is None and shapes and (tables or len(shapes) > 1):
        area = shapes.pop()
    _refuse_unused(chosen, given[Kind.LAYERS], tables + shapes)
    found = Inspection()
    layers = None
    if area is not None:
        polygons = read_area(area)
        found.area = {"polygons": len(polygons), "crs": _name_of(polygons.crs)}
    if rasters := given[Kind.LAYERS]:
        layers = open_layers(rasters, area=area, **chosen.among(*OF_LAYERS))
        _add_layers(found, layers, workers)
    reading = chosen.among("x", "y", "crs", "where", "sheet", "encoding", *NOTHING_TO_KEEP)
    # An option for one of several files is kept from the others. If it suits none, it is refused.
    suitable = set().union(*map(options_for, tables + shapes))
    for source in tables + shapes:
        withheld = suitable - options_for(source)
        own = {name: value for name, value in reading.items() if name not in withheld}
        records = source if isinstance(source, Records) else read_records(source, **own)
        _add_records(found, records, layers, chosen, workers)
    for path in given[Kind.MODEL]:
        _add_model(found, Path(path).expanduser(), layers, workers)
    found.notes = list(dict.fromkeys(found.notes))
    return found


def _refuse_unused(options: InspectOptions, rasters: list[Any], records: list[Any]) -> None:
    of_records = options.given - set(OF_LAYERS) - {"area"}
    if not rasters:
        options.refuse(OF_LAYERS, "for layers, and none were given")
    if not records:
        options.refuse(sorted(of_records), "for records, and none were given")
    elif all(isinstance(one, Records) for one in records):
        of_reading = sorted(of_records - {"response", "task"})
        options.refuse(of_reading, "for reading records, and these have been read")


def _name_of(crs: CRS | None) -> str | None:
    return None if crs is None else crs.name


@contextmanager
def _as_problem(found: Inspection) -> Iterator[None]:
    try:
        yield
    except InputError as error:
        found.problems.append(str(error))


def _add_layers(found: Inspection, layers: Layers, workers: Workers) -> None:
    lowest, highest = np.full((2, len(layers)), np.nan, np.float32)
    counts = np.zeros(len(layers) + 1, int)  # the last is for cells that have every layer
    codes: dict[str, np.ndarray] = {name: np.empty(0, np.float32) for name in layers.categorical}

    def measure(_: Window, values: np.ndarray) -> tuple:
        cells = values.reshape(len(values), -1)
        rows = dict(zip(layers.names, cells, strict=True))
        present = {name: np.unique(rows[name][~np.isnan(rows[name])]) for name in codes}
        counted = np.append((~np.isnan(cells)).sum(axis=1), layers.in_study_area(cells).sum())
        return np.fmin.reduce(cells, axis=1), np.fmax.reduce(cells, axis=1), counted, present

    def collect(_: Window, measured: tuple) -> None:
        low, high, counted, present = measured
        np.fmin(lowest, low, out=lowest)
        np.fmax(highest, high, out=highest)
        np.add(counts, counted, out=counts)
        for name in codes:
            codes[name] = np.union1d(codes[name], present[name])[: MOST_LAYER_CLASSES + 1]

    over_windows(layers, measure, collect, workers, "Measuring layers")
    grid = layers.grid
    for layer, low, high, count in zip(layers.layers, lowest, highest, counts[:-1], strict=True):
        classes = None
        if layer.is_categorical:
            classes = {code: layer.class_names.get(code, "") for code in codes[layer.name].tolist()}
        found.layers[layer.name] = {
            "range": (float(low), float(high)) if count else None,
            "cells_without_data": grid.width * grid.height - int(count),
            "nodata": [code for code in layer.nodata if not np.isnan(code)],
            "classes": classes,
            "resampled_from": None if layer.grid.matches(grid) else _describe_grid(layer.grid),
        }
    found.grid = _describe_grid(grid) | {"cells_with_data": int(counts[-1])}
    found.notes += layers.notes
    if counts[-1] == 0:
        found.problems.append(
            f"No cell has data in every layer. Leave one out with {spelled('use')}."
        )


def _describe_grid(grid: Grid) -> Facts:
    step = grid.transform
    return {
        "width": grid.width,
        "height": grid.height,
        "cell_size": (float(np.hypot(step.a, step.d)), float(np.hypot(step.b, step.e))),
        "bounds": grid.bounds,
        "crs": _name_of(grid.crs),
    }


def _add_records(
    found: Inspection,
    records: Records,
    layers: Layers | None,
    options: InspectOptions,
    workers: Workers,
) -> None:
    x, y = records.x[records.used], records.y[records.used]
    described: Facts = {
        "name": records.name,
        "shapes": "points" if records.groups is None else "polygons",
        "coordinates": records.coordinate_columns,
        "crs": _name_of(records.crs) or (records.stated and f"as in {records.stated.source}"),
        "bounds": list(map(float, [x.min(), y.min(), x.max(), y.max()])) if len(x) else [],
        "task": None,
    }
    found.records.append(described)
    before_response = records
    # Each step goes as far as it can, so that a problem still leaves the rest to be seen.
    with _as_problem(found):
        refuse_idle_keeping(records, has_layers=layers is not None)
        before_response = records = place_for_training(records, layers, workers)
        records, target = read_response(records, options.response, options.task)
        described["task"] = str(target.task)
        if layers is not None:
            records, _ = samples_from_layers(records, target, layers, FitOptions(), workers)
    found.notes += records.notes
    described |= {
        "read": len(records),
        "used": int(records.used.sum()),
        "dropped": records.dropped,
        "first_dropped_rows": {
            reason: records.table.index[records.reasons == reason].unique()[:QUOTED_ROWS].tolist()
            for reason in records.dropped
        },
        "columns": _describe_columns(before_response),
    }


def _describe_columns(records: Records) -> dict[str, Facts]:
    """What each column would give as the response, or why it would be refused."""
    rows = np.flatnonzero(records.used)
    sample = records.take(rows[:: max(1, -(-len(rows) // JUDGED_ROWS))])
    columns: dict[str, Facts] = {}
    for name in records.table.columns.difference(records.coordinate_columns or [], sort=False):
        try:
            kept, response = read_column(sample, name)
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


def _add_model(found: Inspection, path: Path, layers: Layers | None, workers: Workers) -> None:
    def describe(state: Facts) -> Facts:
        summary = state["summary"]
        return {
            "name": path.name,
            "task": str(summary["task"]),
            "method": str(summary["method"]),
            "layers": list(summary["layers"]),
            "verdict": str(summary["validation"]["verdict"]),
            "layers_verdict": str(summary["validation"]["layers_verdict"]),
        }

    described = read_model_file(path, describe)
    found.models.append(described)
    if described["task"] not in set(Task):
        load_change(path)  # which refuses a damaged one
        return
    model = load(path)
    if layers is not None:
        with _as_problem(found):
            check_units(model.summary["training_area"], matching_layers(model, layers), workers)
