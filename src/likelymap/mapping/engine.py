"""The window engine: read each window once, work on it, and hand the results back in order."""

import sys
import threading
from collections.abc import Callable, Sequence
from contextlib import closing, suppress
from dataclasses import dataclass, field

import numpy as np
import rasterio
from rasterio.windows import Window

from likelymap.data.layers import Layers
from likelymap.data.reader import Reader
from likelymap.data.sources import BLOCK_CACHE_BYTES, block_cache
from likelymap.mapping.workers import Stream, Workers


@dataclass
class WindowWork[Result]:
    """Reads a window and works on it. Each thread, here or on a cluster, opens its own files."""

    layers: Layers
    work: Callable[[Window, np.ndarray], Result]
    skips_empty: bool
    readers: dict[int, Reader] = field(default_factory=dict)

    def __call__(self, window: Window) -> Result | None:
        thread = threading.get_ident()
        if thread not in self.readers:
            _allow_open_files(len(self.layers) * (len(self.readers) + 1))
            rasterio.env.set_gdal_config("GDAL_CACHEMAX", BLOCK_CACHE_BYTES)
            self.readers[thread] = self.layers.reader()
        reader = self.readers[thread]
        values = reader.read_unless_empty(window) if self.skips_empty else reader.read(window)
        return None if values is None else self.work(window, values)

    def close(self) -> None:
        for reader in self.readers.values():
            reader.close()


def over_windows[Result](
    layers: Layers,
    work: Callable[[Window, np.ndarray], Result],
    collect: Callable[[Window, Result], None],
    workers: Workers,
    task: str,
    windows: Sequence[Window] | None = None,
) -> None:
    """Run ``work`` on each window's values (layers x rows x columns), on any thread.

    ``collect`` gets the results on the calling thread and in a fixed order, so what it builds does
    not depend on the number of threads.
    """
    layers = layers.judged(workers)
    windows = layers.windows() if windows is None else windows
    job = WindowWork(layers, work, skips_empty=False)
    _drive(job, workers.each(task, job, windows), collect, windows)


def over_study_area[Result](
    layers: Layers,
    work: Callable[[Window, np.ndarray], Result],
    collect: Callable[[Window, Result | None], None],
    workers: Workers,
    task: str,
    windows: Sequence[Window],
) -> None:
    """As ``over_windows``, for work without side effects, which can thus go to a cluster.

    A window that is plainly outside the study area is hardly read, and its result is None.
    """
    job = WindowWork(layers, work, skips_empty=layers.needs_first_layer)
    _drive(job, workers.spread(task, job, windows, layers.files), collect, windows)


def _drive(
    job: WindowWork, results: Stream, collect: Callable[..., None], windows: Sequence[Window]
) -> None:
    with block_cache(), closing(job), closing(results):
        for result, window in zip(results, windows, strict=True):
            collect(window, result)


def _allow_open_files(count: int) -> None:
    """The usual allowance is as low as 256, and a process may raise its own."""
    if sys.platform != "win32":
        import resource

        allowed, most = resource.getrlimit(resource.RLIMIT_NOFILE)
        wanted = 2 * count + 256
        if 0 < allowed < wanted:
            granted = wanted if most < 0 else min(wanted, most)
            with suppress(ValueError, OSError):
                resource.setrlimit(resource.RLIMIT_NOFILE, (granted, most))
