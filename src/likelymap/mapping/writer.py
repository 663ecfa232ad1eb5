"""Cloud-Optimised GeoTIFFs that any GIS opens: compressed, with overviews, CRS and band names."""

from collections.abc import Iterable, Iterator
from contextlib import closing, contextmanager
from itertools import product
from pathlib import Path

import numpy as np
import rasterio
import rasterio.shutil
from rasterio._err import CPLE_BaseError
from rasterio.enums import Resampling
from rasterio.errors import RasterioError
from rasterio.io import DatasetReader
from rasterio.windows import Window

from likelymap.data.grid import Grid
from likelymap.data.raster_files import OWN_TAG
from likelymap.data.sources import block_cache
from likelymap.data.windows import TILE
from likelymap.mapping.output import NO_CODE, Output
from likelymap.mapping.styles import write_style

PREVIEW_SIZE = 1000
# An overview at half size would add a quarter to the time spent compressing, and no GIS needs it.
FIRST_OVERVIEW = 4
LAYOUT = {"sparse_ok": True}
DRAFT_OPTIONS = LAYOUT | {"tiled": True, "blockxsize": TILE, "interleave": "band", "bigtiff": "yes"}
COG_OPTIONS = LAYOUT | {"compress": "deflate", "level": 1, "blocksize": TILE, "bigtiff": "if_safer"}

Tile = tuple[int, int, int]  # band, row and column


def preview_step(grid: Grid) -> int:
    """How many of a grid's cells, each way, one cell of its preview stands for."""
    return -(-max(grid.width, grid.height) // PREVIEW_SIZE)


class Draft:
    """A map while it is being painted: uncompressed, so that any window can be written cheaply.

    A Cloud-Optimised GeoTIFF can only be written from a whole map, which ``finish`` does.
    """

    def __init__(self, folder: Path, output: Output, grid: Grid, tile_rows: int = TILE) -> None:
        """A draft that is already in the folder is carried on with."""
        self.path = folder / f"{output.name}.draft"
        self._output = output
        self._grid = grid
        self._tile_rows = tile_rows
        self._unchecked: set[Tile] = set()  # those with data
        self._last: list[Tile] = []  # of them all, as the finished map counts tiles
        with self._writing():
            self._dataset = rasterio.open(self.path, "r+") if self.path.exists() else self._create()

    def _create(self) -> rasterio.io.DatasetWriter:
        output, grid = self._output, self._grid
        dataset = rasterio.open(
            self.path,
            "w",
            driver="GTiff",
            width=grid.width,
            height=grid.height,
            count=len(output.bands),
            crs=grid.crs,
            transform=grid.transform,
            dtype=output.storage,
            nodata=output.nodata,
            blockysize=self._tile_rows,
            **DRAFT_OPTIONS,
        )
        dataset.descriptions = tuple(output.bands)
        dataset.update_tags(**{OWN_TAG: output.name}, **output.file_tags)
        return dataset

    def write(self, block: np.ndarray, window: Window | None = None, first_band: int = 1) -> None:
        """``block`` is bands x rows x columns."""
        window = window or Window(0, 0, self._grid.width, self._grid.height)
        with self._writing():
            self._dataset.write(block, list(range(first_band, first_band + len(block))), window)
        height = self._tile_rows
        tops = range(-(window.row_off % height), window.height, height)
        lefts = range(-(window.col_off % TILE), window.width, TILE)
        for (band, values), top, left in product(enumerate(block, first_band), tops, lefts):
            tile = values[max(top, 0) : top + height, max(left, 0) : left + TILE]
            # The first cell usually settles it.
            if self._has_data(tile[0, 0]) or self._has_data(tile).any():
                row, column = (window.row_off + top) // height, (window.col_off + left) // TILE
                self._unchecked.add((band, row, column))

    def _has_data(self, values: np.ndarray) -> np.ndarray:
        return values != NO_CODE if self._output.storage == "uint8" else ~np.isnan(values)

    def save(self) -> None:
        """Get all that was written onto the disk.

        GDAL writes its last tiles on closing, and rasterio does not report a failure then.
        """
        with self._writing():
            self._dataset.close()
            self._dataset = rasterio.open(self.path, "r+")
        _check_tiles(self._dataset, self._unchecked, self._output)
        places = [(1, row * self._tile_rows // TILE, column) for _, row, column in self._unchecked]
        self._last = sorted([*self._last, *places])[-1:]
        self._unchecked.clear()

    def finish(self, threads: int = 1) -> np.ndarray:
        """Write the map and its style beside the draft, and return its first band, thinned."""
        self.save()
        output, grid = self._output, self._grid
        target = self.path.with_suffix(".tif")
        longest = max(grid.width, grid.height)
        factors = FIRST_OVERVIEW << np.arange(20)
        step = preview_step(grid)
        preview_shape = -(-grid.height // step), -(-grid.width // step)
        predictor = "yes" if output.storage == "float32" else "no"
        options = COG_OPTIONS | {"predictor": predictor, "num_threads": threads}
        with self._writing(), block_cache():
            useful = factors[longest > factors * TILE / 4]
            self._dataset.build_overviews(useful.tolist(), Resampling.nearest)
            preview = self._dataset.read(1, out_shape=preview_shape)
            rasterio.shutil.copy(self._dataset, target, "COG", **options)
            self.close()
            with rasterio.open(target) as written:
                _check_tiles(written, self._last, output)
        preview = np.where(preview == output.nodata, np.float32(np.nan), preview)
        is_coded = output.storage == "uint8"
        write_style(target.with_suffix(".qml"), output.name, output.file_tags, preview, is_coded)
        return preview

    def close(self) -> None:
        self._dataset.close()

    @contextmanager
    def _writing(self) -> Iterator[None]:
        try:
            yield
        except RasterioError, CPLE_BaseError:
            raise _unwritten(self._output) from None


def _check_tiles(dataset: DatasetReader, tiles: Iterable[Tile], output: Output) -> None:
    size = Path(dataset.name).stat().st_size
    for band, row, column in tiles:
        start = int(dataset.get_tag_item(f"BLOCK_OFFSET_{column}_{row}", "TIFF", band) or 0)
        length = int(dataset.get_tag_item(f"BLOCK_SIZE_{column}_{row}", "TIFF", band) or 0)
        if length == 0 or start + length > size:
            raise _unwritten(output)


def _unwritten(output: Output) -> OSError:
    return OSError(f"{output.name}.tif could not be written whole")


@contextmanager
def create_map(folder: Path, output: Output, grid: Grid) -> Iterator[Draft]:
    with closing(Draft(folder, output, grid)) as draft:
        yield draft
        draft.finish()
    draft.path.unlink()
