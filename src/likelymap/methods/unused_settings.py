"""Refuse a setting that the task, the layers or another setting leaves with nothing to do."""

import inspect
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from sklearn.base import BaseEstimator
from sklearn.model_selection import ParameterGrid

from likelymap.data.names import find_name, plain
from likelymap.data.response import Task
from likelymap.methods.contract import Method
from likelymap.methods.schema import Schema
from likelymap.methods.settings import OTHERS, with_settings
from likelymap.options import UnusedOptions
from likelymap.spelling import by_interface

Candidates = Mapping[str, Sequence[object]]  # the values that tuning tries for each setting
Reasons = Mapping[str, Mapping[str, str]]  # for each layer, why settings do nothing there


@dataclass(frozen=True)
class _Given:
    """A setting as the user gave it."""

    option: str  # "settings" or "tune"
    key: str  # as it was typed
    setting: str
    layer: str = OTHERS


def refuse_unused_settings(
    rivals: Sequence[tuple[BaseEstimator, Candidates]],
    settings: Mapping[str, Any],
    schema: Schema,
    task: Task,
    overruled: Reasons | None = None,
) -> None:
    """A setting is used if any of the rivals uses it, with any values that tuning may choose.

    ``overruled`` has what the caller knows to be unused, beyond what the methods know.
    """
    reasons: dict[_Given, list[str | None]] = {}
    for estimator, candidates in rivals:
        if not isinstance(estimator, Method):
            continue
        for values in ParameterGrid(dict(candidates)):
            form = with_settings(estimator, values)
            form._set_schema(schema)
            unused = {
                layer: form._unused_settings(layer, task) | dict((overruled or {}).get(layer, {}))
                for layer in schema.names
            }
            for given in _given_to(form, settings, candidates):
                reasons.setdefault(given, []).append(_why_unused(given, form, unused))
    for given, found in reasons.items():
        if all(found):
            message = f"The setting {given.key} {found[0]}. Leave it out."
            raise UnusedOptions(message, [f"{given.option}.{given.key}"])


def settings_made_with(methods: Iterable[object]) -> dict[str, Any]:
    """Those that differ from their defaults, in methods that came as estimators of ours."""
    settings = {}
    for method in methods:
        if isinstance(method, Method):
            usual = inspect.signature(type(method)).parameters
            for name, value in method.get_params(deep=False).items():
                if repr(value) != repr(usual[name].default):
                    settings[name] = value
    return settings


def refuse_set_and_tried(settings: Mapping[str, Any], tried: Mapping[str, Any]) -> None:
    """Tuning would replace the value, unless it is for particular layers."""
    for key, value in settings.items():
        if plain(key) in map(plain, tried) and not isinstance(value, Mapping):
            options = by_interface("--set and --try", "settings= and tune=")
            message = f"The setting {key} is in both {options}. Leave it out of one."
            raise UnusedOptions(message, [f"settings.{key}"])


def _given_to(
    method: Method, settings: Mapping[str, Any], candidates: Candidates
) -> Iterator[_Given]:
    for setting in candidates:
        yield _Given("tune", setting, setting)
    own = {plain(name): name for name in method.get_params(deep=False)}
    for key, value in settings.items():
        name, _, layer = key.partition(".")
        if plain(name) not in own:
            continue
        if isinstance(value, Mapping):
            for one in value:
                yield _Given("settings", f"{key}.{one}", own[plain(name)], one)
        else:
            yield _Given("settings", key, own[plain(name)], layer or OTHERS)


def _why_unused(given: _Given, method: Method, unused: Reasons) -> str | None:
    """A setting for all layers is used if it is used for any that has no value of its own."""
    names = method.schema_.names
    if not any(given.setting in unused[name] for name in names):
        return None
    value = getattr(method, given.setting)
    if given.layer != OTHERS:
        names = [find_name(given.layer, names, "layer", "the layers")]
    elif isinstance(value, Mapping):
        names = [name for name in names if plain(name) not in map(plain, value)]
    # A numeric layer's reason says more than that another layer holds classes.
    names = sorted(names, key=lambda name: name in method.schema_.classes)
    reasons = [unused[name].get(given.setting) for name in names]
    return reasons[0] if reasons and all(reasons) else None
