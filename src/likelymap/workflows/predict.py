"""likelymap predict: carry a model to other layers, or to a table of points."""

import copy
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any

import rasterio

from likelymap.data.earth import Earth
from likelymap.data.file_kinds import Kind, kind_of
from likelymap.data.layers import Layers
from likelymap.data.names import Names, plain, split_names
from likelymap.data.opening import LayersLike, open_layers
from likelymap.data.record_files import RecordsLike
from likelymap.errors import InputError
from likelymap.mapping.painting import Tally
from likelymap.mapping.staging import FILES_KEPT
from likelymap.mapping.workers import Progress, Scheduler, Workers
from likelymap.model.loading import load
from likelymap.model.maps import BASELINE, MODEL_TAG
from likelymap.model.model import Model, matching_layers, within_study_area
from likelymap.model.points import predict_points
from likelymap.model.units import check_units, frame_km2
from likelymap.notes import Note
from likelymap.options import Options, changed_options, from_keywords, given_among, refuse_unused
from likelymap.report.exports import with_columns
from likelymap.results.provenance import Command, file_of
from likelymap.results.results import RECIPE_LEFT, Results, check_folder
from likelymap.results.sending import RECORDS_HIDDEN
from likelymap.summary import Summary, add_notes, notes_of, with_notes
from likelymap.training.from_records import record_counts
from likelymap.workflows.hidden_records import BEYOND_BUFFER, with_hidden_pictures
from likelymap.workflows.model_results import model_results, with_tally

# The codes of notes that a model does not carry from one prediction to the next.
OF_ONE_PREDICTION = {"run-area", "other-area", "other-coverage", "other-grid", "unseen-classes"}
OF_ONE_PREDICTION |= {"carried-over", "unmatched-layers", "paired-layer", "recoded", "points"}
OF_ONE_PREDICTION |= {"unused-nodata"}
OF_ONE_PREDICTION |= {RECORDS_HIDDEN, BEYOND_BUFFER.code, FILES_KEPT, RECIPE_LEFT}
SAFE_REPORT = Note(
    "report-hides-records",
    "The report hides the training records, so it has no maps of dissimilarity or intervals, and "
    "no rules or weights. It is safe to send, but the other files are not.",
)


@dataclass(frozen=True)
class PredictOptions(Options):
    baseline: str | Path | None = None
    carry_over: LayersLike | None = None
    match: Mapping[str, str] | None = None
    everywhere: bool = False
    ignore_ranges: bool = False
    outputs: Names = None


def predict(
    model: Model | str | Path,
    layers: LayersLike | None = None,
    folder: str | Path | None = None,
    *,
    records: RecordsLike | None = None,
    overwrite: bool = False,
    threads: int | None = None,
    progress: Progress | None = None,
    scheduler: Scheduler = None,
    **options: Any,
) -> Model | Results[Summary]:
    """Map a model onto new layers, or predict at points, and write a report and a summary.

    Parameters
    ----------
    model : Model, str or Path
        A model, or its file.
    layers : Layers, or what :func:`open_layers` takes, optional
        They are matched by name. A table in their place is taken as ``records``.
    folder, overwrite : path, bool
        As for :func:`run`.
    records : Records, or what :func:`read_records` takes, optional
        Points, as for :meth:`Model.predict`. They get predictions.csv in place of maps.
    threads, progress, scheduler : int, callable, str
        As for :func:`fit`.
    **options : dict
        ``outputs`` as for :func:`run`, and any of those below.

    Returns
    -------
    Model or Results
        The model, with the folder's summary; or with no folder, the results, ready to write.

    Other Parameters
    ----------------
    baseline : str or Path, optional
        This model's earlier results, against which to measure gain, loss and stable range. By
        default they are those beside the model file, if they overlap the new layers.
    carry_over : Layers, or what :func:`open_layers` takes, optional
        Layers from which to take any that are missing, such as soil and slope for a future climate.
    match : dict, optional
        For the name of a model's layer, the new layer that stands for it.
    everywhere : bool, default=False
        Map all of the layers, although the model was fitted within a buffer or an area.
    ignore_ranges : bool, default=False
        Go on although a layer's values barely overlap those in training.

    Examples
    --------
    >>> model = lm.fit("samples.csv", "layers", "zinc", settings={"n_estimators": 20})
    >>> lm.predict(model, "layers", "again").summary["cells"]
    1200
    >>> len(lm.predict(model, "layers", records="samples.csv").tables["predictions"])
    60
    """
    chosen = from_keywords(PredictOptions, options)
    workers = Workers(threads, progress, scheduler)
    check_folder(folder, overwrite)
    fitted = model if isinstance(model, Model) else load(model)
    if records is None and layers is not None and is_points(layers, fitted):
        records = layers
        layers = None
    if layers is not None:
        layers = open_layers(layers, match=chosen.match)
    if records is not None:
        results = _at_points(fitted, records, layers, chosen, workers)
    elif layers is not None:
        results = _on_layers(fitted, layers, chosen, _beside(model, folder), workers)
    else:
        raise InputError("There is nothing to predict for. Give layers, points or both.")
    results = replace(results, command=_command(model, results.command, chosen))
    if folder is None:
        return results
    return replace(fitted, origin=None, summary=results.write(folder, overwrite=overwrite))


