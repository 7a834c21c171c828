"""The report for a meeting."""

import streamlit as st

from dac_core.dashboard.common.job_status import progress_bar
from dac_core.dashboard.common.pieces import showing_errors
from dac_core.dashboard.common.view import View
from dac_core.workflows.rare_words import FEWEST_PATIENTS_TO_SHARE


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
        from dac_core.workflows.meeting_report import study_document

        with showing_errors(), st.spinner("Making the report"), progress_bar() as progress:
            document = study_document(view.study, view.policy, include_text=include_text, progress=progress)
            name, icon = f"{view.study.path.name}-{ending}.html", ":material/download:"
            place.download_button(f"Download {what}", document, name, on_click="ignore", type="primary", icon=icon)
