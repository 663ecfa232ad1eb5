"""likelymap simulate"""

from typing import Annotated

from typer import Option

import likelymap.defaults as defaults
from likelymap.cli import options
from likelymap.cli.aoa import print_outcome
from likelymap.cli.console import working
from likelymap.errors import InputError


def simulate(
    layers: options.LayerFiles,
    output: options.Folder,
    means: Annotated[
        str, Option(metavar="A,B", help="The optimum on each principal component.")
    ] = "3,1",
    widths: Annotated[
        str, Option(metavar="A,B", help="The niche's standard deviation on each.")
    ] = "2,2",
    design: Annotated[
        str | None, Option(metavar="NAME", help="random (the default), regular or clustered.")
    ] = None,
    count: Annotated[int, Option(metavar="N", help="How many samples.")] = 100,
    clusters: Annotated[
        int | None, Option(metavar="N", help="How many clusters; 15 by default.")
    ] = None,
    radius: Annotated[
        float | None, Option(metavar="METRES", help="Of each cluster; 20,000 by default.")
    ] = None,
    use: options.Use = None,
    nodata: options.Nodata = None,
    area: options.Area = None,
    seed: options.Seed = defaults.SEED,
    threads: options.Threads = None,
    overwrite: options.Overwrite = False,
    quiet: options.Quiet = False,
) -> None:
    """Make up a species on your layers, and sample it.

    Example: likelymap simulate layers/ --design clustered --count 75 -o virtual/
    """
    with working(threads, quiet) as workers:
        from likelymap.data.layers import open_layers
        from likelymap.workflows import simulate as simulating

        summary = simulating.simulate(
            open_layers(layers, use=use, nodata=options.nodata_codes(nodata), area=area),
            output,
            means=_numbers("--means", means),
            widths=_numbers("--widths", widths),
            design=design,
            count=count,
            clusters=clusters,
            radius=radius,
            seed=seed,
            threads=threads,
            overwrite=overwrite,
            progress=workers.progress,
        )
    if not quiet:
        print_outcome(simulating.simulation_sentence(summary), summary, output)


def _numbers(option: str, text: str) -> list[float]:
    try:
        return [float(part) for part in text.split(",")]
    except ValueError:
        raise InputError(f"{option} takes numbers, as in 3,1, not '{text}'.") from None
