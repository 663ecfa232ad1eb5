"""Turn a function from cells to bands into map files."""

from collections.abc import Callable, Mapping, Sequence
from contextlib import ExitStack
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
from likelymap.mapping.engine import Workers, over_windows
from likelymap.mapping.writer import NO_CODE, MapFile, create_map

# A window is painted in parts of about this many cells, whatever shape the files gave it.
CELLS_AT_ONCE = 1 << 17
PREVIEW_SIZE = 1000

# From a table of cells to each map's values: one per cell, or cells x bands.
Painter = Callable[[pd.DataFrame], Mapping[str, np.ndarray]]


@dataclass
class Painted:
    """What was learnt while painting, so that nobody need read the maps again."""

    grid: Grid
    previews: dict[str, np.ndarray]  # each map's first band, thinned, with NaN for no data
    coded: dict[str, np.ndarray]  # for each map of codes, the area under each code
    area: float = 0.0
    cell_count: int = 0
    classes: dict[str, set[int]] = field(default_factory=dict)  # those met in each class layer

    def share(self, name: str) -> float:
        """The share of the true area where a map of flags is 1."""
        return float(self.coded[name][1] / self.coded[name][:NO_CODE].sum())

    def km2(self, name: str, code: int = 1) -> float:
        return float(self.coded[name][code] / 1e6)


def paint_maps(
    layers: Layers, painter: Painter, files: Sequence[MapFile], folder: Path, workers: Workers
) -> Painted:
    """Write the maps into a folder. Cells outside the study area get no data."""
    grid = layers.grid
    step = -(-max(grid.width, grid.height) // PREVIEW_SIZE)
    shape = -(-grid.height // step), -(-grid.width // step)
    painted = Painted(
        grid,
        {file.name: np.full(shape, np.nan, np.float32) for file in files},
        {file.name: np.zeros(NO_CODE + 1) for file in files if file.storage == "uint8"},
    )

    def work(window: Window, values: np.ndarray) -> tuple[list[np.ndarray], Painted]:
        complete = layers.in_study_area(values)
        areas = np.broadcast_to(layers.earth.cell_areas(window), complete.shape)
        part = Painted(grid, {}, {}, _by_code(complete, areas)[1], int(np.count_nonzero(complete)))
        blocks = _paint_window(layers, painter, files, values, complete, part.classes)
        for file, block in zip(files, blocks, strict=True):
            if file.storage == "uint8":
                part.coded[file.name] = _by_code(block[0], areas)
        return blocks, part

    def collect(window: Window, result: tuple[list[np.ndarray], Painted]) -> None:
        blocks, part = result
        painted.area += part.area
        painted.cell_count += part.cell_count
        for name, areas in part.coded.items():
            painted.coded[name] += areas
        for name, met in part.classes.items():
            painted.classes.setdefault(name, set()).update(met)
        for file, dataset, block in zip(files, datasets, blocks, strict=True):
            dataset.write(block, window=window)
            thinned = block[0, -window.row_off % step :: step, -window.col_off % step :: step]
            top, left = -(-window.row_off // step), -(-window.col_off // step)
            target = painted.previews[file.name][top:, left:][: len(thinned), : thinned.shape[1]]
            np.copyto(target, thinned, where=thinned != file.nodata)

    with ExitStack() as open_files:
        datasets = [
            open_files.enter_context(create_map(folder, file, grid, workers.count))
            for file in files
        ]
        over_windows(layers, work, collect, workers, "Mapping")
    if painted.cell_count == 0:
        raise InputError(
            "No cell has data in every layer, so the map would be empty. Check that the layers "
            "cover the same area."
        )
    return painted


def _by_code(codes: np.ndarray, areas: np.ndarray) -> np.ndarray:
    sums = np.zeros(NO_CODE + 1)
    sum_by_code(codes.view(np.uint8), areas, sums)
    return sums


def _paint_window(
    layers: Layers,
    painter: Painter,
    files: Sequence[MapFile],
    values: np.ndarray,
    complete: np.ndarray,
    classes: dict[str, set[int]],
) -> list[np.ndarray]:
    height, width = complete.shape
    blocks = [
        np.full((len(file.bands), height, width), file.nodata, file.storage) for file in files
    ]
    span = max(STRIP, CELLS_AT_ONCE // height // STRIP * STRIP)
    listed = np.empty(height * min(span, width) + 1, np.uint32)
    for left in range(0, width, span):
        places = listed[: list_cells(complete, left, min(left + span, width), listed)]
        if len(places) == 0:
            continue
        cells = np.empty((len(layers), len(places)), np.float32)
        gather(values.reshape(len(layers), -1), places, cells)
        table = layers.table(cells)
        for name in layers.categorical:
            classes.setdefault(name, set()).update(table[name].cat.categories.tolist())
        maps = painter(table)
        for file, block in zip(files, blocks, strict=True):
            bands = np.asarray(maps[file.name]).reshape(len(places), -1).T
            for band, target in zip(bands, block, strict=True):
                scatter(plain_array(band, file.storage), places, target.reshape(-1))
    return blocks
