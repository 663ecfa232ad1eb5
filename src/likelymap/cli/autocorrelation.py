"""likelymap autocorrelation"""

from dataclasses import dataclass, fields
from pathlib import Path
from typing import Annotated

from typer import Argument, Option
from typer.models import OptionInfo

from likelymap.cli.arguments import Seed
from likelymap.cli.console import dropped_lines
from likelymap.cli.groups import Judging, Reading, Running
from likelymap.errors import InputError
from likelymap.options import SEED
from likelymap.spelling import flag

Count = int | None
Text = str | None
SERIES, POINTS, RASTER = "a series", "points", "a raster"
KINDS = (
    "Of surrogates. Series: farima (default), fgn, ar, moving-average, walk, independent or "
    "spectral. Raster: field (default) or spectral."
)


def _count(help: str, least: int = 1) -> OptionInfo:
    return Option(metavar="N", min=least, help=help)


def _value(metavar: str, help: str) -> OptionInfo:
    return Option(metavar=metavar, help=help)


@dataclass
class Variable:
    column: Annotated[Text, _value("NAME", "The column or layer, if there are several.")] = None
    versus: Annotated[Text, _value("NAME", "Test its correlation with this column or raster.")] = (
        None
    )
    log: Annotated[bool, Option("--log", help="Study its natural logarithm.")] = False
    surrogates: Annotated[int, _count("Write this many random stand-ins for it.", 0)] = 0
    seed: Seed = SEED


@dataclass
class Series:
    kind: Annotated[Text, _value("NAME", KINDS)] = None
    time: Annotated[Text, _value("COLUMN", "Series: the time, if not called year or date.")] = None
    start: Annotated[
        Text, Option("--from", metavar="TIME", help="Series: the first time to use.")
    ] = None
    end: Annotated[Text, Option("--to", metavar="TIME", help="Series: the last time to use.")] = (
        None
    )
    interpolate: Annotated[
        bool, Option("--interpolate", help="Series: fill gaps and even out steps, linearly.")
    ] = False
    lags: Annotated[Count, _count("Series: the longest lag; 30 by default.")] = None
    window: Annotated[Count, _count("Series: steps to smooth over; at most 30 by default.")] = None
    experiment: Annotated[
        bool, Option("--experiment", help="Series: show how skilful pure noise looks on it.")
    ] = False
    repeats: Annotated[Count, _count("Of the experiment; 500 by default.", 2)] = None
    held_out: Annotated[Count, _count("The experiment's test values; a third by default.")] = None


@dataclass
class Space:
    neighbours: Annotated[Count, _count("Space: the nearest neighbours; 8 by default.")] = None
    distance: Annotated[
        float | None, _value("METRES", "Space: neighbours are all within this instead.")
    ] = None
    permutations: Annotated[Count, _count("Space: for I and C; 999 by default.", 0)] = None
    bands: Annotated[Count, _count("Space: distance bands; 15 by default.", 3)] = None
    cutoff: Annotated[float | None, _value("METRES", "Space: where the last band ends.")] = None
    model: Annotated[
        Text, _value("NAME", "Space: spherical, exponential or gaussian; else the best fit.")
    ] = None
    sample: Annotated[Count, _count("Space: most cells or points; 10,000 by default.")] = None
    shift_within: Annotated[
        Path | None, _value("RASTER", "Points: as surrogates, move them about where this has data.")
    ] = None


def _names(*groups: type) -> set[str]:
    return {field.name for group in groups for field in fields(group)}


TAKEN = {
    SERIES: _names(Series, Reading) - {"x", "y", "crs"},
    POINTS: _names(Space, Reading),
    RASTER: (_names(Space, Judging) - {"shift_within"}) | {"kind"},
}


def autocorrelation(
    sources: Annotated[
        list[Path],
        Argument(metavar="SOURCE...", help="A table of a series, records of points, or rasters."),
    ],
    variable: Variable,
    series: Series,
    space: Space,
    reading: Reading,
    masking: Judging,
    running: Running,
) -> None:
    """Measure autocorrelation in a series, in points or in a raster.

    A table with coordinates is points, unless --time is given.

    Example: likelymap autocorrelation samples.csv --column zinc -o zinc/
    """
    from likelymap.workflows.autocorrelation.space import describe_points, describe_raster
    from likelymap.workflows.autocorrelation.time import describe_series

    source = sources[0]
    with running.working() as keywords:
        subject = _subject(source, variable.column, series.time, reading)
        if len(sources) > 1 and subject != RASTER:
            raise InputError(f"{source.name} was read as {subject}. Give no other source with it.")
        _check_options(source, subject, list(_given(series, space, reading, masking)))
        keywords |= vars(variable) | _given(series, space)
        if subject == SERIES:
            del keywords["threads"]
            keywords |= _given(reading) | {"where": reading.keywords["where"]}
            summary = describe_series(source, **keywords)
        elif subject == POINTS:
            summary = describe_points(reading.read(source), **keywords)
        else:
            summary = describe_raster(masking.open(list(map(str, sources))), **keywords)
    dropped = dropped_lines(summary["records"]) if "records" in summary else []
    running.report([summary["finding"], *dropped], summary)


def _given(*groups: object) -> dict[str, object]:
    options = [pair for group in groups for pair in vars(group).items()]
    return {name: value for name, value in options if value is not None and value is not False}


def _subject(source: Path, column: Text, time: Text, reading: Reading) -> str:
    from likelymap.data.file_kinds import Kind, kind_of
    from likelymap.data.raster_files import RASTER_SUFFIXES
    from likelymap.data.vector_files import is_vector_file
    from likelymap.workflows.autocorrelation.time_table import (
        SeriesOptions,
        has_coordinates,
        open_table,
    )

    suffix = source.suffix.lower()
    may_be_points = not source.is_dir() and time is None
    if is_vector_file(source) or (may_be_points and (reading.x or reading.y)):
        return POINTS
    if (
        source.is_dir()
        or suffix in RASTER_SUFFIXES
        or (suffix == ".zip" and kind_of(source) == Kind.LAYERS)
    ):
        return RASTER
    if time is not None:
        return SERIES
    options = SeriesOptions(column, sheet=reading.sheet, encoding=reading.encoding)
    table, _ = open_table(source, options)
    return POINTS if has_coordinates(list(table)) else SERIES


def _check_options(source: Path, subject: str, given: list[str]) -> None:
    hints = {SERIES: ", or give --x and --y", POINTS: ", or give --time for a series", RASTER: ""}
    for name in given:
        if name not in TAKEN[subject]:
            option = flag({"start": "from", "end": "to"}.get(name, name))
            takers = " or ".join(kind for kind, names in TAKEN.items() if name in names)
            hint = "" if option in hints[subject] else hints[subject]
            raise InputError(
                f"{option} is for {takers}, and {source.name} was read as {subject}. "
                f"Leave it out{hint}."
            )
