"""The maps of an area of applicability."""

from dataclasses import dataclass, replace

import numpy as np

from likelymap.applicability.error_profile import ErrorProfile
from likelymap.applicability.estimator import REASONS, Applicability
from likelymap.data.cells import Cells
from likelymap.mapping.output import Output, Veil
from likelymap.summary import AreaSummary

OUTSIDE = Veil("applicable", lambda inside: inside == 0, "Outside the area of applicability")
# These two lack only their values.
DISSIMILARITY = Output(
    "dissimilarity",
    ["dissimilarity index"],
    caption="How unlike the training data each place is.",
    locates_records=True,
)
APPLICABLE = Output(
    "applicable",
    ["inside the area of applicability"],
    storage="uint8",
    legend={0: "outside", 1: "inside"},
    title="Applicability",
    caption="The held-out scores, good or bad, apply inside. Outside, the error is unknown.",
)


@dataclass(frozen=True, eq=False)
class AreaMaps:
    area: Applicability
    profile: ErrorProfile | None = None

    def summary(self, share_inside: float | None) -> AreaSummary:
        return {
            "threshold": self.area.threshold_,
            "share_inside": share_inside,
            "mean_distance": self.area.mean_distance_,
            "quantiles": {**self.area.quantiles_},
        }

    def essentials(self) -> list[Output]:
        """The index and the area."""
        threshold = self.area.threshold_
        reach = f"The area of applicability reaches up to {threshold:.3g}."
        if threshold == 0:
            reach = (
                "Most held-out rows had an exact twin in training, so the threshold is 0: only "
                "places just like some training row are inside the area of applicability."
            )
        index = replace(
            DISSIMILARITY,
            values=self.dissimilarity,
            tags={"THRESHOLD": repr(threshold)},
            caption=f"{DISSIMILARITY.caption} {reach}",
            mark=threshold,
        )
        return [index, replace(APPLICABLE, values=self.is_inside)]

    def details(self) -> list[Output]:
        area = self.area
        schema = self.area.space_.schema
        layers = {f"LAYER_{number}": name for number, name in enumerate(schema.names, 1)}
        why_outside = Output(
            "why_outside",
            ["reason", "layer"],
            self._why_outside,
            legend=dict(enumerate(REASONS)),
            tags=layers,
            caption="Why a place is outside the area of applicability.",
        )
        expected_error = Output(
            "expected_error",
            ["expected error"],
            self._expected_error,
            caption="The held-out error of equally dissimilar records. Outside, it is unknown.",
            locates_records=True,
        )
        point_density = Output(
            "point_density",
            ["training rows within the threshold"],
            lambda cells: area.point_density(cells.table),
            caption="How many training records lie within the threshold.",
            locates_records=True,
        )
        mess = Output(
            "mess",
            ["similarity", "layer"],
            self._mess,
            tags=layers,
            title="MESS",
            caption="MESS is below 0 where a layer is beyond its range at the records.",
            veil=Veil("mess", lambda values: values < 0, "Below 0"),
            locates_records=True,
        )
        exdet = Output(
            "exdet",
            ["ExDet"],
            lambda cells: area.exdet(cells.table),
            title="ExDet",
            caption="ExDet is below 0 beyond a layer's range, and above 1 for a new combination.",
            veil=Veil("exdet", lambda values: (values < 0) | (values > 1), "Below 0 or above 1"),
            locates_records=True,
        )
        outputs = [why_outside, point_density]
        if self.profile is not None:
            outputs.insert(1, expected_error)
        is_quantity = [name not in schema.classes for name in schema.names]
        if np.ptp(area.cells_[is_quantity], axis=1).any():
            outputs += [mess, exdet]
        return outputs

    def dissimilarity(self, cells: Cells) -> np.ndarray:
        return cells.once(self._measure)[0]

    def is_inside(self, cells: Cells) -> np.ndarray:
        return cells.once(self._measure)[1]

    def _measure(self, cells: Cells) -> tuple[np.ndarray, np.ndarray]:
        index = self.area.dissimilarity(cells.table)
        return index, self.area.applicable(cells.table, index)

    def _why_outside(self, cells: Cells) -> np.ndarray:
        why = self.area.why_outside(cells.table, self.is_inside(cells))
        return np.column_stack([why["reason"].cat.codes, why["layer"].cat.codes + 1])

    def _expected_error(self, cells: Cells) -> np.ndarray:
        assert self.profile
        errors = self.profile.predict(self.dissimilarity(cells))
        return np.where(self.is_inside(cells), errors, np.nan)

    def _mess(self, cells: Cells) -> np.ndarray:
        found = self.area.mess(cells.table)
        return np.column_stack([found["similarity"], found["layer"].cat.codes + 1])
