"""likelymap explain"""

from typing import Annotated

from typer import Option

from likelymap.cli.arguments import Crs, LayerFiles, Match, ModelFile, Nodata
from likelymap.cli.console import say, showing_progress
from likelymap.cli.groups import Matching


def explain(
    model: ModelFile,
    layers: LayerFiles,
    at: Annotated[
        tuple[float, float],
        Option(metavar="X Y", help="Longitude and latitude, or easting and northing."),
    ],
    crs: Crs = None,
    nodata: Nodata = None,
    match: Match = None,
) -> None:
    """Say why one place got its score.

    Example: likelymap explain results/model.likelymap layers/ --at -65.4 -10.4
    """
    from likelymap.model.loading import load

    with showing_progress():
        explanation = load(model).explain(Matching(nodata, match=match).open(layers), *at, crs)
    say(str(explanation))
