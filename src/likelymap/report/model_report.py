"""The report on a fitted model and its maps."""

from collections.abc import Mapping, Sequence
from pathlib import Path

import numpy as np
import pandas as pd

from likelymap.exhibits import Exhibit
from likelymap.mapping.painting import Painted
from likelymap.mapping.palettes import class_colours
from likelymap.report import wording
from likelymap.report.atlas import Atlas, Dots, fold_dots
from likelymap.report.charts import Axis, Drawing, Series, bars, plot
from likelymap.report.checks import confusion_table, held_out_plot, validation_exhibits
from likelymap.report.methods_text import model_methods
from likelymap.report.page import write_page
from likelymap.report.previews import View
from likelymap.report.views import AREA_CAPTIONS, painted_views
from likelymap.report.wording import Summary

MOST_CURVES = 24
MOST_CLASSES = 8
MOST_DOTS_AT_FIRST = 2000  # more would hide the map


def write_report(
    path: Path,
    summary: Summary,
    held_out: pd.DataFrame,
    painted: Painted | None,
    curves: pd.DataFrame,
    exhibits: Sequence[Exhibit],
    captions: Mapping[str, str],
) -> None:
    """``exhibits`` and ``captions`` are the method's own."""
    atlas = None
    if painted:
        atlas = Atlas(painted.grid, _views(summary, painted, captions), _dots(summary, held_out))
    write_page(
        path,
        wording.subject(summary),
        wording.verdict_sentence(summary),
        summary,
        atlas,
        exhibits,
        "model.html",
        held_out=None if summary["task"] == "classes" else held_out_plot(summary, held_out),
        confusion=confusion_table(held_out) if summary["classes"] else None,
        checks=validation_exhibits(summary),
        curves=_curves(summary, curves),
        methods=model_methods(summary),
        has_records="x" in held_out,
        in_metres=painted is None or painted.grid.crs is not None or painted.grid.is_lon_lat,
    )


def _views(summary: Summary, painted: Painted, own: Mapping[str, str]) -> list[View]:
    is_relative, previews = summary["task"] == "presence-only", painted.previews
    main = (
        f"{wording.subject(summary)}."
        + " Higher is likelier, but it is not a probability of presence." * is_relative
    )
    first = {"prediction" if "prediction" in previews else "prediction_applicable": main}
    if "binary" in summary:
        first["binary"] = f"Where the score is {summary['binary']['threshold']:.3g} or more."
        first["range_change"] = "How the range differs from the baseline's."
    views = painted_views(painted, first)
    ends = dict.fromkeys(("interval_lower", "interval_upper"), "One end of the 90% interval.")
    if set(ends) <= set(previews):
        width, ends = previews["interval_upper"] - previews["interval_lower"], {}
        text = "The width of the interval that should hold nine in ten new measurements."
        views.append(View("interval_width", "Uncertainty", width, text))
    rest = {
        "posterior_sd": "The uncertainty of the posterior: its standard deviation.",
        **ends,
        **own,
        **AREA_CAPTIONS,
        "dissimilarity_presences": "How unlike the presences alone each place is.",
    }
    if is_relative:
        rest["dissimilarity"] += (
            " Background counts as training, so this matters most on new layers."
        )
    return views + painted_views(painted, rest)


def _dots(summary: Summary, held_out: pd.DataFrame) -> list[Dots]:
    if "x" not in held_out:
        return []
    task = summary["task"]
    records = held_out[held_out["observed"] == 1] if task == "presence-only" else held_out
    colours = None
    if task == "presence-absence":
        records = records.assign(kind=np.where(records["observed"] == 1, "presence", "absence"))
        colours = {"absence": "#222222", "presence": "#ffffff"}
    return [
        Dots("Records", records, colours, len(records) <= MOST_DOTS_AT_FIRST),
        fold_dots(records, is_shown=False),
    ]


def _curves(summary: Summary, curves: pd.DataFrame) -> dict[str, list]:
    """A panel for each layer, the most important first, all on one scale."""
    names = list(summary["importance"])[:MOST_CURVES]
    classes, outputs = summary["classes"], list(curves.columns[2:])
    colours = class_colours(list(classes.values()) or [1])
    shown = np.sort(np.argsort(-curves[outputs].mean().to_numpy())[:MOST_CLASSES])
    outputs, colours = [outputs[one] for one in shown], [colours[one] for one in shown]
    axis = Axis.around(curves.loc[curves["layer"].isin(names), outputs])

    def panel(name: str) -> Drawing:
        rows = curves[curves["layer"] == name]
        if name in summary["categorical"]:
            table = rows[outputs].set_axis([f"{code:.0f}" for code in rows["value"]])
            return bars(table, title=name, colours=colours)
        lines = zip(outputs, colours, strict=True)
        series = [Series("", rows["value"], rows[output], colour) for output, colour in lines]
        return plot(series, title=name, y_axis=axis)

    labels = [list(classes)[one] for one in shown] if classes else []
    return {"panels": list(map(panel, names)), "legend": list(zip(labels, colours, strict=False))}
