"""Name the layers whose gaps, or whose small extent, cut the map down."""

from collections.abc import Callable, Sequence

import numpy as np
from affine import Affine

from likelymap.data.common_grid import ground_area
from likelymap.data.grid import Grid
from likelymap.data.layer import Layer
from likelymap.errors import listing
from likelymap.notes import Note

SIDE = 100
FEWEST_PLACES = 50
# Masks of one coast differ by less.
NOTABLE_LOSS = 0.1
NOTABLE_EXTENT = 0.8


def coverage_notes(
    layers: Sequence[Layer], grid: Grid, outside: Callable[[Grid], np.ndarray], is_cut: bool
) -> list[Note]:
    """``outside`` says which cells of a coarse copy of the grid are outside the study area."""
    judged = [layer for layer in layers if layer.findings is not None]
    if len(judged) < 2:
        return []
    width, height = min(SIDE, grid.width), min(SIDE, grid.height)
    stretch = Affine.scale(grid.width / width, grid.height / height)
    coarse = Grid(grid.transform @ stretch, width, height, grid.crs)
    x, y = coarse.centres(np.flatnonzero(~outside(coarse)))
    has_data = np.array([_has_data(layer, x, y, grid) for layer in judged])
    ground = has_data[:, has_data.any(axis=0)]
    notes = []
    if ground.shape[1] >= FEWEST_PLACES:
        losses = zip(judged, 1 - ground.mean(axis=1), strict=True)
        if gaps := [f"{one.name} ({loss:.0%})" for one, loss in losses if loss >= NOTABLE_LOSS]:
            text = (
                f"These layers have no data on part of the ground that others cover: "
                f"{listing(gaps)}. Without them, the map may be larger."
            )
            notes.append(Note("partial-layers", text))
    widest = max(judged, key=lambda layer: ground_area(layer.grid))
    share = ground_area(grid) / ground_area(widest.grid)
    framing = listing(layer.name for layer in judged if layer.grid.matches(grid))
    if framing and share < NOTABLE_EXTENT and not is_cut:
        text = f"The map has the extent of {framing}, which is {share * 100:.2g}% of"
        notes.append(Note("small-extent", f"{text} that of {widest.name}."))
    return notes


def _has_data(layer: Layer, x: np.ndarray, y: np.ndarray, grid: Grid) -> np.ndarray:
    found = layer.findings
    assert found is not None
    has_data = found.has_data
    if 0 in layer.nodata:
        has_data = has_data & ~found.is_zero
    extent = found.extent
    x, y = extent.project(x, y, grid.crs)
    columns, rows = ~extent.transform @ (extent.wrap(np.nan_to_num(x)), np.nan_to_num(y))
    shares = np.array([rows / extent.height, columns / extent.width])
    is_inside = np.all((shares >= 0) & (shares < 1), axis=0)
    down, across = (shares[:, is_inside].T * has_data.shape).T.astype(int)
    is_inside[is_inside] = has_data[down, across]
    return is_inside
