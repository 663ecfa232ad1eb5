"""The results folder of a land-change fit."""

import gc
from dataclasses import replace
from pathlib import Path

import matplotlib
import numpy as np
import pandas as pd
from threadpoolctl import threadpool_limits

from likelymap.change.model import ChangeModel
from likelymap.change.stack import Stack
from likelymap.exchange import dinamica
from likelymap.mapping.painting import Painted, paint_maps
from likelymap.mapping.staging import MODEL, REPORT, SUMMARY, Destination
from likelymap.mapping.workers import Workers
from likelymap.mapping.writer import MapFile
from likelymap.methods.binning import range_words
from likelymap.methods.contract import Chart
from likelymap.report.charts import chart_figure
from likelymap.report.figures import map_figure
from likelymap.report.page import TEMPLATES
from likelymap.report.tables import write_summary, write_table

FIT_FILES = (SUMMARY, REPORT, MODEL)
TRANSITION = {"from": "Transition_From", "to": "Transition_To"}
WEIGHTS_REPORT = TRANSITION | {
    "variable": "Variable",
    "low": "Range_Lower_Limit",
    "high": "Range_Upper_Limit",
    "area": "Possible_Transitions",
    "events": "Executed_Transitions",
    "weight": "Weight_Coefficient",
    "contrast": "Contrast",
    "significant": "Significant",
}
CORRELATION_REPORT = TRANSITION | {
    "first": "First_Variable",
    "second": "Second_Variable",
    "chi_squared": "Chi_2",
    "cramer": "Cramer",
    "contingency": "Contingency",
    "joint_entropy": "Joint_Entropy",
    "joint_uncertainty": "Joint_Uncertainty",
}
WEIGHTS_FILES = ("weights_report.csv", "correlation_report.csv", "weights.dcf", "ranges.dcf")
MOST_CHARTED = 40
DRAWN_SIZE = 500


def write_fit(
    model: ChangeModel,
    stack: Stack,
    destination: Destination,
    workers: Workers,
) -> ChangeModel:
    """Map the transitions, write all that goes with them, and return the model as saved."""
    files = [MapFile(one.name, [one.name]) for one in model.transitions]
    files += [
        MapFile("dissimilarity", ["dissimilarity index"]),
        MapFile("applicable", ["inside the area of applicability"], "uint8"),
    ]
    with destination.staged() as stage, threadpool_limits(1):
        _write_tables(model.tables, stage)
        destination.check(
            [*(f"{file.name}.tif" for file in files), *(path.name for path in stage.iterdir())]
        )
        painted = paint_maps(stack, lambda table: _paint(model, table), files, stage, workers)
        thresholds = {str(start): area.threshold_ for start, area in model.areas.items()}
        inside = {"thresholds": thresholds, "share_inside": painted.share("applicable")}
        model = replace(model, summary=model.summary | {"applicability": inside})
        model.save(stage / MODEL)
        write_summary(model.summary, stage / SUMMARY)
        _write_report(model, painted, stage / REPORT)
    return model


def _paint(model: ChangeModel, table: pd.DataFrame) -> dict[str, np.ndarray]:
    names = [*(one.name for one in model.transitions), "dissimilarity"]
    maps = {name: np.full(len(table), np.nan, np.float32) for name in names}
    maps["applicable"] = np.zeros(len(table), np.uint8)
    land = table.iloc[:, 0].to_numpy()
    for start in model.starts:
        if len(rows := np.flatnonzero(land == start)) == 0:
            continue
        cells = table.iloc[rows, 1:]
        for transition, chances in model.probabilities(start, cells).items():
            maps[transition.name][rows] = chances
        if start in model.areas:
            maps["dissimilarity"][rows] = index = model.areas[start].dissimilarity(cells)
            maps["applicable"][rows] = model.areas[start].applicable(cells, index)
    return maps


def _write_tables(tables: dict[str, pd.DataFrame], folder: Path) -> None:
    write_table(tables["counts"], folder / "transition_counts.csv")
    for kind in ("single_step", "multi_step"):
        dinamica.write_matrix(tables[kind], folder / f"matrix_{kind}.csv")
    for kind in ("expander", "patcher"):
        dinamica.write_patches(tables[kind], folder / f"{kind}_patches.csv")
    dinamica.write_expander_shares(tables["shares"], folder / "expander_shares.csv")
    if "weights" not in tables:
        return
    report, correlation, weights, ranges = (folder / name for name in WEIGHTS_FILES)
    for name, columns, path in (
        ("weights", WEIGHTS_REPORT, report),
        ("correlation", CORRELATION_REPORT, correlation),
    ):
        dinamica.write_dinamica_table(tables[name][list(columns)].rename(columns=columns), path)
    # Dinamica names a variable by its map and its layer.
    table = tables["weights"].assign(variable="layers/" + tables["weights"]["variable"])
    dinamica.write_weights(table, weights)
    dinamica.write_weights(table.assign(weight=0.0), ranges)


def _write_report(model: ChangeModel, painted: Painted, path: Path) -> None:
    # Drawing takes much memory for each cell, and would otherwise be the peak of the whole fit.
    step = -(-max(painted.previews["applicable"].shape) // DRAWN_SIZE)
    previews = {name: values[::step, ::step].copy() for name, values in painted.previews.items()}
    painted.previews.clear()
    outside, tables = previews["applicable"] == 0, model.tables
    sections = []
    for transition, described in zip(model.transitions, model.summary["transitions"], strict=True):
        preview, charts = previews[transition.name], {}
        if "weights" in tables:
            ranges = tables["weights"]
            mine = ranges[(ranges["from"] == transition.start) & (ranges["to"] == transition.end)]
            for name, rows in mine.groupby("variable", sort=False):
                charts[name] = _chart(rows, name in model.summary["categorical"])
        gc.collect()  # figures refer to themselves, and would pile up
        # Enlarging the values before colouring them gives the same picture in less memory.
        with matplotlib.rc_context({"image.interpolation_stage": "data"}):
            drawn = map_figure(painted.grid, preview, veiled=outside & ~np.isnan(preview))
        sections.append((described, drawn, charts))
    rates = (
        tables["single_step"]
        .merge(tables["counts"])
        .merge(tables["multi_step"].rename(columns={"rate": "step_rate"}), how="left")
    )
    correlation = tables.get("correlation", pd.DataFrame({"cramer": []}))
    page = TEMPLATES.get_template("change.html").render(
        summary=model.summary,
        sections=sections,
        rates=rates.fillna(0).to_dict("records"),
        correlation=correlation.sort_values("cramer", ascending=False).head(10).to_dict("records"),
    )
    path.write_text(page, encoding="utf-8")


def _chart(rows: pd.DataFrame, is_categorical: bool) -> str:
    rows = rows.loc[rows["area"].nlargest(MOST_CHARTED).index].sort_index()
    labels = [
        f"class {low:.0f}" if is_categorical else range_words(low, high)
        for low, high in zip(rows["low"], rows["high"], strict=True)
    ]
    return chart_figure(Chart(rows[["weight"]].set_axis(labels), "Weight", "bars"))
