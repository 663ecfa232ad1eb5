"""Work out maps window by window, and write them or only count what they show."""

from collections.abc import Callable, Sequence
from contextlib import ExitStack, closing
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path

import numpy as np
from rasterio.windows import Window
from threadpoolctl import threadpool_limits

from likelymap.data.cells import Cells, Places
from likelymap.data.layers import Layers
from likelymap.errors import InputError
from likelymap.kernels.cells import STRIP, gather, list_cells, scatter, sum_by_code
from likelymap.kernels.compiling import plain_array
from likelymap.mapping.checkpoints import Checkpoints
from likelymap.mapping.engine import over_study_area
from likelymap.mapping.output import NO_CODE, Output
from likelymap.mapping.workers import Workers
from likelymap.mapping.writer import TILE, Draft

# A window is painted in parts of at most so many cells and values, whatever its shape.
CELLS_AT_ONCE = 1 << 17
VALUES_AT_ONCE = 1 << 22


@dataclass
class Tally:
    """What is counted while painting, so that nobody need read the maps again."""

    windows: int = 0
    cells: int = 0
    coded: dict[str, list[float]] = field(default_factory=dict)  # per map, the area under each code
    graded: dict[str, list[float]] = field(default_factory=dict)  # the same, under each grade
    classes: dict[str, list[int]] = field(default_factory=dict)  # those met in each class layer
    counts: dict[str, int] = field(default_factory=dict)  # of each output that counts something
    was_resumed: bool = False

    def add(self, other: Tally) -> None:
        self.windows += other.windows
        self.cells += other.cells
        for own, theirs in ((self.coded, other.coded), (self.graded, other.graded)):
            for name, areas in theirs.items():
                own[name] = np.add(own.get(name, 0), areas).tolist()
        for name, met in other.classes.items():
            self.classes[name] = sorted({*self.classes.get(name, ()), *met})
        for name, count in other.counts.items():
            self.counts[name] = self.counts.get(name, 0) + count

    def share(self, name: str) -> float:
        """The share of the true area where a map of flags is 1."""
        return self.coded[name][1] / sum(self.coded[name][:NO_CODE])

    def km2(self, name: str, code: int = 1) -> float:
        return self.coded[name][code] / 1e6


@dataclass(frozen=True, eq=False)
class Painted:
    outputs: Sequence[Output]
    previews: dict[str, np.ndarray]  # each map's first band, thinned, with NaN for no data
    tally: Tally


def paint_maps(
    layers: Layers,
    outputs: Sequence[Output],
    folder: Path,
    workers: Workers,
    signature: str | None = None,
) -> Painted:
    """Write the maps into a folder. Cells outside the study area get no data.

    Given a ``signature`` that stands for the outputs, an interrupted map is carried on with.
    """
    windows = layers.windows()
    job = None
    if signature is not None and layers.signature is not None:
        job = signature, layers.signature, outputs, windows[0]
    checkpoints = Checkpoints(folder, job)
    tally = Tally(**checkpoints.resume())
    tally.was_resumed = tally.windows > 0

    def write(window: Window, blocks: list[np.ndarray]) -> None:
        for draft, block in zip(drafts, blocks, strict=False):
            draft.write(block, window)
        checkpoints.note(drafts, vars(tally), is_last=tally.windows == len(windows))

    with ExitStack() as stack:
        tile_rows = 16 if windows[0].height % TILE else TILE
        drafts = [
            stack.enter_context(closing(Draft(folder, output, layers.grid, tile_rows)))
            for output in outputs
        ]
        _paint_windows(layers, outputs, workers, tally, write)
        in_turn = Workers(1, workers.progress)
        finished = in_turn.each("Compressing", lambda draft: draft.finish(workers.count), drafts)
        previews = dict(zip((output.name for output in outputs), finished, strict=True))
    checkpoints.clear()
    return Painted(outputs, previews, tally)


def count_maps(layers: Layers, outputs: Sequence[Output], workers: Workers) -> Tally:
    """The tally that writing the maps would give."""
    tally = Tally()
    counted = [output for output in outputs if output.storage == "uint8" or output.count]
    _paint_windows(layers, counted, workers, tally, lambda window, blocks: None)
    return tally


def _paint_windows(
    layers: Layers,
    outputs: Sequence[Output],
    workers: Workers,
    tally: Tally,
    write: Callable[[Window, list[np.ndarray]], None],
) -> None:
    """Those that the tally does not hold yet. An empty window has no blocks."""

    def collect(window: Window, result: tuple[list[np.ndarray], Tally] | None) -> None:
        blocks, part = result or ([], Tally(1))
        tally.add(part)
        write(window, blocks if part.cells else [])

    work = partial(paint_window, layers, outputs)
    windows = layers.windows()[tally.windows :]
    with threadpool_limits(1):
        over_study_area(layers, work, collect, workers, "Mapping", windows)
    if tally.cells == 0:
        raise InputError(
            "No cell has data in every layer, so the map would be empty. Check that the layers "
            "cover the same area."
        )


def paint_window(
    layers: Layers, outputs: Sequence[Output], window: Window, values: np.ndarray
) -> tuple[list[np.ndarray], Tally]:
    """Each map's bands x rows x columns, from the layers' values in a window."""
    inside = layers.in_study_area(values)
    height, width = inside.shape
    tally = Tally(1)
    blocks = [np.full((len(one.bands), height, width), one.nodata, one.storage) for one in outputs]
    grades = {one.name: np.full(inside.shape, NO_CODE, np.uint8) for one in outputs if one.grades}
    most = min(CELLS_AT_ONCE, VALUES_AT_ONCE // len(layers))
    span = max(STRIP, most // height // STRIP * STRIP)
    listed = np.empty(height * min(span, width) + 1, np.uint32)
    for left in range(0, width, span):
        part = listed[: list_cells(inside, left, min(left + span, width), listed)]
        if len(part) == 0:
            continue
        gathered = np.empty((len(layers), len(part)), np.float32)
        gather(values.reshape(len(layers), -1), part, gathered)
        cells = Cells(layers.table(gathered), partial(_places, layers, window, part))
        for output, block in zip(outputs, blocks, strict=True):
            bands = output.at(cells).reshape(len(part), -1).T
            for band, target in zip(bands, block, strict=True):
                scatter(plain_array(band, output.storage), part, target.reshape(-1))
            if output.grades:
                scatter(
                    plain_array(output.grades(cells), "uint8"), part, grades[output.name].ravel()
                )
        met = {name: cells.table[name].cat.categories.tolist() for name in layers.categorical}
        counts = {output.name: output.count(cells) for output in outputs if output.count}
        tally.add(Tally(cells=len(part), classes=met, counts=counts))
    for output, block in zip(outputs, blocks, strict=True):
        if output.storage == "uint8":
            tally.coded[output.name] = _areas_by_code(block[0], layers, window)
    tally.graded = {name: _areas_by_code(codes, layers, window) for name, codes in grades.items()}
    return blocks, tally


def _areas_by_code(codes: np.ndarray, layers: Layers, window: Window) -> list[float]:
    sums = np.zeros(NO_CODE + 1)
    sum_by_code(codes, plain_array(layers.earth.cell_areas(window)), sums)
    return sums.tolist()


def _places(layers: Layers, window: Window, part: np.ndarray) -> Places:
    return Places.of_cells(layers.grid.cells_in(window)[part], layers.earth)
