"""GeoTIFFs that any GIS opens: tiled, compressed, with CRS, nodata and band names."""

from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
import rasterio
from rasterio.errors import RasterioIOError
from rasterio.io import DatasetWriter

from likelymap.data.grid import Grid
from likelymap.data.layers import TILE
from likelymap.data.names import find_name, split_names
from likelymap.data.raster_files import OWN_TAG

NO_CODE = 255


@dataclass(frozen=True)
class MapFile:
    """One map to write, as ``<name>.tif``."""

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
    """The maps that ``outputs`` names. "usual", the default, is all but the optional; "all" is
    all."""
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


@contextmanager
def create_map(
    folder: Path, file: MapFile, grid: Grid, threads: int = 1
) -> Iterator[DatasetWriter]:
    path = folder / f"{file.name}.tif"
    try:
        with rasterio.open(path, "w", **_profile(file, grid), num_threads=threads) as dataset:
            dataset.descriptions = tuple(file.bands)
            dataset.update_tags(**{OWN_TAG: file.name}, **file.tags)
            yield dataset
        is_whole = _is_whole(path)
    except RasterioIOError:
        is_whole = False
    if not is_whole:
        raise OSError(f"{path.name} could not be written whole")


def _profile(file: MapFile, grid: Grid) -> dict[str, Any]:
    return {
        "driver": "GTiff",
        "width": grid.width,
        "height": grid.height,
        "count": len(file.bands),
        "dtype": file.storage,
        "nodata": file.nodata,
        "crs": grid.crs,
        "transform": grid.transform,
        "tiled": True,
        "blockxsize": TILE,
        "blockysize": TILE,
        "interleave": "band",
        "compress": "deflate",
        "zlevel": 1,
        "predictor": 3 if file.storage == "float32" else 1,
        "bigtiff": "if_safer",
    }


def _is_whole(path: Path) -> bool:
    """GDAL writes the last tiles on closing, and rasterio does not report a failure then."""
    size = path.stat().st_size
    with rasterio.open(path) as dataset:
        for band in dataset.indexes:
            for (row, column), _ in dataset.block_windows(band):
                start, length = (
                    int(dataset.get_tag_item(f"BLOCK_{part}_{column}_{row}", "TIFF", band) or 0)
                    for part in ("OFFSET", "SIZE")
                )
                if length == 0 or start + length > size:
                    return False
    return True
