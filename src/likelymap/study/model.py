"""A fitted model."""

import copy
import hashlib
from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from threadpoolctl import threadpool_limits

from likelymap.applicability.error_profile import ErrorProfile
from likelymap.applicability.estimator import Applicability
from likelymap.data.layers import Layers, open_layers
from likelymap.data.records import Records
from likelymap.data.response import Task
from likelymap.errors import InputError
from likelymap.mapping.engine import Progress, Workers
from likelymap.mapping.painting import Painted, paint_maps
from likelymap.mapping.staging import check_free, staged
from likelymap.mapping.writer import MapFile
from likelymap.methods.contract import State
from likelymap.methods.predictor import Predictor
from likelymap.methods.registry import method_from_state, method_to_state
from likelymap.methods.tables import table_from_state, table_to_state
from likelymap.study.area_maps import AreaMaps
from likelymap.study.maps import Maps
from likelymap.study.matching import check_units, match_layers
from likelymap.study.model_file import read_model_file, write_model_file
from likelymap.study.responses import response_curves


@dataclass(frozen=True, eq=False)
class Origin:
    """What a model was fitted on. A model file does not keep it."""

    records: Records
    layers: Layers | None


@dataclass(frozen=True, eq=False, repr=False)
class Model:
    """What :func:`fit` and :func:`load` return.

    Attributes
    ----------
    summary
        The task, records, scores, verdict, importance, applicability and notes, as plain data.
    held_out
        Each training row's place, fold, observation and held-out prediction. A model file does not
        keep the places, so sharing one does not publish a list of them.
    applicability
        The fitted :class:`Applicability`.
    """

    summary: dict[str, Any]
    predictor: Predictor
    applicability: Applicability
    held_out: pd.DataFrame
    presences: np.ndarray | None  # their positions among the applicability's training rows
    origin: Origin | None = None

    def __repr__(self) -> str:
        summary = self.summary
        return f"Model({summary['method']}, {summary['task']}: {summary['validation']['verdict']})"

    @property
    def estimator(self) -> Any:
        """The estimator that was fitted on all the rows."""
        return getattr(self.predictor.estimator, "estimator_", self.predictor.estimator)

    @cached_property
    def maps(self) -> Maps:
        area = self.applicability
        around = None if self.presences is None else area.relative_to(self.presences)
        fingerprint = hashlib.sha256(
            self.held_out.select_dtypes("float")
            .drop(columns=["x", "y"], errors="ignore")
            .to_numpy()
            .tobytes()
        ).hexdigest()[:16]
        return Maps(
            self.summary, self.predictor, AreaMaps(area, self.error_profile), around, fingerprint
        )

    def response_curves(self) -> pd.DataFrame:
        """The mean prediction over training rows as each layer in turn is set to each value."""
        area = self.applicability
        return response_curves(
            self.predictor, area.space_.schema, area.cells_, list(self.summary["classes"])
        )

    @property
    def error_profile(self) -> ErrorProfile | None:
        """Held-out error against dissimilarity: the RMSE, or the share of wrong classes.

        With presences alone there are no errors to count.
        """
        rows, task = self.tested, self.predictor.task
        if task == Task.PRESENCE_ONLY:
            return None
        if task == Task.CLASSES:
            misses = rows["predicted"] != rows["observed"]
        else:
            misses = rows["predicted"] - rows["observed"]
        misses = misses.abs() > 0.5 if task == Task.PRESENCE_ABSENCE else misses
        metric = "rmse" if task == Task.QUANTITY else "rate"
        return ErrorProfile.fit(
            rows["dissimilarity"], misses, self.applicability.threshold_, metric=metric
        )

    @property
    def tested(self) -> pd.DataFrame:
        """The rows of ``held_out`` that some fold tested."""
        return self.held_out[self.held_out["fold"] > 0]

    def map(
        self,
        layers: Any,
        folder: str | Path,
        *,
        outputs: str | Iterable[str] | None = None,
        threads: int | None = None,
        overwrite: bool = False,
        ignore_ranges: bool = False,
        progress: Progress | None = None,
    ) -> dict[str, Path]:
        """Write the maps as GeoTIFFs, and return their paths by name.

        Layers are matched by name, so their order and any others among them do not matter.
        ``outputs`` limits the maps, as in ``["prediction"]``. Layers whose values barely overlap
        those in training are refused, unless ``ignore_ranges`` is set.
        """
        layers, files, folder = self.match(layers), self.maps.files(outputs), Path(folder)
        check_free(folder, [f"{file.name}.tif" for file in files], overwrite, layers.files)
        workers = Workers(threads, progress)
        if not ignore_ranges:
            self.check_units(layers, workers)
        with staged(folder) as stage:
            self.paint(layers, files, stage, workers)
        return {file.name: folder / f"{file.name}.tif" for file in files}

    def match(self, layers: Any, carry_over: Any = None) -> Layers:
        """The model's layers among those given, under its names and in its order."""
        given = open_layers(layers).for_method(self.predictor.estimator)
        carried = open_layers(carry_over) if carry_over else None
        return match_layers(self.summary["layers"], self.summary["categorical"], given, carried)

    def check_units(self, layers: Layers, workers: Workers) -> None:
        check_units(self.summary["training_area"], layers, workers)

    def paint(
        self, layers: Layers, files: list[MapFile], folder: Path, workers: Workers
    ) -> Painted:
        """Write maps straight into a folder, from layers that are already matched."""
        maps, names = self.maps, {file.name for file in files}
        with threadpool_limits(1):
            return paint_maps(
                layers, lambda table: maps.paint(table, names), files, folder, workers
            )

    def with_summary(self, **changes: Any) -> "Model":
        return replace(self, summary=copy.deepcopy(self.summary) | changes)

    def save(self, path: str | Path, *, overwrite: bool = False) -> None:
        """Write the model as a zip of JSON and arrays, which opens in every later release."""
        held_out = self.held_out.drop(columns=["x", "y"], errors="ignore")
        state = {
            "summary": self.summary,
            "method": method_to_state(self.predictor.estimator),
            "applicability": self.applicability.to_state(),
            "presences": self.presences,
            "held_out": table_to_state(held_out),
        }
        path = Path(path)
        check_free(path.parent, [path.name], overwrite)
        with staged(path.parent) as stage:
            write_model_file(stage / path.name, state)


def load(path: str | Path) -> Model:
    """Open a model file. It holds only data, so opening one runs no code."""
    model = read_model_file(Path(path), _from_state)
    if model is None:
        raise InputError(f"{path} is a land-change model. Use it with likelymap change simulate.")
    return model


def _from_state(state: State) -> Model | None:
    if "transitions" in state:
        return None
    summary = state["summary"]
    task, classes = Task(summary["task"]), list(summary["classes"])
    held_out = table_from_state(state["held_out"])
    class_count = 0 if task == Task.QUANTITY else len(classes) or 2
    predictor = Predictor(method_from_state(state["method"]), task, class_count)
    area = Applicability.from_state(state["applicability"])
    model = Model(summary, predictor, area, held_out, state["presences"])
    if (
        area.space_.schema.names != summary["layers"]
        or list(area.space_.schema.classes) != summary["categorical"]
    ):
        raise ValueError("its parts name different layers")
    # One cell through every map shows that the parts fit together.
    maps = model.maps
    maps.paint(maps.example_cell(), {file.name for file in maps.files("all")})
    return model
