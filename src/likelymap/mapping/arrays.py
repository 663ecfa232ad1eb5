"""Maps as xarray objects, in place of files."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING

import numpy as np
from rasterio.windows import Window

from likelymap.data.labelled_arrays import require_xarray
from likelymap.data.layer import Layer
from likelymap.data.layers import Layers
from likelymap.data.sources import ArraySource
from likelymap.mapping.engine import over_study_area
from likelymap.mapping.output import Output
from likelymap.mapping.painting import paint_window
from likelymap.mapping.workers import Workers

if TYPE_CHECKING:
    import dask.array
    from xarray import DataArray, Dataset


def paint_arrays(layers: Layers, outputs: Sequence[Output], workers: Workers) -> Dataset:
    """A Dataset with NaN for no data. It is lazy if all the layers are Dask arrays."""
    xarray = require_xarray()
    grid = layers.grid
    first = layers.layers[0]
    counts = [len(output.bands) for output in outputs]
    labelled = list(map(_labelled, layers.layers))
    bands: np.ndarray | dask.array.Array
    if is_on_dask(layers):
        bands = _lazily(layers, [one.data for one in labelled if one is not None], outputs)
    else:
        bands = np.full((sum(counts), grid.height, grid.width), np.nan, np.float32)

        def collect(window: Window, part: np.ndarray | None) -> None:
            if part is not None:
                bands[:, *window.toslices()] = part

        work = partial(stacked_bands, layers, outputs)
        over_study_area(layers, work, collect, workers, "Mapping", layers.windows())
    x, _ = grid.centres(np.arange(grid.width))
    _, y = grid.centres(np.arange(grid.height) * grid.width)
    if labelled[0] is not None and first.grid.matches(grid):
        # To the last bit, since xarray aligns by equal coordinates and drops the rest.
        x, y = labelled[0]["x"].to_numpy(), labelled[0]["y"].to_numpy()
    maps = xarray.Dataset(coords={"x": x, "y": y})
    for output, end in zip(outputs, np.cumsum(counts), strict=True):
        name = output.name
        labels = list(output.bands)
        if len(labels) == 1:
            maps[name] = ("y", "x"), bands[end - 1], {"long_name": labels[0]}
        else:
            maps.coords[f"{name}_band"] = labels
            maps[name] = (f"{name}_band", "y", "x"), bands[end - len(labels) : end]
    maps = maps.rename(dict(zip(("x", "y"), first.axes, strict=True)))
    maps = maps.rio.set_spatial_dims(*first.axes).rio.write_transform(grid.transform)
    return maps.rio.write_crs(grid.crs) if grid.crs else maps


def is_on_dask(layers: Layers) -> bool:
    return all(array is not None and array.chunks for array in map(_labelled, layers.found))


def stacked_bands(
    layers: Layers, outputs: Sequence[Output], window: Window, values: np.ndarray
) -> np.ndarray:
    """The bands of all the maps in a window, as float32 with NaN for no data."""
    blocks, _ = paint_window(layers, outputs, window, values)
    pairs = zip(outputs, blocks, strict=True)
    return np.concatenate(
        [np.where(block == output.nodata, np.float32(np.nan), block) for output, block in pairs]
    )


def _labelled(layer: Layer) -> DataArray | None:
    if isinstance(layer.source, ArraySource) and not isinstance(layer.source.values, np.ndarray):
        return layer.source.values
    return None


def _lazily(
    layers: Layers, arrays: list[dask.array.Array], outputs: Sequence[Output]
) -> dask.array.Array:
    import dask.array

    stored = dask.array.stack(arrays).rechunk({0: -1})
    # Each task gets its own chunk, and must not carry the whole arrays.
    nothing = ArraySource(np.empty(0))
    layers = replace(layers, found=[replace(layer, source=nothing) for layer in layers.layers])

    def paint(values: np.ndarray, work: Callable[..., np.ndarray], block_info: dict) -> np.ndarray:
        window = Window.from_slices(*block_info[0]["array-location"][1:])
        return work(window, _as_read(layers, window, values))

    # One task holds the model, so that it is sent once and not with every chunk.
    work = dask.delayed([partial(stacked_bands, layers, outputs)], traverse=False)[0]
    chunks = (sum(len(output.bands) for output in outputs), *stored.chunks[1:])
    return stored.map_blocks(paint, work, chunks=chunks, meta=np.empty((0, 0, 0), np.float32))


def _as_read(layers: Layers, window: Window, stored: np.ndarray) -> np.ndarray:
    """What reading a window gives, from its values as they are stored."""
    grid = layers.grid.part(window)
    pairs = zip(layers.layers, stored, strict=True)
    parts = [replace(layer, source=ArraySource(band), grid=grid) for layer, band in pairs]
    values = Layers(parts, grid).read()
    values[:, layers.outside(window)] = np.nan
    return values
