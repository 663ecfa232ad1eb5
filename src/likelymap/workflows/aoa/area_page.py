"""The report on an area of applicability."""

from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from likelymap.applicability.error_profile import ErrorProfile
from likelymap.exhibits import Chart, Exhibit
from likelymap.mapping.painting import Painted
from likelymap.report.atlas import Atlas, Dots
from likelymap.report.page import write_page
from likelymap.report.views import AREA_CAPTIONS, painted_views


def area_sentence(summary: dict[str, Any]) -> str:
    area = summary["applicability"]
    return (
        f"{area['share_inside']:.1%} of the area is inside the area of applicability (threshold "
        f"{area['threshold']:.3g}). There the held-out scores apply, be they good or bad."
    )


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
    dots = [] if points is None else [Dots("Where to sample next", points)]
    atlas = Atlas(painted.grid, painted_views(painted, AREA_CAPTIONS), dots)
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
    write_page(path, "Area of applicability", area_sentence(summary), summary, atlas, exhibits)
