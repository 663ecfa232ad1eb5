"""likelymap folds"""

from typing import Annotated

from typer import Argument

from likelymap.cli.arguments import RecordsFile, Seed
from likelymap.cli.console import dropped_lines
from likelymap.cli.groups import Folding, Opening, Running, Screening, Target, Texts
from likelymap.options import SEED


def folds(
    records: RecordsFile,
    layers: Annotated[
        Texts, Argument(metavar="[LAYERS...]", help="Rasters of the area to map.")
    ] = None,
    *,
    target: Target,
    reading: Screening,
    folding: Folding,
    opening: Opening,
    seed: Seed = SEED,
    running: Running,
) -> None:
    """Split records into folds, for any model.

    Example: likelymap folds samples.csv layers/ --folds hexagons -o folds/
    """
    from likelymap.workflows.folds import folds_sentence, write_folds

    with running.working() as keywords:
        keywords |= vars(target) | vars(folding)
        summary = write_folds(
            reading.read(records), opening.open_any(layers), seed=seed, **keywords
        )
    running.report([folds_sentence(summary), *dropped_lines(summary["records"])], summary)
