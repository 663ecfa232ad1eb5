"""likelymap gms"""

import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Option, Typer, echo

from likelymap.cli.arguments import Quiet, Seed, Threads
from likelymap.cli.command import Command
from likelymap.cli.console import refusing, say, showing_progress
from likelymap.errors import InputError
from likelymap.options import SEED

if TYPE_CHECKING:
    from likelymap.exchange.gms.lines import Input
    from likelymap.mapping.workers import Workers

gms = Typer(
    name="gms",
    no_args_is_help=True,
    rich_markup_mode=None,
    help="The steps of the GARP Modelling System, run in the working directory.",
)

LAYER_HELP = "1 reads points, 2 describes an ARC grid, 3 reads one."

Data = Annotated[
    Path | None,
    Option("-data", metavar="DIR", help="Where files lie that are not here, as Datadir."),
]
File = Annotated[
    Path | None, Option("-file", metavar="FILE", help="Read this in place of standard input.")
]
RulesFile = Annotated[
    Path | None, Option("-file", metavar="FILE", help="Other rules than 'rules', such as prelim.")
]


@contextmanager
def working(threads: int | None, quiet: bool) -> Iterator[Workers]:
    from likelymap.mapping.workers import Workers

    with refusing(), showing_progress(quiet) as progress:
        yield Workers(threads, progress)


def _input(file: Path | None, folder: Path | None) -> Input:
    from likelymap.exchange.gms.files import find
    from likelymap.exchange.gms.lines import Input

    if file is not None:
        return Input.of(find(file, folder))
    if sys.stdin.isatty():
        raise InputError("There is nothing to read. Pipe it in, or name it with -file.")
    return Input("standard input", sys.stdin.buffer.read())


def _output(content: bytes) -> None:
    # Bytes bypass the text layer, which on Windows would turn byte 10 into two.
    echo(content, nl=False)


def _tell(lines: list[str], quiet: bool) -> None:
    if not quiet:
        say("\n".join(lines), error=True)


@gms.command(cls=Command)
def rasteriz(
    file: File = None,
    every: Annotated[bool, Option("-all", help="A layer for every variable.")] = False,
    layer: Annotated[int, Option("-layer", metavar="N", min=1, max=3, help=LAYER_HELP)] = 1,
    variable: Annotated[
        int | None,
        Option("-variable", metavar="N", help="Make this variable's layer; 0 by default."),
    ] = None,
    data: Data = None,
    threads: Threads = None,
    quiet: Quiet = False,
) -> None:
    """Turn points or an ARC grid into layer00, or into all layers.

    Example: likelymap gms rasteriz -all -file data
    """
    with working(threads, quiet):
        from likelymap.exchange.gms.arc_grids import ArcGrid
        from likelymap.exchange.gms.coverages import rasterize_points
        from likelymap.exchange.gms.parameters import data_folder, read_parameters

        if every and (layer > 1 or variable is not None):
            raise InputError("-all is for points, and takes every variable. Leave it out.")
        if layer == 2:
            if variable is not None:
                raise InputError(
                    "-layer 2 makes no layer, so leave out -variable, or use -layer 3."
                )
            grid = ArcGrid.read(_input(file, data and data_folder(data)))
            _output("\n".join([*grid.describe(), ""]).encode())
            return
        parameters = read_parameters(data)
        source = _input(file, parameters.folder)
        if every and parameters.variables:
            chosen = list(parameters.variables.values())
        else:
            chosen = [parameters.variable(variable or 0)]
        if layer == 3:
            _tell(ArcGrid.read(source).rasterize(parameters, chosen[0]), quiet)
        else:
            _tell(rasterize_points(source, parameters, chosen), quiet)


@gms.command(cls=Command)
def presampl(
    proportional: Annotated[
        bool, Option("-prop", help="Keep the classes' proportions, in place of equal shares.")
    ] = False,
    no_replace: Annotated[bool, Option("-noreplace", help="Draw no record twice.")] = False,
    resamples: Annotated[
        int | None, Option("-resamples", metavar="N", help="Rows in each file; 2,500 by default.")
    ] = None,
    data: Data = None,
    seed: Seed = SEED,
    threads: Threads = None,
    quiet: Quiet = False,
) -> None:
    """Draw train and test from the layers. No record goes into both.

    Example: likelymap gms presampl -prop -resamples 1000
    """
    with working(threads, quiet):
        from likelymap.exchange.gms.parameters import MOST_RESAMPLES, read_parameters
        from likelymap.exchange.gms.presampling import write_samples

        if resamples is not None and not 2 <= resamples <= MOST_RESAMPLES:
            raise InputError(f"-resamples must be from 2 to {MOST_RESAMPLES:,}, not {resamples}.")
        parameters = read_parameters(data)
        parameters.proportional |= proportional
        parameters.replace &= not no_replace
        if resamples is not None:
            parameters.resamples = resamples
        _tell(write_samples(parameters, seed), quiet)


