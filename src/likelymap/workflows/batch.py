"""likelymap run --by: one run for each species, or for each value of any other column."""

import re
from collections.abc import Iterable, Sequence
from contextlib import ExitStack
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from threadpoolctl import threadpool_limits

from likelymap.data.layers import Layers
from likelymap.data.names import Names, natural_order, plain, value_key
from likelymap.data.numbers import as_text
from likelymap.data.opening import LayersLike, open_layers
from likelymap.data.record_files import RecordsLike, as_records
from likelymap.data.records import Records
from likelymap.data.sources import block_cache
from likelymap.data.values import as_species
from likelymap.data.vocabulary import SPECIES
from likelymap.errors import InputError, listing
from likelymap.mapping.staging import FILES_KEPT, KEPT, SUMMARY, Destination
from likelymap.mapping.workers import Progress, Scheduler, Workers
from likelymap.model.fit import fit_model
from likelymap.notes import Note
from likelymap.options import FitOptions, UnusedOptions, from_keywords, given_among, refuse_unused
from likelymap.report.page import Page
from likelymap.results.provenance import Command
from likelymap.results.results import RECIPE, Results, check_folder, recipe_name
from likelymap.results.sending import RECORDS_HIDDEN, check_safe_to_send
from likelymap.spelling import spelled
from likelymap.summary import BaseSummary, notes_of, with_notes
from likelymap.workflows.run import NO_MAPS, RUN_FILES, run_recipe, run_results

LONGEST_NAME = 60
DEVICE_NAMES = r"con|prn|aux|nul|(com|lpt)\d"  # which Windows refuses as file names
UNTOLD = "The reason is not written here, as it may quote the records."

Row = dict[str, str | float | None]


class BatchSummary(BaseSummary):
    by: str
    runs: list[Row]


@dataclass(frozen=True)
class Outcome:
    """Of one value's run."""

    row: Row
    notes: Sequence[Note] = ()  # those that the user must see without opening its folder
    unused: Sequence[str] = ()  # the options that it was refused for


@dataclass(frozen=True)
class Batch:
    """Runs one value. It may be sent to a cluster."""

    layers: Layers | None
    folder: Path | None
    options: FitOptions
    outputs: Names
    hide_records: bool
    overwrite: bool
    threads: int

    def run(
        self, by: str, items: list[tuple[str, str, Records]], workers: Workers
    ) -> list[Outcome]:
        files = self.layers.files if self.layers else []
        with ExitStack() as stack:
            if self.folder:  # staging holds it against a second batch
                stack.enter_context(Destination(self.folder, [], self.overwrite).staged())
                files.append(self.folder)
            # Both limits are the process's: set inside each run, one would lift them on the others.
            with threadpool_limits(1), block_cache():
                return list(workers.spread(f"Each {by}", self, items, files))

    def __call__(self, item: tuple[str, str, Records]) -> Outcome:
        value, name, records = item
        workers = Workers(self.threads)
        folder = self.folder / name if self.folder else None
        try:
            check_folder(folder, self.overwrite, [*RUN_FILES, RECIPE])
            model = fit_model(records, self.layers, self.options, workers)
            results = run_results(model, self.options, self.outputs, workers, self.hide_records)
            summary = results.write(folder, overwrite=self.overwrite) if folder else results.summary
        except Exception as error:  # whatever went wrong with one, the rest go on
            unused = error.names if isinstance(error, UnusedOptions) else ()
            return Outcome(
                {"value": value, "error": str(error) or type(error).__name__}, (), unused
            )
        validation = summary["validation"]
        score = validation["interval"]["score"]
        row: Row = {
            "value": value,
            "folder": name if folder else "",
            "records": summary["records"]["used"],
            "verdict": validation["verdict"],
            "layers_verdict": validation["layers_verdict"],
            score: validation["scores"][score],
            "share_inside": summary["applicability"]["share_inside"],
        }
        if "binary" in summary:
            row["km2"] = summary["binary"].get("km2")
            row["km2_low"], row["km2_high"] = summary["binary"].get("km2_interval", (None, None))
        return Outcome(row, [note for note in notes_of(summary) if note.code == FILES_KEPT])


