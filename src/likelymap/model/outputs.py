"""The maps that a model can draw, and how each follows from a table of cells."""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Any

import numpy as np
import pandas as pd

from likelymap.applicability.estimator import Applicability
from likelymap.applicability.outputs import AreaMaps
from likelymap.data.response import Task
from likelymap.errors import InputError
from likelymap.mapping.painting import Painter
from likelymap.mapping.writer import NO_CODE, MapFile, choose_maps
from likelymap.methods.predictor import Predictor
from likelymap.validation.prediction_intervals import interval_end

INTERVALS = {"interval_lower": -1, "interval_upper": 1}
FROM_BOTH = {"prediction_applicable", *INTERVALS}
FROM_SCORES = {"prediction", "probability", "binary", "range_change", *FROM_BOTH}
# The column that holds an earlier prediction, and the tag that says which model made one.
BASELINE, MODEL_TAG = "earlier prediction", "LIKELYMAP_MODEL"
RANGE_CHANGES = ("absent", "gain", "loss", "stable")
RANGE_CHANGE = MapFile(
    "range_change",
    ["change of range"],
    "uint8",
    {f"CLASS_{code}": name for code, name in enumerate(RANGE_CHANGES)},
)


@dataclass(frozen=True, eq=False)
class Maps:
    summary: dict[str, Any]
    predictor: Predictor
    area_maps: AreaMaps
    around_presences: Applicability | None
    fingerprint: str

    def files(self, outputs: str | Iterable[str] | None = None) -> list[MapFile]:
        """The maps asked for; "usual" stands for those made by default, and "all" for all."""
        optional = [
            *self.predictor.optional_maps,
            *(file.name for file in self.area_maps.files()[2:]),
        ]
        return choose_maps([*self._standard_files, *self._method_files], outputs, optional)

    @cached_property
    def _standard_files(self) -> list[MapFile]:
        task, classes = self.summary["task"], self.summary["classes"]
        meanings = {
            Task.PRESENCE_ONLY: "relative score",
            Task.PRESENCE_ABSENCE: "probability of presence",
        }
        meaning = meanings.get(task, self.summary["response"])
        legend = {f"CLASS_{code}": name for name, code in classes.items()}
        files = [
            MapFile("prediction", [meaning], tags=legend | {MODEL_TAG: self.fingerprint}),
            *self.area_maps.files(),
        ]
        files.append(MapFile("prediction_applicable", [f"{meaning} where applicable"], tags=legend))
        if classes:
            files.append(MapFile("probability", list(classes)))
        if "binary" in self.summary:
            cut = {"THRESHOLD": repr(self.summary["binary"]["threshold"])}
            files.append(
                MapFile(
                    "binary",
                    ["predicted present"],
                    "uint8",
                    cut | {"CLASS_0": "absent", "CLASS_1": "present"},
                )
            )
        if task == Task.QUANTITY:
            files += [
                MapFile(name, [f"{meaning}, {name[9:]} end of the 90% interval"])
                for name in INTERVALS
            ]
        if self.around_presences is not None:
            files.append(MapFile("dissimilarity_presences", ["dissimilarity to the presences"]))
        return files

    @cached_property
    def _method_files(self) -> list[MapFile]:
        cell, taken = self.example_cell(), {file.name for file in self._standard_files}
        offered = self.predictor.bands(cell) | self.predictor.bands(
            cell, self.predictor.optional_maps
        )
        for name in offered:
            if not re.fullmatch(r"\w[\w-]*", name) or name.lower() in taken:
                raise InputError(
                    f"A method's map cannot be called '{name}'. Use another plain word."
                )
        return [
            MapFile(name, list(map(str, getattr(bands, "columns", [name]))))
            for name, bands in offered.items()
        ]

    def example_cell(self) -> pd.DataFrame:
        """An ordinary row, to learn from its results what the method offers."""
        space = self.area_maps.area.space_
        cell = pd.DataFrame([space.centres], columns=space.schema.names, dtype=np.float32)
        for name, classes in space.schema.classes.items():
            cell[name] = pd.Categorical(classes[:1])
        return cell

    def painter(self, files: Iterable[MapFile]) -> Painter:
        return partial(self.paint, names={file.name for file in files})

    def paint(self, table: pd.DataFrame, names: set[str]) -> dict[str, np.ndarray]:
        """The named maps' values at the cells. Nothing is computed that they do not need."""
        # A method's own maps may bring the prediction with them at no extra cost.
        earlier = table.pop(BASELINE).to_numpy() if RANGE_CHANGE.name in names else None
        is_own = names - {file.name for file in (*self._standard_files, RANGE_CHANGE)}
        maps = (
            self.predictor.bands(table, names | {"prediction"} if names & FROM_SCORES else names)
            if is_own
            else {}
        )
        if names & FROM_SCORES and "prediction" not in maps:
            maps["prediction"] = scores = self.predictor.scores(table)
            if classes := self.summary["classes"]:
                codes = np.array(list(classes.values()))
                maps |= {"probability": scores, "prediction": codes[scores.argmax(axis=1)]}
        maps |= self.area_maps.paint(table, names | {"applicable"} if names & FROM_BOTH else names)
        if "binary" in names or earlier is not None:
            # As it is stored, so that the binary map follows exactly from the prediction's file.
            cut = np.float32(self.summary["binary"]["threshold"])
            maps["binary"] = np.asarray(maps["prediction"], np.float32) >= cut
        if earlier is not None:
            changes = maps["binary"] + 2 * (earlier >= cut)
            maps[RANGE_CHANGE.name] = np.where(np.isnan(earlier), NO_CODE, changes)
        if "prediction_applicable" in names:
            maps["prediction_applicable"] = np.where(maps["applicable"], maps["prediction"], np.nan)
        for name in sorted(names & set(INTERVALS)):
            terms = self.summary["prediction_interval"]
            maps[name] = interval_end(
                terms, INTERVALS[name], maps["prediction"], maps["dissimilarity"]
            )
        if self.around_presences is not None and "dissimilarity_presences" in names:
            maps["dissimilarity_presences"] = self.around_presences.dissimilarity(table)
        return maps
