"""Open a model file, and make sure that its parts fit together."""

from pathlib import Path

import numpy as np
import pandas as pd

from likelymap.applicability.estimator import Applicability
from likelymap.data.cells import Cells, Places
from likelymap.data.earth import Earth
from likelymap.data.footprint import Footprint
from likelymap.data.response import Task
from likelymap.errors import InputError
from likelymap.methods.contract import State
from likelymap.methods.predictor import Predictor
from likelymap.methods.state import method_from_state, table_from_state
from likelymap.model.file import check_layers, grid_from_state, read_model_file
from likelymap.model.model import Model
from likelymap.options import FitOptions
from likelymap.report import wording
from likelymap.report.model_report import ModelReport
from likelymap.report.page import page_text
from likelymap.report.terminal import result_lines
from likelymap.spelling import by_interface
from likelymap.summary import LARGEST, Summary, checked, notes_of

TRIED_ROWS = 200


def load(path: str | Path) -> Model:
    """Open a model file of this or any earlier release. It holds only data, so no code runs.

    Parameters
    ----------
    path : str or Path
        From :meth:`Model.save`, or a run's ``model.likelymap``.

    Returns
    -------
    Model

    Examples
    --------
    >>> lm.fit("samples.csv", "layers", "zinc", settings={"n_estimators": 5}).save("zinc.likelymap")
    >>> lm.load("zinc.likelymap").options.learning.settings
    {'n_estimators': 5}
    """
    model = read_model_file(Path(path), _from_state)
    if model is None:
        user = by_interface("likelymap change simulate", "load_change")
        raise InputError(f"{path} is a land-change model. Use it with {user}.")
    return model


def _from_state(state: State) -> Model | None:
    if "transitions" in state:
        return None
    summary: Summary = state["summary"]
    _check_summary(summary)
    task = Task(summary["task"])
    classes = list(summary["classes"])
    class_count = 0 if task == Task.QUANTITY else len(classes) or 2
    method = method_from_state(state["method"])
    places = footprint = earth = None
    if method.needs_places:
        earth = Earth(grid_from_state(state["places"]))
        places = Places(state["places"]["x"], state["places"]["y"], earth)
    if "study_area" in state:
        area = state["study_area"]
        footprint = Footprint(grid_from_state(area), area["edges"], area["polygons"])
    model = Model(
        summary,
        checked(state["options"], FitOptions, "options"),
        Predictor(method, task, class_count, summary["layers"], earth),
        Applicability.from_state(state["applicability"]),
        table_from_state(state["held_out"]),
        state["presences"],
        places,
        footprint,
    )
    _check_parts(model)
    _try_out(model)
    return model


def _check_summary(summary: Summary) -> None:
    checked(summary, Summary, "summary")
    validation = summary["validation"]
    task = Task(summary["task"])
    if not {validation["interval"]["score"]} <= set(validation["scores"]) <= set(wording.SCORES):
        raise ValueError("its summary names unknown scores")
    if ("binary" in summary) != task.has_presences:
        raise ValueError("its threshold does not suit its task")
    codes = set(summary["classes"].values())
    if bool(codes) != (task == Task.CLASSES) or len(codes) < len(summary["classes"]):
        raise ValueError("its classes do not suit its task")
    notes_of(summary)


def _check_parts(model: Model) -> None:
    area = model.applicability
    check_layers(model.summary, [area.space_.schema, model.predictor.estimator.schema_])
    if area.space_.schema.names != model.summary["layers"]:
        raise ValueError("its parts name different layers")
    if not {"fold", "observed", "predicted", "dissimilarity"} <= set(model.held_out):
        raise ValueError("its held-out rows lack a column")
    if model.presences is not None and model.presences.ndim != 1:
        raise ValueError("its presences are not a list")
    places = model.places
    if places and not places.x.shape == places.y.shape == area.cells_.shape[1:]:
        raise ValueError("its places are not those of its rows")


def _try_out(model: Model) -> None:
    """What would fail later fails here, where it is put down to the file."""
    summary = model.summary
    cell = model.maps.example_cell()
    for output in model.maps.outputs("all"):
        output.at(cell)
    area = model.applicability
    rows = slice(None, None, 1 + area.cells_.shape[1] // TRIED_ROWS)
    places = model.places.take(rows) if model.places else None
    scores = model.predictor.scores(
        Cells.at(area.space_.schema.table(area.cells_[:, rows]), places)
    )
    class_count = len(summary["classes"])
    if scores.shape[1:] != ((class_count,) if class_count else ()):
        raise ValueError("its method does not predict its classes")
    if not (np.abs(scores) <= LARGEST).all():
        raise ValueError("its method gives no number for its own training rows")
    exhibits = model.predictor.estimator.exhibits(list(summary["classes"]), model.tested)
    no_curves = pd.DataFrame(columns=["layer", "value", "prediction"], dtype=float)
    report = ModelReport(model.options, model.tested, no_curves, exhibits, None, True, True)
    page_text(report.page(summary, []), summary)
    result_lines(summary)
