import os
import shutil
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor

import pytest
from numba.core import caching

from dac_core.kernels import pool
from dac_core.kernels.pool import even_slices, kernel, run_parallel


def test_nested_calls_from_several_threads_keep_their_order():
    def grid(first):
        return run_parallel(lambda row: run_parallel(lambda column: first + 3 * row + column, range(3)), range(2))

    with ThreadPoolExecutor(5) as threads:
        assert list(threads.map(grid, range(20))) == [[[n, n + 1, n + 2], [n + 3, n + 4, n + 5]] for n in range(20)]


def test_an_error_is_raised_only_once_the_other_jobs_have_stopped():
    running = set()

    def job(number):
        running.add(number)
        time.sleep(0.02 * (number + 1))
        running.remove(number)
        return 1 / number

    with pytest.raises(ZeroDivisionError):
        run_parallel(job, range(4))
    assert not running


@pytest.mark.skipif(not hasattr(os, "fork"), reason="this system has no fork")
def test_the_pool_works_after_a_fork():
    script = """
import os, signal, time
from dac_core.kernels.pool import run_parallel
run_parallel(time.sleep, [0.01] * 8)
if os.fork() == 0:
    signal.alarm(20)
    print(run_parallel(abs, [-1, -2]))
else:
    os.wait()
"""
    assert subprocess.run([sys.executable, "-c", script], capture_output=True, text=True).stdout == "[1, 2]\n"


def test_a_kernel_compiles_when_no_cache_folder_is_writable(monkeypatch):
    def refuse(_):
        raise PermissionError

    monkeypatch.setattr(caching._CacheLocator, "ensure_cache_path", refuse)
    double = kernel(fastmath=True)(lambda number: 2 * number)
    assert double(4) == 8
    assert double.stats.cache_path is None


def test_a_cached_kernel_notices_a_change_in_one_that_it_calls_from_another_file(tmp_path):
    package = tmp_path / "dac_core"
    (package / "kernels").mkdir(parents=True)
    (package / "__init__.py").touch()
    shutil.copy(pool.__file__, package / "kernels")
    start = "from dac_core.kernels.pool import kernel\n"
    (package / "inner.py").write_text(f"{start}from dac_core.sizes import SIZE\n@kernel\ndef inner(): return SIZE")
    (package / "outer.py").write_text(f"{start}from dac_core.inner import inner\n@kernel\ndef outer(): return inner()")
    script = "from dac_core.outer import outer; print(outer(), len(outer.stats.cache_hits))"
    found = []
    for size in (1, 1, 22):
        (package / "sizes.py").write_text(f"SIZE = {size}")
        found.append(
            subprocess.run([sys.executable, "-c", script], cwd=tmp_path, capture_output=True, text=True).stdout
        )
    assert found == ["1 0\n", "1 1\n", "22 0\n"]


@pytest.mark.parametrize(("count", "sizes"), [(0, []), (2, [1, 1]), (7, [2, 2, 3])])
def test_slices_cover_a_range_evenly(count, sizes):
    parts = [range(count)[part] for part in even_slices(count, 3)]
    assert [len(part) for part in parts] == sizes
    assert [number for part in parts for number in part] == list(range(count))
