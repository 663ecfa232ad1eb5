"""Open a model file, and make sure that its parts fit together."""

from pathlib import Path

from likelymap.applicability.estimator import Applicability
from likelymap.data.cells import Places
from likelymap.data.earth import Earth
from likelymap.data.footprint import Footprint
from likelymap.data.response import Task
from likelymap.errors import InputError
from likelymap.methods.contract import State
from likelymap.methods.predictor import Predictor
from likelymap.methods.state import method_from_state, table_from_state
from likelymap.model.file import grid_from_state, read_model_file
from likelymap.model.model import Model
from likelymap.options import FitOptions
from likelymap.report import wording
from likelymap.report.diagnostics import validation_exhibits
from likelymap.spelling import by_interface
from likelymap.summary import Summary, checked, notes_of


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
    schema = model.applicability.space_.schema
    row_count = model.applicability.cells_.shape[1]
    if schema.names != summary["layers"] or list(schema.classes) != summary["categorical"]:
        raise ValueError("its parts name different layers")
    if not {"fold", "observed", "predicted", "dissimilarity"} <= set(model.held_out):
        raise ValueError("its held-out rows lack a column")
    if model.presences is not None and model.presences.ndim != 1:
        raise ValueError("its presences are not a list")
    if places and not places.x.shape == places.y.shape == (row_count,):
        raise ValueError("its places are not those of its rows")
    # One cell through every map shows that the parts fit together.
    cell = model.maps.example_cell()
    for output in model.maps.outputs("all"):
        output.at(cell)
    method.exhibits(classes, model.tested)
    return model


def _check_summary(summary: Summary) -> None:
    checked(summary, Summary, "summary")
    validation = summary["validation"]
    if not {validation["interval"]["score"]} <= set(validation["scores"]) <= set(wording.SCORES):
        raise ValueError("its summary names unknown scores")
    if ("binary" in summary) != Task(summary["task"]).has_presences:
        raise ValueError("its threshold does not suit its task")
    notes_of(summary)
    validation_exhibits(summary)
