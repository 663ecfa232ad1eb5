"""Clocks and tables."""

import subprocess
import sys
import time
from contextlib import ExitStack

import rasterio

from likelymap.mapping.engine import BLOCK_CACHE_BYTES
from likelymap.mapping.writer import MapFile, create_map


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


def header(*names):
    row(*names)
    row(*["---"] * len(names))


def row(*cells):
    texts = (f"{cell:.3g}" if isinstance(cell, float) else str(cell) for cell in cells)
    print(f"| {' | '.join(texts)} |", flush=True)


def map_time(model, layers, folder, outputs=("prediction",)):
    return best_time(lambda: model.map(layers, folder, outputs=outputs, threads=1, overwrite=True))


def copy_time(layers, folder, maps=1):
    """The floor: plain rasterio reads every layer, and writes one back as each map."""

    def copy():
        with ExitStack() as files:
            files.enter_context(rasterio.Env(GDAL_CACHEMAX=BLOCK_CACHE_BYTES))
            sources = [
                files.enter_context(rasterio.open(name))
                for name in dict.fromkeys(layer.source for layer in layers.layers)
            ]
            targets = [
                files.enter_context(create_map(folder, MapFile(f"copy{n}", ["copy"]), layers.grid))
                for n in range(maps)
            ]
            for window in layers.windows():
                blocks = [source.read(window=window, out_dtype="float32") for source in sources]
                for target in targets:
                    target.write(blocks[0][:1], window)

    return best_time(copy)
