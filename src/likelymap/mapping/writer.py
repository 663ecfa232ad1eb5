"""GeoTIFFs that any GIS opens: tiled, compressed, with CRS, nodata and band names."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
import rasterio
from rasterio.io import DatasetWriter

from likelymap.data.grid import Grid
from likelymap.data.layers import TILE
from likelymap.data.raster_files import OWN_TAG


@dataclass(frozen=True)
class MapFile:
    """One map to write, as ``<name>.tif``."""

    name: str
    bands: Sequence[str]
    storage: str = "float32"  # or uint8, for flags
    tags: Mapping[str, str] = field(default_factory=dict)

    @property
    def nodata(self) -> float:
        return 255 if self.storage == "uint8" else np.nan


def create_map(folder: Path, file: MapFile, grid: Grid, threads: int = 1) -> DatasetWriter:
    dataset = rasterio.open(
        folder / f"{file.name}.tif",
        "w",
        driver="GTiff",
        width=grid.width,
        height=grid.height,
        count=len(file.bands),
        dtype=file.storage,
        nodata=file.nodata,
        crs=grid.crs,
        transform=grid.transform,
        tiled=True,
        blockxsize=TILE,
        blockysize=TILE,
        interleave="band",
        compress="deflate",
        zlevel=1,
        predictor=3 if file.storage == "float32" else 1,
        bigtiff="if_safer",
        num_threads=threads,
    )
    dataset.descriptions = tuple(file.bands)
    dataset.update_tags(**{OWN_TAG: file.name}, **file.tags)
    return dataset
