"""likelymap inspect"""

from typing import Annotated

from typer import Argument, Exit, Option

from likelymap.cli import options
from likelymap.cli.console import REFUSED, say, working


def inspect(
    files: Annotated[
        list[str],
        Argument(metavar="FILES...", help="Any mix of layers, records, polygons and models."),
    ],
    response: options.Response = None,
    task: Annotated[str | None, Option(metavar="NAME", help="As for likelymap run.")] = None,
    use: options.Use = None,
    categorical: options.Categorical = None,
    nodata: options.Nodata = None,
    area: options.Area = None,
    where: options.Where = None,
    x: options.X = None,
    y: options.Y = None,
    crs: options.Crs = None,
    sheet: options.Sheet = None,
    encoding: options.Encoding = None,
    threads: options.Threads = None,
) -> None:
    """Show how files are understood, and what a run would drop.

    Example: likelymap inspect samples.csv layers/ --response zinc
    """
    with working(threads, quiet=False) as workers:
        from likelymap.workflows.inspect import inspection

        found = inspection.inspect(
            files,
            response=response,
            task=task,
            use=use,
            categorical=categorical,
            nodata=options.nodata_codes(nodata),
            area=area,
            where=options.pairs("--where", where),
            x=x,
            y=y,
            crs=crs,
            sheet=sheet,
            encoding=encoding,
            threads=threads,
            progress=workers.progress,
        )
    say(str(found))
    if found.problems:
        raise Exit(REFUSED)
