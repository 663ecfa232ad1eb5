"""likelymap change fit"""

from dataclasses import dataclass
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from likelymap.cli.arguments import FoldCount, LayerFiles, Seed, Settings, pairs, settings_of
from likelymap.cli.groups import Opening, Running, Texts
from likelymap.options import SEED


@dataclass
class Transitions:
    transitions: Annotated[
        str | None, Option(metavar="1:2,1:3", help="All that occur by default.")
    ] = None
    steps: Annotated[int, Option(metavar="N", help="Steps between the maps, such as years.")] = 1
    method: Annotated[str, Option(metavar="NAME", help="weights, or any method of run.")] = (
        "weights"
    )
    ranges: Annotated[
        Path | None, Option(metavar="FILE", help="Take the ranges from a .dcf or CSV file.")
    ] = None
    weights: Annotated[
        Path | None, Option(metavar="FILE", help="Map the weights of a .dcf or CSV file.")
    ] = None
    non_events: Annotated[
        str,
        Option(metavar="all|stayed", help="The cells of its class that change is compared with."),
    ] = "all"
    fix_abnormal_weights: Annotated[
        bool, Option("--fix-abnormal-weights", help="Dinamica's large weights for empty counts.")
    ] = False
    like_dinamica: Annotated[
        bool,
        Option(
            "--like-dinamica", help="Its ranges, prior odds 1, abnormal weights 0, no correction."
        ),
    ] = False
    fold_count: FoldCount = None
    seed: Seed = SEED


@dataclass
class Ranges:
    """The method's settings, of which Dinamica's have options of their own."""

    settings: Settings = None
    increment: Annotated[
        Texts, Option(metavar="LAYER=STEP", help="Find Dinamica's ranges, in such steps.")
    ] = None
    minimum_delta: Annotated[float | None, Option(metavar="CELLS", help="For those ranges: 1.")] = (
        None
    )
    maximum_delta: Annotated[float | None, Option(metavar="CELLS", help="Likewise: 500000.")] = None
    tolerance_angle: Annotated[float | None, Option(metavar="DEGREES", help="Likewise: 5.")] = None

    @property
    def as_settings(self) -> dict[str, object]:
        own = [f"{name}={one}" for name, one in vars(self).items() if isinstance(one, float)]
        own += [f"increment.{layer}={step}" for layer, step in pairs("--increment", self.increment)]
        given = [*(self.settings or ()), *own]
        return settings_of("The command" if own else "--set", given)


def fit(
    before: Annotated[Path, Argument(metavar="BEFORE", help="The earlier map of class codes.")],
    after: Annotated[Path, Argument(metavar="AFTER", help="The later one, on the same grid.")],
    layers: LayerFiles,
    wanted: Transitions,
    ranging: Ranges,
    opening: Opening,
    running: Running,
) -> None:
    """Learn where land changed, and map each transition's probability.

    Example: likelymap change fit 1985.tif 1991.tif layers/ -o fitted/
    """
    from likelymap.report.terminal import transition_lines
    from likelymap.workflows.change.fit import fit_change

    with running.working() as keywords:
        keywords |= vars(wanted) | {"settings": ranging.as_settings}
        summary = fit_change(before, after, opening.open(layers), **keywords).summary
    running.report(transition_lines(summary), summary)
