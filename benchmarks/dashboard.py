"""How the dashboard feels in Chromium: ``python -m benchmarks.dashboard STUDY...``, side by side.

A time runs from the click or key until the page has been drawn to its end. The browser shares the server's cores.
"""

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

from benchmarks.browser import address_with_key, find_chromium, free_port, running
from dac_core.store.manifest import TRAINING_BATCH
from dac_core.store.study import StudyFolder

# Each page with its tabs, of which it opens on the first.
PAGES = {
    "Thresholds": ("Explore", "Certify", "Where it fails", "Drift", "Diagnosis rules"),
    "Abstention reasons": ("Reasons", "Coding disagreements", "What to label next", "By lab", "Words"),
    "Report explorer": (),
    "Explain a report": (),
    "Intake": (),
    "Review queue": (
        "Review",
        "Likely label errors",
        "Set aside",
        "Conflicts",
        "Accuracy",
        "Worksheets",
        "Export",
        "Log",
    ),
    "Models": ("Scores", "Fixed and broken", "Confusions", "Does abstaining help?"),
    "Data": (),
    "Overview": (),
}
NEW_WORDS = ("margin", "necro", "invas", "capsul", "node")
NEW_TASKS = ("Laterality", "Grade", "Site")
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
    port = free_port()
    with running("dac_core", "app", *([study] if study else []), "--port", port, port=port, home=home) as server:
        yield address_with_key(port, home), psutil.Process(server.pid)


@contextmanager
def new_page() -> Iterator[Page]:
    with sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=find_chromium()).new_page()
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
    link = page.get_by_test_id("stSidebar").get_by_role("link", name=title)
    return seconds(page, partial(link.dispatch_event, "click"))


def typing(page: Page, box: str, text: str) -> float:
    page.get_by_role("textbox", name=box).fill(text)
    return seconds(page, partial(page.keyboard.press, "Enter"))


def choosing(page: Page, box: str, option: str) -> float:
    page.get_by_role("combobox", name=box).click()
    chosen = page.get_by_role("option", name=option, exact=True).element_handle()
    return seconds(page, partial(chosen.evaluate, "option => option.click()"))


def open_tab(page: Page, title: str) -> float:
    tab = page.get_by_role("tab", name=title, exact=True).or_(page.get_by_role("radio", name=title, exact=True))
    return seconds(page, partial(tab.element_handle().evaluate, "tab => tab.click()"))


def tour(page: Page) -> Iterator[tuple[str, float]]:
    for title, tabs in PAGES.items():
        yield title, open_page(page, title)
        yield from ((f"{title}: {tab}", open_tab(page, tab)) for tab in tabs[1:])
        if tabs:
            open_tab(page, tabs[0])


def timings(page: Page) -> Iterator[tuple[str, float]]:
    yield from ((f"first open {view}", time) for view, time in tour(page))
    again = dict(tour(page))
    yield from ((f"open {view}", time) for view, time in again.items())
    open_page(page, "Report explorer")
    yield "search the text", median(typing(page, "Words", word) for word in NEW_WORDS)
    open_page(page, "Abstention reasons")
    open_tab(page, "Words")
    yield "test a new keyword", median(typing(page, "Keywords", f"metast lymph {word}") for word in NEW_WORDS)
    yield "discover words", open_tab(page, "Discover words")
    open_tab(page, "Reasons")
    open_page(page, "Review queue")
    yield "start reviewing", typing(page, "Your name", "B")
    yield "decide a tumor", median(seconds(page, partial(page.keyboard.press, "Alt+n")) for _ in range(5))
    open_page(page, "Thresholds")
    page.get_by_role("slider", name="Histology").focus()
    yield "move a slider", median(seconds(page, partial(page.keyboard.press, "ArrowRight")) for _ in range(11))
    yield "reasons at the new threshold", open_page(page, "Abstention reasons")
    yield "reasons of another data item", median(choosing(page, "Data item", task) for task in NEW_TASKS)


def memory_while_explaining(page: Page, server: psutil.Process, study: Path) -> Iterator[tuple[str, float]]:
    """Of different reports from the study, pasted as a user would."""
    yield "GB after browsing", server.memory_info().rss / 1e9
    open_page(page, "Explain a report")
    folder = StudyFolder(study)
    rows = folder.explorable().reports.sample(EXPLANATIONS, random_state=0).index.tolist()
    for count, text in enumerate(folder.texts(TRAINING_BATCH, rows), start=1):
        page.get_by_role("textbox", name="Report text").fill(text)
        seconds(page, partial(page.keyboard.press, "Control+Enter"), pause=0)
        if count in (20, EXPLANATIONS // 2, EXPLANATIONS):
            yield f"GB after {count} explanations", server.memory_info().rss / 1e9


def run(study: Path, *, explanations: bool) -> pd.Series:
    with tempfile.TemporaryDirectory() as home, new_page() as page, serving(study, home) as (url, server):
        page.goto(url)
        page.get_by_text("Next: What do I gain").wait_for()
        results = dict(timings(page))
        return pd.Series(results | dict(memory_while_explaining(page, server, study) if explanations else ()))


if __name__ == "__main__":
    studies = [Path(path) for path in sys.argv[1:]]
    table = pd.DataFrame({study.name: run(study, explanations=study is studies[-1]) for study in studies})
    print(table.assign(ratio=table.iloc[:, -1] / table.iloc[:, 0]).to_string(float_format="{:.2f}".format, na_rep=""))
