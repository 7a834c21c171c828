"""The progress of a background job, redrawn while it runs, and of work that a page waits for."""

from collections.abc import Iterator
from contextlib import contextmanager

import streamlit as st

from dac_core.dashboard.common.pieces import plain
from dac_core.jobs.job import Job
from dac_core.progress import Progress, describe
from dac_core.workflows.library import is_study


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
            st.button(
                "Cancel",
                key=f"cancel-{key}",
                on_click=job.cancel,
                disabled=cancelling,
                icon=":material/stop_circle:",
                type="tertiary",
            )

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
