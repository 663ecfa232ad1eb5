"""Options that several commands share, each group declared once.

A command takes a group as one parameter, and its fields are named as the library's keywords.
"""

import inspect
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, fields, is_dataclass
from functools import wraps
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Option

from likelymap.cli.arguments import (
    Categorical,
    Crs,
    FoldCount,
    Folder,
    Match,
    Nodata,
    Quiet,
    Task,
    Threads,
    Use,
    matches,
    nodata_codes,
    pairs,
)
from likelymap.cli.console import refusing, say, showing_progress
from likelymap.errors import InputError, listing
from likelymap.options import given_among
from likelymap.spelling import flag

if TYPE_CHECKING:
    from likelymap.data.layers import Layers
    from likelymap.data.records import Records
    from likelymap.summary import Notes

Texts = list[str] | None


def with_groups(function: Callable[..., None]) -> Callable[..., None]:
    """Typer sees each group's fields as options, and the function gets the groups."""
    groups: dict[str, Any] = {}
    parameters: list[inspect.Parameter] = []
    for parameter in inspect.signature(function).parameters.values():
        if is_dataclass(parameter.annotation):
            groups[parameter.name] = parameter.annotation
            parameters += inspect.signature(groups[parameter.name]).parameters.values()
        else:
            parameters.append(parameter)

    @wraps(function)
    def command(**given: Any) -> None:
        with refusing():
            for name, group in groups.items():
                given[name] = group(*(given.pop(field.name) for field in fields(group)))
            function(**given)

    flat = [parameter.replace(kind=parameter.KEYWORD_ONLY) for parameter in parameters]
    vars(command)["__signature__"] = inspect.Signature(flat)
    command.__annotations__ = {parameter.name: parameter.annotation for parameter in flat}
    return command


def refuse_unused(group: object, lacking: str) -> None:
    if given := listing(map(flag, given_among(vars(group)))):
        raise InputError(f"No {lacking} were given, so leave out {given}.")


@dataclass
class Target:
    response: Annotated[
        str | None,
        Option(metavar="COLUMN", help="What to predict. Left out, the records are presences."),
    ] = None
    task: Task = None


@dataclass
class Reading:
    """How to read records."""

    where: Annotated[
        Texts,
        Option(metavar="COLUMN=VALUE", help="Only records that match. Repeated, all must hold."),
    ] = None
    x: Annotated[str | None, Option("--x", metavar="COLUMN", help="The longitude or easting.")] = (
        None
    )
    y: Annotated[str | None, Option("--y", metavar="COLUMN", help="The latitude or northing.")] = (
        None
    )
    crs: Crs = None
    sheet: Annotated[
        str | None,
        Option(metavar="NAME", help="The records' sheet or layer, if there are several."),
    ] = None
    encoding: Annotated[
        str | None, Option(metavar="NAME", help="The records' text encoding, as in cp1250.")
    ] = None

    @property
    def keywords(self) -> dict[str, Any]:
        return vars(self) | {"where": pairs("--where", self.where)}

    def read(self, path: str | Path, needs_places: bool = True) -> Records:
        from likelymap.data.record_files import read_records

        return read_records(path, needs_places=needs_places, **self.keywords)


@dataclass
class Screening(Reading):
    """How to read records that a model is to learn from."""

    keep_uncertain: Annotated[
        bool,
        Option("--keep-uncertain", help="Also use records that are uncertain by over five cells."),
    ] = False
    keep_fossils: Annotated[bool, Option("--keep-fossils", help="Also use fossils.")] = False


@dataclass
class Masking:
    """How to open any layers."""

    nodata: Nodata = None
    area: Annotated[
        Path | None, Option(metavar="POLYGONS", help="Work only inside these polygons.")
    ] = None

    @property
    def keywords(self) -> dict[str, Any]:
        return vars(self) | {"nodata": nodata_codes(self.nodata)}

    def open(self, paths: list[str], **more: Any) -> Layers:
        from likelymap.data.opening import open_layers

        return open_layers(paths, **self.keywords, **more)

    def open_any(self, paths: Texts, **more: Any) -> Layers | None:
        if not paths:
            refuse_unused(self, "layers")
        return self.open(paths, **more) if paths else None


@dataclass
class Matching(Masking):
    """How to open layers that a fitted model chooses among."""

    match: Match = None

    @property
    def keywords(self) -> dict[str, Any]:
        return super().keywords | {"match": matches(self.match)}


@dataclass
class Judging(Masking):
    """How to open layers that no model speaks for."""

    continuous: Annotated[
        Texts,
        Option(
            metavar="NAME", help="A plain quantity, though it looks like classes or directions."
        ),
    ] = None


@dataclass
class Opening(Judging):
    """The same, where a command has no other choice of layers."""

    use: Use = None
    categorical: Categorical = None


@dataclass
class Folding:
    folds: Annotated[
        str | None,
        Option(
            "--folds",
            metavar="NAME",
            help="knndm (the default), random, loo, buffer, nndm, cluster, group, blocks, "
            "hexagons, predictors, time, space-time, forward, or a column of the records.",
        ),
    ] = None
    fold_count: FoldCount = None
    fold_size: Annotated[
        float | None,
        Option(metavar="METRES", help="Of blocks or buffers; by default from a variogram."),
    ] = None
    group: Annotated[
        str | None, Option(metavar="COLUMN", help="What group folds keep together.")
    ] = None
    time: Annotated[
        str | None, Option(metavar="COLUMN", help="The year or date, for folds in time.")
    ] = None


@dataclass
class Running:
    """Where results go, and how the work is done and shown."""

    output: Folder
    threads: Threads = None
    overwrite: Annotated[
        bool,
        Option("--overwrite", help="Replace earlier results. Any that you edited are kept aside."),
    ] = False
    quiet: Quiet = False

    @contextmanager
    def working(self) -> Iterator[dict[str, Any]]:
        """Gives the keywords that every workflow takes."""
        with showing_progress(self.quiet) as progress:
            yield {
                "folder": self.output,
                "threads": self.threads,
                "overwrite": self.overwrite,
                "progress": progress,
            }

    def report(self, lines: list[str], summary: Notes, more_notes: Iterable[str] = ()) -> None:
        """Print the findings, the notes, and where the report is."""
        if not self.quiet:
            notes = [f"Note:    {note}" for note in (*summary["notes"], *more_notes)]
            say("\n".join([*lines, *notes, f"Report:  {self.output / 'report.html'}"]))
