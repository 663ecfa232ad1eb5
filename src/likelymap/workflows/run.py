"""likelymap run: from records to a model, its maps and its report."""

from dataclasses import replace
from pathlib import Path
from typing import Any

import pandas as pd

from likelymap.data.names import Names, split_names
from likelymap.data.opening import LayersLike
from likelymap.data.record_files import RecordsLike, as_records
from likelymap.data.records import Records
from likelymap.mapping.staging import MODEL
from likelymap.mapping.workers import Progress, Scheduler, Workers
from likelymap.model.fit import fit_model
from likelymap.model.model import Model, matching_layers
from likelymap.options import FitOptions, changed_options, from_keywords, given_among, refuse_unused
from likelymap.recipes import Recipe
from likelymap.results.provenance import Command, file_of
from likelymap.results.results import Results, check_folder, recipe_name
from likelymap.results.sending import check_safe_to_send
from likelymap.summary import Summary
from likelymap.workflows.hidden_records import with_hidden_maps
from likelymap.workflows.model_results import model_results

# What a run usually writes, and so what can be checked for before the work starts.
RUN_FILES = ("prediction.tif", "dissimilarity.tif", "applicable.tif", MODEL, "held_out.csv")
NO_MAPS = "for maps, and with no layers there are none"
# Past this many cells, dropped records are listed by their row numbers alone.
MOST_DROPPED_CELLS = 2_000_000


def run(
    records: RecordsLike,
    layers: LayersLike | None = None,
    folder: str | Path | None = None,
    response: str | None = None,
    *,
    outputs: Names = None,
    hide_records: bool = False,
    recipe_file: str | Path | None = None,
    overwrite: bool = False,
    threads: int | None = None,
    progress: Progress | None = None,
    scheduler: Scheduler = None,
    **options: Any,
) -> Model | Results[Summary]:
    """Fit, validate and map, and write the maps, the report, the tables and the model.

    Parameters
    ----------
    records, layers, response : RecordsLike, LayersLike, str
        As for :func:`fit`.
    threads, progress, scheduler, **options : int, callable, str, dict
        As for :func:`fit`.
    folder : str or Path, optional
        For the results.
    outputs : str or list of str, default="usual"
        The maps to make, or "all".
    hide_records : bool, default=False
        Write only what is safe to send: maps in blocks, and no file that singles out a record.
        The model that is returned still holds the records.
    recipe_file : str or Path, optional
        The TOML file that these options were read from. It is never replaced.
    overwrite : bool, default=False
        Replace likelymap's earlier results in the folder. Any that you edited are kept aside.

    Returns
    -------
    Model or Results
        The model, with the folder's summary; or with no folder, the results, ready to write.

    Examples
    --------
    >>> model = lm.run("samples.csv", "layers", "out", "zinc", settings={"n_estimators": 20})
    >>> model.summary["cells"], Path("out/report.html").exists()
    (1200, True)
    """
    chosen = from_keywords(FitOptions, options | {"response": response})
    records = as_records(records)
    if layers is None:
        for_maps = {"outputs": outputs, "scheduler": None if chosen.noise_test else scheduler}
        refuse_unused(given_among(for_maps), NO_MAPS)
    names = [*RUN_FILES, recipe_name(folder, recipe_file)]
    check_folder(folder, overwrite, names, [records.file] if records.file else [])
    if hide_records:
        check_safe_to_send(folder, records.recipe)
    workers = Workers(threads, progress, scheduler)
    model = fit_model(records, layers, chosen, workers)
    results = run_results(model, chosen, outputs, workers, hide_records)
    results = replace(results, command=results.command.read_from(recipe_file))
    if folder is None:
        return results
    summary = results.write(folder, overwrite=overwrite)
    # The model needs its ranges to check new layers, though the folder may hide them.
    summary["training_area"] = model.summary["training_area"]
    return replace(model, summary=summary)


def run_results(
    model: Model, options: FitOptions, outputs: Names, workers: Workers, hide_records: bool = False
) -> Results[Summary]:
    """Of a model that has just been fitted, with those options."""
    assert model.origin
    records, opened = model.origin.records, model.origin.layers
    recipe = run_recipe(options, outputs, hide_records)
    layers = unbuffered = None
    if opened is not None:
        recipe |= opened.recipe  # which knows all that was said of the layers
        matched = matching_layers(model, opened)
        layers = replace(matched, polygons=None, footprint=model.footprint)
        unbuffered = matched if options.sampling.buffer else None
    command = Command.of("run", [records, opened], recipe)
    results = model_results(model, command, layers, outputs, workers, hide_records)
    if hide_records:
        return with_hidden_maps(results, unbuffered, outputs)
    tables = {**results.tables, "held_out": model.held_out, "dropped": _dropped_rows(records)}
    return replace(results, tables=tables, model=model)


def run_recipe(options: FitOptions, outputs: Names, hide_records: bool) -> Recipe:
    sampling = options.sampling
    return changed_options(options) | {
        # Even the usual number counts if it was given, since it limits a background table.
        "background": sampling.background if "background" in sampling.given else None,
        "target_group": file_of(options.sampling.target_group),
        "effort": file_of(options.sampling.effort),
        "outputs": split_names(outputs),
        "hide_records": hide_records,
        "seed": options.seed,
    }


def _dropped_rows(records: Records) -> pd.DataFrame:
    rows = records.table[~records.used]
    reasons = pd.DataFrame({"row": rows.index, "reason": records.reasons[~records.used]})
    if rows.size > MOST_DROPPED_CELLS:
        return reasons
    own = rows.reset_index(drop=True).rename(columns={name: f"{name} (given)" for name in reasons})
    return pd.concat([reasons, own], axis=1)
