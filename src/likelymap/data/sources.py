"""Where a layer's values come from."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from typing import TYPE_CHECKING, Protocol

import numpy as np
import rasterio
from rasterio.errors import RasterioError
from rasterio.io import DatasetReader
from rasterio.windows import Window

from likelymap.errors import InputError

if TYPE_CHECKING:
    from xarray import DataArray

# GDAL's own default is a twentieth of the machine's memory, which a large map would fill.
BLOCK_CACHE_BYTES = 16 << 20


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
    stand_in: str | None = None  # a repaired copy, or the text of a VRT, to read instead

    @property
    def readable(self) -> str:
        return self.stand_in or self.name

    def read(self, window: Window) -> np.ndarray:
        with reading_together([self]) as read:
            return read(window)[0]


@contextmanager
def reading_together(sources: Sequence[Source]) -> Iterator[Callable[[Window], np.ndarray]]:
    """Gives a function that reads windows of arrays, or of the bands of one file, as stored."""
    files = [source for source in sources if isinstance(source, FileSource)]
    if not files:
        with np.errstate(over="ignore"):
            yield lambda window: np.array([one.read(window) for one in sources], np.float32)
        return

    def read(window: Window) -> np.ndarray:
        values = np.empty((len(files), window.height, window.width), np.float32)
        try:
            read_bands(dataset, files, window, values)
        except RasterioError as error:
            raise damaged_raster(files[0].name, error) from None
        return values

    with open_raster(files[0].readable) as dataset:
        yield read


@contextmanager
def block_cache() -> Iterator[None]:
    """rasterio.Env would not put the size back if the user has an Env of their own open."""
    before = rasterio.env.get_gdal_config("GDAL_CACHEMAX")
    try:
        with rasterio.Env(GDAL_CACHEMAX=BLOCK_CACHE_BYTES):
            yield
    finally:
        rasterio.env.set_gdal_config("GDAL_CACHEMAX", before)


def damaged_raster(name: str, error: Exception) -> InputError:
    cause = error.__cause__ or error
    return InputError(f"{name} is damaged or cut short ({cause}). Copy or export it again.")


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
