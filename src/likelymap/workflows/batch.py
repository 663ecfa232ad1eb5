"""One run for each species, or for each value of any other column."""

import re
from collections.abc import Iterable
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from threadpoolctl import threadpool_limits

from likelymap.data.layers import open_layers
from likelymap.data.names import natural_order, plain, value_key
from likelymap.data.numbers import as_text
from likelymap.data.records import Records, read_records
from likelymap.errors import InputError, listing
from likelymap.mapping.engine import block_cache
from likelymap.mapping.staging import REPORT, SUMMARY, Destination
from likelymap.mapping.workers import Progress, Workers
from likelymap.report.page import write_page
from likelymap.report.tables import as_plain_data, write_summary, write_table
from likelymap.version import __version__
from likelymap.workflows.run import run

TABLE = "runs.csv"
LONGEST_NAME = 60
DEVICE_NAMES = r"con|prn|aux|nul|(com|lpt)\d"  # which Windows refuses as file names


@dataclass(frozen=True)
class Batch:
    layers: Any
    folder: Path
    by: str
    options: dict[str, Any]

    def __call__(self, item: tuple[str, str, Records]) -> dict[str, Any]:
        value, name, records = item
        try:
            records = replace(
                records,
                recipe=records.recipe | {"where": [*records.recipe["where"], f"{self.by}={value}"]},
            )
            summary = run(records, self.layers, self.folder / name, **self.options).summary
        except Exception as error:  # whatever went wrong with one, the rest go on
            return {"value": value, "error": str(error) or type(error).__name__}
        validation = summary["validation"]
        score = validation["interval"]["score"]
        return {
            "value": value,
            "folder": name,
            "records": summary["records"]["used"],
            "verdict": validation["verdict"],
            score: validation["scores"][score],
            "share_inside": summary["applicability"]["share_inside"],
            **({"km2": summary["binary"].get("km2")} if "binary" in summary else {}),
        }


def run_each(
    records: Any,
    layers: Any,
    folder: str | Path,
    by: str,
    *,
    threads: int | None = None,
    overwrite: bool = False,
    progress: Progress | None = None,
    scheduler: Any = None,
    **options: Any,
) -> pd.DataFrame:
    """:func:`run` for each value of the column ``by``, each into a folder of its own.

    Returns a row for each, with its verdict or, in ``error``, why it failed. Notes on the whole
    are in ``attrs["notes"]``.
    """
    folder, records = (
        Path(folder),
        records if isinstance(records, Records) else read_records(records),
    )
    destination = Destination(folder, [TABLE, REPORT, SUMMARY], overwrite)
    groups, used = _groups(records, by), records.used
    # Values that --where leaves out keep their names, so that no other run lands in their folders.
    names = zip(groups, folder_names(groups), groups.values(), strict=True)
    items = [(value, name, records.take(rows)) for value, name, rows in names if used[rows].any()]
    if not items:
        raise InputError(f"The column {by} is empty for every usable record. Choose another.")
    workers = Workers(threads, progress, scheduler)
    options |= {
        "overwrite": overwrite,
        "threads": 1 if scheduler else max(1, workers.count // len(items)),
    }
    batch = Batch(None if layers is None else open_layers(layers), folder.resolve(), by, options)
    # Both limits are the process's: set only inside each run, one would lift them on the others.
    with destination.staged() as stage, threadpool_limits(1), block_cache():
        files = [folder.resolve(), *(batch.layers.files if batch.layers else ())]
        rows = list(workers.spread(f"Each {by}", batch, items, files))
        return _write_index(stage, by, rows, _notes(records, by, folder, rows))


def _notes(records: Records, by: str, folder: Path, rows: list[dict[str, Any]]) -> list[str]:
    notes = []
    if blank := int((as_text(records.column(by)[records.used]) == "").sum()):
        notes.append(
            f"{blank:,} records have no value for {by}, and are in no run. If they are from merged "
            "cells, fill them in."
        )
    found = {path.parent.name for path in folder.glob(f"*/{SUMMARY}")}
    if earlier := sorted(found - {row.get("folder") for row in rows}):
        notes.append(f"These folders are from earlier runs, and were left: {listing(earlier)}.")
    return notes


def _write_index(
    stage: Path, by: str, rows: list[dict[str, Any]], notes: list[str]
) -> pd.DataFrame:
    failed = [row for row in rows if "error" in row]
    if len(failed) == len(rows):
        raise InputError(f"Every run failed. For {failed[0]['value']}: {failed[0]['error']}")
    table = pd.DataFrame([{"value": "", "folder": "", "verdict": ""} | row for row in rows])
    table["error"] = [row.get("error", "") for row in rows]
    table = table[[*table.columns.drop("error"), "error"]].astype({"records": "Int64"})
    summary = {
        "by": by,
        "runs": as_plain_data(rows),
        "version": __version__,
        "notes": notes,
    }
    lead = (
        f"{len(rows) - len(failed):,} of {len(rows):,} were mapped. Each has a report in its "
        "folder."
    )
    write_table(table, stage / TABLE)
    write_page(
        stage / REPORT, f"A map for each {by}", lead, summary, template="batch.html", runs=table
    )
    write_summary(summary, stage / SUMMARY)
    table.attrs["notes"] = notes
    return table


def _groups(records: Records, by: str) -> dict[str, np.ndarray]:
    """Each value's rows. Spellings that differ only in case or spaces are one value."""
    labels = as_text(records.column(by)).reset_index(drop=True)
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
            name = f"{stem}_{(number := number + 1)}"
        names[plain(name)] = name
    return list(names.values())
