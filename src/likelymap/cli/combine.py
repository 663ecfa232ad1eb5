"""likelymap combine"""

from typing import Annotated

from typer import Argument, Option

from likelymap.cli import options
from likelymap.cli.console import say, working


def combine(
    output: options.Folder,
    sources: Annotated[
        list[str] | None,
        Argument(
            metavar="SOURCES...",
            help="Rasters with bands for site, no site and either, or results of --method belief.",
        ),
    ] = None,
    curve: Annotated[
        list[str] | None,
        Option(metavar="LAYER=TABLE", help="A raster, and your own belief curve for it."),
    ] = None,
    rule: Annotated[
        str, Option(metavar="NAME", help="dempster, yager, cautious or pcr6.")
    ] = "dempster",
    reliability: Annotated[
        list[str] | None, Option(metavar="SOURCE=R", help="From 0 to 1: how far to trust a source.")
    ] = None,
    outputs: options.Outputs = None,
    threads: options.Threads = None,
    overwrite: options.Overwrite = False,
    quiet: options.Quiet = False,
) -> None:
    """Combine Dempster-Shafer evidence.

    Example: likelymap combine results/ --curve height.tif=hillforts.csv -o combined/
    """
    with working(threads, quiet) as workers:
        from likelymap.workflows.combine import combination as combining

        summary = combining.combine(
            sources or [],
            output,
            curves=dict(options.pairs("--curve", curve)),
            rule=rule,
            reliability={
                name: options.python_value(share)
                for name, share in options.pairs("--reliability", reliability)
            },
            outputs=outputs,
            threads=threads,
            overwrite=overwrite,
            progress=workers.progress,
        )
    if not quiet:
        notes = [f"Note:    {note}" for note in summary["notes"]]
        say(
            "\n".join(
                [
                    f"Combined {', '.join(summary['sources'])}.",
                    *notes,
                    f"Report:  {output / 'report.html'}",
                ]
            )
        )
