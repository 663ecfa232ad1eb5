"""What it takes to repeat a command: its words, versions, and the inputs' checksums."""

import hashlib
import platform
import shlex
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from importlib.metadata import version
from pathlib import Path
from typing import Any

import rasterio

from likelymap.data.layers import Layers
from likelymap.data.opening import as_place
from likelymap.data.records import Records
from likelymap.mapping.workers import Workers
from likelymap.options import is_unset
from likelymap.recipes import Recipe, as_arguments, as_plain_setting, describe, relative_name
from likelymap.summary import Repeat

LIBRARIES = ("likelymap", "numpy", "scipy", "pandas", "scikit-learn", "numba", "rasterio", "pyproj")


@dataclass(frozen=True)
class Joined:
    """Inputs that share one word of a command, as in ``layer.tif=curve.csv``."""

    separator: str
    parts: list[Path | str | type | None]  # as ``file_of`` gives them


@dataclass(frozen=True)
class Command:
    """The command that gives some results, and the files that it reads."""

    name: str
    recipe: Recipe
    files: list[Path]
    home: Path | None = None  # where paths count from, if not the results folder
    recipe_file: Path | None = None  # the TOML file that the options came from

    @classmethod
    def of(cls, name: str, opened: Iterable[Records | Layers | None], options: Recipe) -> Command:
        """Records and layers know how they were opened. An option that is None is left out."""
        recipe: Recipe = {}
        files = []
        for one in opened:
            if one is not None:
                recipe |= one.recipe
            if isinstance(one, Layers):
                files += one.files
        recipe |= options
        recipe = {key: value for key, value in recipe.items() if not is_unset(value)}
        if "settings" in recipe:
            recipe["set"] = recipe.pop("settings")
        if isinstance(recipe.get("tune"), Mapping):
            recipe["try"] = recipe.pop("tune")
        for value in recipe.values():
            files += [one for one in _each(value) if isinstance(one, Path)]
        return cls(name, recipe, [path.absolute() for path in files])

    def also_reading(self, files: Iterable[Path]) -> Command:
        """With files that no option names on its own, such as those in a folder."""
        return replace(self, files=[*self.files, *(path.absolute() for path in files)])

    def read_from(self, recipe_file: str | Path | None) -> Command:
        return replace(self, recipe_file=Path(recipe_file).absolute() if recipe_file else None)

    def repeat(self, folder: Path, workers: Workers) -> Repeat:
        """Paths count from the results folder. There is no command if some input was no file."""
        home = self.home or folder
        in_memory = []

        def in_words(value: object) -> str:
            if isinstance(value, Path):
                return relative_name(value, home)
            if isinstance(value, Joined):
                return value.separator.join(map(in_words, value.parts))
            in_memory.append(value)
            return describe(value)

        settings = as_plain_setting(self.recipe, in_words)
        for value in settings.values():
            if isinstance(value, dict):  # TOML has no word for None, and --set reads this one
                value.update({name: _with_none_as_text(one) for name, one in value.items()})
        words = ["likelymap", *self.name.split(), *as_arguments(settings), "-o", "again"]
        files = [path for path in dict.fromkeys(self.files) if path.is_file()]
        names = [relative_name(path, home) for path in files]
        versions = {name: version(name) for name in LIBRARIES}
        return {
            "command": None if in_memory else shlex.join(words),
            "settings": settings,
            "versions": versions
            | {"GDAL": rasterio.__gdal_version__, "Python": platform.python_version()},
            "sha256": dict(zip(names, workers.each("Checksums", _sha256, files), strict=True)),
        }


def file_of(source: object) -> Path | str | type | None:
    """For an option's value: the one file behind an input, or else its type."""
    if source is None:
        return None
    if isinstance(source, Records) and source.file and not source.recipe.get("where"):
        source = source.file
    return as_place(source)


def _each(value: object) -> list[object]:
    return value if isinstance(value, list) else [value]


def _with_none_as_text(value: Any) -> Any:
    if isinstance(value, dict):
        return {name: _with_none_as_text(one) for name, one in value.items()}
    if isinstance(value, list):
        return list(map(_with_none_as_text, value))
    return "None" if value is None else value


def _sha256(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()
