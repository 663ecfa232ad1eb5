"""The maps that a model can draw, and how each follows from a table of cells."""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from likelymap.applicability.estimator import Applicability
from likelymap.data.names import find_name, split_names
from likelymap.data.response import Task
from likelymap.errors import InputError
from likelymap.mapping.writer import MapFile
from likelymap.methods.predictor import Predictor

FROM_SCORES = {"prediction", "prediction_applicable", "probability"}
FROM_DISSIMILARITY = {"dissimilarity", "applicable", "prediction_applicable"}
STANDARD_MAPS = FROM_SCORES | FROM_DISSIMILARITY | {"dissimilarity_presences"}


@dataclass(frozen=True, eq=False)
class Maps:
    summary: dict[str, Any]
    predictor: Predictor
    area: Applicability
    around_presences: Applicability | None

    def files(self, outputs: str | Iterable[str] | None = None) -> list[MapFile]:
        """The maps asked for; "usual" stands for those made by default."""
        task, classes = self.summary["task"], self.summary["classes"]
        subject = self.summary["response"]
        meaning = {
            Task.PRESENCE_ONLY: "relative score",
            Task.PRESENCE_ABSENCE: "probability of presence",
        }.get(task, subject)
        legend = {f"CLASS_{code}": name for name, code in classes.items()}
        threshold = {"THRESHOLD": repr(self.area.threshold_)}
        files = [
            MapFile("prediction", [meaning], tags=legend),
            MapFile("dissimilarity", ["dissimilarity index"], tags=threshold),
            MapFile("applicable", ["inside the area of applicability"], "uint8"),
            MapFile("prediction_applicable", [f"{meaning} where applicable"], tags=legend),
        ]
        if classes:
            files.append(MapFile("probability", list(classes)))
        if self.around_presences is not None:
            files.append(MapFile("dissimilarity_presences", ["dissimilarity to the presences"]))
        cell, optional = self.example_cell(), self.predictor.optional_maps
        for name, bands in (
            self.predictor.bands(cell) | self.predictor.bands(cell, optional)
        ).items():
            if not re.fullmatch(r"\w[\w-]*", name) or name.lower() in STANDARD_MAPS:
                raise InputError(
                    f"A method's map cannot be called '{name}'. Use another plain word."
                )
            files.append(MapFile(name, list(map(str, getattr(bands, "columns", [name])))))
        offered = {file.name: file for file in files}
        wanted = [
            find_name(name, [*offered, "usual"], "map", "this model")
            for name in split_names(outputs)
        ]
        if "usual" in wanted or not wanted:
            wanted = [name for name in offered if name not in optional or name in wanted]
        return [offered[name] for name in dict.fromkeys(wanted)]

    def example_cell(self) -> pd.DataFrame:
        """An ordinary row, to learn from its results what the method offers."""
        space = self.area.space_
        cell = pd.DataFrame([space.centres], columns=space.schema.names, dtype=np.float32)
        for name, classes in space.schema.classes.items():
            cell[name] = pd.Categorical(classes[:1])
        return cell

    def paint(self, table: pd.DataFrame, names: set[str]) -> dict[str, np.ndarray]:
        """The named maps' values at the cells. Nothing is computed that they do not need."""
        # A method's own maps may bring the prediction with them at no extra cost.
        maps = self.predictor.bands(table, names) if names - STANDARD_MAPS else {}
        if names & FROM_SCORES and "prediction" not in maps:
            maps["prediction"] = scores = self.predictor.scores(table)
            if classes := self.summary["classes"]:
                codes = np.array(list(classes.values()))
                maps |= {"probability": scores, "prediction": codes[scores.argmax(axis=1)]}
        if names & FROM_DISSIMILARITY:
            maps["dissimilarity"] = self.area.dissimilarity(table)
            maps["applicable"] = self.area.applicable(table, maps["dissimilarity"])
        if "prediction_applicable" in names:
            maps["prediction_applicable"] = np.where(maps["applicable"], maps["prediction"], np.nan)
        if self.around_presences is not None and "dissimilarity_presences" in names:
            maps["dissimilarity_presences"] = self.around_presences.dissimilarity(table)
        return maps
