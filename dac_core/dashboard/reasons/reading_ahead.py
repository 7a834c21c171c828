"""Getting the Abstention reasons page ready while the user reads another. It rests on millions of stored words."""

from concurrent.futures import ThreadPoolExecutor

import streamlit as st

from dac_core.dashboard.common.view import View
from dac_core.dashboard.reasons.keyword_panel import comparison_of
from dac_core.dashboard.reasons.reason_panel import first_task, grouping_of
from dac_core.jobs.job import Job
from dac_core.reasons.abstentions import ALL_SITES

# Its errors are left unread: the page meets them again, and shows them.
_READER = ThreadPoolExecutor(max_workers=1, thread_name_prefix="reading-ahead")


def read_ahead(view: View) -> None:
    """Not while a job adds explanations, each file of which would outdate the work."""
    if not Job(view.study.path).active:
        _start(view.stored_key, view)


@st.cache_resource(max_entries=8, show_spinner=False)
def _start(key: tuple[str, ...], _view: View) -> None:
    _READER.submit(_fill_caches, _view)


def _fill_caches(view: View) -> None:
    task = first_task(view)
    grouping_of(view, task, "abstained")
    _ = comparison_of(view, task, ALL_SITES).abstained.tally
