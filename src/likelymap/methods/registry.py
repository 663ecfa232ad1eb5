"""Methods by name."""

from collections.abc import Mapping
from typing import Any

from sklearn.base import clone, is_classifier, is_regressor
from sklearn.utils.validation import has_fit_parameter

from likelymap.data.names import find_name
from likelymap.data.response import Task
from likelymap.errors import InputError, listing
from likelymap.methods.belief.estimator import DempsterShafer
from likelymap.methods.contract import Method, State
from likelymap.methods.foreign import Foreign, unsavable
from likelymap.methods.forest import Forest
from likelymap.methods.garp.estimator import Garp
from likelymap.methods.weights.estimator import WeightsOfEvidence

# The names are part of the model file.
METHODS: dict[str, type[Method]] = {
    "forest": Forest,
    "belief": DempsterShafer,
    "garp": Garp,
    "weights": WeightsOfEvidence,
}
AUTOMATIC = "forest"
STORED = {**METHODS, "foreign": Foreign}


def choose_method(
    method: Any, task: Task, settings: Mapping[str, Any], seed: int
) -> tuple[str, Any]:
    """The method's name for the summary, and an unfitted estimator that follows the contract."""
    if isinstance(method, str):
        name = find_name(method, ["auto", *METHODS], "method", "likelymap")
        name = AUTOMATIC if name == "auto" else name
        estimator = METHODS[name].for_task(task)
        estimator.set_params(**dict.fromkeys(_seed_names(estimator), seed))
    elif hasattr(method, "fit") and hasattr(method, "get_params") and not isinstance(method, type):
        name, estimator = _stored_name(method) or type(method).__name__, clone(method)
        unseeded = [key for key in _seed_names(estimator) if estimator.get_params()[key] is None]
        estimator.set_params(**dict.fromkeys(unseeded, seed))
    else:
        raise InputError(f"The method must be a name or a scikit-learn estimator, not {method!r}.")

    known = [key for key in estimator.get_params() if key != "task"]
    for key, value in settings.items():
        setting, _, layer = key.partition(".")  # ranges.slope gives the setting for one layer
        setting = find_name(setting, known, "setting", name)
        earlier = estimator.get_params()[setting]
        value = (earlier if isinstance(earlier, dict) else {}) | {layer: value} if layer else value
        estimator.set_params(**{setting: value})
    _check_task(name, estimator, task)
    return name, estimator if has_fit_parameter(estimator, "context") else Foreign(
        estimator, task.value
    )


def _seed_names(estimator: Any) -> list[str]:
    return [key for key in estimator.get_params() if key.split("__")[-1] == "random_state"]


def _check_task(name: str, estimator: Any, task: Task) -> None:
    if isinstance(estimator, Method) and task not in estimator.tasks:
        raise InputError(
            f"The method {name} is for {listing(estimator.tasks)}, and this task is {task}. "
            "Choose another method."
        )
    if task == Task.QUANTITY and is_classifier(estimator):
        raise InputError(
            f"The response is a quantity, and this {name} predicts classes. Use a regressor."
        )
    if task == Task.CLASSES and is_regressor(estimator):
        raise InputError(
            f"The response was taken as classes, and this {name} predicts a quantity. "
            "Use a classifier, or pass task='quantity'."
        )


def _stored_name(estimator: Any) -> str | None:
    return next((name for name, kind in STORED.items() if type(estimator) is kind), None)


def method_to_state(estimator: Any) -> State:
    name = _stored_name(estimator)
    if name is None:
        raise unsavable(estimator)
    settings = estimator.get_params(deep=False)
    settings.pop("estimator", None)
    return {"name": name, "settings": settings, "fitted": estimator.to_state()}


def method_from_state(state: State) -> Method:
    return STORED[state["name"]](**state["settings"]).restore(state["fitted"])