def is_points(source: object, model: Model) -> bool:
    """A file named after one of the model's layers is that layer: a grid can be a table too."""
    layers = map(plain, model.summary["layers"])
    if isinstance(source, str | Path) and plain(Path(source).stem) in layers:
        return False
    return kind_of(source) in (Kind.RECORDS, Kind.POLYGONS)


def _beside(model: Model | str | Path, folder: str | Path | None) -> Path | None:
    """The model file's folder, unless the new results would replace what is there."""
    if isinstance(model, Model):
        return None
    home = Path(model).parent
    return None if folder is not None and home.resolve() == Path(folder).resolve() else home


def _command(model: Model | str | Path, inputs: Command, options: PredictOptions) -> Command:
    recipe = changed_options(options) | inputs.recipe
    recipe |= {"model": file_of(model), "baseline": file_of(options.baseline)}
    recipe["outputs"] = split_names(options.outputs)
    if options.carry_over:
        carried = open_layers(options.carry_over).recipe
        # A command has no options for opening these, and so could not repeat any.
        has_options = carried["nodata"] or "use" in carried or "area" in carried
        recipe["carry_over"] = Layers if has_options else carried["layers"]
    # The model says which layers it takes, and which of them hold classes.
    recipe |= {"use": None, "categorical": None, "continuous": None}
    return Command.of("predict", [], recipe).also_reading(inputs.files)


def _on_layers(
    model: Model, given: LayersLike, options: PredictOptions, home: Path | None, workers: Workers
) -> Results[Summary]:
    """``home`` may hold a baseline, which serves if none is named."""
    matched = matching_layers(model, given, options.carry_over).judged(workers)
    layers, notes = within_study_area(model, matched, options.everywhere)
    if not options.ignore_ranges:
        check_units(model.summary["training_area"], layers, workers)
    outputs = split_names(options.outputs) or ["usual"]
    if options.baseline is not None:
        layers = _with_baseline(model, layers, Path(options.baseline))
        outputs.append("range_change")
    elif home is not None:
        with suppress(InputError):
            layers = _with_baseline(model, layers, home)
    command = Command.of("predict", [layers], {})
    results = model_results(
        _as_fitted(model, notes), command, layers, outputs, workers, hides_records=True
    )
    results = with_hidden_pictures(results, matched, model.options.sampling.buffer is not None)
    return replace(results, complete=partial(_with_coverage, model, layers))


def _as_fitted(model: Model, notes: list[Note]) -> Model:
    """Without its records' places, and without what belonged to some earlier map."""
    kept = [note for note in notes_of(model.summary) if note.code not in OF_ONE_PREDICTION]
    summary: Summary = {**copy.deepcopy(model.summary), **with_notes([*kept, *notes, SAFE_REPORT])}
    for key in ("repeat", "resumed", "cells", "points", "range_change_km2"):
        summary.pop(key, None)  # type: ignore[misc]
    if "binary" in summary:
        summary["binary"]["km2"] = None
        summary["binary"].pop("km2_interval", None)
    held_out = model.held_out.drop(columns=["x", "y"], errors="ignore")
    return replace(model, summary=summary, held_out=held_out, origin=None)


def _at_points(
    model: Model,
    points: RecordsLike,
    given: LayersLike | None,
    options: PredictOptions,
    workers: Workers,
) -> Results[Summary]:
    options.refuse(["baseline", "everywhere", "outputs"], "for maps, and points were given")
    refuse_unused(given_among({"scheduler": workers.scheduler}), "for maps, and points were given")
    layers = None
    if given is None:
        options.refuse(["carry_over", "match", "ignore_ranges"], "for layers, and none were given")
    else:
        layers = matching_layers(model, given, options.carry_over)
    records, predicted = predict_points(model.maps, points, layers, options.ignore_ranges, workers)
    if not records.used.any():
        reasons = "; ".join(records.dropped)
        raise InputError(f"No point of {records.name} can be predicted: {reasons}.")
    notes = [Note("points", f"Of the points given: {note}") for note in records.notes]
    model = _as_fitted(model, notes)
    model.summary["points"] = record_counts(records)
    model.summary["applicability"]["share_inside"] = predicted["applicable"][records.used].mean()
    results = model_results(
        model, Command.of("predict", [records, layers], {}), None, None, workers, hides_records=True
    )
    table = with_columns(records, predicted.assign(dropped=records.reasons))
    return replace(results, tables={"predictions": table})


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
    earlier = replace(open_layers(path).found[0], census=None)  # our own map needs no judging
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
