"""Named layers on one grid, read only when a window of them is needed."""

# Public signatures name types that are never imported here, and must still be open to inspection.
from __future__ import annotations

import hashlib
import zlib
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd
from rasterio.windows import Window

from likelymap.data.common_grid import common_grid, overlaps
from likelymap.data.coverage import coverage_notes
from likelymap.data.directions import with_components
from likelymap.data.display import describe_layers, draw_maps
from likelymap.data.earth import Earth, earth_of
from likelymap.data.footprint import Footprint
from likelymap.data.grid import Grid
from likelymap.data.judging import judged
from likelymap.data.lattice import Lattice
from likelymap.data.layer import Layer
from likelymap.data.names import find_name, plain
from likelymap.data.reader import Reader
from likelymap.data.vector_files import area_on_grid, outside_polygons
from likelymap.data.windows import covering_windows, patches, windows_holding
from likelymap.errors import InputError, listing
from likelymap.kernels.cells import count_known
from likelymap.kernels.compiling import plain_array
from likelymap.notes import Note
from likelymap.recipes import Recipe
from likelymap.spelling import spelled

GUESSES = ("guessed-classes", "picture")  # notes that say why a layer holds classes
ALWAYS_JUDGED_WHOLE = 1 << 22  # cells

if TYPE_CHECKING:
    from geopandas import GeoSeries
    from matplotlib.figure import Figure
    from sklearn.base import BaseEstimator

    from likelymap.mapping.workers import Workers


