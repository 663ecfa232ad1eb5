"""Land maps and the layers that explain their change, read together on the land maps' grid."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import numpy as np
from rasterio.windows import Window

from likelymap.data.common_grid import common_grid
from likelymap.data.layer import Layer
from likelymap.data.layers import Layers
from likelymap.data.opening import LayersLike, open_layers
from likelymap.errors import InputError, listing
from likelymap.mapping.engine import over_windows
from likelymap.mapping.painting import CELLS_AT_ONCE
from likelymap.mapping.survey import survey_layers
from likelymap.mapping.workers import Workers
from likelymap.model.readings import check_same_legend
from likelymap.notes import Note
from likelymap.spelling import spelled

LEAK_SAMPLE = 50_000


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Stack(Layers):
    """The land maps come first. The study area is where the first holds one of ``starts``."""

    maps: Sequence[Layer]
    drivers: Layers
    starts: Sequence[int] = ()

    @classmethod
    def of(cls, maps: Sequence[Layer], drivers: Layers) -> Stack:
        # No layer's name starts with a space, so these cannot clash.
        named = [
            replace(land, name=f" land {index}", is_categorical=False)
            for index, land in enumerate(maps)
        ]
        common_grid([*maps, *drivers.layers])  # refuses a layer that lies elsewhere
        grid = common_grid(maps)
        drivers = replace(drivers, given_grid=grid)
        return cls([*named, *drivers.layers], grid, drivers.polygons, maps=maps, drivers=drivers)

    def land(self) -> Layers:
        """The land maps alone, for the same study area."""
        return self.drivers.with_layers(self.layers[: len(self.maps)])

    def in_study_area(self, values: np.ndarray) -> np.ndarray:
        is_start = np.isin(values[0], self.starts)
        return is_start & self.drivers.in_study_area(values[len(self.maps) :])


def over_strips[Result](
    layers: Layers,
    work: Callable[[Window, np.ndarray], Result],
    collect: Callable[[Result], None],
    workers: Workers,
    task: str,
) -> None:
    """As ``over_windows``, a few rows at a time: counting takes several times its input's room."""

    def work_in_strips(window: Window, values: np.ndarray) -> list[Result]:
        height = max(1, CELLS_AT_ONCE // window.width)
        results = []
        for top in range(0, window.height, height):
            strip = np.ascontiguousarray(values[:, top : top + height])
            place = Window(window.col_off, window.row_off + top, window.width, strip.shape[1])
            results.append(work(place, strip))
        return results

    def collect_each(_: Window, results: list[Result]) -> None:
        for result in results:
            collect(result)

    over_windows(layers, work_in_strips, collect_each, workers, task)


def open_land_maps(*sources: LayersLike) -> list[Layer]:
    """One map of class codes from each source, all on one grid."""
    maps = []
    for source in sources:
        found = open_layers(source)
        if len(found) > 1:
            raise InputError(
                f"A land map is one raster of class codes, and {source} holds "
                f"{listing(found.names)}. Name a file with one band."
            )
        maps.append(replace(found.layers[0], is_categorical=True))
        check_same_legend(maps[0].class_names, maps[0].name, maps[-1])
        if not maps[0].grid.matches(maps[-1].grid):
            raise InputError(
                f"{maps[0].name} and {maps[-1].name} are on different grids, and resampling would "
                "invent change. Export both with the same extent, cell size and coordinate system."
            )
    return maps


def _later_maps(layers: Sequence[Layer], maps: Sequence[Layer], workers: Workers) -> list[Layer]:
    """Layers that look like the land map and already show most of the change."""
    suspects = [one for one in layers if one.has_few_values or one.is_categorical]
    if not suspects:
        return []
    as_classes = [replace(one, is_categorical=True) for one in suspects]
    stack = Layers([*maps, *as_classes], common_grid(maps), needed_share=0)
    samples = survey_layers(stack, np.empty(0, int), [LEAK_SAMPLE], 0, workers)[1]
    before, after, *others = samples[0].values
    is_known = ~np.isnan(before + after)
    changed = is_known & (before != after)
    later = []
    for layer, agrees in zip(suspects, np.equal(others, after), strict=True):
        if changed.sum() >= 10 and agrees[is_known].mean() > 0.75 and agrees[changed].mean() > 0.5:
            later.append(layer)
    return later


def _is_same_band(one: Layer, other: Layer) -> bool:
    if not (one.files and other.files):
        return False
    return one.band == other.band and one.files[0].samefile(other.files[0])


def without_land_maps(
    layers: Layers, maps: Sequence[Layer], workers: Workers
) -> tuple[Layers, list[Note]]:
    """A folder of layers often holds the land maps too, and a later one is the answer."""
    own = [layer for layer in layers.layers if any(_is_same_band(layer, land) for land in maps)]
    others = [layer for layer in layers.layers if layer not in own]
    later = [] if "use" in layers.recipe else _later_maps(others, maps, workers)
    if len(own + later) == len(layers):
        raise InputError("The only layers are the land maps. Add layers that may explain change.")
    notes = []
    if names := listing(layer.name for layer in own):
        notes.append(Note("land-maps", f"The land maps are not used as layers: {names}."))
    if names := listing(layer.name for layer in later):
        text = (
            f"Left out as later land maps, which give the answer away: {names}. If one is not, "
            f"list the layers with {spelled('use')}."
        )
        notes.append(Note("later-maps", text))
    return layers.with_layers([layer for layer in others if layer not in later]), notes
