"""Small things that every page draws: safe text, errors, tables and progress."""

import math
import re
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from typing import Any, TypeVar

import pandas as pd
import streamlit as st
from streamlit.delta_generator import DeltaGenerator

from dac_core.dashboard.common import selection
from dac_core.errors import DacError
from dac_core.jobs.job import Job
from dac_core.progress import Progress, describe
from dac_core.reports.coding_rules import written
from dac_core.reports.export import to_csv_bytes
from dac_core.workflows.library import is_study

# Every ASCII punctuation mark: with Streamlit's extensions, nearly each means something.
_MARKDOWN = re.compile(r"[!-/:-@\[-`{-~]")
# Streamlit finds links, emoji codes and arrows after it has undone escapes, but only within one run of text.
_FOUND_LATER = re.compile(r"(?<=:)(?=//|[\w+-]+:)|(?<=@)(?=\S)|(?<=www)(?=\.)|(?<=[<>~-])(?=[-=>])", re.IGNORECASE)
_EMPTY_SPAN = ":red[]"  # ends a run of text, and adds no character to what is copied

PAGE_RULES = "coding-rules-of-the-page"  # that its figures follow, for the files that leave it
Item = TypeVar("Item")

_ITEMS_A_PAGE = 100

file_button = partial(st.download_button, on_click="ignore", icon=":material/download:")


def plain(text: object) -> str:
    """Text from a user's data, made safe to put in Markdown, which most of Streamlit's labels and messages are."""
    runs = _FOUND_LATER.split(" ".join(str(text).split()))
    return _EMPTY_SPAN.join(_MARKDOWN.sub(r"\\\g<0>", run) for run in runs)


def answer(markdown: str, place: DeltaGenerator | None = None) -> None:
    """The sentence at the top of a page. One that is known only later goes in the ``place`` kept for it."""
    (place or st).container(key="answer").markdown(markdown)


@contextmanager
def showing_errors() -> Iterator[None]:
    """A user's mistake becomes a message, and the page goes on after the block."""
    try:
        yield
    except (DacError, OSError) as error:
        st.error(plain(error), icon=":material/error:")


def download(table: pd.DataFrame | Callable[[], pd.DataFrame], name: str, label: str = "Download this table") -> None:
    """The file is made only on a click. ``name`` must be unique on the page."""
    rules = written(st.session_state.get(PAGE_RULES, ()))

    def made() -> bytes:
        whole = table if isinstance(table, pd.DataFrame) else table()
        return to_csv_bytes(whole.assign(coding_rules=rules) if rules else whole)

    file_button(label, made, f"{name}.csv", "text/csv", key=f"download-{name}", type="tertiary")


def show_table(table: pd.DataFrame, name: str, **options: Any) -> None:
    st.dataframe(table, hide_index=True, **options)
    download(table, name)


def lead_on(page: str, question: str) -> None:
    st.divider()
    selection.link_to(page, f"Next: {question}")


def paged_table(items: Sequence[Item], listing: Callable[[Sequence[Item]], pd.DataFrame], name: str) -> None:
    """A table of any length, of which the browser gets one page. ``listing`` makes the rows of some items."""
    table, pages, first = st.container(), math.ceil(len(items) / _ITEMS_A_PAGE), 0
    with st.container(horizontal=True, vertical_alignment="center"):
        if pages > 1:
            first = (st.pagination(pages, key=f"page-of-{name}") - 1) * _ITEMS_A_PAGE
            st.caption(f"{first + 1:,} to {min(first + _ITEMS_A_PAGE, len(items)):,} of {len(items):,}")
        download(lambda: listing(items), name, "Download the whole table")
    table.dataframe(listing(items[first : first + _ITEMS_A_PAGE]), hide_index=True)


def job_progress(job: Job, key: str, *, cancellable: bool = True) -> None:
    """The whole page is drawn again when the study appears, and when the job ends."""
    had_study = is_study(job.study)

    @st.fragment(run_every=2 if had_study else 1)
    def bar() -> None:
        status = job.status()
        if status is None or not status.active or is_study(job.study) != had_study:
            st.rerun()
        cancelling = job.cancelling
        text = "Cancelling" if cancelling else describe(status.stage, status.done, status.total, status.seconds_left)
        st.progress(min(status.done / max(status.total, 1), 1.0), text=plain(text))
        if cancellable:
            look: dict[str, Any] = {"icon": ":material/stop_circle:", "type": "tertiary"}
            st.button("Cancel", key=f"cancel-{key}", on_click=job.cancel, disabled=cancelling, **look)

    bar()


@contextmanager
def progress_bar() -> Iterator[Progress]:
    """A bar that is gone when the block ends."""
    place = st.empty()

    def show(stage: str, done: int, total: int, /) -> None:
        place.progress(done / max(total, 1), text=plain(describe(stage, done, total, None)))

    try:
        yield show
    finally:
        place.empty()
