"""likelymap autocorrelation"""

import zipfile
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

from likelymap.cli.console import dropped_lines
from likelymap.cli.groups import Masking, Reading, Running
from likelymap.cli.options import Seed, nodata_codes, pairs
from likelymap.errors import InputError
from likelymap.options import SEED

# The options that only some kinds of source take.
SPACE = ("neighbours", "distance", "permutations", "bands", "cutoff", "model", "sample")
READING = ("x", "y", "crs", "where", "sheet", "encoding")
TAKEN = {
    "a series": (
        *("time", "start", "end", "interpolate", "lags", "window"),
        *("experiment", "repeats", "held_out", "kind", "where", "sheet", "encoding"),
    ),
    "points": (*SPACE, *READING, "shift_within"),
    "a raster": (*SPACE, "kind", "nodata", "area"),
}


def _count(help: str, least: int = 1) -> Any:
    return Option(metavar="N", min=least, help=help)


def autocorrelation(
    source: Annotated[
        Path,
        Argument(metavar="SOURCE", help="A table of a series, records of points, or a raster."),
    ],
    running: Running,
    form: Reading,
    masking: Masking,
    column: Annotated[
        str | None, Option(metavar="NAME", help="The column or layer, if there are several.")
    ] = None,
    versus: Annotated[
        str | None, Option(metavar="NAME", help="Test its correlation with this column or raster.")
    ] = None,
    log: Annotated[bool, Option("--log", help="Study its natural logarithm.")] = False,
    surrogates: Annotated[int, _count("Write this many random stand-ins for it.", 0)] = 0,
    kind: Annotated[
        str | None,
        Option(
            metavar="NAME",
            help=(
                "Of surrogates. Series: farima (default), fgn, ar, moving-average, walk, "
                "independent or spectral. Raster: field (default) or spectral."
            ),
        ),
    ] = None,
    time: Annotated[
        str | None, Option(metavar="COLUMN", help="Series: the time, if not called year or date.")
    ] = None,
    start: Annotated[
        str | None, Option("--from", metavar="TIME", help="Series: the first time to use.")
    ] = None,
    end: Annotated[
        str | None, Option("--to", metavar="TIME", help="Series: the last time to use.")
    ] = None,
    interpolate: Annotated[
        bool, Option("--interpolate", help="Series: fill gaps and even out steps, linearly.")
    ] = False,
    lags: Annotated[int | None, _count("Series: the longest lag; 30 by default.")] = None,
    window: Annotated[
        int | None, _count("Series: steps to smooth over; at most 30 by default.")
    ] = None,
    experiment: Annotated[
        bool, Option("--experiment", help="Series: show how skilful pure noise looks on it.")
    ] = False,
    repeats: Annotated[int | None, _count("Of the experiment; 500 by default.", 2)] = None,
    held_out: Annotated[
        int | None, _count("The experiment's test values; a third by default.")
    ] = None,
    neighbours: Annotated[
        int | None, _count("Space: the nearest neighbours; 8 by default.")
    ] = None,
    distance: Annotated[
        float | None,
        Option(metavar="METRES", help="Space: neighbours are all within this instead."),
    ] = None,
    permutations: Annotated[int | None, _count("Space: for I and C; 999 by default.", 0)] = None,
    bands: Annotated[int | None, _count("Space: distance bands; 15 by default.", 3)] = None,
    cutoff: Annotated[
        float | None, Option(metavar="METRES", help="Space: where the last band ends.")
    ] = None,
    model: Annotated[
        str | None,
        Option(
            metavar="NAME", help="Space: spherical, exponential or gaussian; else the best fit."
        ),
    ] = None,
    sample: Annotated[int | None, _count("Space: most cells or points; 10,000 by default.")] = None,
    shift_within: Annotated[
        Path | None,
        Option(
            metavar="RASTER", help="Points: as surrogates, move them about where this has data."
        ),
    ] = None,
    seed: Seed = SEED,
) -> None:
    """Measure autocorrelation in a series, in points or in a raster.

    A table with coordinates is points, unless --time is given.

    Example: likelymap autocorrelation samples.csv --column zinc -o zinc/
    """
    arguments = locals() | vars(form) | vars(masking)
    where, nodata, area, output, threads = (
        form.where,
        masking.nodata,
        masking.area,
        running.output,
        running.threads,
    )
    given = {
        name: arguments[name]
        for names in TAKEN.values()
        for name in names
        if arguments[name] is not None and arguments[name] is not False
    }
    with running.working() as keywords:
        subject = _subject(source, column, given)
        _check_options(source, subject, given)
        if where:
            given["where"] = pairs("--where", where)
        given |= {"column": column, "versus": versus, "log": log, "surrogates": surrogates}
        given |= {"seed": seed, "overwrite": running.overwrite, "progress": keywords["progress"]}
        if subject == "a series":
            from likelymap.workflows.autocorrelation.time import describe_series

            summary = describe_series(source, output, **given)
        else:
            from likelymap.data.layers import open_layers
            from likelymap.data.records import read_records
            from likelymap.workflows.autocorrelation.space import describe_points, describe_raster

            reading = {key: given.pop(key) for key in (*READING, "nodata", "area") if key in given}
            if subject == "points":
                records = read_records(source, **reading)
                summary = describe_points(records, output, threads=threads, **given)
            else:
                layers = open_layers(source, nodata=nodata_codes(nodata), area=area)
                summary = describe_raster(layers, output, threads=threads, **given)
    dropped = dropped_lines(summary["records"]) if "records" in summary else []
    running.report([summary["finding"], *dropped], summary)


def _subject(source: Path, column: str | None, given: dict[str, Any]) -> str:
    from likelymap.data.raster_files import RASTER_SUFFIXES
    from likelymap.data.vector_files import VECTOR_SUFFIXES
    from likelymap.workflows.autocorrelation.time_table import has_coordinates, open_table

    suffix = source.suffix.lower()
    if suffix == ".zip" and zipfile.is_zipfile(source):
        with zipfile.ZipFile(source) as archive:
            has_shapes = any(name.lower().endswith(".shp") for name in archive.namelist())
        return "points" if has_shapes else "a raster"
    if suffix in VECTOR_SUFFIXES or given.keys() & {"x", "y"}:
        return "points"
    if source.is_dir() or suffix in RASTER_SUFFIXES:
        return "a raster"
    if "time" in given:
        return "a series"
    table, _ = open_table(source, [column], given.get("sheet"), given.get("encoding"))
    return "points" if has_coordinates(list(table.columns)) else "a series"


def _check_options(source: Path, subject: str, given: dict[str, Any]) -> None:
    hints = {"a series": ", or give --x and --y", "points": ", or give --time for a series"}
    for name in given:
        if name not in TAKEN[subject]:
            flag = {"start": "from", "end": "to"}.get(name, name).replace("_", "-")
            takers = " or ".join(kind for kind, names in TAKEN.items() if name in names)
            raise InputError(
                f"--{flag} is for {takers}, and {source.name} was read as {subject}. "
                f"Leave it out{hints.get(subject, '')}."
            )
    if {"neighbours", "distance"} <= given.keys():
        raise InputError("Choose neighbours with either --neighbours or --distance.")
    if given.keys() & {"repeats", "held_out"} and "experiment" not in given:
        raise InputError("--repeats and --held-out are for the experiment. Add --experiment.")