def _fit(data: Path | None, seed: int, threads: int | None, quiet: bool, is_initial: bool) -> None:
    with working(threads, quiet):
        from likelymap.exchange.gms.induction import write_rules
        from likelymap.exchange.gms.parameters import read_parameters

        _tell(write_rules(read_parameters(data), seed, is_initial), quiet)


@gms.command(cls=Command)
def initial(
    data: Data = None, seed: Seed = SEED, threads: Threads = None, quiet: Quiet = False
) -> None:
    """Make first rules from train, and write prelim.

    Example: likelymap gms initial -data survey/
    """
    _fit(data, seed, threads, quiet, is_initial=True)


@gms.command(cls=Command)
def explain(
    data: Data = None, seed: Seed = SEED, threads: Threads = None, quiet: Quiet = False
) -> None:
    """Improve prelim by a genetic search, and write rules.

    Example: likelymap gms explain -data survey/
    """
    _fit(data, seed, threads, quiet, is_initial=False)


@gms.command(cls=Command)
def predict(
    file: RulesFile = None, data: Data = None, threads: Threads = None, quiet: Quiet = False
) -> None:
    """Apply the rules to the layers, and send a byte per cell to standard output.

    Example: likelymap gms predict | likelymap gms image -pnm
    """
    with working(threads, quiet) as workers:
        from likelymap.exchange.gms.parameters import read_parameters
        from likelymap.exchange.gms.rule_file import Rules

        if sys.stdout.isatty():
            raise InputError("predict writes bytes, not text. Add: | likelymap gms image")
        parameters = read_parameters(data)
        layer = Rules.load(file, parameters.folder).map(parameters, workers)
    _output(layer.tobytes())  # once the progress bar has let go of standard output


@gms.command(cls=Command)
def verify(
    file: File = None, data: Data = None, threads: Threads = None, quiet: Quiet = False
) -> None:
    """Count how often the rules are right.

    Example: likelymap gms verify -file test
    """
    with working(threads, quiet):
        from likelymap.exchange.gms import verification
        from likelymap.exchange.gms.parameters import read_parameters
        from likelymap.exchange.gms.rule_file import Rules

        parameters = read_parameters(data)
        rules = Rules.load(folder=parameters.folder)
        lines = verification.verify(rules, _input(file, parameters.folder), parameters)
    say("\n".join(lines))


@gms.command(cls=Command)
def image(
    pnm: Annotated[bool, Option("-pnm", help="Write the grey image predI.pgm.")] = False,
    file: File = None,
    data: Data = None,
    threads: Threads = None,
    quiet: Quiet = False,
) -> None:
    """Draw the output of predict in characters, or as an image.

    Example: likelymap gms predict | likelymap gms image -pnm
    """
    with working(threads, quiet):
        from likelymap.exchange.gms.files import as_layer
        from likelymap.exchange.gms.images import character_map, write_image
        from likelymap.exchange.gms.parameters import read_parameters

        parameters = read_parameters(data)
        layer = as_layer(_input(file, parameters.folder), parameters)
        if pnm:
            lines = write_image(layer, parameters)
        else:
            drawing, lines = character_map(layer, parameters)
    if not pnm:
        _output(drawing)
    _tell(lines, quiet)


@gms.command(cls=Command)
def translat(
    file: RulesFile = None,
    data: Data = None,
    threads: Threads = None,
    quiet: Quiet = False,
) -> None:
    """Print the rules in real units. The first that matches a cell decides it.

    Example: likelymap gms translat -file prelim
    """
    with working(threads, quiet):
        from likelymap.exchange.gms.parameters import data_folder
        from likelymap.exchange.gms.rule_file import Rules
        from likelymap.exchange.gms.translation import translate

        lines = translate(Rules.load(file, data_folder(data)))
    say("\n".join(lines))
