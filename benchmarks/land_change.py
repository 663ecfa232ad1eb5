"""Fitting and mapping land change (one thread)"""

import numpy as np
import rasterio
from affine import Affine

from benchmarks.measuring import header, measured, row
from likelymap.data.grid import Grid
from likelymap.data.sources import BLOCK_CACHE_BYTES
from likelymap.mapping.output import Output
from likelymap.mapping.writer import create_map

NAMES = ("before", "after", "first", "second", "third")


def write_maps(folder, side):
    """Three classes with three transitions, and three layers, a strip at a time."""
    grid = Grid(Affine(30, 0, 400_000, 0, -30, 5e6), side, side, "EPSG:32633")
    for name in NAMES:
        file = Output(name, [name], storage="uint8" if name in NAMES[:2] else "float32")
        with (
            rasterio.Env(GDAL_CACHEMAX=BLOCK_CACHE_BYTES),
            create_map(folder, file, grid) as draft,
        ):
            for window in grid.windows(256, 1024):
                rows, columns = np.ogrid[window.toslices()]
                draft.write(values_of(name, rows, columns).astype(file.storage)[None], window)


def values_of(name, rows, columns):
    if name in NAMES[2:]:
        scale = 70 * NAMES.index(name)
        return np.sin(rows / scale) + np.cos(columns / scale / 1.3)
    before = 1 + (rows // 37 + columns // 53) % 3
    if name == "before":
        return before
    luck = np.random.default_rng([rows[0, 0], columns[0, 0]]).random(before.shape)
    after = np.where((before == 1) & (luck > 0.99), 3, before)
    return np.where(luck < 0.03 * np.exp(values_of("first", rows, columns)), 2, after)


def run(scratch, side=10_000):
    header("Million cells", "Wall seconds", "Peak MB")
    # The small map comes first, so that compiling counts against it alone.
    for size in (500, side):
        write_maps(scratch, size)
        maps = [scratch / f"{name}.tif" for name in NAMES]
        wall, _, peak = measured("change", "fit", *maps, "-o", scratch / str(size), "--threads", 1)
        row(size**2 / 1e6, wall, peak)
