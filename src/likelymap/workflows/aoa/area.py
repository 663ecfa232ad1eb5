"""Map the area of applicability of our model, of anyone's, or of records alone."""

from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from threadpoolctl import threadpool_limits

import likelymap.defaults as defaults
from likelymap.applicability.error_profile import ErrorProfile
from likelymap.applicability.estimator import Applicability
from likelymap.applicability.outputs import AreaMaps
from likelymap.data.layers import Layers, open_layers
from likelymap.data.names import value_key
from likelymap.data.numbers import as_text, looks_numeric, parse_numbers
from likelymap.data.records import Records, read_records
from likelymap.data.response import Task
from likelymap.data.tables import read_table
from likelymap.errors import InputError, listing
from likelymap.folds.folds import Rows, split_rows
from likelymap.folds.schemes import Plan
from likelymap.mapping.painting import paint_maps
from likelymap.mapping.staging import REPORT, SUMMARY, Destination
from likelymap.mapping.survey import survey_layers
from likelymap.mapping.workers import Progress, Workers
from likelymap.mapping.writer import choose_maps
from likelymap.model.model import Model, load
from likelymap.report.tables import as_plain_data, write_summary, write_table
from likelymap.training.from_layers import AREA_SAMPLE
from likelymap.training.from_records import record_counts, record_rows
from likelymap.version import __version__
from likelymap.workflows.aoa.area_page import write_area_report

SITE_FILES = ("next_sites.csv", "next_sites.gpkg")


@dataclass(frozen=True, eq=False)
class _Measured:
    maps: AreaMaps
    layers: Layers
    sample: pd.DataFrame  # random cells that stand for the map
    cells: np.ndarray
    summary: dict[str, Any]
    inputs: list[Any]


def is_model_file(source: Any) -> bool:
    return isinstance(source, str | Path) and Path(source).suffix.lower() == ".likelymap"


def map_applicability(
    source: Any,
    layers: Any,
    folder: str | Path,
    *,
    weights: Any = None,
    folds: str = defaults.FOLD_SCHEME,
    fold_count: int = defaults.FOLD_COUNT,
    fold_size: float | None = None,
    group: str | None = None,
    time: str | None = None,
    distance: str = "euclidean",
    rule: str = "current",
    observed: str | None = None,
    predicted: str | None = None,
    task: str | None = None,
    next_sites: int = 0,
    outputs: str | Iterable[str] | None = None,
    seed: int = defaults.SEED,
    threads: int | None = None,
    overwrite: bool = False,
    progress: Progress | None = None,
) -> dict[str, Any]:
    """Write the maps of an area of applicability, a report and a summary; return the summary.

    Parameters
    ----------
    source
        A :class:`Model` or its file, which brings its own weights and folds; or records. Records
        with a column for every layer keep those values, and otherwise the layers are read at them.
    weights, distance, rule
        As for :class:`Applicability`. The weights may also be a table's file.
    folds, fold_count, fold_size, group, time
        As for :func:`fit`.
    observed, predicted, task
        Columns with a model's held-out predictions, for a map of its expected error.
    next_sites
        How many places to suggest for sampling.
    """
    folder, workers = Path(folder), Workers(threads, progress)
    plan, layers = Plan.asked(folds, fold_count, fold_size, group, time), open_layers(layers)
    if (observed is None) != (predicted is None):
        raise InputError("An error profile needs two columns. Give --observed and --predicted.")
    if next_sites < 0:
        raise InputError(f"--next-sites must be 0 or more, not {next_sites}.")
    inputs = [Path(path) for path in (source, weights) if isinstance(path, str | Path)]
    destination = Destination(folder, [REPORT, SUMMARY], overwrite, inputs)
    if isinstance(source, Model) or is_model_file(source):
        chosen = {
            "--weights": weights is not None,
            "the fold options": plan != Plan(),
            "--distance": distance != "euclidean",
            "--rule": rule != "current",
            "--observed": observed is not None,
        }
        if given := [name for name, is_given in chosen.items() if is_given]:
            raise InputError(
                f"A model brings its own area of applicability. Leave out {listing(given)}, or "
                "give the records in place of the model."
            )
        found = _of_model(
            source if isinstance(source, Model) else load(source), layers, seed, workers
        )
    else:
        area = Applicability(_read_weights(weights), distance=distance, rule=rule)
        records = source if isinstance(source, Records) else read_records(source)
        found = _of_records(area, records, layers, plan, observed, predicted, task, seed, workers)

    maps, area = found.maps, found.maps.area
    files = choose_maps(maps.files(), outputs)
    wanted = {file.name for file in files}
    names = [*(f"{file.name}.tif" for file in files), REPORT, SUMMARY]
    names += SITE_FILES if next_sites else ()
    destination.check(names, [*layers.files, *found.inputs])
    with destination.staged() as stage, threadpool_limits(1):
        painted = paint_maps(
            found.layers, lambda table: maps.paint(table, wanted), files, stage, workers
        )
        reasons = area.why_outside(found.sample)
        summary: dict[str, Any] = found.summary | {"cells": painted.cell_count}
        summary["applicability"] = {
            "threshold": area.threshold_,
            "share_inside": painted.share("applicable")
            if "applicable" in wanted
            else (reasons["reason"] == "inside").mean(),
            "mean_distance": area.mean_distance_,
            "quantiles": area.quantiles_,
            "weights": dict(area.weights_),
            "distance": area.distance,
            "rule": area.rule,
        }
        spans = zip(area.weights_, np.ptp(area.cells_, axis=1), strict=True)
        if constant := [name for name, span in spans if span == 0]:
            summary["notes"].append(
                f"Constant at the records, so not part of the dissimilarity: {listing(constant)}."
            )
        if area.threshold_ == 0:
            summary["notes"].append(
                "Most records have an exact copy in another fold, so the threshold is 0. Keep "
                "copies together, as with --folds group."
            )
        sites = _write_sites(found, next_sites, stage) if next_sites else None
        if sites is not None and len(sites) < next_sites:
            summary["notes"].append(f"{len(sites)} new sites suffice, so no more are suggested.")
        summary = as_plain_data(summary | {"seed": seed, "version": __version__})
        write_area_report(stage / REPORT, summary, painted, reasons, maps.profile, sites)
        write_summary(summary, stage / SUMMARY)
    return summary


