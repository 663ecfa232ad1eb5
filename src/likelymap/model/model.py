"""A fitted model."""

# Public signatures name types that are never imported here, and must still be open to inspection.
from __future__ import annotations

import hashlib
import warnings
from dataclasses import dataclass, replace
from functools import cached_property
from html import escape
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd
from affine import Affine
from rasterio.windows import Window
from sklearn.base import BaseEstimator

from likelymap.applicability.area_maps import AreaMaps
from likelymap.applicability.error_profile import ErrorProfile
from likelymap.applicability.estimator import Applicability
from likelymap.data.cells import Places
from likelymap.data.display import draw_maps
from likelymap.data.footprint import Footprint
from likelymap.data.grid import CrsLike, Grid
from likelymap.data.layers import Layers
from likelymap.data.names import Names
from likelymap.data.opening import LayersLike, open_layers
from likelymap.data.record_files import RecordsLike
from likelymap.data.records import Records
from likelymap.errors import InputError
from likelymap.mapping.arrays import is_on_dask, paint_arrays, stacked_bands
from likelymap.mapping.painting import paint_maps
from likelymap.mapping.staging import Destination
from likelymap.mapping.workers import Progress, Scheduler, Workers
from likelymap.methods.predictor import Predictor
from likelymap.methods.state import method_to_state, table_to_state
from likelymap.model.explanation import Explanation, explain_place
from likelymap.model.file import grid_to_state, save_model_file
from likelymap.model.maps import Maps
from likelymap.model.matching import match_layers, within_footprint
from likelymap.model.points import predict_points
from likelymap.model.response_curves import response_curves
from likelymap.model.units import check_units
from likelymap.notes import Note
from likelymap.options import FitOptions
from likelymap.report import wording
from likelymap.spelling import spelled, spelling_as
from likelymap.summary import Summary
from likelymap.validation.tasks import TASKS, misses

if TYPE_CHECKING:
    from matplotlib.figure import Figure
    from xarray import Dataset


@dataclass(frozen=True, eq=False)
class Origin:
    """What a model was fitted on. A model file does not keep it."""

    records: Records
    layers: Layers | None  # as they were opened, before any buffer


