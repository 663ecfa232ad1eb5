"""How kernels are compiled, and a way to hear when that happens."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

import numba
from numba.core import event


def kernel(function: Callable[..., Any]) -> Any:
    """Compile on first use, keep the result on disk, and let other threads run meanwhile."""
    return numba.njit(function, nogil=True, cache=True, error_model="numpy")


def inlined(function: Callable[..., Any]) -> Any:
    """A step of a kernel. It allocates nothing, so it needs no reference counts on its arrays."""
    return numba.njit(
        function,
        error_model="numpy",
        forceinline=True,
        _nrt=False,
        no_cpython_wrapper=True,
        no_cfunc_wrapper=True,
    )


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
