"""Options that mean the same in every command."""

import ast
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

from likelymap.errors import InputError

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
Area = Annotated[Path | None, Option(metavar="POLYGONS", help="Work only inside these polygons.")]
Where = Annotated[
    list[str] | None,
    Option(metavar="COLUMN=VALUE", help="Only records that match. Repeated, all must hold."),
]
X = Annotated[str | None, Option("--x", metavar="COLUMN", help="The longitude or easting.")]
Y = Annotated[str | None, Option("--y", metavar="COLUMN", help="The latitude or northing.")]
Crs = Annotated[
    str | None,
    Option("--crs", metavar="CRS", help="The records' coordinate system, as in EPSG:4326."),
]
Sheet = Annotated[
    str | None, Option(metavar="NAME", help="The records' sheet or layer, if the file has several.")
]
Encoding = Annotated[
    str | None, Option(metavar="NAME", help="The records' text encoding, as in cp1250.")
]
Outputs = Annotated[
    list[str] | None, Option(metavar="A,B,C", help="Only these maps; also usual, or all.")
]
Response = Annotated[
    str | None,
    Option(metavar="COLUMN", help="What to predict. Left out, the records are presences."),
]
FoldScheme = Annotated[
    str,
    Option(
        "--folds",
        metavar="NAME",
        help=(
            "knndm, random, loo, buffer, nndm, cluster, group, blocks, hexagons, predictors, "
            "time, space-time, forward, or a column of the records."
        ),
    ),
]
FoldCount = Annotated[int, Option(metavar="N", help="How many folds.")]
FoldSize = Annotated[
    float | None,
    Option(metavar="METRES", help="Of blocks or buffers; by default from a variogram."),
]
Group = Annotated[str | None, Option(metavar="COLUMN", help="What group folds keep together.")]
Time = Annotated[str | None, Option(metavar="COLUMN", help="The year or date, for folds in time.")]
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
Overwrite = Annotated[bool, Option("--overwrite", help="Replace earlier results in the folder.")]
Quiet = Annotated[bool, Option("--quiet", "-q", help="Print nothing but errors.")]


def pairs(option: str, given: list[str] | None) -> list[tuple[str, str]]:
    """Each NAME=VALUE as a pair."""
    split = [text.partition("=") for text in given or ()]
    for name, sign, _ in split:
        if not sign:
            raise InputError(f"{option} takes NAME=VALUE, and '{name}' has no '='.")
    return [(name.strip(), value.strip()) for name, _, value in split]


def python_value(text: str) -> Any:
    """A number, list, true, false or none; anything else is text."""
    try:
        return ast.literal_eval(text.capitalize() if text.isalpha() else text)
    except (ValueError, SyntaxError):
        return text


def nodata_codes(given: list[str] | None) -> dict[str, float | None]:
    codes = {name: python_value(value) for name, value in pairs("--nodata", given)}
    for name, code in codes.items():
        if not isinstance(code, int | float | None):
            raise InputError(f"--nodata {name} takes a number or 'none', not '{code}'.")
    return codes
