"""How layers and maps show themselves in a notebook."""

from collections.abc import Mapping, Sequence
from html import escape
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from likelymap.data.grid import Grid
from likelymap.data.layer import Layer

if TYPE_CHECKING:
    from matplotlib.figure import Figure

ACROSS = 3


def describe_layers(layers: Sequence[Layer], grid: Grid) -> str:
    table = pd.DataFrame(index=[layer.name for layer in layers])
    table["kind"] = ["classes" if layer.is_categorical else "quantity" for layer in layers]
    table["file"] = [layer.files[0].name if layer.files else "" for layer in layers]
    table["resampled"] = [not layer.grid.matches(grid) for layer in layers]
    system = grid.crs.name if grid.crs else "no coordinate system"
    lead = f"{len(layers)} layers of {grid.width:,} x {grid.height:,} cells, {system}"
    return f"<p>{escape(lead)}</p>{table.to_html(max_rows=30)}"


def draw_maps(grid: Grid, maps: Mapping[str, np.ndarray]) -> Figure:
    from matplotlib import pyplot

    west, south, east, north = grid.bounds
    columns = min(ACROSS, len(maps))
    rows = -(-len(maps) // ACROSS)
    figure = pyplot.figure(figsize=(4.5 * columns, 3.6 * rows), layout="constrained")
    for number, (name, values) in enumerate(maps.items(), 1):
        axes = figure.add_subplot(rows, columns, number)
        image = axes.imshow(values, extent=(west, east, south, north), aspect=grid.stretch)
        figure.colorbar(image, shrink=0.8)
        axes.set_title(name, parse_math=False)
        axes.locator_params(nbins=4)
    return figure
