"""A fitted model."""

import copy
import hashlib
from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import cached_property
from html import escape
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from rasterio.windows import Window
from threadpoolctl import threadpool_limits

from likelymap.applicability.error_profile import ErrorProfile
from likelymap.applicability.estimator import Applicability
from likelymap.applicability.outputs import AreaMaps
from likelymap.data.display import draw_maps
from likelymap.data.layers import Layers, open_layers
from likelymap.data.records import Records
from likelymap.data.response import Task
from likelymap.errors import InputError
from likelymap.mapping.arrays import paint_arrays, stacked_bands
from likelymap.mapping.painting import Painted, paint_maps
from likelymap.mapping.staging import Destination
from likelymap.mapping.workers import Progress, Workers
from likelymap.mapping.writer import MapFile
from likelymap.methods.contract import State
from likelymap.methods.predictor import Predictor
from likelymap.methods.state import (
    method_from_state,
    method_to_state,
    table_from_state,
    table_to_state,
)
from likelymap.model.explanation import Explanation, explain_place
from likelymap.model.file import read_model_file, save_model_file
from likelymap.model.matching import check_units, match_layers
from likelymap.model.outputs import Maps
from likelymap.model.response_curves import response_curves
from likelymap.model.summary_shape import check_summary
from likelymap.report import wording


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

    def _repr_html_(self) -> str:
        lead = wording.verdict_sentence(self.summary), wording.applicability_sentence(self.summary)
        heading = f"<p><b>{escape(wording.subject(self.summary))}.</b> {escape(' '.join(lead))}</p>"
        return heading + self.scores.to_html(float_format=wording.number, na_rep="")

    @property
    def scores(self) -> pd.DataFrame:
        """Each held-out score with its interval, and what other hold-outs give."""
        found = self.summary["validation"]
        ends = pd.DataFrame(found["intervals"], ["low", "high"], dtype=float).T
        others = pd.DataFrame(
            {name: found[name] for name in ("random_folds", "beyond_range")}, dtype=float
        )
        return pd.Series(found["scores"], dtype=float).to_frame("held_out").join([ends, others])

    @property
    def importance(self) -> pd.DataFrame:
        """Each layer's importance, and what chance gives it."""
        summary = self.summary
        return pd.DataFrame(
            {"importance": summary["importance"], "by_chance": summary["importance_by_chance"]}
        )

    def plot(
        self, layers: Any = None, outputs: str | Iterable[str] = ("prediction", "applicable")
    ) -> Any:
        """Small maps as a matplotlib Figure, by default on the layers that it was fitted on."""
        layers = self.origin.layers if layers is None and self.origin else layers
        if layers is None:
            raise InputError("This model does not know its layers. Give them to plot().")
        layers, files = self.match(layers), self.maps.files(outputs)
        values = layers.thinned()
        window = Window(0, 0, values.shape[2], values.shape[1])
        bands = stacked_bands(layers, self.maps.painter(files), files, window, values)
        names = [
            file.name if len(file.bands) == 1 else band for file in files for band in file.bands
        ]
        return draw_maps(layers.grid, dict(zip(names, bands, strict=True)))

    def explain(self, layers: Any, x: float, y: float, crs: Any = None) -> Explanation:
        """Why one place got its score."""
        return explain_place(self.maps, self.match(layers), x, y, crs)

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
        rows, task = self.tested.sort_values(["fold", "predicted", "observed"]), self.predictor.task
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
        folder: str | Path | None = None,
        *,
        outputs: str | Iterable[str] | None = None,
        threads: int | None = None,
        overwrite: bool = False,
        ignore_ranges: bool = False,
        progress: Progress | None = None,
        scheduler: Any = None,
    ) -> Any:
        """Write the maps as GeoTIFFs, and return their paths by name.

        With no folder, return them as an xarray Dataset, which is lazy if the layers are on Dask.

        Layers are matched by name, so their order and any others among them do not matter.
        ``outputs`` limits the maps, as in ``["prediction"]``. Layers whose values barely overlap
        those in training are refused, unless ``ignore_ranges`` is set. ``scheduler`` is a Dask
        scheduler's address, or a ``Client``.
        """
        layers, files = self.match(layers), self.maps.files(outputs)
        workers, names = (
            Workers(threads, progress, scheduler),
            [f"{file.name}.tif" for file in files],
        )
        if not ignore_ranges:
            self.check_units(layers, workers)
        if folder is None:
            return paint_arrays(layers, self.maps.painter(files), files, workers)
        with Destination(folder, names, overwrite, layers.files).staged() as stage:
            self.paint(layers, files, stage, workers)
        return {file.name: Path(folder, name) for file, name in zip(files, names, strict=True)}

    def match(self, layers: Any, carry_over: Any = None) -> Layers:
        """The model's layers among those given, under its names and in its order."""
        given = open_layers(layers).for_method(self.predictor.estimator)
        carried = open_layers(carry_over) if carry_over else None
        return match_layers(self.summary, given, carried)

    def check_units(self, layers: Layers, workers: Workers) -> None:
        check_units(self.summary["training_area"], layers, workers)

    def paint(
        self, layers: Layers, files: list[MapFile], folder: Path, workers: Workers
    ) -> Painted:
        """Write maps straight into a folder, from layers that are already matched."""
        signature = repr(
            (
                self.maps.fingerprint,
                self.summary.get("binary"),
                self.summary["applicability"]["threshold"],
            )
        )
        with threadpool_limits(1):
            return paint_maps(layers, self.maps.painter(files), files, folder, workers, signature)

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
        save_model_file(Path(path), state, overwrite)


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
    check_summary(summary)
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
    if not {"fold", "observed", "predicted", "dissimilarity"} <= set(held_out):
        raise ValueError("its held-out rows lack a column")
    if model.presences is not None and model.presences.ndim != 1:
        raise ValueError("its presences are not a list")
    # One cell through every map shows that the parts fit together.
    maps = model.maps
    maps.paint(maps.example_cell(), {file.name for file in maps.files("all")})
    predictor.estimator.exhibits(classes, model.tested)
    return model
