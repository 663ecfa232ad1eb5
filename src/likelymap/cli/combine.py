"""likelymap combine"""

from typing import Annotated

from typer import Argument, Option

from likelymap.cli.groups import Running
from likelymap.cli.options import Outputs, pairs, settings_of


def combine(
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
    outputs: Outputs = None,
    *,
    running: Running,
) -> None:
    """Combine Dempster-Shafer evidence.

    Example: likelymap combine results/ --curve height.tif=hillforts.csv -o combined/
    """
    from likelymap.workflows.combine.combination import combine

    with running.working() as keywords:
        curves, trust = dict(pairs("--curve", curve)), settings_of("--reliability", reliability)
        summary = combine(
            sources or [], curves=curves, rule=rule, reliability=trust, outputs=outputs, **keywords
        )
    running.report([f"Combined {', '.join(summary['sources'])}."], summary)
