"""From a method as it was asked for to an estimator that is ready to fit."""

from collections.abc import Mapping, Sequence
from typing import Any

from sklearn.base import BaseEstimator, clone, is_classifier, is_regressor
from sklearn.utils.validation import has_fit_parameter

from likelymap.data.names import find_name, plain
from likelymap.data.response import Task
from likelymap.errors import InputError, listing
from likelymap.methods.contract import Method
from likelymap.methods.foreign import Foreign
from likelymap.methods.registry import METHODS, method_class
from likelymap.methods.settings import refuse_spelt_twice, with_layer
from likelymap.methods.state import stored_name
from likelymap.spelling import spelled


def choose_methods(
    methods: Sequence[Any], task: Task, settings: Mapping[str, Any], seed: int
) -> list[tuple[str, BaseEstimator]]:
    """A setting goes to each of the methods that has it."""
    refuse_spelt_twice(settings)
    chosen = [_unfitted(method, task) for method in methods]
    for _, estimator in chosen:
        _fill_in(estimator, task, seed)
    for key, value in sorted(settings.items(), key=lambda item: "." in item[0]):
        wanted, _, layer = key.partition(".")  # ranges.slope gives the setting for one layer
        owners = [pair for pair in chosen if plain(wanted) in map(plain, pair[1].get_params())]
        for name, estimator in owners if owners else chosen:
            setting = find_setting(wanted, estimator, name)
            merged = with_layer(estimator, setting, layer, value) if layer else value
            estimator.set_params(**{setting: merged})
    return [(name, _following_contract(name, estimator, task)) for name, estimator in chosen]


def find_setting(wanted: str, estimator: BaseEstimator, name: str) -> str:
    settings = [key for key in estimator.get_params() if key != "task"]
    return find_name(wanted, settings, "setting", name)


def _unfitted(method: Any, task: Task) -> tuple[str, BaseEstimator]:
    if isinstance(method, str):
        name = find_name(method, ["auto", *METHODS], "method", "likelymap")
        if name == "auto":
            name = "ensemble" if task.has_background else "forest"
        estimator = method_class(name)()
        from_the_run = {"task", "random_state"} & set(estimator.get_params())
        return name, estimator.set_params(**dict.fromkeys(from_the_run))
    if hasattr(method, "fit") and hasattr(method, "get_params") and not isinstance(method, type):
        stored = stored_name(method)
        return type(method).__name__ if stored is None else stored, clone(method)
    raise InputError(f"The method must be a name or a scikit-learn estimator, not {method!r}.")


def _fill_in(estimator: BaseEstimator, task: Task, seed: int) -> None:
    """Give the run's task and seed to the estimator, and those inside it, where they are unset."""
    settings = estimator.get_params()
    for key, value in settings.items():
        path, _, setting = key.rpartition("__")
        owner = settings.get(path, estimator)
        is_ours = isinstance(owner, Method)
        if setting == "random_state" and value is None:
            estimator.set_params(**{key: seed})
        elif setting == "task" and is_ours:
            if value not in (None, task):
                raise InputError(
                    f"This {type(owner).__name__} was given the task {value}, and the run's task "
                    f"is {task}. Leave its task unset, or pass {spelled('task', str(value))}."
                )
            estimator.set_params(**{key: task.value})


def _following_contract(name: str, estimator: BaseEstimator, task: Task) -> BaseEstimator:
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
            f"Use a classifier, or pass {spelled('task', 'quantity')}."
        )
    return estimator if has_fit_parameter(estimator, "context") else Foreign(estimator, task.value)
