"""How compiled kernels are made and run.

Kernels are serial, release the GIL, and share one thread pool. Numba's own ``parallel=True`` would abort the process
when two threads call it at once, or after a fork.
"""

import os
import threading
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor, wait
from typing import Any, TypeVar, cast, overload

import joblib
import numba

Function = TypeVar("Function", bound=Callable[..., Any])
Item = TypeVar("Item")
Result = TypeVar("Result")

# Counts the cores that affinity and a container's quota leave to this process.
WORKERS: int = joblib.cpu_count()


@overload
def kernel(function: Function, /) -> Function: ...
@overload
def kernel(**options: Any) -> Callable[[Function], Function]: ...
def kernel(function: Callable[..., Any] | None = None, /, **options: Any) -> Any:
    """Compile a function on first use: ``@kernel``, or ``@kernel(fastmath=True)`` with options of ``numba.njit``.

    Numba caches beside the source or, for a read-only install, in the user's cache folder.
    """

    def compile_lazily(source: Function) -> Function:
        try:
            return cast(Function, numba.njit(**{"nogil": True, "cache": True, **options})(source))
        except RuntimeError:  # No cache folder is writable, so each process compiles for itself.
            return cast(Function, numba.njit(**{"nogil": True, **options, "cache": False})(source))

    return compile_lazily if function is None else compile_lazily(function)


class _ThisThread(threading.local):
    in_pool = False


_this_thread = _ThisThread()


def _new_pool() -> ThreadPoolExecutor:
    return ThreadPoolExecutor(WORKERS, "dac-kernel", initializer=lambda: setattr(_this_thread, "in_pool", True))


def _replace_pool() -> None:
    global _pool
    _pool = _new_pool()


_pool = _new_pool()
if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_replace_pool)  # Threads don't survive a fork.


def run_parallel(function: Callable[[Item], Result], items: Iterable[Item]) -> list[Result]:
    """``[function(item) for item in items]`` on all cores. A call from inside another runs inline."""
    items = list(items)
    if len(items) < 2 or WORKERS < 2 or _this_thread.in_pool:
        return [function(item) for item in items]
    futures = [_pool.submit(function, item) for item in items]
    try:
        return [future.result() for future in futures]
    except BaseException:
        # Nothing may go on writing to the caller's arrays once this has raised.
        wait([future for future in futures if not future.cancel()])
        raise


def even_slices(count: int, parts: int = WORKERS) -> list[slice]:
    """At most ``parts`` slices of nearly one size that cover ``range(count)``. None is empty."""
    parts = min(parts, count)
    return [slice(count * part // parts, count * (part + 1) // parts) for part in range(parts)]
