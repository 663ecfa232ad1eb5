"""Turn a function from cells to bands into map files."""

from collections.abc import Callable, Mapping, Sequence
from contextlib import ExitStack, closing
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
import pandas as pd
from rasterio.windows import Window

from likelymap.data.grid import Grid
from likelymap.data.layers import Layers
from likelymap.errors import InputError
from likelymap.kernels.cells import STRIP, gather, list_cells, scatter, sum_by_code
from likelymap.kernels.compiling import plain_array
from likelymap.mapping.checkpoints import Checkpoints
from likelymap.mapping.engine import over_study_area
from likelymap.mapping.workers import Workers
from likelymap.mapping.writer import NO_CODE, TILE, Draft, MapFile

# A window is painted in parts of at most so many cells and values, whatever its shape.
CELLS_AT_ONCE = 1 << 17
VALUES_AT_ONCE = 1 << 22

# From a table of cells to each map's values: one per cell, or cells x bands.
Painter = Callable[[pd.DataFrame], Mapping[str, np.ndarray]]


@dataclass
class Tally:
    """What is counted while painting, so that nobody need read the maps again."""

    windows: int = 0
    cells: int = 0
    coded: dict[str, list[float]] = field(default_factory=dict)  # per map, the area under each code
    classes: dict[str, list[int]] = field(default_factory=dict)  # those met in each class layer

    def add(self, other: "Tally") -> None:
        self.windows, self.cells = self.windows + other.windows, self.cells + other.cells
        for name, areas in other.coded.items():
            self.coded[name] = np.add(self.coded.get(name, 0), areas).tolist()
        for name, met in other.classes.items():
            self.classes[name] = sorted({*self.classes.get(name, ()), *met})


@dataclass
class Painted:
    grid: Grid
    files: dict[str, MapFile]
    previews: dict[str, np.ndarray]  # each map's first band, thinned, with NaN for no data
    tally: Tally
    was_resumed: bool

    @property
    def cell_count(self) -> int:
        return self.tally.cells

    def share(self, name: str) -> float:
        """The share of the true area where a map of flags is 1."""
        return self.tally.coded[name][1] / sum(self.tally.coded[name][:NO_CODE])

    def km2(self, name: str, code: int = 1) -> float:
        return self.tally.coded[name][code] / 1e6


def paint_maps(
    layers: Layers,
    painter: Painter,
    files: Sequence[MapFile],
    folder: Path,
    workers: Workers,
    signature: str | None = None,
) -> Painted:
    """Write the maps into a folder. Cells outside the study area get no data.

    Given a ``signature`` that stands for the painter, an interrupted map is carried on with.
    """
    windows = layers.windows()
    is_known = signature is not None and layers.signature is not None
    checkpoints = Checkpoints(
        folder, (signature, layers.signature, files, windows[0]) if is_known else None
    )
    tally = Tally(**checkpoints.resume())
    was_resumed = tally.windows > 0

    def work(window: Window, values: np.ndarray) -> tuple[list[np.ndarray], Tally]:
        return paint_window(layers, painter, files, window, values)

    def collect(window: Window, result: tuple[list[np.ndarray], Tally] | None) -> None:
        blocks, part = result or ([], Tally(1))
        for draft, block in zip(drafts, blocks if part.cells else (), strict=False):
            draft.write(block, window)
        tally.add(part)
        checkpoints.note(drafts, vars(tally), is_last=tally.windows == len(windows))

    with ExitStack() as stack:
        tile_rows = 16 if windows[0].height % TILE else TILE
        drafts = [
            stack.enter_context(closing(Draft(folder, file, layers.grid, tile_rows)))
            for file in files
        ]
        over_study_area(layers, work, collect, workers, "Mapping", windows[tally.windows :])
        if tally.cells == 0:
            raise InputError(
                "No cell has data in every layer, so the map would be empty. Check that the layers "
                "cover the same area."
            )
        finished = Workers(1, workers.progress).each(
            "Compressing", lambda draft: draft.finish(workers.count), drafts
        )
        previews = dict(zip((file.name for file in files), finished, strict=True))
    checkpoints.clear()
    return Painted(layers.grid, {file.name: file for file in files}, previews, tally, was_resumed)


def paint_window(
    layers: Layers, painter: Painter, files: Sequence[MapFile], window: Window, values: np.ndarray
) -> tuple[list[np.ndarray], Tally]:
    """Each map's bands x rows x columns, from the layers' values in a window."""
    complete = layers.in_study_area(values)
    height, width = complete.shape
    tally = Tally(1)
    blocks = [
        np.full((len(file.bands), height, width), file.nodata, file.storage) for file in files
    ]
    most = min(CELLS_AT_ONCE, VALUES_AT_ONCE // len(layers))
    span = max(STRIP, most // height // STRIP * STRIP)
    listed = np.empty(height * min(span, width) + 1, np.uint32)
    for left in range(0, width, span):
        places = listed[: list_cells(complete, left, min(left + span, width), listed)]
        if len(places) == 0:
            continue
        cells = np.empty((len(layers), len(places)), np.float32)
        gather(values.reshape(len(layers), -1), places, cells)
        table = layers.table(cells)
        met = {name: table[name].cat.categories.tolist() for name in layers.categorical}
        tally.add(Tally(cells=len(places), classes=met))
        maps = painter(table)
        for file, block in zip(files, blocks, strict=True):
            bands = np.asarray(maps[file.name]).reshape(len(places), -1).T
            for band, target in zip(bands, block, strict=True):
                scatter(plain_array(band, file.storage), places, target.reshape(-1))
    for file, block in zip(files, blocks, strict=True):
        if file.storage == "uint8":
            sums = np.zeros(NO_CODE + 1)
            sum_by_code(block[0], plain_array(layers.earth.cell_areas(window)), sums)
            tally.coded[file.name] = sums.tolist()
    return blocks, tally
