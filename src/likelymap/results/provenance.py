"""What it takes to repeat a run: the command, its settings, versions, and the inputs' checksums."""

import hashlib
import inspect
import platform
import shlex
from collections.abc import Callable, Iterable, Mapping
from importlib.metadata import version
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import rasterio

from likelymap.mapping.workers import Workers
from likelymap.recipes import Recipe, as_arguments, seen_from

LIBRARIES = ("likelymap", "numpy", "scipy", "pandas", "scikit-learn", "numba", "rasterio", "pyproj")
# These change how a run goes, and not what it gives.
INCIDENTAL = ("threads", "progress", "scheduler", "overwrite")


def recipe_of(function: Callable[..., Any], options: Mapping[str, Any]) -> Recipe:
    """The options that differ from a function's defaults, by the command line's names."""
    usual = {name: one.default for name, one in inspect.signature(function).parameters.items()}
    recipe = {}
    for name, value in options.items():
        if name not in INCIDENTAL and (
            type(value) is not type(usual.get(name)) or value != usual.get(name)
        ):
            is_grid = name == "tune" and isinstance(value, Mapping)
            recipe["try" if is_grid else "set" if name == "settings" else name] = value
    return recipe


def file_of(source: Any) -> Any:
    """The file behind an input, or else its type."""
    file = None if isinstance(source, pd.DataFrame) else getattr(source, "file", source)
    return Path(file).absolute() if isinstance(file, str | Path) else type(source)


def how_to_repeat(
    command: str, recipe: Recipe, folder: Path, files: Iterable[Path], workers: Workers
) -> dict[str, Any]:
    """Paths count from the results folder. There is no command if some input was never a file."""
    strangers: list[Any] = []

    def plain(value: Any) -> Any:
        if isinstance(value, Mapping):
            return {str(key): plain(one) for key, one in value.items()}
        if isinstance(value, list | tuple | np.ndarray):
            return list(map(plain, value))
        value = value.item() if isinstance(value, np.generic) else value
        if not isinstance(value, str | int | float | None):
            strangers.append(value)
            return (
                f"a {value.__name__}" if isinstance(value, type) else " ".join(repr(value).split())
            )
        return (
            value
            if isinstance(value, str | int) or (value is not None and np.isfinite(value))
            else str(value)
        )

    given = {
        key: value
        for key, value in recipe.items()
        if not (value is None or (isinstance(value, list | dict) and not value))
    }
    settings = plain(seen_from(given, folder))
    files = [path for path in dict.fromkeys(files) if path.is_file()]
    names = seen_from({"files": [path.absolute() for path in files]}, folder)["files"]
    return {
        "command": None
        if strangers
        else shlex.join(["likelymap", *command.split(), *as_arguments(settings), "-o", "again"]),
        "settings": settings,
        "versions": {name: version(name) for name in LIBRARIES}
        | {"GDAL": rasterio.__gdal_version__, "Python": platform.python_version()},
        "sha256": dict(zip(names, workers.each("Checksums", _sha256, files), strict=True)),
    }


def _sha256(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()
