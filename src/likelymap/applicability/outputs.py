"""The maps of an area of applicability."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from likelymap.applicability.error_profile import ErrorProfile
from likelymap.applicability.estimator import REASONS, Applicability
from likelymap.mapping.writer import MapFile

FROM_DISSIMILARITY = {"dissimilarity", "applicable", "why_outside", "expected_error"}


@dataclass(frozen=True, eq=False)
class AreaMaps:
    area: Applicability
    profile: ErrorProfile | None = None

    def files(self) -> list[MapFile]:
        """The first two are the essentials."""
        schema = self.area.space_.schema
        layers = {f"LAYER_{number}": name for number, name in enumerate(schema.names, 1)}
        reasons = {f"CLASS_{code}": reason for code, reason in enumerate(REASONS)}
        files = [
            MapFile(
                "dissimilarity",
                ["dissimilarity index"],
                tags={"THRESHOLD": repr(self.area.threshold_)},
            ),
            MapFile(
                "applicable",
                ["inside the area of applicability"],
                "uint8",
                {"CLASS_0": "outside", "CLASS_1": "inside"},
            ),
            MapFile("point_density", ["training rows within the threshold"]),
            MapFile("why_outside", ["reason", "layer"], tags=reasons | layers),
        ]
        if any(
            np.ptp(row)
            for name, row in zip(schema.names, self.area.cells_, strict=True)
            if name not in schema.classes
        ):
            files += [
                MapFile("mess", ["similarity", "layer"], tags=layers),
                MapFile("exdet", ["ExDet"]),
            ]
        return files + [MapFile("expected_error", ["expected error"])] * (self.profile is not None)

    def paint(self, table: pd.DataFrame, names: set[str]) -> dict[str, np.ndarray]:
        area, maps = self.area, {}
        if names & FROM_DISSIMILARITY:
            maps["dissimilarity"] = index = area.dissimilarity(table)
            maps["applicable"] = inside = area.applicable(table, index)
            if "why_outside" in names:
                why = area.why_outside(table, inside)
                maps["why_outside"] = np.column_stack(
                    [why["reason"].cat.codes, why["layer"].cat.codes + 1]
                )
            if "expected_error" in names and self.profile:
                maps["expected_error"] = np.where(inside, self.profile.predict(index), np.nan)
        if "point_density" in names:
            maps["point_density"] = area.point_density(table)
        if "mess" in names:
            found = area.mess(table)
            maps["mess"] = np.column_stack([found["similarity"], found["layer"].cat.codes + 1])
        if "exdet" in names:
            maps["exdet"] = area.exdet(table)
        return maps
