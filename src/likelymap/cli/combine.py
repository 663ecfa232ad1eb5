"""likelymap combine"""

from typing import Annotated

from typer import Argument, Option

from likelymap.cli.arguments import Outputs, named_values, settings_of
from likelymap.cli.groups import Running, Texts


def combine(
    sources: Annotated[
        Texts,
        Argument(
            metavar="SOURCES...",
            help="Rasters with bands for site, no site and either, or results of --method belief.",
        ),
    ] = None,
    curve: Annotated[
        Texts, Option(metavar="LAYER=TABLE", help="A raster, and your own belief curve for it.")
    ] = None,
    rule: Annotated[
        str, Option(metavar="NAME", help="dempster, yager, cautious or pcr6.")
    ] = "dempster",
    reliability: Annotated[
        Texts, Option(metavar="SOURCE=R", help="From 0 to 1: how far to trust a source.")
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
        keywords["curves"] = named_values("--curve", curve, str)
        keywords["reliability"] = settings_of("--reliability", reliability)
        summary = combine(sources or [], rule=rule, outputs=outputs, **keywords)
    running.report([f"Combined {', '.join(summary['sources'])}."], summary)
