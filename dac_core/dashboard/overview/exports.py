"""The report for a meeting. It is made before it is offered, since a download can't wait for a large study's."""

from dataclasses import dataclass

import streamlit as st

from dac_core.dashboard.common.pieces import showing_errors
from dac_core.dashboard.common.view import View
from dac_core.workflows.rare_words import FEWEST_PATIENTS_TO_SHARE

_MADE = "meeting-report"


@dataclass(frozen=True)
class _Made:
    basis: tuple[object, ...]
    include_text: bool
    document: str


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
    """Each kind of file has its own buttons and its own name, so that no click can give the other."""
    what, ending = ("it with patient text", "report-with-patient-text") if include_text else ("the report", "report")
    basis = (view.study.path, view.study.stamp, view.policy, len(view.explained))
    made: _Made | None = st.session_state.get(_MADE)
    place = st.empty()
    if made is None or (made.basis, made.include_text) != (basis, include_text):
        if not place.button(f"Make {what}", type="secondary" if include_text else "primary"):
            return
        from dac_core.workflows.meeting_report import study_document

        def show(stage: str, done: int, total: int, /) -> None:
            place.progress(done / max(total, 1), stage)

        show("Making the report", 0, 1)
        made = None
        with showing_errors():
            document = study_document(view.study, view.policy, include_text=include_text, progress=show)
            made = st.session_state[_MADE] = _Made(basis, include_text, document)
    if made:
        name = f"{view.study.path.name}-{ending}.html"
        place.download_button(
            f"Download {what}",
            made.document,
            name,
            "text/html",
            on_click="ignore",
            type="primary",
            icon=":material/download:",
        )
