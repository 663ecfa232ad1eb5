"""The report on an area of applicability."""

from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from likelymap.applicability.error_profile import ErrorProfile
from likelymap.applicability.estimator import REASONS
from likelymap.mapping.painting import Painted
from likelymap.methods.contract import Chart, Exhibit
from likelymap.report.charts import chart_figure
from likelymap.report.figures import map_figure
from likelymap.report.page import TEMPLATES

# The first of the report's class colours, in words.
COLOURS = ("blue", "orange", "green", "pink", "light blue")
CAPTIONS = {
    "expected_error": "The held-out error of equally dissimilar records. Outside it is unknown.",
    "point_density": "How many training records lie within the threshold.",
    "mess": "MESS. It is below 0, and hatched, where a layer is beyond its range at the records.",
    "exdet": "ExDet. Hatched where it is below 0 (beyond a range) or above 1 (a new combination).",
}


def area_sentence(summary: dict[str, Any]) -> str:
    area = summary["applicability"]
    return (
        f"{area['share_inside']:.1%} of the area is inside the area of applicability (threshold "
        f"{area['threshold']:.3g}). There the held-out scores apply, be they good or bad."
    )


def write_page(
    path: Path,
    title: str,
    lead: str,
    summary: dict[str, Any],
    maps: list[tuple[str, str]],
    exhibits: list[Exhibit],
) -> None:
    """A page of maps that are already drawn, each with its caption."""
    page = TEMPLATES.get_template("maps.html").render(
        title=title,
        lead=lead,
        summary=summary,
        further_maps=maps,
        exhibits=[(part, part.chart and chart_figure(part.chart)) for part in exhibits],
    )
    path.write_text(page, encoding="utf-8")


def _blame(reasons: pd.DataFrame) -> list[Exhibit]:
    shares = 100 * pd.crosstab(reasons["layer"], reasons["reason"]) / len(reasons)
    if shares.empty:
        return []
    shares = shares.loc[shares.sum(axis=1).sort_values(ascending=False).index].round(1)
    text = (
        "Percent of the area, by the layer in which a place is farthest from its most similar "
        "record. From a random sample of the cells."
    )
    table = shares.set_axis(list(shares.columns), axis=1).reset_index()
    return [Exhibit("Why places are outside", text, table)]


def write_area_report(
    path: Path,
    summary: dict[str, Any],
    painted: Painted,
    reasons: pd.DataFrame,
    profile: ErrorProfile | None,
    sites: pd.DataFrame | None,
) -> None:
    area, points = summary["applicability"], None if sites is None or sites.empty else sites
    legend = "; ".join(
        f"{colour}: {why}"
        for code, (colour, why) in enumerate(zip(COLOURS, REASONS, strict=True))
        if code in painted.previews.get("why_outside", ())
    )
    captions = {
        "dissimilarity": "Dissimilarity to the records. The line on the scale is the threshold."
        + (" Dots are where to sample next." if points is not None else ""),
        "why_outside": f"Why a place is outside. In {legend}.",
    } | CAPTIONS
    styles: dict[str, dict[str, Any]] = {
        "dissimilarity": {"palette": "magma_r", "mark": area["threshold"], "points": points},
        "why_outside": {"codes": list(range(len(REASONS)))},
    }
    for name, most in (("mess", np.inf), ("exdet", 1)):
        if (values := painted.previews.get(name)) is not None:
            styles[name] = {"veiled": (values < 0) | (values > most)}
    maps = [
        (map_figure(painted.grid, painted.previews[name], **styles.get(name, {})), caption)
        for name, caption in captions.items()
        if name in painted.previews
    ]
    statistics = {"mean distance": area["mean_distance"]} | area["quantiles"]
    weights = pd.Series(area["weights"]).sort_values(ascending=False).to_frame("weight")
    exhibits = [
        *_blame(reasons),
        Exhibit(
            "The training records",
            "Their mean distance, and quantiles of their dissimilarity when held out "
            f"(folds: {summary['folds']}).",
            pd.DataFrame([statistics]),
        ),
    ]
    if np.ptp(weights["weight"]) > 0:
        chart = Chart(weights, "Weight", "bars")
        exhibits.append(Exhibit("Weights", "How much each layer counts.", chart=chart))
    if profile is not None:
        curves = {"Held-out error": profile.errors, "Expected error": profile.fitted}
        exhibits.append(
            Exhibit(
                "Error profile",
                "The RMSE, or the share of wrong classes, among records of like dissimilarity.",
                chart=Chart(pd.DataFrame(curves, profile.dissimilarity), "Dissimilarity"),
            )
        )
    if points is not None:
        text = "The gain is the share of the area that each brings in, after those before it."
        shown = points.assign(
            x=points["x"].map("{:.8g}".format), y=points["y"].map("{:.8g}".format)
        )
        exhibits.append(Exhibit("Where to sample next", text, shown))
    write_page(path, "Area of applicability", area_sentence(summary), summary, maps, exhibits)
