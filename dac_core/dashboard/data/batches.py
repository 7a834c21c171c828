"""Adding new reports to the study that is open, and taking their codes away."""

from contextlib import suppress
from typing import NamedTuple

import pandas as pd
import streamlit as st

from dac_core.dashboard.common import selection
from dac_core.dashboard.common.job_status import progress_bar
from dac_core.dashboard.common.pieces import download, link_to, plain
from dac_core.dashboard.common.view import View
from dac_core.dashboard.data.reading import Checked, ask_for_reports
from dac_core.errors import InputError, StudyError
from dac_core.jobs.job import Job
from dac_core.progress import Progress
from dac_core.reports.read import Read
from dac_core.store.study import StudyFolder
from dac_core.triage.outcomes import triage
from dac_core.views.intake import intake_lines
from dac_core.views.words import counted, listed
from dac_core.workflows.batches import add_batch
from dac_core.workflows.intake import take_in
from dac_core.workflows.predict import prediction_table

_ADDED = "batch-added"
_LONGEST_TITLE = 60


class _Added(NamedTuple):
    batch: str  # blank if nothing was new
    lines: list[str]  # of its intake
    unreadable: int


def add_a_batch(view: View) -> None:
    st.write(
        f"Code new reports with the model of **{plain(view.study.path.name)}**, as a nightly intake does: what it has "
        "already is passed over, and what it holds back joins the review queue. The model doesn't learn from them."
    )
    checked = ask_for_reports("batch", view.study)
    if checked is None:
        return
    st.subheader("3\\. Add them", anchor=False)
    added: dict[object, _Added] = selection.belongings(selection.STUDY).setdefault(_ADDED, {})
    key = (view.study.model.created, checked.key)
    if key in added and added[key].batch not in (batch.name for batch in view.study.manifest.removed_batches):
        _show_added(view, *added[key])
    elif asked := _ask_how(view, checked):
        with st.spinner("Coding the reports"), progress_bar() as progress:
            batch, *_ = added[key] = _add(view.study, checked.read, *asked, progress)
            if batch:
                explain_in_background(view.study)
                selection.remember(batch=batch)
        st.rerun()


def explain_in_background(study: StudyFolder) -> None:
    with suppress(StudyError):  # A job that is running goes on to the new batch.
        Job(study.path).start()


def download_predictions(view: View, batch: str, place: str) -> None:
    def table() -> pd.DataFrame:
        return prediction_table(triage(view.study.explorable(batch), view.policy))

    download(table, f"{batch}-{place}", "Download the predictions")


def _ask_how(view: View, checked: Checked) -> tuple[str, bool] | None:
    """Once the button is pressed: the batch's title, and whether it is only to measure on."""
    if view.study.manifest.synthetic:
        st.warning("This study learnt from synthetic reports, so its codes for real ones can't be relied on.")
    with st.form("batch-add", border=False):
        to_measure = False
        if labelled := [task for task in view.study.tasks if task in checked.read.tasks]:
            st.caption(f"They have labels for {plain(listed(labelled))}, to compare with the model's codes.")
            to_measure = st.checkbox("Only to measure or certify on: keep them out of the queue and the export")
        else:
            st.caption("They have no labels for this study's data items, so their codes can't be checked.")
        with st.container(horizontal=True, vertical_alignment="bottom"):
            typed = st.text_input("Batch name", checked.name[:_LONGEST_TITLE], max_chars=_LONGEST_TITLE, width=360)
            label = f"Add {counted(len(checked.read.reports), 'report')}"
            if not st.form_submit_button(label, type="primary", icon=":material/add:"):
                return None
    title = " ".join(typed.split())
    if not title:
        raise InputError("Give the batch a name.")
    if title.casefold() in (batch.title.casefold() for batch in view.study.manifest.batches):
        raise InputError(f"This study already has a batch called '{title}'. If these are new, choose another name.")
    return title, to_measure


def _add(study: StudyFolder, read: Read, title: str, to_measure: bool, progress: Progress) -> _Added:
    unreadable = read.account.unreadable.total()
    if to_measure:
        return _Added(add_batch(study, read, title=title, progress=progress).name, [], unreadable)
    number, intake = take_in(study, read, title=title, progress=progress)
    return _Added(intake.batch, intake_lines(number, intake), unreadable)


def _show_added(view: View, name: str, lines: list[str], unreadable: int) -> None:
    if not name:
        st.info(f"The study has all of these already. {plain(' '.join(lines))}")
        return
    said = (
        f"Added **{plain(view.study.batch(name).title)}**. {plain(' '.join(lines))} Choose it under *Reports* in the "
        "sidebar at any time. Its explanations are made in the background."
    )
    if unreadable:
        st.warning(f"No text was found for {counted(unreadable, 'report')}. {said}", icon=":material/warning:")
    else:
        st.success(said, icon=":material/check:")
    with st.container(horizontal=True, vertical_alignment="center"):
        download_predictions(view, name, "codes")
        link_to("reports", "Explore the reports")
        if lines:
            link_to("review", "Review what was held")
