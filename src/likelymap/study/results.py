"""A results folder: maps, report and summary, and after a fit the model and its tables."""

import json
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import pandas as pd

from likelymap.data.layers import Layers
from likelymap.data.raster_files import is_own_map
from likelymap.data.records import Records
from likelymap.errors import listing
from likelymap.mapping.engine import Workers
from likelymap.mapping.painting import Painted
from likelymap.mapping.staging import check_free, staged
from likelymap.report.page import write_report
from likelymap.report.tables import write_summary, write_table
from likelymap.study.maps import BASELINE, RANGE_CHANGE, RANGE_CHANGES
from likelymap.study.matching import frame_km2
from likelymap.study.model import Model

SUMMARY, REPORT, MODEL, HELD_OUT = "summary.json", "report.html", "model.likelymap", "held_out.csv"
# What every run writes, and so what can be checked for before the work starts.
RUN_FILES = (
    "prediction.tif",
    "dissimilarity.tif",
    "applicable.tif",
    "prediction_applicable.tif",
    SUMMARY,
    REPORT,
    MODEL,
    HELD_OUT,
)
# Past this many cells, dropped records are listed by their row numbers alone.
MOST_DROPPED_CELLS = 2_000_000


def write_results(
    model: Model,
    layers: Layers | None,
    folder: Path,
    workers: Workers,
    *,
    overwrite: bool,
    outputs: Iterable[str] | None = None,
    inputs: Iterable[Path] = (),
) -> Model:
    """Map layers that are already matched, and write all that goes with the maps.

    The model comes back with the folder's summary.
    """
    files = [] if layers is None else model.maps.files(outputs)
    files += [RANGE_CHANGE] * (layers is not None and BASELINE in layers.names)
    method, curves = model.predictor.estimator, model.response_curves()
    exhibits = method.exhibits(list(model.summary["classes"]), model.tested)
    names, tables = [*(f"{file.name}.tif" for file in files), REPORT, SUMMARY], {}
    if model.origin:
        tables = {f"{name}.csv": table for part in exhibits for name, table in part.files.items()}
        tables |= {HELD_OUT: model.held_out, "response_curves.csv": curves}
        tables["dropped.csv"] = _dropped_rows(model.origin.records)
        names += [MODEL, *tables]
    outdated = [name for name in earlier_maps(folder) if name not in names]
    check_free(folder, names + outdated, overwrite, [*(layers.files if layers else ()), *inputs])
    with staged(folder) as stage:
        painted = model.paint(layers, files, stage, workers) if layers else None
        if layers and painted:
            model = model.with_summary(**_findings(model, layers, painted))
        if model.origin:
            model.save(stage / MODEL)
        for name, table in tables.items():
            write_table(table, stage / name)
        model = model.with_summary(files=names)
        write_report(
            stage / REPORT, model.summary, model.tested, painted, exhibits, method.map_captions()
        )
        write_summary(model.summary, stage / SUMMARY)
    for name in outdated:
        (folder / name).unlink(missing_ok=True)
    return model


def _dropped_rows(records: Records) -> pd.DataFrame:
    rows = records.table[~records.used]
    reasons = pd.DataFrame({"row": rows.index, "reason": records.reasons[~records.used]})
    if rows.size > MOST_DROPPED_CELLS:
        return reasons
    own = rows.reset_index(drop=True).rename(columns={name: f"{name} (given)" for name in reasons})
    return pd.concat([reasons, own], axis=1)


def _findings(model: Model, layers: Layers, painted: Painted) -> dict[str, Any]:
    """What the summary learns from the map."""
    summary, notes = model.summary, list(layers.notes)
    share = painted.share("applicable") if "applicable" in painted.coded else None
    found = {
        "applicability": summary["applicability"] | {"share_inside": share},
        "cells": painted.cell_count,
    }
    if "binary" in summary:
        km2 = painted.km2("binary") if "binary" in painted.coded else None
        found["binary"] = summary["binary"] | {"km2": km2}
    if RANGE_CHANGE.name in painted.coded:
        found["range_change_km2"] = {
            name: painted.km2(RANGE_CHANGE.name, code) for code, name in enumerate(RANGE_CHANGES)
        }
    known = model.applicability.space_.schema.classes
    for name, met in painted.classes.items():
        if unseen := sorted(met - set(known[name])):
            notes.append(
                f"{name} has classes that training lacked: {listing(unseen)}. Their cells are "
                "outside the area of applicability."
            )
    is_other = abs(frame_km2(layers) / summary["training_area"]["frame_km2"] - 1) > 0.01
    if not model.origin and (
        is_other or painted.cell_count != summary.get("cells", painted.cell_count)
    ):
        notes.append(
            "These layers cover other cells than those in training."
            + " Change is measured only where both have data." * ("range_change_km2" in found)
        )
    return found | {"notes": list(dict.fromkeys([*summary["notes"], *notes]))}


def earlier_maps(folder: Path) -> list[str]:
    """The maps of the results already in a folder. Left there, they would pass for new ones."""
    try:
        listed = json.loads((folder / SUMMARY).read_bytes())["files"]
    except (OSError, ValueError, LookupError, TypeError):
        return []
    return [path.name for path in folder.glob("*.tif") if path.name in listed and is_own_map(path)]
