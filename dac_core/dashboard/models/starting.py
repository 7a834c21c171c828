"""Running a comparison on the open study, as a background job."""

from collections.abc import Sequence

import streamlit as st

from dac_core.dashboard.common.job_status import job_progress
from dac_core.dashboard.common.pieces import plain, showing_errors
from dac_core.jobs.job import ComparisonRequest, Job
from dac_core.models.contenders import CONTENDERS, PLAIN_NETWORK, TRAINABLE
from dac_core.store.study import StudyFolder
from dac_core.workflows.compare.opening import alternatives_of

_USUAL = ("svm", "linear", PLAIN_NETWORK)
_COSTS = {
    "svm": "Quick.",
    "linear": "Usually quicker than a network.",
    PLAIN_NETWORK: "One training.",
    "dac": "Takes as long as this study's training did.",
    "single-task": "Slow: a training for each data item.",
    "coarse-to-fine": "Slow: a training for each data item.",
}


def job_notice(job: Job, what: str) -> bool:
    """Show the progress of a job that trains ``what``, or why it stopped. True while it runs."""
    status = job.status()
    if status is None or status.state == "done":
        return False
    if status.active:
        with st.container(border=True):
            st.markdown(f"Training the {what}. You can leave this page or close the tab: the work goes on.")
            job_progress(job, what)
    elif status.state == "failed":
        st.error(f"Training the {what} failed. {plain(status.message)}", icon=":material/error:")
    else:
        st.info(f"Training the {what} was cancelled. Any model that was finished is kept.")
    return status.active


def comparison_job(study: StudyFolder) -> Job:
    return Job(alternatives_of(study).path)


def left_to_train(study: StudyFolder, finished: Sequence[str]) -> list[str]:
    """An abstaining network is not offered where it would only repeat the study's own."""
    repeated = ["dac"] if study.model.settings.get("abstain", True) else []
    return [model for model in TRAINABLE if model not in (*finished, *repeated)]


def start_form(study: StudyFolder, offered: Sequence[str], button: str) -> None:
    with st.form("compare", border=False):
        chosen = [
            model
            for model in offered
            if st.checkbox(
                f"**{CONTENDERS[model].title}.** {CONTENDERS[model].description} :gray[{_COSTS[model]}]",
                value=model in _USUAL,
                key=f"compare-{model}",
            )
        ]
        if not st.form_submit_button(button, type="primary", icon=":material/play_arrow:"):
            return
        if not chosen:
            st.warning("Tick at least one model.")
            return
        with showing_errors():
            request = ComparisonRequest(study=study.path, study_model=study.model.name, models=tuple(chosen))
            comparison_job(study).start_beside(request)
            st.rerun()
