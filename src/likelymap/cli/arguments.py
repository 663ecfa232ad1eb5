"""Options that mean the same in every command."""

import ast
from collections.abc import Callable
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

from likelymap.errors import InputError
from likelymap.options import FoldOptions

RecordsFile = Annotated[
    Path, Argument(metavar="RECORDS", help="A table, a workbook or a vector file, zipped or not.")
]
ModelFile = Annotated[Path, Argument(metavar="MODEL", help="A model.likelymap from a run.")]
LayerFiles = Annotated[
    list[str], Argument(metavar="LAYERS...", help="Rasters: files, folders or zips.")
]
Folder = Annotated[
    Path, Option("--output", "-o", metavar="DIR", help="The folder for the results.")
]
Use = Annotated[list[str] | None, Option(metavar="A,B,C", help="Only these layers.")]
Categorical = Annotated[
    list[str] | None, Option(metavar="NAME", help="A layer whose values are class codes.")
]
Nodata = Annotated[
    list[str] | None,
    Option(metavar="NAME=VALUE", help="A layer's code for no data, or 'none' if it has none."),
]
Match = Annotated[
    list[str] | None,
    Option(metavar="MODEL_NAME=NEW_NAME", help="The layer that stands for one of the model's."),
]
Crs = Annotated[
    str | None,
    Option("--crs", metavar="CRS", help="The records' coordinate system, as in EPSG:4326."),
]
Outputs = Annotated[
    list[str] | None, Option(metavar="A,B,C", help="Only these maps; also usual, or all.")
]
FoldCount = Annotated[
    int | None, Option(metavar="N", help=f"How many folds; {FoldOptions.fold_count} by default.")
]
Seed = Annotated[int, Option(metavar="N", min=0, help="The same seed gives the same result.")]
Threads = Annotated[int | None, Option(metavar="N", help="All available cores by default.")]
Scheduler = Annotated[
    str | None, Option(metavar="ADDRESS", help="Work on this Dask scheduler's cluster.")
]
IgnoreRanges = Annotated[
    bool, Option("--ignore-ranges", help="Go on although layers seem to be in other units.")
]
Task = Annotated[
    str | None,
    Option(
        metavar="NAME",
        help="presence-only, presence-absence, classes or quantity, if the response misleads.",
    ),
]
Settings = Annotated[
    list[str] | None,
    Option("--set", metavar="NAME=VALUE", help="A method's setting, by its Python name."),
]
Quiet = Annotated[bool, Option("--quiet", "-q", help="Print nothing but errors.")]
Everywhere = Annotated[
    bool, Option("--everywhere", help="Map all of the layers, and not only the run's study area.")
]


def pairs(option: str, given: list[str] | None) -> list[tuple[str, str]]:
    """Each NAME=VALUE as a pair."""
    split = [text.partition("=") for text in given or ()]
    for name, sign, _ in split:
        if not sign:
            raise InputError(f"{option} takes NAME=VALUE, and '{name}' has no '='.")
    return [(name.strip(), value.strip()) for name, _, value in split]


def matches(given: list[str] | None) -> dict[str, str]:
    return named_values("--match", given, str)


def python_value(text: str) -> Any:
    """A number, list, true, false or none; anything else is text."""
    try:
        return ast.literal_eval(text.capitalize() if text.isalpha() else text)
    except ValueError, SyntaxError:
        return text


def python_values(text: str) -> list[Any]:
    """Those between commas, which may themselves be lists."""
    values = python_value(f"[{text}]")
    return values if isinstance(values, list) else list(map(python_value, text.split(",")))


def named_values[Value](
    option: str, given: list[str] | None, parse: Callable[[str], Value]
) -> dict[str, Value]:
    """Each NAME=VALUE. Names are matched in any case, and none may have two values."""
    first: dict[str, str] = {}
    for name, text in pairs(option, given):
        earlier = first.setdefault(name.casefold(), text)
        if earlier != text and parse(earlier) != parse(text):
            raise InputError(f"{option} gives {name} twice, as {earlier} and {text}. Keep one.")
    return {name: parse(text) for name, text in pairs(option, given)}


def settings_of(option: str, given: list[str] | None) -> dict[str, Any]:
    return named_values(option, given, python_value)


def nodata_codes(given: list[str] | None) -> dict[str, float | None]:
    codes = settings_of("--nodata", given)
    for name, code in codes.items():
        if not isinstance(code, int | float | None):
            raise InputError(f"--nodata {name} takes a number or 'none', not '{code}'.")
    return codes
