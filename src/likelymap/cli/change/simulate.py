"""likelymap change simulate"""

from dataclasses import dataclass
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from likelymap.cli.arguments import IgnoreRanges, LayerFiles, Seed, settings_of
from likelymap.cli.groups import Matching, Running, Texts
from likelymap.errors import InputError
from likelymap.options import SEED


@dataclass
class Stepping:
    steps: Annotated[
        int | None, Option(metavar="N", help="By default, as many as were fitted.")
    ] = None
    replicates: Annotated[int, Option(metavar="N", help="Runs to draw and count.")] = 1
    distances: Annotated[
        Texts,
        Option("--distance", metavar="LAYER=CLASS", help="Metres to a class, anew each step."),
    ] = None
    matrix: Annotated[Path | None, Option(metavar="FILE", help="Dinamica's, for one step.")] = None
    patches: Annotated[Path | None, Option(metavar="FILE", help="Dinamica's patch sizes.")] = None
    expander_patches: Annotated[
        Path | None, Option(metavar="FILE", help="The same, for the expander alone.")
    ] = None
    expander_shares: Annotated[
        Path | None, Option(metavar="FILE", help="Dinamica's table of the expander's shares.")
    ] = None
    prune_factor: Annotated[
        float, Option(metavar="N", help="Start patches in the best N x demand cells.")
    ] = 10
    ignore_ranges: IgnoreRanges = False
    seed: Seed = SEED


def simulate(
    model: Annotated[Path, Argument(metavar="MODEL", help="A fit's folder, or its model file.")],
    start: Annotated[Path, Argument(metavar="START", help="The land map to start from.")],
    layers: LayerFiles,
    stepping: Stepping,
    masking: Matching,
    running: Running,
) -> None:
    """Step a land map ahead with a fitted model.

    Example: likelymap change simulate fitted/ 1991.tif layers/ --steps 8 -o ahead/
    """
    from likelymap.report.wording import simulation_sentence
    from likelymap.workflows.change.simulate import simulate_change

    codes = settings_of("--distance", stepping.distances)
    if not all(isinstance(code, int) for code in codes.values()):
        raise InputError("--distance takes a layer and a class code, as in dist_built=2.")
    with running.working() as keywords:
        keywords |= vars(stepping) | {"distances": codes}
        summary = simulate_change(model, start, masking.open(layers), **keywords).summary
    line = "{from} to {to}: {allocated:,} of {demand:,} cells allocated"
    lines = [line.format(**one) for one in summary["transitions"]]
    running.report([simulation_sentence(summary["fitted"]), *lines], summary)
