"""A results folder: maps, report and summary, and after a fit the model and its tables."""

import shutil
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import pandas as pd
import tomli_w

from likelymap.data.layers import Layers
from likelymap.data.records import Records
from likelymap.errors import InputError, listing
from likelymap.mapping.painting import Painted
from likelymap.mapping.staging import MODEL, REPORT, SUMMARY, Destination
from likelymap.mapping.workers import Workers
from likelymap.methods.contract import Method
from likelymap.model.matching import frame_km2
from likelymap.model.model import Model
from likelymap.model.outputs import BASELINE, RANGE_CHANGE, RANGE_CHANGES
from likelymap.report.model_report import write_report
from likelymap.report.tables import write_summary, write_table

HELD_OUT, RECIPE = "held_out.csv", "run.toml"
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
    RECIPE,
)
# Past this many cells, dropped records are listed by their row numbers alone.
MOST_DROPPED_CELLS = 2_000_000


def write_results(
    model: Model,
    layers: Layers | None,
    destination: Destination,
    workers: Workers,
    outputs: Iterable[str] | None = None,
    extras: Iterable[Path] = (),
) -> Model:
    """Map layers that are already matched, and write all that goes with the maps.

    ``extras`` are copied in too. The model comes back with the folder's summary.
    """
    files = [] if layers is None else model.maps.files(outputs)
    files += [RANGE_CHANGE] * (layers is not None and BASELINE in layers.names)
    method, curves = model.predictor.estimator, model.response_curves()
    is_ours = isinstance(method, Method)
    exhibits = method.exhibits(list(model.summary["classes"]), model.tested) if is_ours else []
    names, tables = [*(f"{file.name}.tif" for file in files), REPORT, SUMMARY], {}
    if model.origin:
        tables = {f"{name}.csv": table for part in exhibits for name, table in part.files.items()}
        tables |= {HELD_OUT: model.held_out, "response_curves.csv": curves}
        tables["dropped.csv"] = _dropped_rows(model.origin.records)
        names += [MODEL, *tables]
    destination.check(names, layers.files if layers else ())
    with destination.staged() as stage:
        painted = model.paint(layers, files, stage, workers) if layers else None
        if layers and painted:
            model = model.with_summary(**_findings(model, layers, painted))
        if model.origin:
            try:
                model.save(stage / MODEL)
            except InputError as error:  # the user's own estimator may not be plain data
                model = model.with_summary(notes=[*model.summary["notes"], str(error)])
        for name, table in tables.items():
            write_table(table, stage / name)
        if model.origin and model.summary["repeat"]["command"]:
            settings = model.summary["repeat"]["settings"] | {"output": "."}
            (stage / RECIPE).write_text(tomli_w.dumps(settings), encoding="utf-8")
        for path in extras:
            shutil.copy(path, stage)
        write_report(
            stage / REPORT,
            model.summary,
            model.tested,
            painted,
            curves,
            exhibits,
            method.map_captions() if is_ours else {},
        )
        write_summary(model.summary, stage / SUMMARY)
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
    share = painted.share("applicable") if "applicable" in painted.files else None
    found = {
        "applicability": summary["applicability"] | {"share_inside": share},
        "cells": painted.cell_count,
    }
    if "binary" in summary:
        km2 = painted.km2("binary") if "binary" in painted.files else None
        found["binary"] = summary["binary"] | {"km2": km2}
    if RANGE_CHANGE.name in painted.files:
        found["range_change_km2"] = {
            name: painted.km2(RANGE_CHANGE.name, code) for code, name in enumerate(RANGE_CHANGES)
        }
    if painted.was_resumed:
        found["resumed"] = True
    known = model.applicability.space_.schema.classes
    for name, met in painted.tally.classes.items():
        if unseen := sorted(set(met) - set(known[name])):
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
