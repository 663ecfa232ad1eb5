"""Where a layer's values come from."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Protocol

import numpy as np
import rasterio
from rasterio.errors import RasterioError
from rasterio.io import DatasetReader
from rasterio.windows import Window

from likelymap.errors import InputError

if TYPE_CHECKING:
    from xarray import DataArray


class Source(Protocol):
    """Several threads read a source at once, and a cluster's workers get a pickled copy."""

    def read(self, window: Window) -> np.ndarray:
        """Rows x columns of its layer's own grid."""


@dataclass(frozen=True, eq=False)
class ArraySource:
    """Rows x columns in memory, or on Dask."""

    values: np.ndarray | DataArray

    def read(self, window: Window) -> np.ndarray:
        return np.asarray(self.values[window.toslices()])


@dataclass(frozen=True)
class FileSource:
    """A band of a raster file."""

    name: str  # as GDAL knows it
    band: int = 1
    has_mask: bool = False  # a mask or alpha band says where the data are
    repaired: Path | None = None  # a copy to read instead

    @property
    def readable(self) -> str:
        return str(self.repaired or self.name)

    def read(self, window: Window) -> np.ndarray:
        values = np.empty((1, window.height, window.width), np.float32)
        with open_raster(self.readable) as dataset:
            read_bands(dataset, [self], window, values)
        return values[0]


def open_raster(name: str) -> DatasetReader:
    try:
        return rasterio.open(name, sharing=False)
    except RasterioError as error:
        raise InputError(f"A layer can no longer be opened: {error}. Put it back.") from None


def read_bands(
    dataset: DatasetReader, sources: Sequence[FileSource], window: Window, out: np.ndarray
) -> None:
    """Bands of one file, in one call if they can be: they often share their blocks."""
    bands = [source.band for source in sources]
    if len(set(dataset.dtypes)) == 1:
        dataset.read(bands, window=window, out=out)
    else:
        for band, values in zip(bands, out, strict=True):
            dataset.read(band, window=window, out=values)
    if sources[0].has_mask:
        out[:, dataset.read_masks(bands[0], window=window) == 0] = np.nan
