"""likelymap aoa: the area of applicability of our model, of anyone's, or of records alone."""

from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from likelymap.applicability.area_maps import AreaMaps
from likelymap.applicability.error_profile import ErrorProfile
from likelymap.applicability.estimator import Applicability
from likelymap.data.cells import Cells
from likelymap.data.layers import Layers
from likelymap.data.names import Names, split_names, value_key
from likelymap.data.numbers import as_text, looks_numeric, parse_numbers
from likelymap.data.opening import LayersLike, open_layers
from likelymap.data.record_files import RecordsLike, as_records
from likelymap.data.records import Records
from likelymap.data.response import Task
from likelymap.data.tables import read_table
from likelymap.errors import InputError, listing
from likelymap.folds.folds import column_of, make_folds
from likelymap.mapping.output import choose_outputs
from likelymap.mapping.painting import Tally
from likelymap.mapping.study_area import survey_area
from likelymap.mapping.workers import Progress, Workers
from likelymap.model.loading import load
from likelymap.model.model import Model, matching_layers, within_study_area
from likelymap.notes import Note
from likelymap.options import (
    SEED,
    ColumnOptions,
    FitOptions,
    FoldOptions,
    Options,
    changed_options,
    from_keywords,
)
from likelymap.recipes import Recipe
from likelymap.report.area_report import AreaReport, AreaResult
from likelymap.report.exports import write_points
from likelymap.results.provenance import Command, file_of
from likelymap.results.results import Results, check_folder, deliver
from likelymap.samples import Samples
from likelymap.spelling import spelled
from likelymap.summary import RecordCounts, with_notes
from likelymap.training.from_records import record_counts, samples_from_records
from likelymap.validation.tasks import TASKS, misses


@dataclass(frozen=True)
class AreaOptions(Options):
    """For records. A model brings its own."""

    weights: Any = None
    distance: str = "euclidean"
    rule: str = "current"
    observed: str | None = None
    predicted: str | None = None
    task: str | None = None
    folding: FoldOptions = FitOptions.folding


@dataclass(frozen=True, eq=False)
class _Area:
    maps: AreaMaps
    layers: Layers
    sample: Cells  # random cells that stand for the map
    counts: RecordCounts
    folds: str
    notes: list[Note]
    recipe: Recipe


def is_model_file(source: object) -> bool:
    return isinstance(source, str | Path) and Path(source).suffix.lower() == ".likelymap"


def map_applicability(
    source: Model | RecordsLike,
    layers: LayersLike,
    folder: str | Path | None = None,
    *,
    next_sites: int = 0,
    outputs: Names = None,
    everywhere: bool = False,
    seed: int = SEED,
    overwrite: bool = False,
    threads: int | None = None,
    progress: Progress | None = None,
    **options: Any,
) -> AreaResult | Any:
    """Map where a model applies, and why not elsewhere, with a report and a summary.

    Parameters
    ----------
    source : Model, its file, or records
        A model brings its own weights and folds. Records with a column for every layer keep those
        values, and otherwise the layers are read at them.
    layers : Layers, or what :func:`open_layers` takes
        The area to map.
    next_sites : int, default=0
        How many places to suggest for sampling.
    folder, outputs, everywhere : path, list, bool
        As for :func:`run` and :func:`predict`.
    seed, overwrite, threads, progress : int, bool, int, callable
        As for :func:`run` and :func:`predict`.
    **options : dict
        For records: ``weights``, ``distance`` and ``rule`` as for :class:`Applicability`, where the
        weights may also be a table's file; the options of folds, as for :func:`fit`; and for a map
        of the expected error, the columns ``observed`` and ``predicted`` (while held out), and
        their ``task``.

    Returns
    -------
    dict or Results
        The folder's summary; or with no folder, the results, ready to write.

    References
    ----------
    Meyer and Pebesma (2021), on the area of applicability.

    Examples
    --------
    >>> weights = {"heat": 2, "rain": 1, "rock": 0}
    >>> summary = lm.map_applicability("samples.csv", "layers", "area", weights=weights)
    >>> summary["applicability"]["weights"]
    {'heat': 2.0, 'rain': 1.0, 'rock': 0.0}
    """
    chosen = from_keywords(AreaOptions, options)
    workers = Workers(threads, progress)
    if next_sites < 0:
        raise InputError(f"{spelled('next_sites')} must be 0 or more, not {next_sites}.")
    check_folder(folder, overwrite)
    opened = open_layers(layers)
    if isinstance(source, Model) or is_model_file(source):
        found = _of_model(source, opened, chosen, everywhere, seed, workers)
    elif everywhere:
        raise InputError(f"{spelled('everywhere')} is for a model's study area. Leave it out.")
    else:
        found = _of_records(as_records(source), opened, chosen, seed, workers)
    return deliver(_results(found, outputs, next_sites, seed, workers), folder, overwrite)


def _of_model(
    source: Any, given: Layers, options: AreaOptions, everywhere: bool, seed: int, workers: Workers
) -> _Area:
    if given_options := listing(map(spelled, sorted(options.given | options.folding.given))):
        raise InputError(
            f"A model brings its own area of applicability. Leave out {given_options}, or give the "
            "records in place of the model."
        )
    model = source if isinstance(source, Model) else load(source)
    layers, notes = within_study_area(
        model, matching_layers(model, given).judged(workers), everywhere
    )
    area, _, _ = survey_area(layers, np.empty(0, int), seed, workers)
    return _Area(
        model.maps.area_maps,
        layers,
        area.sample,
        model.summary["records"],
        model.summary["validation"]["scheme"],
        layers.notes + notes,
        # The model says which layers it takes, and which of them hold classes.
        {"model": file_of(source), "everywhere": everywhere}
        | dict.fromkeys(("use", "categorical", "continuous")),
    )


