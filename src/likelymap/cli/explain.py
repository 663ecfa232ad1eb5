"""likelymap explain"""

from typing import Annotated

from typer import Option

from likelymap.cli import options
from likelymap.cli.console import say, working


def explain(
    model: options.ModelFile,
    layers: options.LayerFiles,
    at: Annotated[
        tuple[float, float],
        Option(metavar="X Y", help="Longitude and latitude, or easting and northing."),
    ],
    crs: options.Crs = None,
    nodata: options.Nodata = None,
) -> None:
    """Say why one place got its score.

    Example: likelymap explain results/model.likelymap layers/ --at -65.4 -10.4
    """
    with working(1, quiet=False):
        import likelymap as lm

        stack = lm.open_layers(layers, nodata=options.nodata_codes(nodata))
        say(str(lm.load(model).explain(stack, *at, crs)))
