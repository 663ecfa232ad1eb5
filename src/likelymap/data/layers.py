"""Named layers on one grid, read only when a window of them is needed."""

import copy
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from affine import Affine
from rasterio.windows import Window

from likelymap.data.buffer import Buffer
from likelymap.data.common_grid import common_grid, overlaps
from likelymap.data.display import describe_layers, draw_maps
from likelymap.data.duplicates import with_distinct_names
from likelymap.data.earth import Earth
from likelymap.data.grid import Grid
from likelymap.data.labelled_arrays import describe_arrays
from likelymap.data.lattice import Lattice
from likelymap.data.layer import Layer
from likelymap.data.names import find_name, plain, split_names
from likelymap.data.raster_files import describe_rasters
from likelymap.data.reader import Reader
from likelymap.data.vector_files import area_on_grid, read_area
from likelymap.data.windows import covering_windows
from likelymap.errors import InputError, listing
from likelymap.kernels.cells import count_known
from likelymap.kernels.compiling import plain_array


class Layers:
    """Raster layers on one north-up grid, as float32 with NaN for no data.

    Make them with :func:`open_layers`. Nothing is read until a window is asked for.
    """

    def __init__(
        self,
        layers: Sequence[Layer],
        area: Any = None,
        needed_share: float = 1,
        auxiliary: Sequence[str] = (),
    ) -> None:
        """A cell is in the study area if ``needed_share`` of the layers have data, and at least
        one.

        ``auxiliary`` layers do not count in that, and are 0 where they have no data.
        """
        self._needed_share, self._auxiliary = needed_share, list(auxiliary)
        self.layers, self._area = tuple(layers), area
        self._buffer: Buffer | None = None
        self._companion_count = 0
        self.recipe: dict[str, Any] = {}  # the options that open them again

    @property
    def names(self) -> list[str]:
        return [layer.name for layer in self.layers]

    @property
    def categorical(self) -> list[str]:
        return [layer.name for layer in self.layers if layer.is_categorical]

    def __len__(self) -> int:
        return len(self.layers)

    def __repr__(self) -> str:
        return f"Layers({listing(self.names)}; {self.grid.width} x {self.grid.height} cells)"

    def _repr_html_(self) -> str:
        return describe_layers(self)

    def plot(self) -> Any:
        """A small map of each layer, as a matplotlib Figure."""
        return draw_maps(self.grid, dict(zip(self.names, self.thinned(), strict=True)))

    def thinned(self, size: int = 500) -> np.ndarray:
        """As ``read``, but only every so many cells, so that no side is longer than ``size``."""
        step = -(-max(self.grid.width, self.grid.height) // size)
        lattice = Lattice(self.grid, len(self), step)
        with self.reader() as reader:
            for window in self.windows():
                lattice.add(window, reader.read(window))
        return lattice.values

    @cached_property
    def grid(self) -> Grid:
        return common_grid(self.layers)

    @cached_property
    def earth(self) -> Earth:
        return Earth(self.grid)

    @cached_property
    def area(self) -> Any:
        """The study area's polygons, if there are any, in the grid's coordinates."""
        return None if self._area is None else area_on_grid(self._area, self.grid)

    @property
    def files(self) -> list[Path]:
        return [file for layer in self.layers for file in layer.files]

    @property
    def notes(self) -> list[str]:
        """What was assumed, in plain words."""
        notes = [note for layer in self.layers for note in layer.notes]
        if self.categorical:
            notes.append(f"Taken as class layers: {listing(self.categorical)}.")
        if moved := [layer.name for layer in self.layers if not layer.grid.matches(self.grid)]:
            notes.append(
                f"Resampled to the common grid of {self.grid.width} x {self.grid.height} cells: "
                f"{listing(moved)}. Class codes are never averaged."
            )
        unplaced = [layer.name for layer in self.layers if layer.grid.crs is None]
        if self.grid.crs is None:
            taken = "longitude and latitude" if self.grid.is_lon_lat else "a flat map"
            notes.append(f"The layers have no coordinate system, and were taken as {taken}.")
        elif unplaced:
            notes.append(
                f"No coordinate system, so taken to share the others': {listing(unplaced)}."
            )
        return notes

    def find(self, name: str) -> Layer:
        return self.layers[self.names.index(find_name(name, self.names, "layer", "the layers"))]

    def with_layers(self, layers: Sequence[Layer]) -> "Layers":
        """Other layers, for the same study area."""
        other = Layers(layers, self._area, self._needed_share, self._auxiliary)
        other._buffer, other.recipe = self._buffer, self.recipe
        return other

    def beside(self, companion: Layer) -> "Layers":
        """With a last layer that is read along, but has no say in the grid or the study area."""
        if not overlaps(companion.grid, self.grid):
            raise InputError(
                f"{companion.source} does not overlap the layers. Check its coordinate system."
            )
        other = copy.copy(self)
        other.layers, other._companion_count = (*self.layers, companion), self._companion_count + 1
        return other

    def near(self, x: np.ndarray, y: np.ndarray, metres: float) -> "Layers":
        """With the study area cut to the cells within a distance of some points."""
        if not metres >= (side := self.earth.largest_cell**0.5):
            raise InputError(
                f"A buffer of {metres:g} m is less than a cell, which is {side:,.0f} m across. "
                "Give it in metres."
            )
        other = copy.copy(self)
        other._buffer = Buffer(self.earth, x, y, metres)
        return other

    def for_method(self, estimator: Any) -> "Layers":
        """The same layers, with the study area that suits a method.

        One that allows gaps needs half the layers: any less, and one unmasked layer would bring in
        the sea.
        """
        other = copy.copy(self)
        other._needed_share = 0.5 if getattr(estimator, "allows_gaps", False) else 1
        other._auxiliary = list(getattr(estimator, "auxiliary_layers", ()))
        return other

    @property
    def _is_auxiliary(self) -> np.ndarray:
        return np.isin(list(map(plain, self.names)), list(map(plain, self._auxiliary)))

    def in_study_area(self, values: np.ndarray) -> np.ndarray:
        """Which cells are, given their values as layers x cells in any shape."""
        cells = plain_array(values).reshape(len(values), -1)
        cells = cells[~self._is_auxiliary] if self._auxiliary else cells
        cells = cells[: len(cells) - self._companion_count]
        counts = np.zeros(cells.shape[1], np.uint16)
        count_known(cells, counts)
        return counts.reshape(values.shape[1:]) >= max(
            1, int(np.ceil(self._needed_share * len(cells)))
        )

    def windows(self) -> list[Window]:
        return covering_windows(self.layers, self.grid)

    def without_sources(self) -> "Layers":
        """All but the arrays, which is what ``in_memory`` needs."""
        other = copy.copy(self)
        other.layers = tuple(replace(layer, source=None) for layer in self.layers)
        return other

    def in_memory(self, window: Window, stored: np.ndarray) -> np.ndarray:
        """What ``read`` gives, from a window's values as they are stored."""
        shift = self.grid.transform @ Affine.translation(window.col_off, window.row_off)
        grid = Grid(shift, window.width, window.height, self.grid.crs)
        parts = [
            replace(layer, source=band, grid=grid)
            for layer, band in zip(self.layers, stored, strict=True)
        ]
        with Reader(parts, grid, self.area, self._buffer) as reader:
            return reader.read(Window(0, 0, grid.width, grid.height))

    @property
    def needs_first_layer(self) -> bool:
        """Whether a cell is outside the study area if the first layer has no data there."""
        return self._needed_share == 1 and not self._is_auxiliary[0]

    @property
    def signature(self) -> str | None:
        """Changes if anything that is read may have changed; None for layers that are no files."""
        if not all(layer.files and all(map(Path.exists, layer.files)) for layer in self.layers):
            return None
        stamps = [
            (stat.st_size, stat.st_mtime_ns, stat.st_ctime_ns)
            for stat in map(Path.stat, self.files)
        ]
        reading = [(one.source, one.band, one.nodata, one.is_categorical) for one in self.layers]
        area = None if self.area is None else self.area.to_wkb(hex=True).tolist()
        return repr((self.names, stamps, reading, area, self._buffer and self._buffer.signature))

    def reader(self) -> Reader:
        """Open the files. A reader serves one thread at a time."""
        return Reader(self.layers, self.grid, self.area, self._buffer)

    def read(self, window: Window | None = None) -> np.ndarray:
        """One window, or else the whole grid, as layers x rows x columns."""
        with self.reader() as reader:
            return reader.read(window or Window(0, 0, self.grid.width, self.grid.height))

    def table(self, cells: np.ndarray) -> pd.DataFrame:
        """Cells given as layers x cells, as the table that methods take."""
        if self._auxiliary:
            cells = np.where(np.isnan(cells) & self._is_auxiliary[:, None], 0, cells)
        table = pd.DataFrame(cells.T, columns=self.names, copy=False)
        for name in self.categorical:
            positions, codes = pd.factorize(table[name].to_numpy(), sort=True)
            if np.any(codes != np.rint(codes)) or np.any(np.abs(codes) > 1 << 24):
                raise InputError(
                    f"The class layer {name} holds values that are not whole numbers below "
                    "16,777,216. Renumber its classes, or do not pass it to --categorical."
                )
            table[name] = pd.Categorical.from_codes(positions, codes.astype(int), validate=False)
        return table


def open_layers(
    *sources: Any,
    use: str | Iterable[str] | None = None,
    categorical: str | Iterable[str] | None = None,
    nodata: Mapping[str, float | None] | None = None,
    area: Any = None,
) -> Layers:
    """Open rasters as named layers on one grid.

    Parameters
    ----------
    sources
        Files, folders or zips (or a list of them), or one xarray object. A layer is named by its
        band description, else by its file.
    use
        The layers to keep; all of them by default.
    categorical
        Layers whose values are class codes. One whose file names its classes counts as such anyway.
    nodata
        For a layer's name, the value that means no data, in place of what its file says or
        suggests; ``None`` if every value is real.
    area
        Polygons (a file or a GeoDataFrame). Cells whose centres lie outside count as no data.
    """
    given = [part for one in sources for part in (one if isinstance(one, list | tuple) else [one])]
    if given and all(isinstance(source, str | Path) for source in given):
        found = Layers(with_distinct_names(describe_rasters(given)))
    elif len(given) == 1 and isinstance(given[0], Layers):
        found = given[0]
    elif len(given) == 1 and hasattr(given[0], "dims"):
        found = Layers(describe_arrays(given[0]))
    else:
        raise InputError("Give the layers as files, folders or zips, or as one xarray object.")

    layers = {layer.name: layer for layer in found.layers}
    for name in (found.find(name).name for name in split_names(categorical)):
        layers[name] = replace(layers[name], is_categorical=True)
    for wanted, code in (nodata or {}).items():
        name = found.find(wanted).name
        codes = () if code is None else (code,)
        layers[name] = replace(layers[name], nodata=codes, overruled=layers[name].nodata, notes=())
    kept = dict.fromkeys(found.find(name).name for name in split_names(use)) or layers
    opened = found.with_layers([layers[name] for name in kept])
    opened._area = found._area if area is None else read_area(area)
    places = [_as_place(source) for source in given]
    earlier = found.recipe or {"layers": places, "categorical": [], "nodata": {}}
    opened.recipe = earlier | {
        "categorical": earlier["categorical"] + split_names(categorical),
        "nodata": earlier["nodata"] | dict(nodata or {}),
    }
    opened.recipe |= ({"use": opened.names} if use else {}) | (
        {} if area is None else {"area": _as_place(area)}
    )
    return opened


def _as_place(source: Any) -> Any:
    """A file's full path, a name that only GDAL knows, or the type of something in memory."""
    if not isinstance(source, str | Path):
        return type(source)
    path = Path(source).expanduser()
    return path.absolute() if path.exists() or "*" in str(path) else source
