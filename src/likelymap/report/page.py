"""The report: one HTML file that needs nothing else."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import jinja2
import pandas as pd

from likelymap.mapping.painting import Painted
from likelymap.methods.contract import Exhibit
from likelymap.report import figures, wording
from likelymap.report.charts import chart_figure
from likelymap.report.checks import validation_exhibits

TEMPLATES = jinja2.Environment(
    loader=jinja2.PackageLoader("likelymap.report"),
    autoescape=True,
    undefined=jinja2.StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
)
TEMPLATES.filters["number"] = wording.number
TEMPLATES.filters["count"] = "{:,}".format
TEMPLATES.globals["wording"] = wording


def write_report(
    path: Path,
    summary: dict[str, Any],
    held_out: pd.DataFrame,
    painted: Painted | None,
    exhibits: list[Exhibit],
    captions: dict[str, str],
) -> None:
    classes = summary["classes"]
    page = TEMPLATES.get_template("report.html").render(
        summary=summary,
        figures=_draw(summary, held_out, painted),
        legend=list(zip(classes.items(), figures.class_colours(len(classes)), strict=True)),
        confusion=pd.crosstab(held_out["observed"], held_out["predicted"], dropna=False)
        if classes
        else None,
        **_explanations(painted, exhibits, captions),
        checks=_explanations(None, validation_exhibits(summary), {})["exhibits"],
        has_records="x" in held_out,
        in_metres=painted is None or painted.grid.crs is not None or painted.grid.is_lon_lat,
    )
    path.write_text(page, encoding="utf-8")


def write_map_page(
    path: Path,
    title: str,
    lead: str,
    summary: dict[str, Any],
    painted: Painted | None = None,
    captions: dict[str, str] | None = None,
    exhibits: Sequence[Exhibit] = (),
) -> None:
    """A simpler report: a lead sentence, then maps and exhibits."""
    parts = _explanations(painted, exhibits, captions or {})
    page = TEMPLATES.get_template("maps.html").render(
        title=title, lead=lead, summary=summary, **parts
    )
    path.write_text(page, encoding="utf-8")


def _explanations(
    painted: Painted | None, exhibits: Sequence[Exhibit], captions: dict[str, str]
) -> dict[str, Any]:
    return {
        "exhibits": [(part, part.chart and chart_figure(part.chart)) for part in exhibits],
        "further_maps": [
            (figures.map_figure(painted.grid, painted.previews[name]), caption)
            for name, caption in captions.items()
            if painted and name in painted.previews
        ],
    }


def _draw(summary: dict[str, Any], held_out: pd.DataFrame, painted: Any) -> dict[str, str]:
    task, previews, grid = (
        summary["task"],
        painted.previews if painted else {},
        painted and painted.grid,
    )
    records = held_out[held_out["observed"] == 1] if task == "presence-only" else held_out
    points = records if "x" in records else None
    drawn = {}
    if "prediction" in previews:
        drawn["prediction"] = figures.map_figure(
            grid,
            previews["prediction"],
            codes=list(summary["classes"].values()),
            veiled=previews["applicable"] == 0 if "applicable" in previews else None,
            points=points,
        )
        if points is not None:
            drawn["folds"] = figures.folds_figure(grid, previews["prediction"], points)
    for name in {"dissimilarity", "dissimilarity_presences"} & set(previews):
        threshold = summary["applicability"]["threshold"]
        drawn[name] = figures.map_figure(grid, previews[name], palette="magma_r", mark=threshold)
    if task == "quantity":
        drawn["held_out"] = figures.scatter_figure(held_out)
    elif task != "classes":
        drawn["held_out"] = figures.roc_figure(held_out, task == "presence-only")
    return drawn
