"""Read windows of layers: float32, on the common grid, with NaN for no data."""

from collections.abc import Callable, Sequence
from contextlib import ExitStack
from functools import partial
from itertools import groupby

import numpy as np
import pandas as pd
from affine import Affine
from rasterio.enums import Resampling
from rasterio.errors import RasterioError
from rasterio.io import DatasetReader
from rasterio.vrt import WarpedVRT
from rasterio.windows import Window

from likelymap.data.directions import COMPONENTS, component_of, from_components
from likelymap.data.footprint import Mask
from likelymap.data.grid import Grid, same_crs
from likelymap.data.layer import Layer
from likelymap.data.sources import FileSource, Source, damaged_raster, open_raster, read_bands
from likelymap.data.virtual_rasters import blanked_band, component_band
from likelymap.errors import InputError
from likelymap.kernels.cells import blank_nodata

# GDAL will not warp without a CRS; any flat one serves for grids that have none.
FLAT_CRS = "EPSG:3857"
# How far, in source cells, GDAL may approximate a reprojection. Its default is 0.125.
WARP_TOLERANCE = 0.001

Fill = Callable[[Window, np.ndarray], None]


class Reader(ExitStack):
    """Holds the files open. GDAL datasets are not thread-safe, so each thread needs its own."""

    def __init__(self, layers: Sequence[Layer], grid: Grid, mask: Mask | None = None) -> None:
        super().__init__()
        self._layers = layers
        self._grid = grid
        self._mask = mask
        self._fills: list[tuple[list[Layer], Fill]] = []
        for _, neighbours in groupby(layers, self._shared_file):
            bands = list(neighbours)
            self._fills.append((bands, self._plan(bands)))

    def read(self, window: Window) -> np.ndarray:
        """Layers x rows x columns."""
        values = self._read(window, skips_empty=False)
        assert values is not None
        return values

    def read_unless_empty(self, window: Window) -> np.ndarray | None:
        """None, with no more read, if the area or the first layer leaves the window empty."""
        return self._read(window, skips_empty=True)

    def _read(self, window: Window, skips_empty: bool) -> np.ndarray | None:
        outside = self._mask(window) if self._mask else None
        if skips_empty and outside is not None and outside.all():
            return None
        values = np.empty((len(self._layers), window.height, window.width), np.float32)
        start = 0
        for bands, fill in self._fills:
            part = values[start : start + len(bands)]
            try:
                fill(window, part)
            except RasterioError as error:
                raise damaged_raster(bands[0].origin, error) from None
            if outside is not None:
                np.copyto(part, np.nan, where=outside)
            if skips_empty and start == 0 and np.isnan(part[0, 0, 0]) and np.isnan(part[0]).all():
                return None
            start += len(bands)
        return values

    def _shared_file(self, layer: Layer) -> object:
        """Equal for bands that can be read in one call."""
        if isinstance(layer.source, FileSource) and layer.grid.matches(self._grid):
            return layer.source.readable
        return layer

    def _dataset(self, name: str) -> DatasetReader:
        dataset = open_raster(name)
        # Not "with": that would tie the dataset to the GDAL environment of the opening thread.
        self.callback(dataset.close)
        return dataset

    def _plan(self, bands: list[Layer]) -> Fill:
        first = bands[0]
        files = [layer.source for layer in bands if isinstance(layer.source, FileSource)]
        if first.grid.matches(self._grid):
            if files:
                return _decoding(
                    bands, partial(read_bands, self._dataset(files[0].readable), files)
                )
            return _decoding(bands, partial(_read_source, first.source))
        if not files:
            raise InputError(
                f"The layer {first.name} is not on the other layers' grid, and only files are "
                "resampled. Align it first, in xarray with .rio.reproject_match()."
            )
        if first.component:
            return self._plan_warp(first, component_band(first, files[0], first.component))
        if first.turn:
            parts = [self._plan_warp(first, component_band(first, files[0], c)) for c in COMPONENTS]
            return partial(_fill_directions, parts, first.turn)
        return _decoding(bands, self._plan_warp(first, blanked_band(first, files[0])))

    def _plan_warp(self, layer: Layer, band: str) -> Fill:
        grid = self._grid
        source = self._dataset(band)
        crs = grid.crs or FLAT_CRS
        views = []
        # GDAL does not wrap longitudes, so the far side is read again, a full turn away.
        west, _, east, _ = grid.bounds if grid.is_lon_lat else (-180, 0, 180, 0)
        left, _, right, _ = layer.grid.bounds
        for turn in layer.grid.turns:
            if turn == 0 or (left + turn < east and right + turn > west):
                view = WarpedVRT(
                    source,
                    src_crs=crs if same_crs(layer.grid.crs, grid.crs) else layer.grid.crs,
                    src_transform=Affine.translation(turn, 0) @ layer.grid.transform,
                    crs=crs,
                    transform=grid.transform,
                    width=grid.width,
                    height=grid.height,
                    nodata=np.nan,
                    resampling=_resampling(layer, grid),
                    tolerance=WARP_TOLERANCE,
                )
                self.callback(view.close)
                views.append(view)

        def fill(window: Window, out: np.ndarray) -> None:
            views[0].read(1, window=window, out=out[0])
            for view in views[1:]:
                np.copyto(out[0], view.read(1, window=window), where=np.isnan(out[0]))

        return fill


def _read_source(source: Source, window: Window, out: np.ndarray) -> None:
    np.copyto(out[0], source.read(window), "unsafe")


def _fill_directions(parts: list[Fill], turn: float, window: Window, out: np.ndarray) -> None:
    north, east = np.empty((2, *out.shape), np.float32)
    for fill, values in zip(parts, (north, east), strict=True):
        fill(window, values)
    out[...] = from_components(north, east, turn)


def _decoding(bands: list[Layer], stored: Fill) -> Fill:
    def fill(window: Window, out: np.ndarray) -> None:
        stored(window, out)
        for layer, band in zip(bands, out, strict=True):
            _decode(layer, band)

    return fill


def _decode(layer: Layer, band: np.ndarray) -> None:
    """Turn values as they are stored into what they mean, in place."""
    for code in layer.nodata or (np.nan,):
        blank_nodata(band.reshape(-1), float(code))
    if (layer.scale, layer.offset) != (1, 0):
        band[...] = band * np.float64(layer.scale) + layer.offset
    if layer.component and layer.turn:
        band[...] = component_of(band, layer.turn, layer.component)
    if layer.recoding:
        positions = pd.Index(list(layer.recoding)).get_indexer(band.ravel()).reshape(band.shape)
        codes = np.array(list(layer.recoding.values()), np.float32)
        np.copyto(band, codes[positions], where=positions >= 0)


def _resampling(layer: Layer, grid: Grid) -> Resampling:
    """Summarise a finer layer over each cell; interpolate a coarser one."""
    west, south, east, north = grid.bounds_in(layer.grid.crs)
    if east < west:  # across the antimeridian
        east += 360
    covered = abs((east - west) * (north - south) / layer.grid.transform.determinant)
    is_finer = covered > 2 * grid.width * grid.height
    if layer.is_categorical or (layer.has_few_values and not layer.turn):
        return Resampling.mode if is_finer else Resampling.nearest
    return Resampling.average if is_finer else Resampling.bilinear
