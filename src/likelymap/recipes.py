"""A run's options as a TOML file or a command line. Importing this costs nothing."""

import os
import tomllib
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

from likelymap.errors import InputError

Recipe = dict[str, Any]  # by the command line's names, with _ for -

ARGUMENTS = ("model", "records", "before", "after", "layers")
PLACES = (*ARGUMENTS, "output", "area", "target_group", "effort", "baseline", "carry_over")


def read_recipe(path: Path) -> Recipe:
    """Paths in the file count from its own folder."""
    if not path.is_file():
        raise InputError(f"There is no file {path}. Check its path.")
    try:
        recipe = tomllib.loads(path.read_text(encoding="utf-8-sig"))
    except (OSError, ValueError) as error:
        raise InputError(
            f"{path} cannot be read ({error}). Save it as UTF-8, with text in quotes, and / in "
            "paths."
        ) from None
    recipe = {key.strip().lower().replace("-", "_"): value for key, value in recipe.items()}
    for key in recipe.keys() & set(PLACES):
        names = list(map(str, _as_list(recipe[key])))
        recipe[key] = [
            name if ":" in name or name[:1] in "/~" else path.parent / name for name in names
        ]
    return recipe


def seen_from(recipe: Recipe, folder: Path) -> Recipe:
    """With its paths as text, counted from a folder where they can be."""

    def seen(value: Any) -> Any:
        if isinstance(value, Path):
            with suppress(ValueError):  # another drive has no way there
                value = Path(os.path.relpath(value.parent.resolve() / value.name, folder.resolve()))
            return value.as_posix()
        return list(map(seen, value)) if isinstance(value, list) else value

    return {key: seen(value) for key, value in recipe.items()}


def as_arguments(recipe: Recipe) -> list[str]:
    words = [str(one) for key in ARGUMENTS for one in _as_list(recipe.get(key, []))]
    for key, value in recipe.items():
        option = "--" + key.replace("_", "-")
        if isinstance(value, bool):
            words += [option] * value
        elif key not in ARGUMENTS:
            words += [word for one in _as_list(value, key == "try") for word in (option, str(one))]
    return words


def _as_list(value: Any, joins_lists: bool = False) -> list[Any]:
    if not isinstance(value, Mapping):
        return value if isinstance(value, list) else [value]
    return [
        f"{name}={','.join(map(str, one)) if joins_lists and isinstance(one, list) else one}"
        for name, one in value.items()
    ]
