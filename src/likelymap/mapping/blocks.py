"""Maps with one value to a block of cells, so that no value points at a cell.

A model knows its own records better than any other place: a forest peaks at their very cells. The
model's answers are averaged, and not the layers, since an answer for known layer values tells of
the records near those values.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np
from affine import Affine
from rasterio.windows import Window
from threadpoolctl import threadpool_limits

from likelymap.data.cells import Cells
from likelymap.data.grid import Grid
from likelymap.data.lattice import Lattice
from likelymap.data.layers import Layers
from likelymap.errors import InputError
from likelymap.mapping.arrays import stacked_bands
from likelymap.mapping.output import Output
from likelymap.mapping.survey import survey_layers
from likelymap.mapping.workers import Workers
from likelymap.mapping.writer import preview_step

# Both count the cells of a preview, so blocks grow on a fine grid, where peaks span many cells.
SIDE = 8
FEWEST_CELLS = 16  # a block on a coast may have fewer, and is then left blank
STRIP_ROWS = 8 * SIDE


def block_side(grid: Grid) -> int:
    """In the grid's own cells."""
    return SIDE * preview_step(grid)


def block_values(values: np.ndarray, inside: np.ndarray, is_coded: bool) -> np.ndarray:
    """Each block's mean, or its commonest code. NaN if most of its cells ``inside`` have none.

    >>> values = np.arange(8 * 17.0).reshape(8, 17) % 17
    >>> block_values(values, values >= 0, is_coded=False).tolist()
    [[3.5, 11.5, nan]]
    """
    known = ~np.isnan(values)
    counts = _sums(known)
    if is_coded:
        found = np.zeros(counts.shape)
        most = np.zeros(counts.shape)
        for code in np.unique(values[known]):
            votes = _sums(values == code)
            found[votes > most] = code
            most = np.maximum(most, votes)
    else:
        with np.errstate(invalid="ignore"):
            found = _sums(np.where(known, values, 0)) / counts
    has_value = (counts >= FEWEST_CELLS) & (2 * counts > _sums(inside))
    return np.where(has_value, found, np.nan).astype(np.float32)


def _sums(values: np.ndarray) -> np.ndarray:
    height, width = values.shape
    whole = np.pad(values, [(0, -height % SIDE), (0, -width % SIDE)])
    return whole.reshape(len(whole) // SIDE, SIDE, -1, SIDE).sum(axis=(1, 3), dtype=float)


def preview_in_blocks(preview: np.ndarray, inside: np.ndarray, is_coded: bool) -> np.ndarray:
    """It keeps its shape and its outline."""
    rows, columns = (np.arange(length) // SIDE for length in preview.shape)
    spread = block_values(preview, inside, is_coded)[np.ix_(rows, columns)]
    return np.where(inside, spread, np.float32(np.nan))


def paint_previews(
    layers: Layers, outputs: Sequence[Output], workers: Workers
) -> tuple[np.ndarray, dict[str, np.ndarray]]:
    """Which cells are mapped, and each map's first band, thinned. The rest is never worked out."""
    strips = [
        np.array([inside, *(bands[0] for bands in maps)])
        for inside, maps in _strips(layers, outputs, workers)
    ]
    inside, *previews = np.concatenate(strips, axis=1)
    return inside == 1, {one.name: preview for one, preview in zip(outputs, previews, strict=True)}


def outputs_in_blocks(layers: Layers, outputs: Sequence[Output], workers: Workers) -> list[Output]:
    """The same maps on the same grid, but all the cells of a block have the block's value."""
    strips: list[list[np.ndarray]] = [[] for _ in outputs]
    for inside, maps in _strips(layers, outputs, workers):
        for output, bands, own in zip(outputs, maps, strips, strict=True):
            coded = map(output.is_coded, range(len(bands)))
            pairs = zip(bands, coded, strict=True)
            own.append(
                np.dstack([block_values(band, inside, is_coded) for band, is_coded in pairs])
            )
    tables = [np.concatenate(own) for own in strips]
    if all(np.isnan(table).all() for table in tables):
        side = block_side(layers.grid)
        raise InputError(
            f"Records are hidden in blocks of {side} x {side} cells, and the map fills too little "
            "of any. Map a wider area."
        )
    blocks = _Blocks(layers.grid)
    return [
        replace(one, values=partial(blocks.look_up, _stored(table, one)), count=None, grades=None)
        for one, table in zip(outputs, tables, strict=True)
    ]


def _stored(table: np.ndarray, output: Output) -> np.ndarray:
    return np.where(np.isnan(table), output.nodata, table).astype(output.storage)


@dataclass(frozen=True, eq=False)
class _Blocks:
    grid: Grid

    def look_up(self, table: np.ndarray, cells: Cells) -> np.ndarray:
        """``table`` is rows x columns of blocks x bands."""
        return table[cells.once(self._holding)]

    def _holding(self, cells: Cells) -> tuple[np.ndarray, np.ndarray]:
        numbers = self.grid.cells_at(cells.places.x, cells.places.y)
        rows, columns = np.divmod(numbers, self.grid.width)
        side = block_side(self.grid)
        return rows // side, columns // side


def _strips(
    layers: Layers, outputs: Sequence[Output], workers: Workers
) -> Iterator[tuple[np.ndarray, list[np.ndarray]]]:
    """The thinned maps from the top down: which cells are mapped, and each map's bands."""
    grid = layers.grid
    step = preview_step(grid)
    lattice = Lattice(grid, len(layers), step)
    survey_layers(layers, np.empty(0, int), [], 0, workers, lattice)
    _, height, width = lattice.values.shape
    # A lattice takes the first cell of each step, so its own cells are centred on those.
    shift = (1 - step) / 2
    transform = grid.transform @ Affine.translation(shift, shift) @ Affine.scale(step)
    thinned = replace(layers, given_grid=Grid(transform, width, height, grid.crs))
    ends = np.cumsum([len(output.bands) for output in outputs])

    def paint(strip: Window) -> tuple[np.ndarray, list[np.ndarray]]:
        values = np.ascontiguousarray(lattice.values[:, *strip.toslices()])
        bands = stacked_bands(thinned, outputs, strip, values)
        return layers.in_study_area(values), np.split(bands, ends[:-1])

    with threadpool_limits(1):
        yield from workers.each("Averaging", paint, list(thinned.grid.windows(STRIP_ROWS, width)))