def _of_records(
    records: Records, layers: Layers, options: AreaOptions, seed: int, workers: Workers
) -> _Area:
    if (options.observed is None) != (options.predicted is None):
        raise InputError(
            f"An error profile needs two columns. Give {spelled('observed')} and "
            f"{spelled('predicted')}."
        )
    if options.observed is None:
        options.refuse(["task"], "for an error profile", f"give {spelled('observed')} too")
    area = Applicability(
        _read_weights(options.weights), distance=options.distance, rule=options.rule
    )
    columns = ColumnOptions(options.observed, options.task)
    layers = layers.judged(workers).with_components()
    records, samples = samples_from_records(records, layers, columns, seed, workers)
    folds = make_folds(samples, options.folding, seed)
    area.fit(samples.table, folds=folds.splits)
    notes = [*records.notes, *layers.notes, *folds.notes]
    profile = None
    if options.predicted is not None:
        errors = _errors(samples, options)
        metric = TASKS[samples.task].error or "rate"
        profile = ErrorProfile.fit(
            area.training_dissimilarity_, errors, area.threshold_, metric=metric
        )
        text = (
            f"The expected error holds only if {options.predicted} was predicted while held out in "
            f"these same folds ({folds.scheme})."
        )
        notes.append(Note("same-folds", text))
    recipe = records.recipe | changed_options(options)
    if isinstance(options.weights, str | Path):
        recipe["weights"] = file_of(options.weights)
    elif options.weights is not None:
        recipe["weights"] = dict(area.weights_)
    maps = AreaMaps(area, profile)
    sample = samples.study_area.sample
    return _Area(maps, layers, sample, record_counts(records), folds.scheme, notes, recipe)


def _read_weights(weights: Any) -> Any:
    if not isinstance(weights, str | Path):
        return weights
    if not Path(weights).is_file():
        raise InputError(f"There is no weights file {weights}. Give a table, or NAME=VALUE pairs.")
    table = read_table(Path(weights), lambda _: False)[0]
    if table.shape[1] == 2 and looks_numeric(table.columns[1]):  # there is no header
        table.loc[0] = list(table.columns)
    return table


def _errors(samples: Samples, options: AreaOptions) -> np.ndarray:
    column = column_of(samples, options.predicted, "predicted")
    if samples.task == Task.CLASSES:
        predicted = as_text(column).map(value_key)
        observed = as_text(column_of(samples, options.observed, "observed")).map(value_key)
        if predicted[predicted != ""].isin(observed).mean() < 0.5:
            raise InputError(
                f"{options.observed} was taken as classes, and most of {options.predicted} is none "
                f"of them. Give the predicted classes, or pass {spelled('task', 'quantity')}."
            )
        errors = np.where(predicted == "", np.nan, predicted != observed)
    else:
        errors = misses(samples.task, samples.observed, parse_numbers(column, samples.attributes))
    if np.isnan(errors).all():
        raise InputError(
            f"The column {options.predicted} holds no numbers. Give another to "
            f"{spelled('predicted')}."
        )
    return errors


def _results(
    found: _Area, outputs: Names, site_count: int, seed: int, workers: Workers
) -> Results[AreaResult]:
    maps = found.maps
    area = found.maps.area
    sample = found.sample
    reasons = area.why_outside(sample.table)
    notes = found.notes + _area_notes(area)
    tables: dict[str, pd.DataFrame] = {}
    if site_count:
        gains = area.next_sites(sample.table, site_count)["gain"]
        places = sample.places.take(gains.index.to_numpy(int))
        ranks = 1 + np.arange(len(gains))
        sites = pd.DataFrame(
            {"rank": ranks, "x": places.x, "y": places.y, "gain": gains.to_numpy()}
        )
        tables["next_sites"] = sites
        if len(sites) < site_count:
            text = f"{len(sites)} new sites suffice, so no more are suggested."
            notes.append(Note("enough-sites", text))
    summary: AreaResult = {
        "records": found.counts,
        "folds": found.folds,
        "cells": 0,
        "applicability": {
            **maps.summary((reasons["reason"] == "inside").mean()),
            "weights": dict(area.weights_),
            "distance": area.distance,
            "rule": area.rule,
        },
        "seed": seed,
        **with_notes(notes),
    }
    grid = found.layers.grid
    asked = {"next_sites": site_count or None, "outputs": split_names(outputs), "seed": seed}
    return Results(
        command=Command.of("aoa", [found.layers], found.recipe | asked),
        findings=summary,
        page=AreaReport(grid, reasons, maps.profile, tables.get("next_sites")).page,
        workers=workers,
        tables=tables,
        layers=found.layers,
        outputs=choose_outputs(maps.essentials() + maps.details(), outputs),
        complete=_with_tally,
        files={
            f"{name}.gpkg": partial(write_points, one, grid.crs) for name, one in tables.items()
        },
    )


def _area_notes(area: Applicability) -> list[Note]:
    notes = []
    if constant := listing(np.array(list(area.weights_))[np.ptp(area.cells_, axis=1) == 0]):
        text = f"Constant at the records, so not part of the dissimilarity: {constant}."
        notes.append(Note("constant-layers", text))
    if area.threshold_ == 0:
        text = (
            "Most records have an exact copy in another fold, so the threshold is 0. Keep copies "
            f"together, as with {spelled('folds', 'group')}."
        )
        notes.append(Note("zero-threshold", text))
    return notes


def _with_tally(summary: AreaResult, tally: Tally) -> AreaResult:
    summary["cells"] = tally.cells
    if "applicable" in tally.coded:
        summary["applicability"]["share_inside"] = tally.share("applicable")
    return summary
