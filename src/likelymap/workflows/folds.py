"""likelymap folds: folds for records, to use with any model."""

from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from likelymap.data.bounds import unbroken
from likelymap.data.names import plain
from likelymap.data.opening import LayersLike, open_layers
from likelymap.data.record_files import RecordsLike, as_records
from likelymap.data.records import Records
from likelymap.data.response import Task
from likelymap.exhibits import Exhibit
from likelymap.folds.folds import Folds, make_folds
from likelymap.folds.splits import Splits
from likelymap.mapping.workers import Progress, Workers
from likelymap.notes import Note
from likelymap.options import (
    SEED,
    ColumnOptions,
    FoldOptions,
    changed_options,
    from_keywords,
    refuse_unused,
)
from likelymap.report.atlas import Atlas, backdrop, fold_dots, frame_around
from likelymap.report.diagnostics import distance_exhibit
from likelymap.report.exports import with_columns
from likelymap.report.page import Page
from likelymap.results.provenance import Command
from likelymap.results.results import Results, check_folder, deliver
from likelymap.samples import Samples
from likelymap.spelling import spelled
from likelymap.summary import BaseSummary, RecordCounts, with_notes
from likelymap.training.from_records import record_counts, samples_from_records

MOST_LISTED = 25
NO_LAYERS = Note("bounding-box", "With no layers, the map is the records' bounding box.")


class FoldsSummary(BaseSummary):
    scheme: str
    folds: int
    tested: list[int]
    left_out: list[int]
    distances: dict[str, list[float]]
    records: RecordCounts
    seed: int


def write_folds(
    records: RecordsLike,
    layers: LayersLike | None = None,
    folder: str | Path | None = None,
    *,
    response: str | None = None,
    task: str | None = None,
    seed: int = SEED,
    overwrite: bool = False,
    threads: int | None = None,
    progress: Progress | None = None,
    **folding: Any,
) -> FoldsSummary | Any:
    """Split records into folds, and write them with their folds, a report and a summary.

    Parameters
    ----------
    records, response, task, seed, threads, progress : RecordsLike, str, str, int, int, callable
        As for :func:`fit`.
    layers : Layers, or what :func:`open_layers` takes, optional
        The area to be mapped; by default the records' bounding box.
    folder, overwrite : path, bool
        As for :func:`run`.
    **folding : dict
        ``folds``, ``fold_count``, ``fold_size``, ``group`` and ``time``, as for :func:`fit`.

    Returns
    -------
    dict or Results
        The folder's summary; or with no folder, the results, ready to write.

    Examples
    --------
    >>> results = lm.write_folds("samples.csv", "layers", folds="random", fold_count=3)
    >>> results.summary["tested"], list(results.tables["folds"])
    ([20, 20, 20], ['x', 'y', 'zinc', 'fold', 'left_out_of', 'dropped'])
    """
    options = from_keywords(FoldOptions, folding)
    if response is None and task is not None and plain(task) != Task.PRESENCE_ONLY:
        refuse_unused(["task"], "for a column to predict", f"name one with {spelled('response')}")
    columns = ColumnOptions(response, task)
    check_folder(folder, overwrite)
    given = as_records(records)
    workers = Workers(threads, progress)
    opened = None if layers is None else open_layers(layers).judged(workers).with_components()
    placed, samples = samples_from_records(given, opened, columns, seed, workers)
    folds = make_folds(samples, options, seed)
    summary: FoldsSummary = {
        "scheme": folds.scheme,
        "folds": len(folds.splits),
        "tested": list(map(len, folds.splits.tests)),
        "left_out": list(map(len, folds.splits.left_out)),
        "distances": folds.distances,
        "records": record_counts(placed),
        "seed": seed,
        **with_notes([*placed.notes, *folds.notes, *(opened.notes if opened else [NO_LAYERS])]),
    }
    exhibits = [distance_exhibit(folds.distances), *_sizes(folds.splits, samples)]
    page = Page("Folds", folds_sentence(summary), _atlas(samples, folds), exhibits)
    recipe = changed_options(columns) | changed_options(options) | {"seed": seed}
    results = Results(
        command=Command.of("folds", [given, opened], recipe),
        findings=summary,
        page=lambda summary, views: page,
        workers=workers,
        tables={"folds": _table(given if given.groups is None else placed, placed, folds.splits)},
    )
    return deliver(results, folder, overwrite)


def folds_sentence(summary: FoldsSummary) -> str:
    records = summary["records"]
    return (
        f"{records['used']:,} of {records['read']:,} records are in {summary['folds']:,} folds "
        f"({summary['scheme']})."
    )


def _atlas(samples: Samples, folds: Folds) -> Atlas:
    places = samples.places
    grid = samples.places.earth.grid
    points = pd.DataFrame({"x": places.x, "y": places.y, "fold": folds.of_row + 1}).query(
        "fold > 0"
    )
    if samples.area and (grid.cells_at(places.x, places.y) >= 0).all():
        land = samples.area.lattice.values.sum(axis=0)
    else:  # the layers' own frame would hide some records
        points = points.assign(x=unbroken(points["x"].to_numpy(), grid.crs))
        grid = frame_around(points, grid.crs)
        land = None
    caption = "The records on the map, coloured by the fold that tests them."
    return Atlas(grid, [backdrop("The records", caption, land)], [fold_dots(points, True)])


def _sizes(splits: Splits, samples: Samples) -> list[Exhibit]:
    if len(splits) > MOST_LISTED:
        return []
    rows = [(fold, len(test), len(train)) for fold, (train, test) in enumerate(splits, 1)]
    table = pd.DataFrame(rows, columns=["fold", "tested", "trained on"])
    if samples.task == Task.PRESENCE_ABSENCE:
        table["presences tested"] = [int(samples.observed[test].sum()) for test in splits.tests]
    return [Exhibit("The folds", "How many records each has.", table)]


def _table(given: Records, placed: Records, splits: Splits) -> pd.DataFrame:
    """Every row that was read, in its order, so that the file lines up with the user's own."""
    used = np.flatnonzero(placed.used)
    fold, left_out_of = np.full((2, len(placed)), "", object)
    for number, (test, out) in enumerate(zip(splits.tests, splits.left_out, strict=True), 1):
        fold[used[test]] = str(number)
        left_out_of[used[out]] += f"{number} "
    listed = [text.strip() for text in left_out_of]
    added = pd.DataFrame({"fold": fold, "left_out_of": listed, "dropped": placed.reasons})
    return with_columns(given, added)
