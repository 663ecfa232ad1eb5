"""The window engine: read each window once, work on it, and hand the results back in order."""

import threading
from collections import deque
from collections.abc import Callable, Generator, Iterable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import ExitStack
from dataclasses import dataclass
from typing import TypeVar

import joblib
import numpy as np
import rasterio
from rasterio.windows import Window

from likelymap.data.layers import Layers
from likelymap.errors import InputError

# GDAL's own default is a twentieth of the machine's memory, which a large map would fill.
BLOCK_CACHE_BYTES = 64 << 20

Item = TypeVar("Item")
Result = TypeVar("Result")
Progress = Callable[[str, int, int], None]


@dataclass(frozen=True)
class Workers:
    """How many threads to use, and whom to tell (task, done, total) as the work goes."""

    threads: int | None = None
    progress: Progress | None = None

    def __post_init__(self) -> None:
        if self.threads is not None and self.threads < 1:
            raise InputError(f"The number of threads must be at least 1, not {self.threads}.")

    @property
    def count(self) -> int:
        return self.threads or int(joblib.cpu_count())

    def each(
        self, task: str, work: Callable[[Item], Result], items: Sequence[Item]
    ) -> Generator[Result, None, None]:
        """The results in the items' order, with only a few in flight at a time."""
        results = map(work, items) if self.count == 1 else self._on_threads(work, items)
        try:
            self._tell(task, 0, len(items))
            for done, result in enumerate(results, 1):
                yield result
                self._tell(task, done, len(items))
        finally:
            if hasattr(results, "close"):
                results.close()  # waits for the threads, before anyone closes their files

    def _tell(self, task: str, done: int, total: int) -> None:
        if self.progress:
            self.progress(task, done, total)

    def _on_threads(
        self, work: Callable[[Item], Result], items: Iterable[Item]
    ) -> Iterator[Result]:
        pool = ThreadPoolExecutor(self.count)
        waiting: deque[Future[Result]] = deque()
        try:
            for item in items:
                waiting.append(pool.submit(work, item))
                if len(waiting) > 2 * self.count:
                    yield waiting.popleft().result()
            while waiting:
                yield waiting.popleft().result()
        finally:
            pool.shutdown(cancel_futures=True)


def over_windows(
    layers: Layers,
    work: Callable[[Window, np.ndarray], Result],
    collect: Callable[[Window, Result], None],
    workers: Workers,
    task: str,
) -> None:
    """Run ``work`` on each window's values (layers x rows x columns), on any thread.

    ``collect`` gets the results on the calling thread and in a fixed order, so what it builds does
    not depend on the number of threads.
    """
    windows = layers.windows()
    mine = threading.local()
    with rasterio.Env(GDAL_CACHEMAX=BLOCK_CACHE_BYTES), ExitStack() as cleanup:
        readers = cleanup.enter_context(ExitStack())

        def read_and_work(window: Window) -> Result:
            if not hasattr(mine, "reader"):
                mine.reader = readers.enter_context(layers.reader())
            return work(window, mine.reader.read(window))

        results = workers.each(task, read_and_work, windows)
        cleanup.callback(results.close)
        for result, window in zip(results, windows, strict=True):
            collect(window, result)
