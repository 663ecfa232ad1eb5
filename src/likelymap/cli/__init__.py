"""The command line. Commands import the library only when they run, so that help is instant."""

import gc
from typing import Annotated

import typer

from likelymap.cli.aoa import aoa
from likelymap.cli.autocorrelation import autocorrelation
from likelymap.cli.change import change
from likelymap.cli.combine import combine
from likelymap.cli.command import Command
from likelymap.cli.demo import demo
from likelymap.cli.explain import explain
from likelymap.cli.folds import folds
from likelymap.cli.gms import gms
from likelymap.cli.groups import with_groups
from likelymap.cli.inspect import inspect
from likelymap.cli.predict import predict
from likelymap.cli.recipe import TakesRecipe
from likelymap.cli.run import run
from likelymap.cli.simulate import simulate
from likelymap.version import __version__

app = typer.Typer(
    add_completion=False,
    no_args_is_help=True,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
    context_settings={"help_option_names": ["-h", "--help"]},
)
for command in (
    demo,
    inspect,
    run,
    predict,
    explain,
    aoa,
    folds,
    autocorrelation,
    simulate,
    combine,
):
    app.command(cls=TakesRecipe if command is run else Command)(with_groups(command))
app.add_typer(change)
app.add_typer(gms)


def _show_version(asked: bool) -> None:
    if asked:
        typer.echo(f"likelymap {__version__}")
        raise typer.Exit


@app.callback()
def _options(
    version: Annotated[
        bool, typer.Option("--version", callback=_show_version, help="Show the version and exit.")
    ] = False,
) -> None:
    """From field records and raster layers to a map that can be defended.

    Start with: likelymap demo
    """


def main() -> None:
    # Importing the libraries makes a million objects and no garbage. Searching them for some, again
    # and again and once more on the way out, would take a sixth of a short run.
    gc.set_threshold(200_000)
    try:
        app(prog_name="likelymap")
    finally:
        gc.freeze()