@dataclass(frozen=True, eq=False, repr=False)
class Layers:
    """Raster layers on one north-up grid, as float32 with NaN for no data.

    Make them with :func:`open_layers`. Nothing is read until a window is asked for.

    Examples
    --------
    >>> layers = lm.open_layers("layers")
    >>> layers.names, layers.read().shape
    (['heat', 'rain', 'rock'], (3, 30, 40))
    """

    found: Sequence[Layer]  # which may not have been judged yet
    given_grid: Grid | None = None  # by default, the one that most layers are on
    polygons: GeoSeries | None = None  # these two cut the study area
    footprint: Footprint | None = None
    needed_share: float = 1  # of the layers must have data at a cell, and at least one
    auxiliary: Sequence[str] = ()  # these do not count in that, and are 0 where they have no data
    companion_count: int = 0  # so many last layers are only read along
    recipe: Recipe = field(default_factory=dict)  # the options that open them again
    passed_over: Sequence[Note] = ()  # on other files where these were found

    @cached_property
    def layers(self) -> Sequence[Layer]:
        """Each layer, judged from all its cells when first asked for."""
        return judged(self.found, self.grid)

    def judged(self, workers: Workers, near: np.ndarray | None = None) -> Layers:
        """The same layers, judged now, on the workers' threads.

        Parameters
        ----------
        workers : Workers
        near : numpy.ndarray, optional
            The only cells that will be read. Large layers are then judged from the blocks that
            hold them, and five patches.

        Returns
        -------
        Layers
        """
        if not any(layer.census for layer in self.found):
            return self
        windows = None
        if near is not None and self.grid.width * self.grid.height > ALWAYS_JUDGED_WHOLE:
            windows = [*patches(self.grid), *windows_holding(self.found, self.grid, near)]
        return replace(self, found=judged(self.found, self.grid, windows, workers))

    @property
    def names(self) -> list[str]:
        """The layers' names, in order."""
        return [layer.name for layer in self.found]

    @property
    def categorical(self) -> list[str]:
        """The names of the class layers."""
        return [layer.name for layer in self.layers if layer.is_categorical]

    def __len__(self) -> int:
        return len(self.found)

    def __repr__(self) -> str:
        return f"Layers({listing(self.names)}; {self.grid.width} x {self.grid.height} cells)"

    def _repr_html_(self) -> str:
        return describe_layers(self.layers, self.grid)

    def plot(self) -> Figure:
        """Draw a small map of each layer.

        Returns
        -------
        matplotlib.figure.Figure
        """
        return draw_maps(self.grid, dict(zip(self.names, self.thinned(), strict=True)))

    def thinned(self, size: int = 500) -> np.ndarray:
        """As ``read``, but only every so many cells, so that no side is longer than ``size``.

        Parameters
        ----------
        size : int, default=500

        Returns
        -------
        numpy.ndarray
        """
        step = -(-max(self.grid.width, self.grid.height) // size)
        lattice = Lattice(self.grid, len(self), step)
        with self.reader() as reader:
            for window in self.windows():
                lattice.add(window, reader.read(window))
        return lattice.values

    @cached_property
    def grid(self) -> Grid:
        """Where the cells are: ``transform``, ``width``, ``height`` and ``crs``."""
        return self.given_grid or common_grid(self.found)

    @cached_property
    def earth(self) -> Earth:
        """Measures true distances and areas on the grid."""
        return earth_of(self.grid)

    @cached_property
    def _polygons_on_grid(self) -> GeoSeries:
        return area_on_grid(self.polygons, self.grid)

    @property
    def polygons_digest(self) -> str | None:
        """Stands for the polygons of the study area, if any were given."""
        if self.polygons is None:
            return None
        return hashlib.sha256(
            b"".join(self.polygons.to_wkb()) + str(self.polygons.crs).encode()
        ).hexdigest()

    @property
    def is_cut(self) -> bool:
        """Whether a study area was given."""
        return self.polygons is not None or self.footprint is not None

    def outside(self, window: Window) -> np.ndarray:
        """Which cells of a window have their centres outside the study area that was given.

        Parameters
        ----------
        window : rasterio.windows.Window

        Returns
        -------
        numpy.ndarray of bool
        """
        part = self.grid.part(window)
        shape = part.height, part.width
        outside = np.zeros(shape, bool)
        if self.footprint is not None:
            outside |= self.footprint.outside(self.grid, window)
        if self.polygons is not None:
            outside |= outside_polygons(self._polygons_on_grid, part)
        if self.earth.has_corners:
            outside |= self.earth.off_globe(window)
        return outside

    @property
    def files(self) -> list[Path]:
        """Every file that the layers are read from."""
        return [file for layer in self.found for file in layer.files]

    @property
    def notes(self) -> list[Note]:
        """What was assumed, in plain words."""
        notes = [*self.passed_over, *(note for layer in self.layers for note in layer.notes)]
        notes = list(dict.fromkeys(notes))  # a direction's two components share theirs
        if self.needed_share:
            counted = zip(self.layers, self._is_auxiliary, strict=True)
            deciding = [one for one, is_aside in counted if not is_aside]
            deciding = deciding[: len(deciding) - self.companion_count]
            notes += coverage_notes(deciding, self.grid, self._outside_on, self.is_cut)
        # A model has a note of its own on those that were matched to it.
        unnoted = [one for one in self.layers if not any(n.code in GUESSES for n in one.notes)]
        if classes := listing(
            layer.name for layer in unnoted if layer.is_categorical and not layer.first_name
        ):
            text = f"Taken as class layers: {classes}."
            notes.append(Note("class-layers", text))
        if moved := [layer.name for layer in self.layers if not layer.grid.matches(self.grid)]:
            text = (
                f"Resampled to the common grid of {self.grid.width} x {self.grid.height} cells: "
                f"{listing(moved)}. Class codes are never averaged."
            )
            notes.append(Note("resampled", text))
        if self.grid.crs is None:
            taken = "longitude and latitude" if self.grid.is_lon_lat else "a flat map"
            text = f"The layers have no coordinate system, and were taken as {taken}."
            notes.append(Note("no-crs", text))
        elif unplaced := [layer.name for layer in self.layers if layer.grid.crs is None]:
            text = f"No coordinate system, so taken to share the others': {listing(unplaced)}."
            notes.append(Note("shared-crs", text))
        return notes

    def _outside_on(self, grid: Grid) -> np.ndarray:
        if not self.is_cut:
            return np.zeros((grid.height, grid.width), bool)
        return replace(self, given_grid=grid).outside(grid.whole)

    def find(self, name: str) -> Layer:
        """The layer that a name means, whatever its case and spacing.

        Parameters
        ----------
        name : str

        Returns
        -------
        Layer
        """
        return self.layers[self.names.index(find_name(name, self.names, "layer", "the layers"))]

    def with_layers(self, layers: Sequence[Layer]) -> Layers:
        """Other layers, for the same study area.

        Parameters
        ----------
        layers : sequence of Layer

        Returns
        -------
        Layers
        """
        return replace(self, found=tuple(layers), given_grid=None, companion_count=0)

    def with_components(self) -> Layers:
        """With each direction as its northness and eastness.

        Returns
        -------
        Layers
        """
        return self.with_layers(with_components(self.layers))

    def beside(self, companion: Layer) -> Layers:
        """With a last layer that is read along, but has no say in the grid or the study area.

        Parameters
        ----------
        companion : Layer

        Returns
        -------
        Layers
        """
        if not overlaps(companion.grid, self.grid):
            raise InputError(
                f"{companion.origin} does not overlap the layers. Check its coordinate system."
            )
        count = self.companion_count + 1
        layers = (*self.found, companion)
        return replace(self, found=layers, given_grid=self.grid, companion_count=count)

    def for_method(self, estimator: BaseEstimator) -> Layers:
        """The same layers, with the study area that suits a method.

        One that allows gaps needs half the layers: any less, and one unmasked layer would bring in
        the sea.

        Parameters
        ----------
        estimator : scikit-learn estimator

        Returns
        -------
        Layers
        """
        share = 0.5 if getattr(estimator, "allows_gaps", False) else 1
        auxiliary = tuple(getattr(estimator, "auxiliary_layers", ()))
        return replace(self, needed_share=share, auxiliary=auxiliary)

    @property
    def _is_auxiliary(self) -> np.ndarray:
        return np.isin(list(map(plain, self.names)), list(map(plain, self.auxiliary)))

    def in_study_area(self, values: np.ndarray) -> np.ndarray:
        """Which cells are, given their values as layers x cells in any shape.

        Parameters
        ----------
        values : numpy.ndarray

        Returns
        -------
        numpy.ndarray of bool
        """
        cells = plain_array(values).reshape(len(values), -1)
        if self.auxiliary:
            cells = cells[~self._is_auxiliary]
        cells = cells[: len(cells) - self.companion_count]
        counts = np.zeros(cells.shape[1], np.uint16)
        count_known(cells, counts)
        needed = max(1, int(np.ceil(self.needed_share * len(cells))))
        inside = counts.reshape(values.shape[1:]) >= needed
        if 0 < self.needed_share < 1:
            for layer, band in zip(self.layers, values, strict=True):
                if layer.has_sea:
                    inside &= ~np.isnan(band)
        return inside

    def windows(self) -> list[Window]:
        """Windows that cover the grid, and suit the files' blocks.

        Returns
        -------
        list of rasterio.windows.Window
        """
        return covering_windows(self.found, self.grid)

    @property
    def needs_first_layer(self) -> bool:
        """Whether a cell is outside the study area if the first layer has no data there."""
        return self.needed_share == 1 and not self._is_auxiliary[0]

    @property
    def signature(self) -> str | None:
        """Changes if anything that is read may have changed; None for layers that are no files."""
        if not all(layer.files and all(map(Path.exists, layer.files)) for layer in self.layers):
            return None
        stats = [file.stat() for file in self.files]
        stamps = [(stat.st_size, stat.st_mtime_ns, stat.st_ctime_ns) for stat in stats]
        reading = [(one.source, one.nodata, one.is_categorical, one.turn) for one in self.layers]
        footprint = None
        if self.footprint is not None:
            footprint = self.footprint.grid, zlib.crc32(self.footprint.edges.data)
        return repr((self.names, stamps, reading, self.polygons_digest, footprint))

    def reader(self) -> Reader:
        """Open the files. A reader serves one thread at a time.

        Returns
        -------
        Reader
        """
        is_masked = self.is_cut or self.earth.has_corners
        return Reader(self.layers, self.grid, self.outside if is_masked else None)

    def read(self, window: Window | None = None) -> np.ndarray:
        """Read the layers' values.

        Parameters
        ----------
        window : rasterio.windows.Window, optional
            The part of the grid to read; all of it by default.

        Returns
        -------
        numpy.ndarray
            Layers x rows x columns, with NaN for no data.
        """
        with self.reader() as reader:
            return reader.read(window or self.grid.whole)

    def table(self, cells: np.ndarray) -> pd.DataFrame:
        """Cells given as layers x cells, as the table that methods take.

        Parameters
        ----------
        cells : numpy.ndarray

        Returns
        -------
        pandas.DataFrame
        """
        if self.auxiliary:
            cells = np.where(np.isnan(cells) & self._is_auxiliary[:, None], 0, cells)
        table = pd.DataFrame(cells.T, columns=self.names, copy=False)
        for name in self.categorical:
            positions, codes = pd.factorize(table[name].to_numpy(), sort=True)
            if np.any(codes != np.rint(codes)) or np.any(np.abs(codes) > 1 << 24):
                option = spelled("categorical")
                raise InputError(
                    f"The class layer {name} holds values that are not whole numbers below "
                    f"16,777,216. Renumber its classes, or do not pass it to {option}."
                )
            table[name] = pd.Categorical.from_codes(positions, codes.astype(int), validate=False)
        return table
