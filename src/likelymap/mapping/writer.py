"""Cloud-Optimised GeoTIFFs that any GIS opens: compressed, with overviews, CRS and band names."""

from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import closing, contextmanager
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
import rasterio
import rasterio.shutil
from rasterio._err import CPLE_BaseError
from rasterio.enums import Resampling
from rasterio.errors import RasterioError
from rasterio.windows import Window

from likelymap.data.grid import Grid
from likelymap.data.names import find_name, split_names
from likelymap.data.raster_files import OWN_TAG
from likelymap.data.windows import TILE
from likelymap.mapping.engine import block_cache
from likelymap.mapping.styles import write_style

NO_CODE = 255
PREVIEW_SIZE = 1000
# An overview at half size would add a quarter to the time spent compressing, and no GIS needs it.
FIRST_OVERVIEW = 4
COG_OPTIONS = {
    "compress": "deflate",
    "level": 1,
    "blocksize": TILE,
    "sparse_ok": True,
    "bigtiff": "if_safer",
}


@dataclass(frozen=True)
class MapFile:
    """One map to write, as ``<name>.tif``. A tag ``CLASS_<code>`` gives a code's meaning."""

    name: str
    bands: Sequence[str]
    storage: str = "float32"  # or uint8, for flags and codes
    tags: Mapping[str, str] = field(default_factory=dict)

    @property
    def nodata(self) -> float:
        return NO_CODE if self.storage == "uint8" else np.nan


def choose_maps(
    files: Sequence[MapFile], outputs: str | Iterable[str] | None, optional: Collection[str] = ()
) -> list[MapFile]:
    """The maps that ``outputs`` names. "usual", the default, is all but the optional."""
    offered = [file.name for file in files]
    wanted = {
        find_name(name, [*offered, "usual", "all"], "map", "these results")
        for name in split_names(outputs) or ["usual"]
    }
    return [
        file
        for file in files
        if wanted & {file.name, "all"} or ("usual" in wanted and file.name not in optional)
    ]


class Draft:
    """A map while it is being painted: uncompressed, so that any window can be written cheaply.

    A Cloud-Optimised GeoTIFF can only be written from a whole map, which ``finish`` does.
    """

    def __init__(self, folder: Path, file: MapFile, grid: Grid, tile_rows: int = TILE) -> None:
        """A draft that is already in the folder is carried on with."""
        self.path, self._file, self._grid = folder / f"{file.name}.draft", file, grid
        self._tile_rows = tile_rows
        self._unchecked: set[tuple[int, int, int]] = (
            set()
        )  # band, row and column of tiles with data
        self._last: list[tuple[int, int, int]] = []  # of them all, as the finished map counts tiles
        with self._writing():
            self._dataset = rasterio.open(self.path, "r+") if self.path.exists() else self._create()

    def _create(self) -> rasterio.io.DatasetWriter:
        file, grid = self._file, self._grid
        shape = grid.width, grid.height, len(file.bands)
        layout = {
            "tiled": True,
            "blockxsize": TILE,
            "blockysize": self._tile_rows,
            "interleave": "band",
        }
        dataset = rasterio.open(
            self.path,
            "w",
            "GTiff",
            *shape,
            grid.crs,
            grid.transform,
            file.storage,
            file.nodata,
            sparse_ok=True,
            bigtiff="yes",
            **layout,
        )
        dataset.descriptions = tuple(file.bands)
        dataset.update_tags(**{OWN_TAG: file.name}, **file.tags)
        return dataset

    def write(self, block: np.ndarray, window: Window | None = None, first_band: int = 1) -> None:
        """``block`` is bands x rows x columns."""
        window = window or Window(0, 0, self._grid.width, self._grid.height)
        with self._writing():
            self._dataset.write(block, list(range(first_band, first_band + len(block))), window)
        nodata, height = self._file.nodata, self._tile_rows
        for band, values in enumerate(block, first_band):
            for top in range(-(window.row_off % height), window.height, height):
                for left in range(-(window.col_off % TILE), window.width, TILE):
                    tile = values[max(top, 0) : top + height, max(left, 0) : left + TILE]
                    if nodata != tile[0, 0] == tile[0, 0] or np.any(
                        (tile == tile) & (tile != nodata)
                    ):
                        self._unchecked.add(
                            (
                                band,
                                (window.row_off + top) // height,
                                (window.col_off + left) // TILE,
                            )
                        )

    def save(self) -> None:
        """Get all that was written onto the disk.

        GDAL writes its last tiles on closing, and rasterio does not report a failure then.
        """
        with self._writing():
            self._dataset.close()
            self._dataset = rasterio.open(self.path, "r+")
        _check_tiles(self._dataset, self._unchecked, self._file)
        places = [(1, row * self._tile_rows // TILE, column) for _, row, column in self._unchecked]
        self._last = sorted([*self._last, *places])[-1:]
        self._unchecked.clear()

    def finish(self, threads: int = 1) -> np.ndarray:
        """Write the map and its style beside the draft, and return its first band, thinned."""
        self.save()
        file, grid, target = self._file, self._grid, self.path.with_suffix(".tif")
        longest = max(grid.width, grid.height)
        factors = [
            factor for factor in FIRST_OVERVIEW << np.arange(20) if longest > factor * TILE / 4
        ]
        step = -(-longest // PREVIEW_SIZE)
        with self._writing(), block_cache():
            self._dataset.build_overviews(factors, Resampling.nearest)
            preview = self._dataset.read(
                1, out_shape=(-(-grid.height // step), -(-grid.width // step))
            )
            predictor = "yes" if file.storage == "float32" else "no"
            rasterio.shutil.copy(
                self._dataset,
                target,
                "COG",
                predictor=predictor,
                num_threads=threads,
                **COG_OPTIONS,
            )
            self.close()
            with rasterio.open(target) as written:
                _check_tiles(written, self._last, file)
        preview = np.where(preview == file.nodata, np.float32(np.nan), preview)
        write_style(
            target.with_suffix(".qml"), file.name, file.tags, preview, file.storage == "uint8"
        )
        return preview

    def close(self) -> None:
        self._dataset.close()

    @contextmanager
    def _writing(self) -> Iterator[None]:
        try:
            yield
        except (RasterioError, CPLE_BaseError):
            raise _unwritten(self._file) from None


def _tile_span(
    dataset: rasterio.io.DatasetReader, band: int, row: int, column: int
) -> tuple[int, int]:
    start, length = (
        int(dataset.get_tag_item(f"BLOCK_{part}_{column}_{row}", "TIFF", band) or 0)
        for part in ("OFFSET", "SIZE")
    )
    return start, length


def _check_tiles(
    dataset: rasterio.io.DatasetReader, tiles: Iterable[tuple[int, int, int]], file: MapFile
) -> None:
    size = Path(dataset.name).stat().st_size
    for start, length in (_tile_span(dataset, *tile) for tile in tiles):
        if length == 0 or start + length > size:
            raise _unwritten(file)


def _unwritten(file: MapFile) -> OSError:
    return OSError(f"{file.name}.tif could not be written whole")


@contextmanager
def create_map(folder: Path, file: MapFile, grid: Grid) -> Iterator[Draft]:
    with closing(Draft(folder, file, grid)) as draft:
        yield draft
        draft.finish()
    draft.path.unlink()