@dataclass(frozen=True, eq=False, repr=False)
class Model:
    """What :func:`fit` and :func:`load` return.

    Attributes
    ----------
    summary : dict
        The task, records, scores, verdict, importance, applicability and notes, as plain data.
    options : FitOptions
        How it was fitted, without paths.
    applicability : Applicability
        Where the held-out scores apply.
    held_out : pandas.DataFrame
        Each training row's place, fold, observation and held-out prediction. A model file does not
        keep the places, so sharing one does not publish a list of them.

    Examples
    --------
    >>> model = lm.fit("samples.csv", "layers", "zinc", settings={"n_estimators": 20})
    >>> model.importance.index[0]
    'heat'
    >>> list(model.predict("samples.csv", "layers").columns)
    ['prediction', 'dissimilarity', 'applicable', 'interval_lower', 'interval_upper']
    >>> model.map("layers", outputs="prediction")["prediction"].shape
    (30, 40)
    >>> why = model.explain("layers", 500_550, 5_299_550)
    >>> bool(np.isclose(why.usual + why.layers["contribution"].sum(), why.score))
    True
    """

    summary: Summary
    options: FitOptions
    predictor: Predictor
    applicability: Applicability
    held_out: pd.DataFrame
    presences: np.ndarray | None  # their positions among the applicability's training rows
    places: Places | None = None  # of those training rows, only if the method needs places
    footprint: Footprint | None = None  # the study area, if it was cut
    origin: Origin | None = None

    def __repr__(self) -> str:
        summary = self.summary
        return f"Model({summary['method']}, {summary['task']}: {summary['validation']['verdict']})"

    def _repr_html_(self) -> str:
        lead = *wording.headlines(self.summary), wording.applicability_sentence(self.summary)
        heading = f"<p><b>{escape(wording.subject(self.summary))}.</b> {escape(' '.join(lead))}</p>"
        return heading + self.scores.to_html(float_format=wording.number, na_rep="")

    @property
    def scores(self) -> pd.DataFrame:
        """Each held-out score with its interval, and what other hold-outs give."""
        found = self.summary["validation"]
        ends = pd.DataFrame(found["intervals"], ["low", "high"], dtype=float).T
        others = {"random_folds": found["random_folds"], "beyond_range": found["beyond_range"]}
        held_out = pd.Series(found["scores"], dtype=float).to_frame("held_out")
        return held_out.join([ends, pd.DataFrame(others, dtype=float)])

    @property
    def importance(self) -> pd.DataFrame:
        """Each layer's importance, and what chance gives it."""
        summary = self.summary
        return pd.DataFrame(
            {"importance": summary["importance"], "by_chance": summary["importance_by_chance"]}
        )

    @property
    def estimator(self) -> BaseEstimator:
        """The estimator that was fitted on all the rows."""
        return getattr(self.predictor.estimator, "estimator_", self.predictor.estimator)

    @property
    def tested(self) -> pd.DataFrame:
        """The rows of ``held_out`` that some fold tested."""
        return self.held_out[self.held_out["fold"] > 0]

    @property
    def error_profile(self) -> ErrorProfile | None:
        """Held-out error against dissimilarity. With presences alone there is none to count."""
        task = self.predictor.task
        metric = TASKS[task].error
        if metric is None:
            return None
        rows = self.tested.sort_values(["fold", "predicted", "observed"])
        cut = self.summary["binary"]["threshold"] if task.has_presences else np.nan
        errors = misses(task, rows["observed"].to_numpy(), rows["predicted"].to_numpy(), cut)
        threshold = self.applicability.threshold_
        return ErrorProfile.fit(rows["dissimilarity"], errors, threshold, metric=metric)

    @cached_property
    def maps(self) -> Maps:
        """The maps that it can draw."""
        area = self.applicability
        around = None if self.presences is None else area.relative_to(self.presences)
        figures = self.held_out.select_dtypes("float").drop(columns=["x", "y"], errors="ignore")
        fingerprint = hashlib.sha256(figures.to_numpy().tobytes()).hexdigest()[:16]
        area_maps = AreaMaps(area, self.error_profile)
        return Maps(self.summary, self.predictor, area_maps, around, fingerprint, self.places)

    def map(
        self,
        layers: LayersLike,
        folder: str | Path | None = None,
        *,
        outputs: Names = None,
        everywhere: bool = False,
        ignore_ranges: bool = False,
        overwrite: bool = False,
        threads: int | None = None,
        progress: Progress | None = None,
        scheduler: Scheduler = None,
    ) -> dict[str, Path] | Dataset:
        """Map the model onto layers.

        Parameters
        ----------
        layers : Layers, or what :func:`open_layers` takes
            They are matched by name, so their order and any others among them do not matter.
        folder : str or Path, optional
            Where to write GeoTIFFs.
        outputs : str or list of str, default="usual"
            The maps to make, as in ``["prediction"]``, or "all".
        everywhere, ignore_ranges, overwrite : bool, default=False
            As for :func:`predict`.
        threads, progress, scheduler : optional
            As for :func:`fit`.

        Returns
        -------
        dict of Path, or xarray.Dataset
            The files by name; or with no folder the maps, which are lazy if the layers are on Dask.
        """
        matched = matching_layers(self, layers)
        chosen = self.maps.outputs(outputs)
        workers = Workers(threads, progress, scheduler)
        stays_lazy = folder is None and is_on_dask(matched)
        matched = matched.judged(workers, np.empty(0, int) if stays_lazy else None)
        matched, _ = within_study_area(self, matched, everywhere)
        if not ignore_ranges:
            check_units(self.summary["training_area"], matched, workers)
        if folder is None:
            return paint_arrays(matched, chosen, workers)
        names = [output.file_name for output in chosen]
        destination = Destination(folder, names, overwrite, matched.files)
        with destination.staged() as stage:
            paint_maps(matched, chosen, stage, workers, self.maps.fingerprint)
        for note in destination.notes:  # there is no summary to hold them
            warnings.warn(note, stacklevel=2)
        return {output.name: Path(folder, output.file_name) for output in chosen}

    def predict(
        self, records: RecordsLike, layers: LayersLike | None = None, *, ignore_ranges: bool = False
    ) -> pd.DataFrame:
        """Predict at points.

        Parameters
        ----------
        records : Records, or what :func:`read_records` takes
            The points. With no layers, they have a column for each layer, and need no coordinates.
        layers : Layers, or what :func:`open_layers` takes, optional
            To read at the points.
        ignore_ranges : bool, default=False
            Go on although a layer's values barely overlap those in training.

        Returns
        -------
        pandas.DataFrame
            For each record, in order: ``prediction`` (for classes, the name or number),
            ``dissimilarity``, ``applicable``, and for a quantity ``interval_lower`` and
            ``interval_upper``. A record that lacks values gets NaN, and is not applicable.
        """
        matched = None if layers is None else matching_layers(self, layers)
        _, table = predict_points(self.maps, records, matched, ignore_ranges, Workers())
        return table.set_axis(records.index) if isinstance(records, pd.DataFrame) else table

    def plot(
        self, layers: LayersLike | None = None, outputs: Names = ("prediction", "applicable")
    ) -> Figure:
        """Draw small maps.

        Parameters
        ----------
        layers : Layers, or what :func:`open_layers` takes, optional
            By default, those that it was fitted on.
        outputs : str or list of str, default=("prediction", "applicable")
            The maps to draw.

        Returns
        -------
        matplotlib.figure.Figure
        """
        if layers is None and self.origin:
            layers = self.origin.layers
        if layers is None:
            raise InputError("This model does not know its layers. Give them to plot().")
        matched, _ = within_study_area(self, matching_layers(self, layers))
        chosen = self.maps.outputs(outputs)
        grid = matched.grid
        values = matched.thinned()
        _, height, width = values.shape
        stretch = Affine.scale(grid.width / width, grid.height / height)
        small = replace(matched, given_grid=Grid(grid.transform @ stretch, width, height, grid.crs))
        bands = stacked_bands(small, chosen, Window(0, 0, width, height), values)
        names = [name for one in chosen for name in (one.bands if one.bands[1:] else [one.name])]
        return draw_maps(grid, dict(zip(names, bands, strict=True)))

    def explain(
        self, layers: LayersLike, x: float, y: float, crs: CrsLike | None = None
    ) -> Explanation:
        """Say why one place got its score, by Shapley values.

        Parameters
        ----------
        layers : Layers, or what :func:`open_layers` takes
            To read at the place.
        x, y : float
            Its longitude and latitude, or easting and northing.
        crs : str or pyproj.CRS, optional
            Their coordinate system, if the numbers leave it in doubt.

        Returns
        -------
        Explanation
            With the ``score``, the ``usual`` score, and the ``layers``' contributions.
        """
        return explain_place(self.maps, matching_layers(self, layers), x, y, crs)

    def response_curves(self) -> pd.DataFrame:
        """Average the prediction over training rows, as each layer in turn is set to each value.

        Returns
        -------
        pandas.DataFrame
            ``layer``, ``value``, and the ``prediction`` or each class's probability.
        """
        return response_curves(self.maps)

    @spelling_as(renamed={"folder": "path"})
    def save(self, path: str | Path, *, overwrite: bool = False) -> None:
        """Write the model as a zip of JSON and arrays, which opens in every later release.

        Parameters
        ----------
        path : str or Path
            Usually ending in ``.likelymap``.
        overwrite : bool, default=False
            Replace an earlier model there.
        """
        state = {
            "summary": self.summary,
            "options": self.options,
            "method": method_to_state(self.predictor.estimator),
            "applicability": self.applicability.to_state(),
            "presences": self.presences,
            "held_out": table_to_state(self.held_out.drop(columns=["x", "y"], errors="ignore")),
        }
        if places := self.places:
            state["places"] = {"x": places.x, "y": places.y, **grid_to_state(places.earth.grid)}
        if footprint := self.footprint:
            state["study_area"] = {
                "edges": footprint.edges,
                "polygons": footprint.polygons_digest,
                **grid_to_state(footprint.grid),
            }
        save_model_file(Path(path), state, overwrite)


def matching_layers(
    model: Model, layers: LayersLike, carry_over: LayersLike | None = None
) -> Layers:
    """The model's layers among those given, under its names and in its order."""
    given = open_layers(layers).for_method(model.predictor.estimator)
    return match_layers(model.summary, given, open_layers(carry_over) if carry_over else None)


def within_study_area(
    model: Model, layers: Layers, everywhere: bool = False
) -> tuple[Layers, list[Note]]:
    """The layers cut to the run's study area, if they cover some of it and bring no other."""
    if everywhere and layers.is_cut:
        raise InputError(f"Give {spelled('area')} or {spelled('everywhere', True)}, not both.")
    if model.footprint is None or everywhere:
        return layers, []
    # The run's own polygons are no other area, and its buffer still cuts them.
    if layers.polygons_digest not in (None, model.footprint.polygons_digest):
        return layers, []
    return within_footprint(layers, model.footprint)
