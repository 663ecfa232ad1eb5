"""One pass over the layers that fetches all a fit needs: the records' values, and random cells."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np
from rasterio.windows import Window

from likelymap.data.lattice import Lattice
from likelymap.data.layers import Layers
from likelymap.data.windows import windows_holding
from likelymap.kernels.drawing import draw_cells
from likelymap.mapping.engine import over_windows
from likelymap.mapping.workers import Workers


@dataclass(frozen=True)
class CellValues:
    cells: np.ndarray
    values: np.ndarray  # layers x cells


Offer = tuple[np.ndarray, CellValues]  # tickets, and their cells


class Draw:
    """Keeps the cells with the lowest tickets: distinct cells, with chances in proportion to area.

    On a small map that can be fewer than were asked for, since small cells must stay rarer.
    """

    def __init__(self, size: int, stream: int, layer_count: int) -> None:
        self.size = size
        self.stream = stream
        self.limit = 1.0 if size else 0.0
        self.tickets = np.empty(0)
        self.sample = CellValues(np.empty(0, np.int64), np.empty((layer_count, 0), np.float32))

    def add(self, tickets: np.ndarray, found: CellValues) -> None:
        tickets = np.concatenate([self.tickets, tickets])
        kept = np.argsort(tickets, kind="stable")[: self.size]
        self.tickets = tickets[kept]
        cells = np.concatenate([self.sample.cells, found.cells])
        values = np.concatenate([self.sample.values, found.values], axis=1)
        self.sample = CellValues(cells[kept], values[:, kept])
        if len(kept) == self.size > 0:
            # Threads may see this late. They then only offer more cells, to no effect.
            self.limit = self.tickets[-1]


def survey_layers(
    layers: Layers,
    cells: np.ndarray,
    sizes: Sequence[int],
    seed: int,
    workers: Workers,
    lattice: Lattice | None = None,
) -> tuple[np.ndarray, list[CellValues]]:
    """The layers' values at ``cells`` (NaN at -1), and a random sample for each of ``sizes``.

    Samples hold only cells of the study area. They are in random order, so the start of one
    is a sample too. A ``lattice`` is filled on the way. If neither is wanted, only the blocks that
    hold the cells are read.
    """
    grid, earth = layers.grid, layers.earth
    streams = np.random.default_rng(seed).integers(1 << 62, size=len(sizes)).tolist()
    draws = [Draw(size, stream, len(layers)) for size, stream in zip(sizes, streams, strict=True)]
    largest = earth.largest_cell
    order = np.argsort(cells)
    ordered = cells[order]
    at_cells = np.full((len(layers), len(cells)), np.nan, np.float32)

    def work(window: Window, values: np.ndarray) -> list[Offer]:
        first_cell = window.row_off * grid.width + window.col_off
        end = (window.row_off + window.height) * grid.width
        span = slice(*np.searchsorted(ordered, [first_cell, end]))
        rows, columns = np.divmod(ordered[span] - first_cell, grid.width)
        inside = columns < window.width
        at_cells[:, order[span][inside]] = values[:, rows[inside], columns[inside]]

        if lattice:
            lattice.add(window, values)
        if not any(sizes):
            return []
        complete = layers.in_study_area(values)
        shares = np.broadcast_to(earth.cell_areas(window) / largest, complete.shape)
        places = np.empty(complete.size, np.int64)
        tickets = np.empty(complete.size)
        draw_in = partial(draw_cells, complete, shares, first_cell, grid.width)
        offers = []
        for draw in draws:
            count = draw_in(draw.stream, draw.limit, places, tickets) if draw.size else 0
            if count > draw.size:
                best = np.argpartition(tickets[:count], draw.size)[: draw.size]
            else:
                best = np.arange(count)
            rows, columns = np.divmod(places[best], window.width)
            found = CellValues(first_cell + rows * grid.width + columns, values[:, rows, columns])
            offers.append((tickets[best], found))
        return offers

    def collect(_: Window, offers: list[Offer]) -> None:
        for draw, offer in zip(draws, offers, strict=False):
            draw.add(*offer)

    needs_all = any(sizes) or lattice is not None
    windows = None if needs_all else windows_holding(layers.found, grid, cells[cells >= 0])
    over_windows(layers, work, collect, workers, "Reading layers", windows)
    return at_cells, [draw.sample for draw in draws]


def data_finder(layers: Layers, workers: Workers) -> Callable[[np.ndarray], np.ndarray]:
    """A function that says which of a few cells have data, inside the study area or not."""
    whole = replace(layers, polygons=None, footprint=None)
    return lambda cells: whole.in_study_area(survey_layers(whole, cells, [], 0, workers)[0])
