"""Folds for records, to use with any model."""

from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

import likelymap.defaults as defaults
from likelymap.data.lattice import Lattice
from likelymap.data.layers import open_layers
from likelymap.data.names import plain
from likelymap.data.records import Records, read_records
from likelymap.data.response import Task
from likelymap.exhibits import Exhibit
from likelymap.folds.folds import Rows, split_rows
from likelymap.folds.schemes import Plan
from likelymap.folds.sites import unbroken
from likelymap.folds.splits import Splits
from likelymap.mapping.staging import REPORT, SUMMARY, Destination
from likelymap.mapping.workers import Progress, Workers
from likelymap.report.atlas import Atlas, backdrop, fold_dots, frame_around
from likelymap.report.checks import distance_exhibit
from likelymap.report.page import write_page
from likelymap.report.tables import as_plain_data, write_summary, write_table
from likelymap.training.from_records import record_counts, record_rows
from likelymap.version import __version__

FOLDS = "folds.csv"
MOST_LISTED = 25


def write_folds(
    records: Any,
    layers: Any,
    folder: str | Path,
    *,
    response: str | None = None,
    task: str | None = None,
    folds: str = defaults.FOLD_SCHEME,
    fold_count: int = defaults.FOLD_COUNT,
    fold_size: float | None = None,
    group: str | None = None,
    time: str | None = None,
    seed: int = defaults.SEED,
    threads: int | None = None,
    overwrite: bool = False,
    progress: Progress | None = None,
) -> dict[str, Any]:
    """Write the records with their folds, a report and a summary, and return the summary.

    The options are those of :func:`fit`. With ``None`` for the layers, the area to be mapped is
    the records' bounding box.
    """
    folder, plan = Path(folder), Plan.asked(folds, fold_count, fold_size, group, time)
    given = records if isinstance(records, Records) else read_records(records)
    layers = None if layers is None else open_layers(layers)
    names, inputs = [FOLDS, REPORT, SUMMARY], [given.file] if given.file else []
    destination = Destination(folder, names, overwrite, inputs)
    lattice = None if layers is None else Lattice(layers.grid, len(layers))
    records, rows, _ = record_rows(
        given, layers, response, task, seed, Workers(threads, progress), lattice
    )
    made = split_rows(plan, rows, seed)
    notes = [*records.notes, *made.notes]
    notes += layers.notes if layers else ["With no layers, the map is the records' bounding box."]
    summary = as_plain_data(
        {
            "scheme": made.scheme,
            "folds": len(made.splits),
            "tested": list(map(len, made.splits.tests)),
            "left_out": list(map(len, made.splits.left_out)),
            "distances": made.distances,
            "records": record_counts(records),
            "notes": notes,
            "seed": seed,
            "version": __version__,
        }
    )
    points = pd.DataFrame({"x": rows.x, "y": rows.y, "fold": made.of_row + 1}).query("fold > 0")
    if layers and lattice and (layers.grid.cells_at(rows.x, rows.y) >= 0).all():
        grid, land = layers.grid, lattice.values.sum(axis=0)
    else:  # the layers' own frame would hide some records
        points = points.assign(x=unbroken(points["x"].to_numpy(), rows.earth.grid.crs))
        grid, land = frame_around(points, rows.earth.grid.crs), None
    caption = "The records on the map, coloured by the fold that tests them."
    atlas = Atlas(grid, [backdrop("The records", caption, land)], [fold_dots(points, True)])
    with destination.staged() as stage:
        write_table(
            _table(given if given.groups is None else records, records, made.splits), stage / FOLDS
        )
        write_page(
            stage / REPORT,
            "Folds",
            folds_sentence(summary),
            summary,
            atlas,
            [distance_exhibit(made.distances), *_sizes(made.splits, rows)],
        )
        write_summary(summary, stage / SUMMARY)
    return summary


def folds_sentence(summary: dict[str, Any]) -> str:
    records = summary["records"]
    return (
        f"{records['used']:,} of {records['read']:,} records are in {summary['folds']:,} folds "
        f"({summary['scheme']})."
    )


def _sizes(splits: Splits, rows: Rows) -> list[Exhibit]:
    if len(splits) > MOST_LISTED:
        return []
    table = pd.DataFrame(
        [(fold, len(test), len(train)) for fold, (train, test) in enumerate(splits, 1)],
        columns=["fold", "tested", "trained on"],
    )
    if rows.task == Task.PRESENCE_ABSENCE:
        table["presences tested"] = [int(rows.observed[test].sum()) for test in splits.tests]
    return [Exhibit("The folds", "How many records each has.", table)]


def _table(given: Records, records: Records, splits: Splits) -> pd.DataFrame:
    """Every row that was read, in its order, so that the file lines up with the user's own."""
    used = np.flatnonzero(records.used)
    fold, unused_in = np.full(len(records), "", object), np.full(len(records), "", object)
    for number, (test, out) in enumerate(zip(splits.tests, splits.left_out, strict=True), 1):
        fold[used[test]] = str(number)
        unused_in[used[out]] += f"{number} "
    added: dict[str, Any] = {
        "fold": fold,
        "left_out_of": [text.strip() for text in unused_in],
        "dropped": records.reasons,
    }
    table = given.table.copy()
    if not any(
        pd.to_numeric(column, errors="coerce").eq(given.x).any() for _, column in table.items()
    ):
        added = {"x": given.x, "y": given.y} | added  # a point file has no such columns
    for name, column in added.items():
        for old in [old for old in table if plain(old) == name]:
            spare = f"{old}_given"
            while spare in table:
                spare += "_"
            table = table.rename(columns={old: spare})
        table[name] = column
    return table
