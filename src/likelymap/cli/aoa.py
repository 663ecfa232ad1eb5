"""likelymap aoa"""

from dataclasses import dataclass, replace
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from likelymap.cli.arguments import (
    Everywhere,
    LayerFiles,
    Match,
    Outputs,
    Seed,
    Task,
    matches,
    named_values,
)
from likelymap.cli.console import dropped_lines
from likelymap.cli.groups import Folding, Opening, Running, Screening, Texts, refuse_unused
from likelymap.errors import InputError
from likelymap.options import SEED


@dataclass
class Measuring:
    weights: Annotated[
        Texts, Option(metavar="NAME=VALUE", help="Each layer's weight, or a CSV file of them.")
    ] = None
    distance: Annotated[
        str | None, Option(metavar="NAME", help="euclidean (the default) or mahalanobis.")
    ] = None
    rule: Annotated[
        str | None,
        Option(
            metavar="NAME",
            help="The threshold: current (the default), or vignette for that of 2020.",
        ),
    ] = None
    observed: Annotated[
        str | None, Option(metavar="COLUMN", help="What was observed, for an error profile.")
    ] = None
    predicted: Annotated[
        str | None, Option(metavar="COLUMN", help="What your model predicted while held out.")
    ] = None
    task: Task = None
    next_sites: Annotated[int, Option(metavar="N", help="Suggest N places to sample next.")] = 0
    everywhere: Everywhere = False
    outputs: Outputs = None
    seed: Seed = SEED


def aoa(
    source: Annotated[Path, Argument(metavar="SOURCE", help="A model.likelymap, or records.")],
    layers: LayerFiles,
    measuring: Measuring,
    reading: Screening,
    folding: Folding,
    opening: Opening,
    running: Running,
    match: Match = None,
) -> None:
    """Map where a model applies, and why not elsewhere.

    Example: likelymap aoa samples.csv layers/ --weights importance.csv -o area/
    """
    from likelymap.report.area_report import area_sentence
    from likelymap.workflows.aoa import is_model_file, map_applicability

    with running.working() as keywords:
        keywords |= vars(folding) | vars(measuring) | {"weights": _weights(measuring.weights)}
        if is_model_file(source):
            refuse_unused(reading, "records")
            refuse_unused(replace(opening, nodata=None, area=None), "records")
        elif match:
            raise InputError(
                "--match is for a model's layers, and records were given. Leave it out."
            )
        given = source if is_model_file(source) else reading.read(source)
        summary = map_applicability(given, opening.open(layers, match=matches(match)), **keywords)
    running.report([area_sentence(summary), *dropped_lines(summary["records"])], summary)


def _weights(given: Texts) -> str | dict[str, str] | None:
    if not given:
        return None
    if len(given) == 1 and ("=" not in given[0] or Path(given[0][:255]).is_file()):
        return given[0]
    return named_values("--weights", [part for text in given for part in text.split(",")], str)
