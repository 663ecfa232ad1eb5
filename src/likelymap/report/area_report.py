"""The report on an area of applicability."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from likelymap.applicability.error_profile import ErrorProfile
from likelymap.data.grid import Grid
from likelymap.exhibits import Chart, Exhibit
from likelymap.report.atlas import Atlas, Dots
from likelymap.report.page import Page
from likelymap.report.previews import View
from likelymap.summary import AreaSummary, BaseSummary, RecordCounts


class WeightedArea(AreaSummary):
    weights: dict[str, float]
    distance: str
    rule: str


class AreaResult(BaseSummary):
    records: RecordCounts
    folds: str
    cells: int
    applicability: WeightedArea
    seed: int


def area_sentence(summary: AreaResult) -> str:
    area = summary["applicability"]
    return (
        f"{area['share_inside']:.1%} of the area is inside the area of applicability (threshold "
        f"{area['threshold']:.3g}). There the held-out scores apply, be they good or bad."
    )


@dataclass(frozen=True, eq=False)
class AreaReport:
    grid: Grid
    reasons: pd.DataFrame  # why each of some random cells is outside
    profile: ErrorProfile | None
    sites: pd.DataFrame | None  # where to sample next

    def page(self, summary: AreaResult, views: list[View]) -> Page:
        area = summary["applicability"]
        profile = self.profile
        sites = self.sites
        statistics = pd.DataFrame([{"mean distance": area["mean_distance"], **area["quantiles"]}])
        text = (
            "Their mean distance, and quantiles of their dissimilarity when held out "
            f"(folds: {summary['folds']})."
        )
        exhibits = [*_blame(self.reasons), Exhibit("The training records", text, statistics)]
        weights = pd.Series(area["weights"]).sort_values(ascending=False).to_frame("weight")
        if np.ptp(weights["weight"]) > 0:
            chart = Chart(weights, "Weight", "bars")
            exhibits.append(Exhibit("Weights", "How much each layer counts.", chart=chart))
        if profile is not None:
            curves = {"Held-out error": profile.errors, "Expected error": profile.fitted}
            chart = Chart(pd.DataFrame(curves, profile.dissimilarity), "Dissimilarity")
            text = "The RMSE, or the share of wrong classes, among records of like dissimilarity."
            exhibits.append(Exhibit("Error profile", text, chart=chart))
        dots = []
        if sites is not None and len(sites):
            text = "The gain is the share of the area that each brings in, after those before it."
            shown = sites.assign(**sites[["x", "y"]].map("{:.8g}".format))
            exhibits.append(Exhibit("Where to sample next", text, shown))
            dots.append(Dots("Where to sample next", sites))
        atlas = Atlas(self.grid, views, dots)
        return Page("Area of applicability", area_sentence(summary), atlas, exhibits)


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
