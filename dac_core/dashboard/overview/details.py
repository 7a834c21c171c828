"""Overview, a click deeper: the paper's tables, the history of training, and the report for a meeting."""

import streamlit as st

from dac_core.dashboard.common.charts import show_chart
from dac_core.dashboard.common.job_status import progress_bar
from dac_core.dashboard.common.pieces import download, showing_errors
from dac_core.dashboard.common.view import View
from dac_core.store.study import StudyFolder
from dac_core.triage.evaluation import Evaluation
from dac_core.views.performance import (
    PAPER_TERMS,
    describe_history,
    history_chart,
    performance_frame,
    performance_table,
)
from dac_core.workflows.documents import FEWEST_PATIENTS_TO_SHARE, study_document


def paper_tables(evaluation: Evaluation) -> None:
    together = "One abstention holds back the report, and all must be right. Reports without a label are left out."
    for title, name, measured, note in (
        ("Each data item: the paper's Table 1", "tasks", evaluation.by_task, PAPER_TERMS),
        ("Data items together: the paper's Table 2", "combinations", evaluation.together, together),
    ):
        if any(measured.values()):
            with st.expander(title):
                st.caption(note)
                st.html(performance_table(measured))
                download(performance_frame(measured), name)


def training_history(study: StudyFolder) -> None:
    fold = st.expander("How training went", key="training-history", on_change="rerun")
    if not fold.open:
        return
    note, measures = describe_history(study.history, study.model.settings)
    with fold:
        st.caption(note)
        columns = st.columns(2, gap="large")
        for place, (name, title) in enumerate(measures.items()):
            with columns[place % 2]:
                st.markdown(f"**{title}**")
                show_chart(history_chart(study.history, name), f"history-{name}")
        download(study.history, "history")


def export_study(view: View) -> None:
    with st.popover("Report for a meeting", icon=":material/description:"):
        st.markdown(
            "One file that opens offline and prints: data, model, policy, accuracy, where it fails, reasons and limits."
        )
        _offer(view, include_text=False)
        st.caption(
            f"No passages, no ids, and no word found in fewer than {FEWEST_PATIENTS_TO_SHARE} patients' reports."
        )
        _offer(view, include_text=True)
        st.caption("Adds passages, report ids and rare words. Keep that file as patient data.")


def _offer(view: View, *, include_text: bool) -> None:
    """Each kind of file has its own buttons and its own name, so that no click can give the other.

    It is made before it is offered, since a download can't wait for a large study's. It is offered only until the page
    is drawn again, so it is never out of date.
    """
    what, ending = ("it with patient text", "report-with-patient-text") if include_text else ("the report", "report")
    place = st.empty()
    if place.button(f"Make {what}", type="secondary" if include_text else "primary"):
        with showing_errors(), st.spinner("Making the report"), progress_bar() as progress:
            document = study_document(view.study, view.policy, include_text=include_text, progress=progress)
            name, icon = f"{view.study.path.name}-{ending}.html", ":material/download:"
            place.download_button(f"Download {what}", document, name, on_click="ignore", type="primary", icon=icon)
