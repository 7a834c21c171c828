"""The buttons that give a self-contained HTML file. It is made only on a click."""

from collections.abc import Callable
from typing import Any

import streamlit as st

from dac_core.dashboard.common.view import View
from dac_core.workflows.rare_words import FEWEST_PATIENTS_TO_SHARE


def export_study(view: View) -> None:
    with st.popover("Report for a meeting", icon=":material/description:"):
        st.markdown(
            "One file that opens offline and prints: data, model, policy, accuracy, where it fails, reasons and limits."
        )
        include_text = st.checkbox("Include passages, report ids and rare words", key="export-text")
        st.caption(
            "The file will hold patient data."
            if include_text
            else f"It will hold no passages, no ids, and no word found in fewer than {FEWEST_PATIENTS_TO_SHARE} "
            "patients' reports."
        )

        def document() -> str:
            from dac_core.workflows.meeting_report import study_document

            return study_document(view.study, view.policy, include_text=include_text)

        _download("Download the report", document, f"{view.study.path.name}-report.html", type="primary")


def _download(label: str, document: Callable[[], str], name: str, **options: Any) -> None:
    st.download_button(label, document, name, "text/html", on_click="ignore", icon=":material/download:", **options)
