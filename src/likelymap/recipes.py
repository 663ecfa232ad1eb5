"""A command's options as a TOML file or a command line. Importing this costs nothing."""

import math
import os
import tomllib
from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import fields, is_dataclass
from pathlib import Path
from typing import Any

from likelymap.decoding import decode
from likelymap.errors import InputError, listing
from likelymap.spelling import flag

Recipe = dict[str, Any]  # by the command line's names, with _ for -

# Every command takes those of these that it has, in this order.
ARGUMENTS = ("model", "source", "records", "before", "after", "simulated", "start", "layers")
PLACES = (*ARGUMENTS, "output", "area", "target_group", "background_table", "effort")


def read_recipe(path: Path) -> Recipe:
    """Paths in the file count from its own folder."""
    if not path.is_file():
        raise InputError(f"There is no file {path}. Check its path.")
    try:
        recipe = tomllib.loads(decode(path.read_bytes(), path))
    except (OSError, ValueError) as error:
        raise InputError(
            f"{path} cannot be read ({error}). Put text in quotes, and use / in paths."
        ) from None
    keys = [key.strip().lower().replace("-", "_") for key in recipe]
    if twice := sorted({key for key in keys if keys.count(key) > 1}):
        raise InputError(f"{path} gives {listing(twice)} twice, spelt in two ways. Keep one.")
    recipe = dict(zip(keys, recipe.values(), strict=True))
    for key in recipe.keys() & set(PLACES):
        recipe[key] = [
            name if ":" in name or name[:1] in "/~" else path.parent / name
            for name in _words(key, recipe[key])
        ]
    return recipe


def relative_name(path: Path, folder: Path) -> str:
    """A path as text, counted from a folder if it can be."""
    with suppress(ValueError):  # another drive has no way there
        path = Path(os.path.relpath(path.parent.resolve() / path.name, folder.resolve()))
    return path.as_posix()


def describe(value: object) -> str:
    return f"a {value.__name__}" if isinstance(value, type) else " ".join(repr(value).split())


def as_plain_setting(value: Any, otherwise: Callable[[object], str] = describe) -> Any:
    """As JSON and TOML can hold it. What they cannot is put into words by ``otherwise``."""
    if is_dataclass(value) and type(value).__module__ == "likelymap.options":
        value = {field.name: getattr(value, field.name) for field in fields(value)}
    if isinstance(value, Mapping):
        return {str(key): as_plain_setting(one, otherwise) for key, one in value.items()}
    if hasattr(value, "tolist") and not isinstance(value, type):  # NumPy's arrays and numbers
        value = value.tolist()
    if isinstance(value, list | tuple | range):
        return [as_plain_setting(one, otherwise) for one in value]
    if isinstance(value, float) and not math.isfinite(value):
        return str(value)
    return value if isinstance(value, str | int | float | None) else otherwise(value)


def as_arguments(recipe: Recipe) -> list[str]:
    # Beside a source, a model is no file but an option: that of a variogram.
    arguments = ARGUMENTS[1:] if "source" in recipe else ARGUMENTS
    words = [word for key in arguments for word in _words(key, recipe.get(key, []))]
    for key, value in recipe.items():
        if value is True:
            words.append(flag(key))
        elif value is not False and key not in arguments:
            for word in _words(key, value):
                words += [flag(key), word]
    return words


def _words(key: str, value: Any) -> list[str]:
    """A word for each time that an option is given."""
    if not isinstance(value, Mapping):
        return list(map(str, value)) if isinstance(value, list) else [str(value)]
    words = []
    for name, one in value.items():
        is_choice = key == "try" and isinstance(one, list)
        words.append(f"{name}={','.join(map(str, one)) if is_choice else one}")
    return words
