"""Adding new reports to the study that is open, and taking their codes away."""

from contextlib import suppress

import pandas as pd
import streamlit as st

from dac_core.dashboard.common import selection
from dac_core.dashboard.common.job_status import progress_bar
from dac_core.dashboard.common.pieces import download, plain
from dac_core.dashboard.common.view import View
from dac_core.dashboard.data.reading import Checked, ask_for_reports
from dac_core.errors import InputError, StudyError
from dac_core.jobs.job import Job
from dac_core.selective.policy import decide
from dac_core.views.words import counted, listed
from dac_core.workflows.batches import add_batch
from dac_core.workflows.predict import prediction_table

_ADDED = "batch-added"
_LONGEST_TITLE = 60


def add_a_batch(view: View) -> None:
    st.write(
        f"Code new reports with the model of **{plain(view.study.path.name)}**, and keep them in it to explore. "
        "They need no labels, and the model doesn't learn from them."
    )
    checked = ask_for_reports("batch", study_tasks=view.study.tasks)
    if checked is None:
        return
    st.subheader("3\\. Add them", anchor=False)
    added: dict[object, str] = st.session_state.setdefault(_ADDED, {})
    key = (view.study.path, view.study.model.created, checked.key)
    if key in added:
        _show_added(view, added[key])
    elif title := _ask_for_title(view, checked):
        with st.spinner("Coding the reports"), progress_bar() as progress:
            added[key] = add_batch(view.study, checked.read, title=title, progress=progress).name
            with suppress(StudyError):  # A job that is running goes on to the new batch.
                Job(view.study.path).start()
        selection.remember(batch=added[key], report=None)
        st.rerun()


def download_predictions(view: View, batch: str, place: str) -> None:
    def table() -> pd.DataFrame:
        return prediction_table(decide(view.study.explorable(batch), view.policy))

    download(table, f"{batch}-{place}", "Download the predictions")


def _ask_for_title(view: View, checked: Checked) -> str | None:
    """The batch's title, once the button is pressed."""
    if view.study.manifest.synthetic:
        st.warning("This study learnt from synthetic reports, so its codes for real ones can't be relied on.")
    if labelled := [task for task in view.study.tasks if task in checked.read.tasks]:
        st.caption(f"They have labels for {plain(listed(labelled))}, to compare with the model's codes.")
    else:
        st.caption("They have no labels for this study's tasks, so their codes can't be checked.")
    with st.container(horizontal=True, vertical_alignment="bottom"):
        typed = st.text_input("Batch name", checked.name[:_LONGEST_TITLE], max_chars=_LONGEST_TITLE, width=360)
        if not st.button(f"Add {counted(len(checked.read.reports), 'report')}", type="primary", icon=":material/add:"):
            return None
    title = " ".join(typed.split())
    if not title:
        raise InputError("Give the batch a name.")
    if title.casefold() in (batch.title.casefold() for batch in view.study.manifest.batches):
        raise InputError(f"This study already has a batch called '{title}'. If these are new, choose another name.")
    return title


def _show_added(view: View, name: str) -> None:
    batch = view.study.batch(name)
    coded = decide(view.study.explorable(name), view.policy).auto_coded
    st.success(
        f"Added **{plain(batch.title)}**: {coded.sum():,} of {counted(batch.rows, 'report')} coded automatically. "
        "Choose it under *Reports* in the sidebar at any time. Its explanations are made in the background.",
        icon=":material/check:",
    )
    with st.container(horizontal=True, vertical_alignment="center"):
        download_predictions(view, name, "codes")
        st.page_link("pages/reports.py", label="Explore the reports", icon=":material/arrow_forward:")
