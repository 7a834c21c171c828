"""The background jobs that a user should know of, whichever tab started them."""

from pathlib import Path

import streamlit as st

from dac_core.dashboard.common.job_status import job_progress
from dac_core.dashboard.common.pieces import go_to, plain, showing_errors
from dac_core.dashboard.common.sidebar import use_study
from dac_core.jobs.job import Job, Status, all_jobs
from dac_core.workflows.library import demo_path, is_study, recently_used


def show_jobs(current: Path, *, besides: Job | None) -> None:
    """A job that went well is news only until its study has been opened."""
    opened = {current, demo_path(), *recently_used()}
    for job in all_jobs():
        status = job.status()
        if status and job != besides and (status.state != "done" or (job.study not in opened and is_study(job.study))):
            job_card(job, current)


def job_card(job: Job, current: Path) -> None:
    if (status := job.status()) is None:
        return
    usable = is_study(job.study)
    with st.container(border=True, key=f"job-{job.name}"):
        headline = _headline(f"**{plain(job.study.name)}**", status, usable=usable)
        with st.container(horizontal=True, vertical_alignment="center"), showing_errors():
            if status.state == "failed":
                st.error(f"{headline} {plain(status.message)}", icon=":material/error:")
            else:
                st.markdown(headline, width="stretch")
            _buttons(job, status, current, usable=usable)
        if status.active:
            job_progress(job, job.name)


def _buttons(job: Job, status: Status, current: Path, *, usable: bool) -> None:
    if usable and job.study != current and st.button("Open this study", key=f"open-{job.name}", type="primary"):
        open_study(job.study)
    if usable and status.state in ("failed", "cancelled") and st.button("Resume explaining", key=f"resume-{job.name}"):
        job.start()
        st.rerun()
    if not status.active:
        st.button("Dismiss", key=f"dismiss-{job.name}", on_click=job.forget, type="tertiary")


def open_study(path: Path) -> None:
    use_study(path)
    go_to("overview")


def _headline(name: str, status: Status, *, usable: bool) -> str:
    match status.state, usable:
        case "done", _:
            return f"{name} is trained and explained."
        case "cancelled", True:
            return f"Explaining {name} was cancelled. The study can be used, and the rest explained later."
        case "cancelled", False:
            return f"Training {name} was cancelled, and no study was made."
        case "failed", True:
            return f"Explaining {name} failed, but the study can be used."
        case "failed", False:
            return f"Training {name} failed, and no study was made."
        case _, True:
            return f"{name} is ready to use, while its explanations fill in."
    return f"Training {name}. You can close this tab: the job goes on, and you will find it on this page."
