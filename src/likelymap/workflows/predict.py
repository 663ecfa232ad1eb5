"""likelymap predict: carry a model to other layers, or to a table of points."""

import copy
from contextlib import suppress
from dataclasses import replace
from functools import partial
from pathlib import Path

import pandas as pd
import rasterio

from likelymap.data.earth import Earth
from likelymap.data.file_kinds import Kind, kind_of
from likelymap.data.layers import Layers, LayersLike, open_layers
from likelymap.data.names import Names, split_names
from likelymap.data.records import RecordsLike
from likelymap.errors import InputError, listing
from likelymap.mapping.painting import Tally
from likelymap.mapping.workers import Progress, Scheduler, Workers
from likelymap.model.loading import load
from likelymap.model.matching import check_units, frame_km2
from likelymap.model.model import Model, matching_layers, within_study_area
from likelymap.model.outputs import BASELINE, MODEL_TAG
from likelymap.model.points import predict_points
from likelymap.notes import Note
from likelymap.recipes import Recipe
from likelymap.report.tables import with_columns
from likelymap.results.provenance import Command, file_of
from likelymap.results.results import Results, check_folder
from likelymap.spelling import spelled
from likelymap.summary import Summary, add_notes
from likelymap.training.from_records import record_counts
from likelymap.workflows.model_results import model_results, with_tally


def predict(
    model: Model | str | Path,
    layers: LayersLike | None = None,
    folder: str | Path | None = None,
    *,
    records: RecordsLike | None = None,
    baseline: str | Path | None = None,
    carry_over: LayersLike | None = None,
    everywhere: bool = False,
    ignore_ranges: bool = False,
    outputs: Names = None,
    overwrite: bool = False,
    threads: int | None = None,
    progress: Progress | None = None,
    scheduler: Scheduler = None,
) -> Model | Results[Summary]:
    """Map a model onto new layers, or predict at points, and write a report and a summary.

    Parameters
    ----------
    model : Model, str or Path
        A model, or its file.
    layers : Layers, or what :func:`open_layers` takes, optional
        They are matched by name. A table in their place is taken as ``records``.
    folder, outputs, overwrite : path, list, bool
        As for :func:`run`.
    threads, progress, scheduler : int, callable, str
        As for :func:`run`.
    records : Records, or what :func:`read_records` takes, optional
        Points, as for :meth:`Model.predict`. They get predictions.csv in place of maps.
    baseline : str or Path, optional
        This model's earlier results, against which to measure gain, loss and stable range. By
        default they are those beside the model file, if they overlap the new layers.
    carry_over : Layers, or what :func:`open_layers` takes, optional
        Layers from which to take any that are missing, such as soil and slope for a future climate.
    everywhere : bool, default=False
        Map all of the layers, although the model was fitted within a buffer or an area.
    ignore_ranges : bool, default=False
        Go on although a layer's values barely overlap those in training.

    Returns
    -------
    Model or Results
        The model, with the folder's summary; or with no folder, the results, ready to write.

    Examples
    --------
    >>> model = lm.fit("samples.csv", "layers", "zinc", settings={"n_estimators": 20})
    >>> lm.predict(model, "layers", "again").summary["cells"]
    1200
    >>> len(lm.predict(model, "layers", records="samples.csv").tables["predictions"])
    60
    """
    check_folder(folder, overwrite)
    path = None if isinstance(model, Model) else Path(model)
    fitted = model if isinstance(model, Model) else load(model)
    workers = Workers(threads, progress, scheduler)
    if records is None and layers is not None and kind_of(layers) == Kind.RECORDS:
        records, layers = layers, None
    carried = open_layers(carry_over) if carry_over else None
    recipe: Recipe = {
        "model": file_of(model),
        "use": None,  # the model says which layers, and which of them hold classes
        "categorical": None,
        "baseline": file_of(baseline),
        "carry_over": carried.recipe["layers"] if carried else None,
        "everywhere": everywhere,
        "ignore_ranges": ignore_ranges,
        "outputs": split_names(outputs),
    }
    if records is not None:
        _refuse(recipe, ["baseline", "everywhere", "outputs"], "is for maps, and points were given")
    if layers is None:
        _refuse(recipe, ["carry_over", "ignore_ranges"], "is for layers, and none were given")
    matched = None if layers is None else matching_layers(fitted, layers, carried)
    if records is None:
        if matched is None:
            raise InputError("There is nothing to predict for. Give layers, points or both.")
        matched, notes = within_study_area(fitted, matched, everywhere)
    if matched and not ignore_ranges:
        check_units(fitted.summary["training_area"], matched, workers)

    if records is not None:
        results = _at_points(_as_fitted(fitted), records, matched, recipe, workers)
    else:
        assert matched
        if baseline is not None:
            matched = _with_baseline(fitted, matched, Path(baseline))
            outputs = [*(split_names(outputs) or ["usual"]), "range_change"]
        elif path and (folder is None or path.parent.resolve() != Path(folder).resolve()):
            with suppress(InputError):  # there need be none
                matched = _with_baseline(fitted, matched, path.parent)
        command = Command.of("predict", [matched], recipe)
        results = model_results(_as_fitted(fitted, notes), command, matched, outputs, workers)
        results = replace(results, tables={}, complete=partial(_with_coverage, fitted, matched))
    if folder is None:
        return results
    return replace(fitted, origin=None, summary=results.write(folder, overwrite=overwrite))


