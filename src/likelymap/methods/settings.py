"""Checks on a method's settings, with messages that name the setting and what it takes."""

from collections.abc import Collection, Mapping, Sequence
from numbers import Integral, Real
from typing import Any

from sklearn.base import clone

from likelymap.data.names import find_name, plain
from likelymap.errors import InputError, listing

OTHERS = "*"


def check_number(method: Any, name: str, least: float, most: float, whole: bool = False) -> None:
    value: Any = getattr(method, name)
    is_number = isinstance(value, Integral if whole else Real) and not isinstance(value, bool)
    if not (is_number and least <= value <= most):
        kind = "a whole number" if whole else "a number"
        raise InputError(
            f"The setting {name} takes {kind} from {least:,} to {most:,}, not {value!r}."
        )


def check_choice(method: Any, **choices: Sequence[Any]) -> None:
    for name, allowed in choices.items():
        if (value := getattr(method, name)) not in allowed:
            raise InputError(f"The setting {name} takes one of {listing(allowed)}, not {value!r}.")


def for_each_layer(setting: Any, names: Sequence[str], default: Any) -> dict[str, Any]:
    """A setting given for all layers alike, or as a dict for some, with "*" for the rest."""
    if not isinstance(setting, Mapping):
        return dict.fromkeys(names, setting)
    given = {
        find_name(name, names, "layer", "the layers"): value
        for name, value in setting.items()
        if name != OTHERS
    }
    return dict.fromkeys(names, setting.get(OTHERS, default)) | given


def with_settings(method: Any, settings: Mapping[str, Any]) -> Any:
    """An unfitted copy. A setting for all layers leaves those that were given their own."""
    earlier = method.get_params()
    merged = {
        key: earlier[key] | {OTHERS: value}
        for key, value in settings.items()
        if "__" not in key and isinstance(earlier[key], dict) and not isinstance(value, Mapping)
    }
    return clone(method).set_params(**{**settings, **merged})


def without_layers(method: Any, dropped: Collection[str]) -> Any:
    """An unfitted copy that has no settings for layers that it will not see."""
    gone = set(map(plain, dropped))
    narrowed = {
        key: {name: one for name, one in value.items() if plain(name) not in gone}
        for key, value in method.get_params().items()
        if isinstance(value, Mapping)
    }
    return clone(method).set_params(**narrowed)
