"""likelymap change compare"""

from typing import Annotated

from typer import Argument, Option

from likelymap.cli.arguments import Seed
from likelymap.cli.groups import Running, Texts
from likelymap.errors import InputError
from likelymap.options import SEED


def compare(
    before: Annotated[str, Argument(metavar="BEFORE", help="The class map at the start.")],
    observed: Annotated[str, Argument(metavar="OBSERVED", help="The real class map, later.")],
    simulated: Annotated[
        str,
        Argument(metavar="SIMULATED", help="The simulated map, or a folder from change simulate."),
    ],
    running: Running,
    # An option takes one value, so the other files after --probability arrive here.
    further: Annotated[
        Texts, Argument(metavar="PROBABILITY", help="Any further maps after --probability.")
    ] = None,
    probability: Annotated[
        Texts,
        Option(metavar="FILE", help="Maps to draw TOC curves for, or a folder from change fit."),
    ] = None,
    seed: Seed = SEED,
) -> None:
    """Score a simulation against the real map, beside chance and distance alone.

    Example: likelymap change compare 1991.tif 1999.tif simulation/ -o comparison/
    """
    from likelymap.report.wording import number
    from likelymap.workflows.change.compare import compare_change
    from likelymap.workflows.change.comparison_page import verdict_sentence

    if further and not probability:
        raise InputError(
            f"Three maps are compared, and {further[0]} is a fourth. "
            "If it is a probability map, put --probability before it."
        )
    with running.working() as keywords:
        folder = keywords.pop("folder")
        keywords |= {"probability": [*(probability or ()), *(further or ())], "seed": seed}
        summary = compare_change(before, observed, simulated, folder, **keywords).summary
    changed = "Changed: {observed:,} cells observed, {simulated:,} simulated"
    lines = [verdict_sentence(summary), "", changed.format(**summary["changed"])]
    for area in summary["toc"]:
        rival = f"distance alone {number(area['distance_auc'])}"
        lines.append(f"AUC:     {number(area['auc'])} for {area['map']} ({rival})")
    running.report(lines, summary)
