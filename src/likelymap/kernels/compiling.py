"""How kernels are compiled, and a way to hear when that happens."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from typing import Any

import numba
import numpy as np
from numba.core import event


def kernel(function: Callable[..., Any]) -> Any:
    """Compile on first use, keep the result on disk, and let other threads run meanwhile."""
    lean: Any = {"no_cfunc_wrapper": True}
    compiled = numba.njit(function, nogil=True, error_model="numpy", **lean)
    with suppress(RuntimeError):  # with no folder to write in, each run compiles afresh
        compiled.enable_caching()
    return compiled


def step(function: Callable[..., Any], **options: Any) -> Any:
    """A function that only kernels call, and so needs no wrapper for Python compiled."""
    lean: Any = {"no_cpython_wrapper": True, "no_cfunc_wrapper": True}
    return numba.njit(function, error_model="numpy", **lean, **options)


def inlined(function: Callable[..., Any]) -> Any:
    """A step that allocates nothing, so it needs no reference counts on its arrays."""
    return step(function, forceinline=True, _nrt=False)


def plain_array(array: Any, dtype: Any = None) -> np.ndarray:
    """Contiguous and writable, copied only if need be: any other kind would compile afresh."""
    return np.require(array, dtype, ["C", "W"])


@contextmanager
def on_first_compile(announce: Callable[[], None]) -> Iterator[None]:
    """Call ``announce`` once if a kernel has to be compiled, as opposed to loaded from disk."""

    class Listener(event.Listener):
        announced = False

        def on_start(self, _: event.Event) -> None:
            if not self.announced:
                self.announced = True
                announce()

        def on_end(self, _: event.Event) -> None:
            pass

    with event.install_listener("numba:compile", Listener()):
        yield
