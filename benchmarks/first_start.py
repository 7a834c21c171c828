"""Seconds from ``dac app`` to the demo's first useful page: ``python -m benchmarks.first_start``.

The first start has no demo and no compiled kernels. Later ones have both.
"""

import os
import tempfile
import time
from pathlib import Path

from playwright.sync_api import Page

from benchmarks.dashboard import new_page, serving
from dac_core.jobs.job import Job
from dac_core.workflows.library import demo_path


def start(page: Page, home: str) -> float:
    page.goto("about:blank")
    began = time.perf_counter()
    with serving(None, home) as (url, _):
        page.goto(url)
        page.get_by_text("of the test reports are coded").wait_for()
        return time.perf_counter() - began


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as home, new_page() as page:
        os.environ.update(DAC_HOME=home, NUMBA_CACHE_DIR=str(Path(home) / "kernels"))
        print(f"first start: {start(page, home):.1f} s")
        job = Job(demo_path())
        job.cancel()
        while job.active:
            time.sleep(0.2)
        print("later starts:", ", ".join(f"{start(page, home):.1f} s" for _ in range(3)))
