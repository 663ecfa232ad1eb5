"""From a method as it was asked for to an estimator that is ready to fit."""

import inspect
from collections.abc import Mapping, Sequence
from typing import Any

from sklearn.base import clone, is_classifier, is_regressor
from sklearn.utils.validation import has_fit_parameter

from likelymap.data.names import find_name, plain
from likelymap.data.response import Task
from likelymap.errors import InputError, listing
from likelymap.methods.contract import Method
from likelymap.methods.foreign import Foreign
from likelymap.methods.registry import METHODS, method_class
from likelymap.methods.settings import OTHERS
from likelymap.methods.state import stored_name


def choose_method(
    method: Any, task: Task, settings: Mapping[str, Any], seed: int
) -> tuple[str, Any]:
    """The method's name for the summary, and an unfitted estimator that follows the contract."""
    return choose_methods([method], task, settings, seed)[0]


def choose_methods(
    methods: Sequence[Any], task: Task, settings: Mapping[str, Any], seed: int
) -> list[tuple[str, Any]]:
    """A setting goes to each of the methods that has it."""
    chosen = [_unfitted(method, task, seed) for method in methods]
    for key, value in sorted(settings.items(), key=lambda item: "." in item[0]):
        wanted, _, layer = key.partition(".")  # ranges.slope gives the setting for one layer
        owners = [pair for pair in chosen if plain(wanted) in map(plain, pair[1].get_params())]
        for name, estimator in owners or chosen:
            setting = find_setting(wanted, estimator, name)
            merged = _by_layer(estimator, setting) | {layer: value} if layer else value
            estimator.set_params(**{setting: merged})
    for name, estimator in chosen:
        _check_task(name, estimator, task)
    return [
        (name, one if has_fit_parameter(one, "context") else Foreign(one, task.value))
        for name, one in chosen
    ]


def _by_layer(estimator: Any, setting: str) -> dict[str, Any]:
    """A setting as a dict by layer. A value that was given for all of them stays for the rest."""
    value = estimator.get_params()[setting]
    if isinstance(value, dict):
        return value
    usual = inspect.signature(type(estimator)).parameters.get(setting)
    return {} if usual is None or value == usual.default else {OTHERS: value}


def find_setting(wanted: str, estimator: Any, name: str) -> str:
    return find_name(
        wanted, [key for key in estimator.get_params() if key != "task"], "setting", name
    )


def _unfitted(method: Any, task: Task, seed: int) -> tuple[str, Any]:
    if isinstance(method, str):
        name = find_name(method, ["auto", *METHODS], "method", "likelymap")
        if name == "auto":
            name = "ensemble" if task == Task.PRESENCE_ONLY else "forest"
        estimator = method_class(name).for_task(task)
        return name, estimator.set_params(**dict.fromkeys(_seed_names(estimator), seed))
    if hasattr(method, "fit") and hasattr(method, "get_params") and not isinstance(method, type):
        estimator = clone(method)
        unseeded = [key for key in _seed_names(estimator) if estimator.get_params()[key] is None]
        estimator.set_params(**dict.fromkeys(unseeded, seed))
        return stored_name(method) or type(method).__name__, estimator
    raise InputError(f"The method must be a name or a scikit-learn estimator, not {method!r}.")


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
