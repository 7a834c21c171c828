"""How the dashboard feels in Chromium: ``python -m benchmarks.dashboard STUDY...``, side by side.

A time runs from the click or key until the page has been drawn to its end. The browser shares the server's cores.
"""

import os
import shutil
import socket
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from statistics import median

import pandas as pd
import psutil
from playwright.sync_api import Page, sync_playwright

from dac_core.locations import EXAMPLE_REPORTS

PAGES = ("Thresholds", "Abstention reasons", "Report explorer", "Explain a report", "Review queue", "Overview")
NEW_WORDS = ("margin", "necro", "invas", "capsul", "node")
EXPLANATIONS = 200

# Counts the script runs that have ended, so that even a very short one is seen.
_COUNT_RUNS = """
window.runs = 0;
new MutationObserver(changes => {
  for (const change of changes) window.runs += change.target.dataset.testScriptState === "notRunning";
}).observe(document, {subtree: true, attributeFilter: ["data-test-script-state"]});
"""


@contextmanager
def serving(study: Path | None, home: str) -> Iterator[tuple[str, psutil.Process]]:
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    command = [sys.executable, "-m", "dac_core", "app", *([str(study)] if study else []), "--port", str(port)]
    environment = {**os.environ, "DAC_HOME": home, "STREAMLIT_SERVER_HEADLESS": "true"}
    with subprocess.Popen(command, env=environment, stdout=sys.stderr) as server:
        try:
            while server.poll() is None and not _listening(port):
                time.sleep(0.02)
            yield f"http://127.0.0.1:{port}", psutil.Process(server.pid)
        finally:
            server.kill()


def _listening(port: int) -> bool:
    with socket.socket() as client:
        return client.connect_ex(("127.0.0.1", port)) == 0


@contextmanager
def new_page() -> Iterator[Page]:
    with sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=shutil.which("chromium")).new_page()
        page.set_default_timeout(300_000)
        page.add_init_script(_COUNT_RUNS)
        yield page


def seconds(page: Page, act: Callable[[], object], *, pause: float = 1) -> float:
    time.sleep(pause)  # Lets the last charts finish.
    before, began = page.evaluate("window.runs"), time.perf_counter()
    act()
    page.wait_for_function("before => window.runs > before", arg=before, polling=5)
    elapsed = time.perf_counter() - began
    if errors := page.get_by_test_id("stException").all_inner_texts():
        raise RuntimeError(errors[0])
    return elapsed


def open_page(page: Page, title: str) -> float:
    link = page.get_by_test_id("stSidebarNav").get_by_role("link", name=title)
    return seconds(page, partial(link.dispatch_event, "click"))


def typing(page: Page, box: str, text: str) -> float:
    page.get_by_role("textbox", name=box).fill(text)
    return seconds(page, partial(page.keyboard.press, "Enter"))


def timings(page: Page) -> Iterator[tuple[str, float]]:
    for title in PAGES:
        yield f"open {title}, the first time", open_page(page, title)
    rounds = [[open_page(page, title) for title in PAGES] for _ in range(3)]
    yield from ((f"open {title}", median(times)) for title, *times in zip(PAGES, *rounds, strict=True))
    open_page(page, "Report explorer")
    yield "search the text", median(typing(page, "Words", word) for word in NEW_WORDS)
    open_page(page, "Abstention reasons")
    yield "open the keyword tests", seconds(page, page.get_by_text("Keyword tests").first.click)
    yield "test a new keyword", median(typing(page, "Keywords", f"metast lymph {word}") for word in NEW_WORDS)
    open_page(page, "Thresholds")
    page.get_by_role("slider", name="Histology").focus()
    yield "move a slider", median(seconds(page, partial(page.keyboard.press, "ArrowRight")) for _ in range(7))


def memory_while_explaining(page: Page, server: psutil.Process) -> Iterator[tuple[str, float]]:
    yield "GB after browsing", server.memory_info().rss / 1e9
    open_page(page, "Explain a report")
    text = (EXAMPLE_REPORTS / "breast.txt").read_text(encoding="utf-8")
    for count in range(1, EXPLANATIONS + 1):
        page.get_by_role("textbox", name="Report text").fill(f"{text} Block {count}.")
        seconds(page, partial(page.keyboard.press, "Control+Enter"), pause=0)
        if count in (20, EXPLANATIONS // 2, EXPLANATIONS):
            yield f"GB after {count} explanations", server.memory_info().rss / 1e9


def run(study: Path, *, explanations: bool) -> pd.Series:
    with tempfile.TemporaryDirectory() as home, new_page() as page, serving(study, home) as (url, server):
        page.goto(url)
        page.get_by_text("Training history").wait_for()
        results = dict(timings(page))
        return pd.Series(results | dict(memory_while_explaining(page, server) if explanations else ()))


if __name__ == "__main__":
    studies = [Path(path) for path in sys.argv[1:]]
    table = pd.DataFrame({study.name: run(study, explanations=study is studies[-1]) for study in studies})
    print(table.assign(ratio=table.iloc[:, -1] / table.iloc[:, 0]).to_string(float_format="{:.2f}".format, na_rep=""))
