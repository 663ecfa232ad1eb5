"""likelymap predict"""

from dataclasses import dataclass
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from likelymap.cli.arguments import Everywhere, IgnoreRanges, ModelFile, Outputs, Scheduler
from likelymap.cli.groups import Matching, Reading, Running, Texts, refuse_unused


@dataclass
class Carrying:
    baseline: Annotated[
        Path | None,
        Option(
            metavar="DIR",
            help="Earlier results, to measure gain and loss against; else the model's own.",
        ),
    ] = None
    carry_over: Annotated[
        Texts, Option(metavar="LAYERS", help="Take any missing layers from here, unchanged.")
    ] = None
    everywhere: Everywhere = False
    ignore_ranges: IgnoreRanges = False
    outputs: Outputs = None
    scheduler: Scheduler = None


def predict(
    model: ModelFile,
    inputs: Annotated[
        list[str],
        Argument(
            metavar="[POINTS] LAYERS...",
            help="Rasters; or a table of points, with rasters or with their values.",
        ),
    ],
    carrying: Carrying,
    reading: Reading,
    masking: Matching,
    running: Running,
) -> None:
    """Map a fitted model onto layers, which are matched by name, or predict at points.

    Example: likelymap predict results/model.likelymap layers_2070/ -o future/
    """
    from likelymap.model.loading import load
    from likelymap.report.terminal import result_lines
    from likelymap.workflows.predict import is_points, predict

    with running.working() as keywords:
        fitted = load(model)
        if is_points(inputs[0], fitted):
            points, *inputs = inputs
            if not inputs and fitted.predictor.earth is None:
                refuse_unused(Reading(x=reading.x, y=reading.y, crs=reading.crs), "layers")
            keywords["records"] = reading.read(points, needs_places=bool(inputs))
        else:
            refuse_unused(reading, "points")
        summary = predict(model, masking.open_any(inputs), **vars(carrying), **keywords).summary
    running.report(result_lines(summary, is_carried=True), summary)
