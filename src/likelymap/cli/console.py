"""What every command prints: progress, results, and refusals."""

import re
import sys
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from typing import TYPE_CHECKING, TextIO

import typer

from likelymap.errors import InputError
from likelymap.spelling import spelling_as

if TYPE_CHECKING:
    from likelymap.mapping.workers import Progress
    from likelymap.summary import RecordCounts

REFUSED = 2


@contextmanager
def showing_progress(quiet: bool = False) -> Iterator[Progress | None]:
    """Progress is shown only on a terminal."""
    from likelymap.kernels.compiling import on_first_compile

    if quiet:
        yield None
        return
    notice = "Compiling for this computer. That happens once, and later runs are quicker."
    bar = _progress_bar() if sys.stderr.isatty() else nullcontext()
    with on_first_compile(lambda: print(notice, file=sys.stderr)), bar as progress:
        yield progress


@contextmanager
def refusing() -> Iterator[None]:
    """Turn a refusal into one message and exit status 2."""
    try:
        with spelling_as(is_command_line=True):
            yield
    except InputError as error:
        say(f"Error: {error}", error=True)
        raise typer.Exit(REFUSED) from None
    except OSError as error:
        say(
            f"Error: {error}. Check the permissions and free space, and close the file elsewhere.",
            error=True,
        )
        raise typer.Exit(REFUSED) from None


@contextmanager
def _progress_bar() -> Iterator[Progress]:
    import rich.console
    import rich.progress

    name = rich.progress.TextColumn("{task.description}", markup=False)
    columns = name, *rich.progress.Progress.get_default_columns()[1:]
    console = rich.console.Console(stderr=True)
    with rich.progress.Progress(*columns, console=console, transient=True) as bars:
        tasks: dict[str, rich.progress.TaskID] = {}

        def show(task: str, done: int, total: int) -> None:
            if task not in tasks:
                tasks[task] = bars.add_task(_printable(task, sys.stderr))
            bars.update(tasks[task], completed=done, total=total)

        yield show


def say(text: str, error: bool = False) -> None:
    typer.echo(_printable(text, sys.stderr if error else sys.stdout), err=error)


def _printable(text: str, stream: TextIO) -> str:
    """Text may hold users' words, which must not steer the terminal or crash it."""
    encoding = stream.encoding or "utf-8"
    printable = re.sub(r"[\x00-\x09\x0b-\x1f\x7f-\x9f]", "?", text)
    return printable.encode(encoding, "replace").decode(encoding)


def dropped_lines(records: RecordCounts) -> list[str]:
    return [f"Dropped: {count:,} records: {why}" for why, count in records["dropped"].items()]
