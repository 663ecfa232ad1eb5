"""Checks on a method's settings, with messages that name the setting and what it takes."""

from collections.abc import Mapping, Sequence
from numbers import Integral, Real
from typing import Any

from likelymap.data.names import find_name
from likelymap.errors import InputError, listing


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
    """A setting that is given for all layers alike, or as a dict for some of them."""
    if not isinstance(setting, Mapping):
        return dict.fromkeys(names, setting)
    given = {
        find_name(name, names, "layer", "the layers"): value for name, value in setting.items()
    }
    return dict.fromkeys(names, default) | given
