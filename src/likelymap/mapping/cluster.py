"""A Dask cluster as a pool of workers."""

import pickle
import threading
import warnings
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import Any

from threadpoolctl import threadpool_limits

from likelymap.errors import InputError, listing
from likelymap.version import __version__

try:
    import cloudpickle
    from distributed import Client, Future, KilledWorker
except ImportError:
    raise InputError("Working on a cluster needs the extra likelymap[dask]. Install it.") from None


CONNECT_SECONDS = 10
WORKER_SECONDS = 120

# On a worker: each job's work, unpacked once for all its threads.
_unpacked: dict[str, Callable[[object], object]] = {}
_unpacking = threading.Lock()


@contextmanager
def on_cluster[Item, Result](
    scheduler: str | Client, work: Callable[[Item], Result], files: Iterable[Path]
) -> Iterator[tuple[Callable[[Item], Future[Result]], int]]:
    """The work, with the model in it, is sent once. Each task then carries only its item."""
    with ExitStack() as stack:
        client = scheduler
        if not isinstance(client, Client):
            client = stack.enter_context(_connect(client))
        _check_workers(client, sorted(set(map(str, files))))
        # A task, not scattered data, so that the scheduler can make it again if a worker dies.
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", "Sending large graph")
            packed = client.submit(bytes, cloudpickle.dumps(work), pure=False)
        job = str(packed.key) + " unpacked"
        width = sum(client.nthreads().values())
        try:
            yield lambda item: client.submit(_work_on, job, packed, item, pure=False), width
        except KilledWorker:
            raise InputError(
                "Dask's workers kept dying on one task. Give each at least 1 GB a thread."
            ) from None
        finally:
            with suppress(OSError):
                client.run(_forget, job, on_error="ignore")


def _connect(address: str) -> Client:
    try:
        return Client(address, timeout=CONNECT_SECONDS, set_as_default=False)
    except OSError, ValueError:
        raise InputError(
            f"No Dask scheduler answers at {address}. Start one with 'dask scheduler', and give "
            "the address that it prints."
        ) from None


def _check_workers(client: Client, files: list[str]) -> None:
    try:
        client.wait_for_workers(1, WORKER_SECONDS)
    except TimeoutError:
        raise InputError(
            "The Dask scheduler has no workers. Start some with 'dask worker'."
        ) from None

    def look(paths: list[str]) -> tuple[str | None, list[str]]:
        """Defined here, so that it is sent whole and runs where likelymap is missing."""
        with suppress(ImportError):
            version = __import__("likelymap").__version__
            return version, [one for one in paths if not Path(one).exists()]
        return None, []

    here = [one for one in files if Path(one).exists()]  # GDAL's virtual paths are no files
    for worker, (version, missing) in client.run(look, here, on_error="ignore").items():
        if version != __version__:
            raise InputError(
                f"The Dask worker {worker} lacks likelymap {__version__}. Install it there."
            )
        if missing:
            raise InputError(
                f"The Dask worker {worker} cannot see {listing(missing, 3)}. Put the files on a "
                "disk that every machine has under the same path."
            )


def _work_on(job: str, packed: bytes, item: object) -> Any:
    with _unpacking:
        if job not in _unpacked:
            _unpacked[job] = pickle.loads(packed)
            threadpool_limits(1)  # Dask already runs a task on each core
        work = _unpacked[job]
    return work(item)


def _forget(job: str) -> None:
    _unpacked.pop(job, None)