def _read_weights(weights: Any) -> Any:
    if not isinstance(weights, str | Path):
        return weights
    if not Path(weights).is_file():
        raise InputError(f"There is no weights file {weights}. Give a table, or NAME=VALUE pairs.")
    table = read_table(Path(weights), lambda _: False)[0]
    if table.shape[1] == 2 and looks_numeric(table.columns[1]):  # there is no header
        table.loc[0] = list(table.columns)
    return table


def _of_model(model: Model, layers: Layers, seed: int, workers: Workers) -> _Measured:
    layers = model.match(layers)
    _, (sample,) = survey_layers(layers, np.empty(0, int), [AREA_SAMPLE], seed, workers)
    summary = {
        "records": model.summary["records"],
        "folds": model.summary["validation"]["scheme"],
        "notes": list(layers.notes),
    }
    table = layers.table(sample.values)
    return _Measured(model.maps.area_maps, layers, table, sample.cells, summary, [])


def _of_records(
    area: Applicability,
    records: Records,
    layers: Layers,
    plan: Plan,
    observed: str | None,
    predicted: str | None,
    task: str | None,
    seed: int,
    workers: Workers,
) -> _Measured:
    records, rows, cells = record_rows(records, layers, observed, task, seed, workers)
    folds = split_rows(plan, rows, seed)
    area.fit(rows.table, folds=folds.splits)
    notes, profile = [*records.notes, *layers.notes, *folds.notes], None
    if observed is not None and predicted is not None:
        profile = _profile(area, rows, observed, predicted)
        notes.append(
            f"The expected error holds only if {predicted} was predicted while held out in these "
            f"same folds ({folds.scheme})."
        )
    summary = {"records": record_counts(records), "folds": folds.scheme, "notes": notes}
    assert rows.area is not None
    inputs = [records.file] if records.file else []
    return _Measured(AreaMaps(area, profile), layers, rows.area, cells, summary, inputs)


def _profile(area: Applicability, rows: Rows, observed: str, predicted: str) -> ErrorProfile:
    guesses = rows.column(predicted, "--predicted")
    if rows.task == Task.CLASSES:
        text, truth = (
            as_text(one).map(value_key) for one in (guesses, rows.column(observed, "--observed"))
        )
        if text[text != ""].isin(truth).mean() < 0.5:
            raise InputError(
                f"{observed} was taken as classes, and most of {predicted} is none of them. Give "
                "the predicted classes, or pass --task quantity."
            )
        misses = np.where(text == "", np.nan, text != truth)
    else:
        misses = np.abs(parse_numbers(guesses, rows.attributes) - rows.observed)
    if np.isnan(misses).all():
        raise InputError(f"The column {predicted} holds no numbers. Give another to --predicted.")
    if rows.task == Task.PRESENCE_ABSENCE:
        misses = np.where(np.isnan(misses), np.nan, misses > 0.5)
    metric = "rmse" if rows.task == Task.QUANTITY else "rate"
    return ErrorProfile.fit(area.training_dissimilarity_, misses, area.threshold_, metric=metric)


def _write_sites(found: _Measured, count: int, folder: Path) -> pd.DataFrame:
    import geopandas

    gains, grid = found.maps.area.next_sites(found.sample, count), found.layers.grid
    x, y = grid.centres(found.cells[gains.index.to_numpy(int)])
    sites = pd.DataFrame(
        {"rank": 1 + np.arange(len(x)), "x": x, "y": y, "gain": gains["gain"].to_numpy()}
    )
    write_table(sites, folder / SITE_FILES[0])
    points = geopandas.GeoDataFrame(sites, geometry=geopandas.points_from_xy(x, y), crs=grid.crs)
    points.to_file(folder / SITE_FILES[1], geometry_type="Point")
    return sites
