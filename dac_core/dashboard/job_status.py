"""A background job's progress, redrawn while it runs."""

import streamlit as st

from dac_core.dashboard.pieces import plain
from dac_core.progress import describe
from dac_core.study.jobs import Job
from dac_core.study.library import is_study


def job_progress(job: Job, key: str, *, cancellable: bool = True) -> None:
    """The whole page is drawn again when the study appears, and when the job ends."""
    had_study = is_study(job.study)

    @st.fragment(run_every=2 if had_study else 1)
    def bar() -> None:
        status = job.status()
        if status is None or not status.active or is_study(job.study) != had_study:
            st.rerun()
        text = describe(status.stage, status.done, status.total, status.seconds_left)
        st.progress(status.done / max(status.total, 1), text=plain("Cancelling" if job.cancel_file.exists() else text))
        if cancellable:
            st.button(
                "Cancel", key=f"cancel-{key}", on_click=job.cancel, icon=":material/stop_circle:", type="tertiary"
            )

    bar()
