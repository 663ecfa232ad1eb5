"""likelymap change: a file per command."""

from typer import Typer

from likelymap.cli.change.compare import compare
from likelymap.cli.change.fit import fit
from likelymap.cli.change.simulate import simulate
from likelymap.cli.command import Command
from likelymap.cli.groups import with_groups

change = Typer(
    name="change",
    no_args_is_help=True,
    rich_markup_mode=None,
    help="Model land change between class maps.",
)
for command in (fit, simulate, compare):
    change.command(cls=Command)(with_groups(command))
