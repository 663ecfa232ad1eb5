"""The report on a fitted model and its maps."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from likelymap.data.grid import Grid
from likelymap.data.response import Task
from likelymap.exhibits import Exhibit
from likelymap.mapping.palettes import class_colours
from likelymap.options import FitOptions
from likelymap.report import wording
from likelymap.report.advice import advice
from likelymap.report.atlas import Atlas, Dots, fold_dots
from likelymap.report.charts import Axis, Drawing, Series, bars, plot
from likelymap.report.diagnostics import (
    confusion_table,
    grouped_errors,
    held_out_plot,
    validation_exhibits,
)
from likelymap.report.hiding import summary_without_records
from likelymap.report.methods_text import model_methods
from likelymap.report.page import Page
from likelymap.report.previews import View
from likelymap.summary import Summary

MOST_CURVES = 24
MOST_CLASSES = 8
MOST_DOTS_AT_FIRST = 2000  # more would hide the map


@dataclass(frozen=True, eq=False)
class ModelReport:
    options: FitOptions
    held_out: pd.DataFrame
    curves: pd.DataFrame
    exhibits: Sequence[Exhibit]  # the method's own
    grid: Grid | None  # of the maps, if there are any
    hides_records: bool = False  # its curves, exhibits and views must do so already
    is_carried: bool = False  # to other layers or points

    def page(self, summary: Summary, views: list[View]) -> Page:
        grid = self.grid
        held_out = self.held_out
        has_classes = bool(summary["classes"])
        if self.hides_records:
            summary = summary_without_records(summary)
            held_out = held_out.drop(columns=["x", "y"], errors="ignore")
        checks = validation_exhibits(summary)
        is_grouped = self.hides_records and Task(summary["task"]) == Task.QUANTITY
        if is_grouped:
            checks.insert(0, grouped_errors(held_out))
        atlas = None
        if grid is not None:
            atlas = Atlas(grid, _with_interval_width(views), _dots(summary, held_out))
        lead, second = wording.headlines(summary, self.is_carried)
        validation = summary["validation"]
        parts = {
            "second_verdict": second,
            "style": wording.carried_style(validation)
            if self.is_carried
            else validation["verdict"],
            "advice": advice(summary, self.is_carried),
            "source": wording.source_sentence(summary, self.options),
            "rules": wording.rules_of(summary),
            "held_out": None if has_classes or is_grouped else held_out_plot(summary, held_out),
            "confusion": confusion_table(held_out) if has_classes else None,
            "checks": checks,
            "curves": _curves(summary, self.curves),
            "methods": model_methods(summary, self.options),
            "has_records": "x" in held_out,
            "in_metres": grid is None or grid.crs is not None or grid.is_lon_lat,
        }
        title = wording.subject(summary)
        return Page(title, lead, atlas, self.exhibits, "model.html", parts, summary)


def _with_interval_width(views: list[View]) -> list[View]:
    """One picture of the width says more than two of the ends."""
    ends = [view for view in views if view.name in ("interval_lower", "interval_upper")]
    if len(ends) < 2:
        return views
    lower, upper = ends
    text = "The width of the interval that should hold nine in ten new measurements."
    width = View("interval_width", "Uncertainty", upper.values - lower.values, text)
    return [width if view is lower else view for view in views if view is not upper]


def _dots(summary: Summary, held_out: pd.DataFrame) -> list[Dots]:
    if "x" not in held_out:
        return []
    task = Task(summary["task"])
    records = held_out
    colours = None
    if task.has_background:
        records = held_out[held_out["observed"] == 1]
    elif task.has_presences:
        records = held_out.assign(kind=np.where(held_out["observed"] == 1, "presence", "absence"))
        colours = {"absence": "#222222", "presence": "#ffffff"}
    is_shown = len(records) <= MOST_DOTS_AT_FIRST
    return [Dots("Records", records, colours, is_shown), fold_dots(records, is_shown=False)]


def _curves(summary: Summary, curves: pd.DataFrame) -> dict[str, list]:
    """A panel for each layer, the most important first, all on one scale."""
    drawn = set(curves["layer"])
    names = [name for name in summary["importance"] if name in drawn][:MOST_CURVES]
    classes = summary["classes"]
    means = curves.iloc[:, 2:].mean()
    shown = np.sort(np.argsort(-means.to_numpy())[:MOST_CLASSES])
    columns = list(means.index[shown])
    colours = np.take(class_colours(list(classes.values()) or [1]), shown).tolist()
    axis = Axis.around(curves.loc[curves["layer"].isin(names), columns])

    def panel(name: str) -> Drawing:
        rows = curves[curves["layer"] == name]
        if name in summary["categorical"]:
            table = rows[columns].set_axis([f"{code:.0f}" for code in rows["value"]])
            return bars(table, title=name, colours=colours)
        lines = zip(columns, colours, strict=True)
        series = [Series("", rows["value"], rows[column], colour) for column, colour in lines]
        return plot(series, title=name, y_axis=axis)

    labels = [list(classes)[one] for one in shown] if classes else []
    return {"panels": list(map(panel, names)), "legend": list(zip(labels, colours, strict=False))}
