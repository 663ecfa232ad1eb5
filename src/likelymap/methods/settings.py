"""Checks on a method's settings, with messages that name the setting and what it takes."""

import inspect
from collections.abc import Collection, Mapping, Sequence
from numbers import Integral, Real
from typing import Any

from sklearn.base import BaseEstimator, clone

from likelymap.data.names import find_name, plain
from likelymap.errors import InputError, listing

OTHERS = "*"  # in a setting by layer, all the layers that are not named


def check_number(
    method: BaseEstimator, name: str, least: float, most: float, whole: bool = False
) -> None:
    value = getattr(method, name)
    is_number = isinstance(value, Integral if whole else Real) and not isinstance(value, bool)
    if not (is_number and least <= value <= most):
        kind = "a whole number" if whole else "a number"
        raise InputError(
            f"The setting {name} takes {kind} from {least:,} to {most:,}, not {value!r}."
        )


def check_choice(method: BaseEstimator, **choices: Sequence[object]) -> None:
    for name, allowed in choices.items():
        value = getattr(method, name)
        if value not in allowed:
            raise InputError(f"The setting {name} takes one of {listing(allowed)}, not {value!r}.")


def for_each_layer(setting: Any, names: Sequence[str], default: object) -> dict[str, Any]:
    """A setting given for all layers alike, or as a dict for some, with "*" for the rest."""
    if not isinstance(setting, Mapping):
        return dict.fromkeys(names, setting)
    refuse_spelt_twice(setting)
    given = {
        find_name(name, names, "layer", "the layers"): value
        for name, value in setting.items()
        if name != OTHERS
    }
    return dict.fromkeys(names, setting.get(OTHERS, default)) | given


def refuse_spelt_twice(values: Mapping[str, Any]) -> None:
    """Names are matched in any case, so of two spellings one would be lost."""
    first: dict[str, str] = {}
    for name, value in values.items():
        earlier = first.setdefault(plain(name), name)
        if earlier != name and repr(values[earlier]) != repr(value):
            raise InputError(f"{earlier} and {name} are one name, with two values. Keep one.")


def with_layer(method: BaseEstimator, setting: str, layer: str, value: object) -> dict[str, object]:
    """A setting with a new value for a layer, or for the OTHERS. The rest keep what they had."""
    earlier = method.get_params()[setting]
    if not isinstance(earlier, dict):
        usual = inspect.signature(type(method)).parameters.get(setting)
        earlier = {} if usual is None or earlier == usual.default else {OTHERS: earlier}
    return earlier | {layer: value}


def with_settings(method: BaseEstimator, settings: Mapping[str, object]) -> BaseEstimator:
    """An unfitted copy. A setting for all layers leaves those that were given their own."""
    earlier = method.get_params()
    merged = dict(settings)
    for key, value in settings.items():
        if "__" not in key and isinstance(earlier[key], dict) and not isinstance(value, Mapping):
            merged[key] = with_layer(method, key, OTHERS, value)
    return clone(method).set_params(**merged)


def without_layers(method: BaseEstimator, dropped: Collection[str]) -> BaseEstimator:
    """An unfitted copy that has no settings for layers that it will not see."""
    gone = set(map(plain, dropped))
    narrowed = {
        key: {name: one for name, one in value.items() if plain(name) not in gone}
        for key, value in method.get_params().items()
        if isinstance(value, Mapping)
    }
    return clone(method).set_params(**narrowed)
