"""Who does the work: threads here, or the workers of a Dask cluster."""

from collections import deque
from collections.abc import Callable, Generator, Iterable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

import joblib

from likelymap.errors import InputError
from likelymap.spelling import KeepingSpelling

if TYPE_CHECKING:
    from distributed import Client
    from distributed import Future as DaskFuture

type Scheduler = str | Client | None  # a Dask scheduler's address, or a client of one
Progress = Callable[[str, int, int], None]
type Pending[Result] = Future[Result] | DaskFuture[Result]
# How to start work on an item, which gives a future, and how many can be worked on at once.
type Pool[Item, Result] = tuple[Callable[[Item], Pending[Result]], int]
type Stream[Result] = Generator[Result]


@dataclass(frozen=True)
class Workers:
    """How many threads to use, and whom to tell (task, done, total) as the work goes."""

    threads: int | None = None
    progress: Progress | None = None
    scheduler: Scheduler = None

    def __post_init__(self) -> None:
        if self.threads is not None and self.threads < 1:
            raise InputError(f"The number of threads must be at least 1, not {self.threads}.")

    def __reduce__(self) -> tuple[type[Workers], tuple[int]]:
        return Workers, (1,)  # work that is sent to a cluster has one of its threads

    @property
    def count(self) -> int:
        """By default, the cores that affinity and any container's quota leave us."""
        return self.threads or int(joblib.cpu_count())

    def each[Item, Result](
        self, task: str, work: Callable[[Item], Result], items: Sequence[Item]
    ) -> Stream[Result]:
        """The results in the items' order, from threads, with only a few in flight at a time."""
        if self.count == 1:
            return self._told(task, (work(item) for item in items), len(items))
        return self._told(task, _in_order(self._on_threads(work), items), len(items))

    def spread[Item, Result](
        self,
        task: str,
        work: Callable[[Item], Result],
        items: Sequence[Item],
        files: Iterable[Path] = (),
    ) -> Stream[Result]:
        """As ``each``, but on the cluster if there is one, where the work needs ``files``."""
        if self.scheduler is None:
            return self.each(task, work, items)
        from likelymap.mapping.cluster import on_cluster

        pool = on_cluster(self.scheduler, KeepingSpelling(work), files)
        return self._told(task, _in_order(pool, items), len(items))

    def _told[Result](self, task: str, results: Stream[Result], total: int) -> Stream[Result]:
        tell = self.progress or (lambda *_: None)
        try:
            tell(task, 0, total)
            for done, result in enumerate(results, 1):
                yield result
                tell(task, done, total)
        finally:
            results.close()  # waits for the threads, before anyone closes their files

    @contextmanager
    def _on_threads[Item, Result](
        self, work: Callable[[Item], Result]
    ) -> Iterator[Pool[Item, Result]]:
        pool = ThreadPoolExecutor(self.count)
        try:
            yield lambda item: pool.submit(KeepingSpelling(work), item), self.count
        finally:
            pool.shutdown(cancel_futures=True)


def _in_order[Item, Result](
    pool: AbstractContextManager[Pool[Item, Result]], items: Iterable[Item]
) -> Stream[Result]:
    with pool as (submit, width):
        waiting: deque[Pending[Result]] = deque()
        for item in items:
            waiting.append(submit(item))
            if len(waiting) > 2 * width:
                yield waiting.popleft().result()
        while waiting:
            yield waiting.popleft().result()
