"""Maps as xarray objects, in place of files."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
from rasterio.windows import Window

from likelymap.data.labelled_arrays import require_xarray
from likelymap.data.layer import Layer
from likelymap.data.layers import Layers
from likelymap.data.sources import ArraySource
from likelymap.mapping.engine import over_study_area
from likelymap.mapping.painting import Painter, paint_window
from likelymap.mapping.workers import Workers
from likelymap.mapping.writer import MapFile


def paint_arrays(
    layers: Layers, painter: Painter, files: Sequence[MapFile], workers: Workers
) -> Any:
    """A Dataset with NaN for no data. It is lazy if all the layers are Dask arrays."""
    xarray, grid = require_xarray(), layers.grid
    counts = [len(file.bands) for file in files]
    if all(getattr(_array(layer), "chunks", None) for layer in layers.layers):
        bands = _lazily(layers, painter, files)
    else:
        bands = np.full((sum(counts), grid.height, grid.width), np.nan, np.float32)

        def collect(window: Window, part: np.ndarray | None) -> None:
            if part is not None:
                bands[:, *window.toslices()] = part

        over_study_area(
            layers,
            partial(stacked_bands, layers, painter, files),
            collect,
            workers,
            "Mapping",
            layers.windows(),
        )
    x, y = (
        grid.centres(np.arange(grid.width))[0],
        grid.centres(np.arange(grid.height) * grid.width)[1],
    )
    first = layers.layers[0]
    if hasattr(_array(first), "coords") and first.grid.matches(grid):
        # To the last bit, since xarray aligns by equal coordinates and drops the rest.
        x, y = _array(first)["x"].to_numpy(), _array(first)["y"].to_numpy()
    maps = xarray.Dataset(coords={"x": x, "y": y})
    for file, end in zip(files, np.cumsum(counts), strict=True):
        if len(file.bands) == 1:
            maps[file.name] = ("y", "x"), bands[end - 1], {"long_name": file.bands[0]}
        else:
            maps.coords[f"{file.name}_band"] = list(file.bands)
            maps[file.name] = (f"{file.name}_band", "y", "x"), bands[end - len(file.bands) : end]
    maps = maps.rename(dict(zip(("x", "y"), first.axes, strict=True)))
    maps = maps.rio.set_spatial_dims(*first.axes).rio.write_transform(grid.transform)
    return maps.rio.write_crs(grid.crs) if grid.crs else maps


def stacked_bands(
    layers: Layers, painter: Painter, files: Sequence[MapFile], window: Window, values: np.ndarray
) -> np.ndarray:
    """The bands of all the maps in a window, as float32 with NaN for no data."""
    blocks, _ = paint_window(layers, painter, files, window, values)
    pairs = zip(files, blocks, strict=True)
    return np.concatenate(
        [np.where(block == file.nodata, np.float32(np.nan), block) for file, block in pairs]
    )


def _lazily(layers: Layers, painter: Painter, files: Sequence[MapFile]) -> Any:
    import dask.array

    stored = dask.array.stack([_array(layer).data for layer in layers.layers]).rechunk({0: -1})
    layers = replace(
        layers, layers=[replace(one, source=ArraySource(np.empty(0))) for one in layers.layers]
    )

    def paint(values: np.ndarray, work: Any, block_info: Any) -> np.ndarray:
        window = Window.from_slices(*block_info[0]["array-location"][1:])
        return work(window, layers.in_memory(window, values))

    # One task holds the model, so that it is sent once and not with every chunk.
    work = dask.delayed([partial(stacked_bands, layers, painter, files)], traverse=False)[0]
    chunks = (sum(len(file.bands) for file in files), *stored.chunks[1:])
    return stored.map_blocks(paint, work, chunks=chunks, meta=np.empty((0, 0, 0), np.float32))


def _array(layer: Layer) -> Any:
    return getattr(layer.source, "values", None)
