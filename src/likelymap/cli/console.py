"""What every command prints: progress, results, and refusals."""

import re
import sys
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any, TextIO

import typer

from likelymap.errors import InputError
from likelymap.spelling import command_line_spelling

if TYPE_CHECKING:
    from likelymap.mapping.workers import Progress, Workers

REFUSED = 2


@contextmanager
def working(threads: int | None, quiet: bool) -> Iterator["Workers"]:
    """Run a command's work, with progress shown on a terminal."""
    from likelymap.kernels.compiling import on_first_compile
    from likelymap.mapping.workers import Workers

    with refusing(), ExitStack() as stack:
        progress = None
        if not quiet:
            notice = "Compiling for this computer. That happens once, and later runs are quicker."
            stack.enter_context(on_first_compile(lambda: print(notice, file=sys.stderr)))
            progress = stack.enter_context(_progress_bar()) if sys.stderr.isatty() else None
        yield Workers(threads, progress)


@contextmanager
def refusing() -> Iterator[None]:
    """Turn a refusal into one message and exit status 2."""
    try:
        with command_line_spelling():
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
def _progress_bar() -> Iterator["Progress"]:
    import rich.console
    import rich.progress

    name = rich.progress.TextColumn("{task.description}", markup=False)
    columns = name, *rich.progress.Progress.get_default_columns()[1:]
    console = rich.console.Console(stderr=True)
    with rich.progress.Progress(*columns, console=console, transient=True) as bars:
        tasks: dict[str, Any] = {}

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


def print_results(summary: dict[str, Any], folder: Path) -> None:
    from likelymap.report import wording

    records, validation = summary["records"], summary["validation"]
    scores = (
        f"{wording.SCORES[key][0]} {wording.number(score)}"
        for key, score in validation["scores"].items()
    )
    lines = [
        wording.verdict_sentence(summary),
        *wording.finding_sentences(summary),
        "",
        f"Map:     {wording.subject(summary)}, by {summary['method']}",
        f"Scores:  {', '.join(scores)} ({wording.scheme_name(validation['scheme'])} folds)",
        *(f"Compare: {line}" for line in wording.comparison_lines(summary)),
        f"Records: {records['used']:,} used of {records['read']:,}",
        *(f"         {count:,} dropped: {reason}" for reason, count in records["dropped"].items()),
        *(f"Advice:  {sentence}" for sentence in wording.advice(summary)),
        *(f"Note:    {note}" for note in summary["notes"]),
        f"Report:  {folder / 'report.html'}",
    ]
    say("\n".join(lines))