def run_each(
    records: RecordsLike,
    layers: LayersLike | None = None,
    folder: str | Path | None = None,
    by: str = "species",
    *,
    outputs: Names = None,
    hide_records: bool = False,
    recipe_file: str | Path | None = None,
    overwrite: bool = False,
    threads: int | None = None,
    progress: Progress | None = None,
    scheduler: Scheduler = None,
    **options: Any,
) -> pd.DataFrame:
    """Do a :func:`run` for each value of a column, each into a folder of its own.

    Parameters
    ----------
    records, layers, outputs, hide_records, recipe_file : RecordsLike, LayersLike, list, bool, path
        As for :func:`run`.
    overwrite, threads, progress, scheduler, **options : bool, int, callable, str, dict
        As for :func:`run`.
    folder : str or Path, optional
        For those folders and their index. Left out, nothing is written.
    by : str, default="species"
        The column.

    Returns
    -------
    pandas.DataFrame
        A row for each value, with its verdict or, in ``error``, why it failed. Notes on the whole
        are in ``attrs["notes"]``.

    Examples
    --------
    >>> table = pd.read_csv("samples.csv").assign(species=["ash", "elm"] * 30)
    >>> lm.run_each(table, "layers", method="bioclim", background=100)[["value", "records"]]
      value  records
    0   ash       30
    1   elm       30
    """
    chosen = from_keywords(FitOptions, options)
    workers = Workers(threads, progress, scheduler)
    if layers is None:
        refuse_unused(given_among({"outputs": outputs}), NO_MAPS)
    check_folder(folder, overwrite, ["runs.csv", recipe_name(folder, recipe_file)])
    home = None if folder is None else Path(folder).resolve()
    given = as_records(records)
    if hide_records:
        check_safe_to_send(folder, given.recipe)
    opened = None if layers is None else open_layers(layers)
    items = _items(given, by)
    threads_each = 1 if scheduler else max(1, workers.count // len(items))
    batch = Batch(opened, home, chosen, outputs, hide_records, overwrite, threads_each)
    outcomes = batch.run(by, items, workers)
    rows = [outcome.row for outcome in outcomes]
    if all("error" in row for row in rows):
        message = f"Every run failed. For {rows[0]['value']}: {rows[0]['error']}"
        unused = outcomes[0].unused
        raise UnusedOptions(message, unused) if unused else InputError(message)
    notes = _notes(given, by, home, rows) + [note for one in outcomes for note in one.notes]
    written = rows
    if hide_records:
        notes.append(_hidden_note())
        written = [row | {"error": UNTOLD} if "error" in row else row for row in rows]
    summary: BatchSummary = {"by": by, "runs": written, **with_notes(notes)}
    recipe = run_recipe(chosen, outputs, hide_records) | {"by": by}
    if folder is not None:
        command = Command.of("run", [given, opened], recipe).read_from(recipe_file)
        summary = _index(summary, command, workers).write(folder, overwrite=overwrite)
    table = _table(rows)
    table.attrs["notes"] = summary["notes"]
    return table


def _items(records: Records, by: str) -> list[tuple[str, str, Records]]:
    """Each value that has usable records, with its folder's name and those records."""
    groups = _groups(records, by)
    used = records.used
    items = []
    # Values that a filter leaves out keep their names, so that no other run lands in their folders.
    for (value, rows), name in zip(groups.items(), folder_names(groups), strict=True):
        if used[rows].any():
            recipe = records.recipe | {"where": [*records.recipe["where"], f"{by}={value}"]}
            items.append((value, name, replace(records.take(rows), recipe=recipe)))
    if not items:
        raise InputError(f"The column {by} is empty for every usable record. Choose another.")
    return items


def _notes(records: Records, by: str, folder: Path | None, rows: list[Row]) -> list[Note]:
    notes = []
    if blank := int((as_text(records.column(by)[records.used]) == "").sum()):
        text = (
            f"{blank:,} records have no value for {by}, and are in no run. If they are from merged "
            "cells, fill them in."
        )
        notes.append(Note("in-no-run", text))
    found = {path.parent.name for path in folder.glob(f"*/{SUMMARY}")} if folder else set()
    found = {name for name in found if not name.startswith(KEPT)}
    if earlier := listing(sorted(found - {row.get("folder") for row in rows})):
        text = f"These folders are from earlier runs, and were left: {earlier}."
        notes.append(Note("earlier-runs", text))
    return notes


def _hidden_note() -> Note:
    text = (
        "The records are hidden, so maps are in blocks, and no model or file that shows records "
        f"was written. To get them, run again without {spelled('hide_records', True)} into another "
        "folder."
    )
    return Note(RECORDS_HIDDEN, text)


def _table(rows: list[Row]) -> pd.DataFrame:
    blank = dict.fromkeys(("value", "folder", "verdict", "layers_verdict"), "")
    table = pd.DataFrame([blank | row for row in rows])
    table["error"] = [row.get("error", "") for row in rows]
    return table[[*table.columns.drop("error"), "error"]].astype({"records": "Int64"})


def _index(summary: BatchSummary, command: Command, workers: Workers) -> Results[BatchSummary]:
    rows = summary["runs"]
    mapped = sum("error" not in row for row in rows)
    table = _table(rows)
    lead = f"{mapped:,} of {len(rows):,} were mapped. Each has a report in its folder."
    page = Page(
        f"A map for each {summary['by']}", lead, template="batch.html", parts={"runs": table}
    )
    return Results(
        command=command,
        findings=summary,
        page=lambda summary, views: page,
        workers=workers,
        tables={"runs": table},
    )


def _groups(records: Records, by: str) -> dict[str, np.ndarray]:
    """Each value's rows. Case and spaces do not count, nor do the subspecies of a species."""
    column = records.column(by).reset_index(drop=True)
    labels = as_species(column) if SPECIES.is_called(str(column.name)) else as_text(column)
    keys = labels.map({label: value_key(label) for label in labels.unique()})
    groups = {
        min(labels[rows].mode()): rows for key, rows in labels.groupby(keys).indices.items() if key
    }
    return {value: groups[value] for value in sorted(groups, key=natural_order)}


def folder_names(values: Iterable[str]) -> list[str]:
    """Names that are safe on any system, and distinct even where case is ignored.

    >>> folder_names(["Bradypus variegatus", "../a", "..a", "NUL"])
    ['Bradypus_variegatus', 'a', 'a_2', 'NUL_2']
    """
    names: dict[str, str] = {}
    for value in values:
        name = stem = re.sub(r"[\W_]+", "_", value)[:LONGEST_NAME].strip("_") or "unnamed"
        number = 1
        while plain(name) in names or re.fullmatch(DEVICE_NAMES, plain(name)):
            number += 1
            name = f"{stem}_{number}"
        names[plain(name)] = name
    return list(names.values())
