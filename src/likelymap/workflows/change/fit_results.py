"""The results folder of a land-change fit."""

from dataclasses import replace
from pathlib import Path
from typing import Any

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
from likelymap.report import wording
from likelymap.report.atlas import Atlas
from likelymap.report.charts import Axis, Drawing, bars
from likelymap.report.methods_text import change_fit_methods
from likelymap.report.page import write_page
from likelymap.report.previews import View
from likelymap.report.tables import write_summary, write_table
from likelymap.report.views import AREA_CAPTIONS, painted_views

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
MOST_TRANSITIONS = 20
MOST_LAYERS = 12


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
        MapFile(
            "applicable",
            ["inside the area of applicability"],
            "uint8",
            {"CLASS_0": "outside", "CLASS_1": "inside"},
        ),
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
    summary, tables, views, sections = model.summary, model.tables, [], []
    described = zip(model.transitions, summary["transitions"], strict=True)
    outside = painted.previews["applicable"] == 0
    for transition, one in sorted(described, key=lambda pair: -pair[1]["changed"])[
        :MOST_TRANSITIONS
    ]:
        values, title = painted.previews[transition.name], f"{one['from']} to {one['to']}"
        caption = (
            f"How likely each cell of class {one['from']} was to become class {one['to']} in the "
            "period."
        )
        views.append(
            View(transition.name, title, values, caption, veiled=outside & ~np.isnan(values))
        )
        sections.append((one, _charts(model, one)))
    rates = (
        tables["single_step"]
        .merge(tables["counts"])
        .merge(tables["multi_step"].rename(columns={"rate": "step_rate"}), how="left")
        .fillna(0)
    )
    shown = {
        "Transition": _pairs(rates),
        "Cells": rates["cells"],
        "% of the class": 100 * rates["rate"],
    }
    if summary["steps"] > 1:
        shown[f"% in each of {summary['steps']} steps"] = 100 * rates["step_rate"]
    write_page(
        path,
        f"Land change from {summary['before']} to {summary['after']}",
        wording.applicability_sentence(summary),
        summary,
        Atlas(painted.grid, views + painted_views(painted, AREA_CAPTIONS)),
        template="change.html",
        sections=sections,
        rates=pd.DataFrame(shown),
        has_weights="weights" in tables,
        correlation=_closest_pairs(tables["correlation"]) if "correlation" in tables else (),
        methods=change_fit_methods(summary),
    )


def _pairs(table: pd.DataFrame) -> list[str]:
    return [f"{start} to {end}" for start, end in zip(table["from"], table["to"], strict=True)]


def _closest_pairs(correlation: pd.DataFrame) -> pd.DataFrame:
    rows = correlation.sort_values("cramer", ascending=False).head(10)
    names = {
        "first": "Layer",
        "second": "With",
        "cramer": "Cramér's V",
        "joint_uncertainty": "Joint uncertainty",
    }
    return rows.assign(Transition=_pairs(rows))[["Transition", *names]].rename(columns=names)


def _charts(model: ChangeModel, transition: dict[str, Any]) -> list[Drawing]:
    """The layers' importance, and the weights of the most important."""
    importance, charts = transition["importance"], []
    if importance:
        table = pd.Series(importance).to_frame()
        charts.append(bars(table, "AUC lost when the layer is shuffled", title="Importance"))
    if (weights := model.tables.get("weights")) is None:
        return charts
    mine = weights[(weights["from"] == transition["from"]) & (weights["to"] == transition["to"])]
    axis = Axis.around([0], mine["weight"])
    for name in sorted(mine["variable"].unique(), key=lambda name: -importance.get(name, 0))[
        :MOST_LAYERS
    ]:
        rows = mine[mine["variable"] == name]
        rows = rows.loc[rows["area"].nlargest(MOST_CHARTED).index].sort_index()
        labels = [
            f"class {low:.0f}" if name in model.summary["categorical"] else range_words(low, high)
            for low, high in zip(rows["low"], rows["high"], strict=True)
        ]
        charts.append(bars(rows[["weight"]].set_axis(labels), "Weight", title=name, axis=axis))
    return charts
