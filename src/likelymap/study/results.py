"""A results folder: maps, report and summary, and after a fit the model and held-out rows."""

import json
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from likelymap.data.layers import Layers
from likelymap.data.raster_files import is_own_map
from likelymap.mapping.engine import Workers
from likelymap.mapping.staging import check_free, staged
from likelymap.report.page import write_report
from likelymap.report.tables import write_summary, write_table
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


def write_results(
    model: Model,
    layers: Layers,
    folder: Path,
    workers: Workers,
    *,
    is_training_area: bool,
    overwrite: bool,
    outputs: Iterable[str] | None = None,
    inputs: Iterable[Path] = (),
) -> dict[str, Any]:
    """Map the layers, write everything that goes with the maps, and return the summary."""
    layers, files = model.match(layers), model.maps.files(outputs)
    names = [*(f"{file.name}.tif" for file in files), REPORT, SUMMARY]
    method = model.predictor.estimator
    exhibits = method.exhibits(list(model.summary["classes"]), model.tested)
    tables = {f"{name}.csv": table for part in exhibits for name, table in part.files.items()}
    tables = tables | {HELD_OUT: model.held_out} if is_training_area else {}
    names += [MODEL, *tables] if is_training_area else []
    inputs = [*layers.files, *inputs]
    outdated = [name for name in earlier_maps(folder) if name not in names]
    check_free(folder, names + outdated, overwrite, inputs)
    with staged(folder) as stage:
        painted = model.paint(layers, files, stage, workers)
        share = painted.share("applicable") if "applicable" in painted.previews else None
        model = model.with_summary(
            applicability=model.summary["applicability"] | {"share_inside": share},
            notes=list(dict.fromkeys([*model.summary["notes"], *layers.notes])),
        )
        if is_training_area:
            model.save(stage / MODEL)
        for name, table in tables.items():
            write_table(table, stage / name)
        summary = model.summary | {"cells": painted.cell_count, "files": names}
        write_report(
            stage / REPORT, summary, model.tested, painted, exhibits, method.map_captions()
        )
        write_summary(summary, stage / SUMMARY)
    for name in outdated:
        (folder / name).unlink(missing_ok=True)
    return summary


def earlier_maps(folder: Path) -> list[str]:
    """The maps of the results already in a folder. Left there, they would pass for new ones."""
    try:
        listed = json.loads((folder / SUMMARY).read_bytes())["files"]
    except (OSError, ValueError, LookupError, TypeError):
        return []
    return [path.name for path in folder.glob("*.tif") if path.name in listed and is_own_map(path)]
