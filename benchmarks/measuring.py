"""Clocks and tables."""

import json
import subprocess
import sys
import time
from contextlib import ExitStack

import rasterio

from likelymap.data.sources import BLOCK_CACHE_BYTES


def best_time(work, repeats=3, clock=time.process_time):
    """The least of a few timings, in CPU seconds unless another clock is given."""
    times = []
    for _ in range(repeats):
        start = clock()
        work()
        times.append(clock() - start)
    return min(times)


def wall_time(work, repeats=3):
    return best_time(work, repeats, time.perf_counter)


def command(*arguments, **options):
    line = [sys.executable, "-m", "likelymap", *map(str, arguments)]
    return subprocess.run(line, check=True, capture_output=True, text=True, **options)


MEASURED = """
import atexit, json, pathlib, runpy, sys, time
def report():  # not getrusage, which starts from the peak of the process that started this one
    peak = pathlib.Path("/proc/self/status").read_text().split("VmHWM:")[1].split()[0]
    print(json.dumps([time.process_time(), int(peak) // 1000]))
atexit.register(report)
runpy.run_module("likelymap", run_name="__main__")
"""


def measured(*arguments):
    """A command's wall seconds, CPU seconds and peak MB."""
    line, start = (
        [sys.executable, "-c", MEASURED, *map(str, arguments), "--quiet"],
        time.perf_counter(),
    )
    output = subprocess.run(line, check=True, stdout=subprocess.PIPE).stdout
    return time.perf_counter() - start, *json.loads(output)


def header(*names):
    row(*names)
    row(*["---"] * len(names))


def row(*cells):
    texts = (f"{cell:.3g}" if isinstance(cell, float) else str(cell) for cell in cells)
    print(f"| {' | '.join(texts)} |", flush=True)


def map_time(model, layers, folder, outputs=("prediction",)):
    return best_time(lambda: model.map(layers, folder, outputs=outputs, threads=1, overwrite=True))


def copy_time(layers, folder, maps=1):
    """The floor: plain rasterio reads every layer, and writes one back as each map.

    The copies are compressed as our maps are, but have no overviews.
    """

    def copy():
        with ExitStack() as files:
            files.enter_context(rasterio.Env(GDAL_CACHEMAX=BLOCK_CACHE_BYTES))
            names = dict.fromkeys(layer.origin for layer in layers.layers)
            sources = [files.enter_context(rasterio.open(name)) for name in names]
            profile = map_profile(layers.grid)
            targets = [
                files.enter_context(rasterio.open(folder / f"copy{n}.tif", "w", **profile))
                for n in range(maps)
            ]
            for window in layers.windows():
                blocks = [source.read(window=window, out_dtype="float32") for source in sources]
                for target in targets:
                    target.write(blocks[0][:1], window=window)

    return best_time(copy)


def map_profile(grid, storage="float32"):
    place = {
        "crs": grid.crs,
        "transform": grid.transform,
        "width": grid.width,
        "height": grid.height,
    }
    form = {"nodata": float("nan"), "predictor": 3} if storage == "float32" else {"nodata": 255}
    return (
        place
        | form
        | {
            "driver": "GTiff",
            "count": 1,
            "dtype": storage,
            "tiled": True,
            "compress": "deflate",
            "zlevel": 1,
        }
    )
