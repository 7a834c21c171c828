"""Replacing the names that codes are shown with."""

import pandas as pd
import streamlit as st

from dac_core.dashboard.common.pieces import download
from dac_core.errors import InputError
from dac_core.reports.names import CodeNames
from dac_core.reports.read import Upload
from dac_core.store.study import StudyFolder


def choose_code_names(study: StudyFolder) -> None:
    own = study.code_names
    st.write(
        f"This study shows codes with {'**your own** names, and else ' if own.has_own else ''}the built-in names. "
        "To change some, download the table, edit it, and upload it as CSV."
    )
    with st.container(horizontal=True, vertical_alignment="center"):
        download(lambda: names_table(study), "code_names", "Download the names")
        if own.has_own:
            st.button("Return to the built-in names", on_click=own.reset, type="tertiary")
    with st.form("code-names", clear_on_submit=True, border=False):
        file = st.file_uploader("A CSV with the columns task, code and name", type="csv")
        pressed = st.form_submit_button("Use these names")
    if pressed:
        if file is None:
            raise InputError("Upload a file of names first.")
        own.replace(Upload(file.name, file.getvalue()))
        st.rerun()


def names_table(study: StudyFolder) -> pd.DataFrame:
    """The names of the study's classes, and any that the user gave before, in the form that is read back."""
    names, built_in = study.names, CodeNames.load()
    classes = {(task, code) for task, codes in study.model.classes.items() for code in codes}
    # A histology is named together with its behavior.
    listed = {(task, code) for task, code in names.names if (task, code.partition("/")[0]) in classes}
    unlisted = classes - {(task, code.partition("/")[0]) for task, code in listed} - listed
    own = {key for key, name in names.names.items() if built_in.names.get(key) != name}
    rows = [
        (task, code, names.name(task, code), names.keywords.get(code, ""))
        for task, code in sorted(listed | unlisted | own)
    ]
    return pd.DataFrame(rows, columns=["task", "code", "name", "keyword"])
