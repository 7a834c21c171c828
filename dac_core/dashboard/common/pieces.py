"""Small things that every page draws."""

import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager

import pandas as pd
import streamlit as st

from dac_core.dashboard.common import selection
from dac_core.errors import DacError
from dac_core.reports.coding_rules import written
from dac_core.reports.export import to_csv_bytes

# Every ASCII punctuation mark: with Streamlit's extensions, nearly each means something.
_MARKDOWN = re.compile(r"[!-/:-@\[-`{-~]")
# Streamlit finds links, emoji codes and arrows after it has undone escapes, but only within one run of text.
_FOUND_LATER = re.compile(r"(?<=:)(?=//|[\w+-]+:)|(?<=@)(?=\S)|(?<=www)(?=\.)|(?<=[<>~-])(?=[-=>])", re.IGNORECASE)
_EMPTY_SPAN = ":red[]"  # ends a run of text, and adds no character to what is copied

PAGE_RULES = "coding-rules-of-the-page"  # that its figures follow, for the files that leave it
EXPLORER_FILTERS = ("site", "outcome", "registry", "words", "reason", "bar", "went", "id", "report", "explain")


def plain(text: object) -> str:
    """Text from a user's data, made safe to put in Markdown, which most of Streamlit's labels and messages are."""
    runs = _FOUND_LATER.split(" ".join(str(text).split()))
    return _EMPTY_SPAN.join(_MARKDOWN.sub(r"\\\g<0>", run) for run in runs)


def answer(markdown: str) -> None:
    """The sentence at the top of a page."""
    with st.container(key="answer"):
        st.markdown(markdown)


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

    st.download_button(
        label,
        made,
        file_name=f"{name}.csv",
        mime="text/csv",
        key=f"download-{name}",
        on_click="ignore",
        type="tertiary",
        icon=":material/download:",
    )


def go_to(page: str, **choices: str | None) -> None:
    """Open a page, such as "reports", with some choices made."""
    selection.remember(**choices)
    st.switch_page(f"pages/{page}.py", query_params=selection.address())


def list_reports(**filters: str | None) -> None:
    """Open the Report explorer with these choices made, and none of its other filters."""
    go_to("reports", **dict.fromkeys(EXPLORER_FILTERS) | filters)


def link_to(page: str, label: str) -> None:
    """The link carries the choices, or Back would stop at an address without them."""
    st.page_link(f"pages/{page}.py", label=label, icon=":material/arrow_forward:", query_params=selection.address())


def lead_on(page: str, question: str) -> None:
    st.divider()
    link_to(page, f"Next: {question}")
