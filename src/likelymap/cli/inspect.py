"""likelymap inspect"""

from typing import Annotated

from typer import Argument, Exit

from likelymap.cli.arguments import Threads
from likelymap.cli.console import REFUSED, say, showing_progress
from likelymap.cli.groups import Opening, Screening, Target


def inspect(
    files: Annotated[
        list[str],
        Argument(metavar="FILES...", help="Any mix of layers, records, polygons and models."),
    ],
    target: Target,
    opening: Opening,
    reading: Screening,
    threads: Threads = None,
) -> None:
    """Show how files are understood, and what a run would drop.

    Example: likelymap inspect samples.csv layers/ --response zinc
    """
    from likelymap.workflows.inspect.inspection import inspect

    with showing_progress() as progress:
        keywords = vars(target) | opening.keywords | reading.keywords
        found = inspect(files, threads=threads, progress=progress, **keywords)
    say(str(found))
    if found.problems:
        raise Exit(REFUSED)