def _refuse(recipe: Recipe, options: list[str], reason: str) -> None:
    if given := [spelled(option) for option in options if recipe[option]]:
        raise InputError(f"{listing(given)} {reason}. Leave it out.")


def _as_fitted(model: Model, notes: list[Note] | None = None) -> Model:
    """Without its records' places, and without what belonged to some earlier map."""
    summary = add_notes(copy.deepcopy(model.summary), notes or [])
    for key in ("repeat", "resumed", "cells", "points", "range_change_km2"):
        summary.pop(key, None)  # type: ignore[misc]
    if "binary" in summary:
        summary["binary"]["km2"] = None
    held_out = model.held_out.drop(columns=["x", "y"], errors="ignore")
    return replace(model, summary=summary, held_out=held_out, origin=None)


def _at_points(
    model: Model, given: RecordsLike, layers: Layers | None, recipe: Recipe, workers: Workers
) -> Results[Summary]:
    records, predicted = predict_points(model.maps, given, layers, workers)
    summary = add_notes(model.summary, [*records.notes, *(layers.notes if layers else ())])
    summary["points"] = record_counts(records)
    summary["applicability"]["share_inside"] = predicted["applicable"][records.used].mean()
    added: pd.DataFrame = predicted.assign(dropped=records.reasons)
    command = Command.of("predict", [records, layers], recipe)
    results = model_results(replace(model, summary=summary), command, None, None, workers)
    return replace(results, tables={"predictions": with_columns(records, added)})


def _with_coverage(model: Model, layers: Layers, summary: Summary, tally: Tally) -> Summary:
    summary = with_tally(model, summary, tally)
    is_same_frame = abs(frame_km2(layers) / summary["training_area"]["frame_km2"] - 1) <= 0.01
    if is_same_frame and tally.cells == model.summary.get("cells", tally.cells):
        return summary
    text = "These layers cover other cells than those in training."
    if "range_change_km2" in summary:
        text += " Change is measured only where both have data."
    return add_notes(summary, [Note("other-coverage", text)])


def _with_baseline(model: Model, layers: Layers, baseline: Path) -> Layers:
    if "binary" not in model.summary:
        raise InputError("A baseline is for the range of presences. Leave it out for this model.")
    path = baseline / "prediction.tif" if baseline.is_dir() else baseline
    earlier = open_layers(path).layers[0]
    with rasterio.open(path) as dataset:
        if dataset.tags().get(MODEL_TAG) != model.maps.fingerprint:
            raise InputError(
                f"{path} is not this model's prediction. Name the folder of one that is."
            )
    if not earlier.grid.matches(layers.grid):
        # Interpolated scores would cross the threshold in other places than they did.
        is_coarser = 2 * Earth(earlier.grid).largest_cell > layers.earth.largest_cell
        text = "The earlier prediction is on another grid, which can itself look like change."
        earlier = replace(earlier, has_few_values=is_coarser, notes=(Note("other-grid", text),))
    return layers.beside(replace(earlier, name=BASELINE))
