"""likelymap simulate"""

from dataclasses import dataclass
from typing import Annotated

from typer import Option

from likelymap.cli.arguments import LayerFiles, Seed, Use
from likelymap.cli.groups import Judging, Running
from likelymap.errors import InputError
from likelymap.options import SEED


@dataclass
class Survey:
    design: Annotated[
        str | None, Option(metavar="NAME", help="random (the default), regular or clustered.")
    ] = None
    count: Annotated[int, Option(metavar="N", help="How many samples.")] = 100
    clusters: Annotated[int | None, Option(metavar="N", help="How many; 15 by default.")] = None
    radius: Annotated[
        float | None, Option(metavar="METRES", help="Of each cluster; 20,000 by default.")
    ] = None
    seed: Seed = SEED


def simulate(
    layers: LayerFiles,
    *,
    means: Annotated[
        str, Option(metavar="A,B", help="The optimum on each principal component.")
    ] = "3,1",
    widths: Annotated[
        str, Option(metavar="A,B", help="The niche's standard deviation on each.")
    ] = "2,2",
    survey: Survey,
    use: Use = None,
    masking: Judging,
    running: Running,
) -> None:
    """Make up a species on your layers, and sample it.

    Example: likelymap simulate layers/ --design clustered --count 75 -o virtual/
    """
    from likelymap.data.opening import open_layers
    from likelymap.workflows.simulate import simulate, simulation_sentence

    with running.working() as keywords:
        keywords |= {"means": _numbers("--means", means), "widths": _numbers("--widths", widths)}
        opened = open_layers(layers, use=use, **masking.keywords)
        summary = simulate(opened, **vars(survey), **keywords)
    running.report([simulation_sentence(summary)], summary)


def _numbers(option: str, text: str) -> list[float]:
    try:
        return [float(part) for part in text.split(",")]
    except ValueError:
        raise InputError(f"{option} takes numbers, as in 3,1, not '{text}'.") from None
