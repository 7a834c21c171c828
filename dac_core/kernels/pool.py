"""How compiled kernels are made and run.

Kernels are serial, release the GIL, and share one thread pool. Numba's own ``parallel=True`` would abort the process
when two threads call it at once, or after a fork.
"""

import hashlib
import inspect
import os
import re
import threading
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import contextmanager
from functools import cache
from pathlib import Path
from typing import Any, TypeVar, cast, overload

import joblib
import numba
from threadpoolctl import ThreadpoolController

Function = TypeVar("Function", bound=Callable[..., Any])
Item = TypeVar("Item")
Result = TypeVar("Result")

# Counts the cores that affinity and a container's quota leave to this process.
WORKERS: int = joblib.cpu_count()

_ROOT = Path(__file__).parents[2]
_IMPORT = re.compile(rb"^from (dac_core[\w.]*) import (\([^)]*|.*)", re.MULTILINE)


@overload
def kernel(function: Function, /) -> Function: ...
@overload
def kernel(**options: Any) -> Callable[[Function], Function]: ...
def kernel(function: Callable[..., Any] | None = None, /, **options: Any) -> Any:
    """Compile a function on first use: ``@kernel``, or ``@kernel(fastmath=True)`` with options of ``numba.njit``.

    Numba caches beside the source or, for a read-only install, in the user's cache folder.
    """

    def compile_lazily(source: Function) -> Function:
        # Numba watches only a kernel's own file, but compiles in the kernels and constants that it takes from others.
        # So the cached file, which is named after the function, is named after all of those too.
        source.__qualname__ += f"-{_source_digest(Path(inspect.getfile(source)))}"
        try:
            return cast(Function, numba.njit(**{"nogil": True, "cache": True, **options})(source))
        except RuntimeError:  # No cache folder is writable, so each process compiles for itself.
            return cast(Function, numba.njit(**{"nogil": True, **options, "cache": False})(source))

    return compile_lazily if function is None else compile_lazily(function)


@cache
def _source_digest(file: Path) -> str:
    """Of a file, and of all files of this package that it imports, directly or not."""
    files, digest = [file], hashlib.sha256()
    for each in files:
        source, imported = _read_source(each)
        digest.update(source)
        files += [path for path in imported if path not in files]
    return digest.hexdigest()[:10]


@cache
def _read_source(file: Path) -> tuple[bytes, list[Path]]:
    """Its bytes, and the files that it imports. What it takes from a package may itself be a module."""
    source, paths = file.read_bytes() if file.is_file() else b"", []
    for module, names in _IMPORT.findall(source):
        path = _ROOT.joinpath(*module.decode().split("."))
        paths += [path / name for name in re.findall(r"\w+", names.decode())] if path.is_dir() else [path]
    return source, [path.with_suffix(".py") for path in paths]


_blas = cache(ThreadpoolController)
_limiting_blas = threading.Lock()  # The limit is the whole process's.


@contextmanager
def one_blas_thread() -> Iterator[None]:
    """BLAS's threads spin while they wait for one another, which on busy cores costs ten times a small job's work."""
    with _limiting_blas, _blas().limit(limits=1, user_api="blas"):
        yield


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
