"""The report on a land-change fit."""

import pandas as pd

from likelymap.change.change_model import ChangeModel
from likelymap.change.probability_maps import MOST_SHOWN
from likelymap.data.grid import Grid
from likelymap.methods.binning import range_words
from likelymap.report import wording
from likelymap.report.atlas import Atlas
from likelymap.report.charts import Axis, Drawing, bars
from likelymap.report.methods_text import change_fit_methods
from likelymap.report.page import Page
from likelymap.report.previews import View
from likelymap.summary import ChangeSummary, TransitionSummary

MOST_CHARTED = 40
MOST_LAYERS = 12


def change_page(model: ChangeModel, grid: Grid, summary: ChangeSummary, views: list[View]) -> Page:
    tables = model.tables
    step_rates = tables["multi_step"].rename(columns={"rate": "step_rate"})
    rates = tables["single_step"].merge(tables["counts"]).merge(step_rates, how="left").fillna(0)
    shown = pd.DataFrame({"Transition": _pairs(rates), "Cells": rates["cells"]})
    shown["% of the class"] = 100 * rates["rate"]
    if summary["steps"] > 1:
        shown[f"% in each of {summary['steps']} steps"] = 100 * rates["step_rate"]
    commonest = sorted(summary["transitions"], key=lambda one: -one["changed"])[:MOST_SHOWN]
    parts = {
        "sections": [(one, _charts(model, one)) for one in commonest],
        "rates": shown,
        "has_weights": "weights" in tables,
        "correlation": _closest_pairs(tables["correlation"]) if "correlation" in tables else (),
        "methods": change_fit_methods(summary),
    }
    title = f"Land change from {summary['before']} to {summary['after']}"
    lead = wording.change_applicability_sentence(summary)
    return Page(title, lead, Atlas(grid, views), template="change.html", parts=parts)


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


def _charts(model: ChangeModel, transition: TransitionSummary) -> list[Drawing]:
    """The layers' importance, and the weights of the most important."""
    importance = transition["importance"]
    charts = []
    if importance:
        table = pd.Series(importance).to_frame()
        charts.append(bars(table, "AUC lost when the layer is shuffled", title="Importance"))
    if "weights" not in model.tables:
        return charts
    weights = model.tables["weights"]
    mine = weights[(weights["from"] == transition["from"]) & (weights["to"] == transition["to"])]
    axis = Axis.around([0], mine["weight"])
    layers = sorted(mine["variable"].unique(), key=lambda name: -importance.get(name, 0))
    for name in layers[:MOST_LAYERS]:
        rows = mine[mine["variable"] == name]
        rows = rows.loc[rows["area"].nlargest(MOST_CHARTED).index].sort_index()
        labels = [
            f"class {low:.0f}" if name in model.summary["categorical"] else range_words(low, high)
            for low, high in zip(rows["low"], rows["high"], strict=True)
        ]
        charts.append(bars(rows[["weight"]].set_axis(labels), "Weight", title=name, axis=axis))
    return charts
