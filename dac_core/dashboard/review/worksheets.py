"""Handing worksheets out, and taking them in."""

from functools import partial

import pandas as pd
import streamlit as st

from dac_core.dashboard.common.controls import ask_number
from dac_core.dashboard.common.pieces import download, plain, showing_errors
from dac_core.dashboard.common.uploads import as_uploads
from dac_core.registry.worksheets import MOST_TUMORS, ImportSummary
from dac_core.views.review import import_sentence, local_time
from dac_core.views.words import counted
from dac_core.workflows.review import Review
from dac_core.workflows.review_worksheets import (
    import_worksheet,
    issue_worksheet,
    take_back,
    worksheet_file,
    worksheets_of,
)

_USUAL_SIZE = 50
_LISTED = 20  # besides the older ones that are still out
_XLSX = "application/vnd.openxmlformats-officedocument.spreadsheetml.sheet"


def worksheet_panel(review: Review) -> None:
    left, right = st.columns(2, gap="large")
    with right:
        _take_in(review)
    with left:
        _hand_out(review)
    for sheet, returns in [one for place, one in enumerate(worksheets_of(review)) if place < _LISTED or not one[1]]:
        imported = [back for back in returns if back.file_sha256]
        state = f"imported {local_time(imported[-1].time)}" if imported else "taken back" if returns else "**out**"
        with st.container(horizontal=True, vertical_alignment="center", border=True):
            st.markdown(
                f"**{plain(sheet.reviewer)}** · {counted(len(sheet.rows), 'tumor')} · {sheet.id}, "
                f"made {local_time(sheet.created)} · {state}",
                width="stretch",
            )
            data, name = partial(worksheet_file, review, sheet), f"worksheet-{sheet.id}-with-patient-text.xlsx"
            st.download_button(
                "With patient text",
                data,
                name,
                _XLSX,
                key=name,
                on_click="ignore",
                icon=":material/download:",
            )
            if not returns:
                why = "Put its tumors back in the queue."
                st.button("Take back", key=f"back-{sheet.id}", on_click=take_back, args=(review, sheet), help=why)


def _hand_out(review: Review) -> None:
    st.subheader("Hand out", anchor=False)
    with st.form("review-worksheet", border=False):
        name = st.text_input("For whom")
        size = ask_number("How many tumors", _USUAL_SIZE, 1, MOST_TUMORS)
        st.caption("The file holds patient text. Its tumors stay out of the queue here until it comes back.")
        if st.form_submit_button("Make a worksheet") and size is not None:
            with showing_errors():
                issue_worksheet(review, name, size=int(size))


def _take_in(review: Review) -> None:
    st.subheader("Take in", anchor=False)
    with st.form("review-import", border=False, clear_on_submit=True):
        files = st.file_uploader("Filled-in worksheets", accept_multiple_files=True)
        asked = st.form_submit_button("Import")
    if asked and not files:
        st.info("Choose a worksheet first.")
    for place, upload in enumerate(as_uploads(files) if asked else ()):
        with showing_errors():
            _show_import(upload.name, import_worksheet(review, upload), place)


def _show_import(name: str, result: ImportSummary, place: int) -> None:
    (st.warning if result.problems else st.success)(f"{plain(name)}: {import_sentence(result)}")
    if result.withdrawn:
        ids = plain(", ".join(result.withdrawn))
        st.warning(f"This file no longer decides these reports, so their earlier decisions are taken back: {ids}.")
    if result.problems:
        st.error(
            f"Not recorded: {counted(len(result.problems), 'row')}. A file that is put right can be imported again."
        )
        problems = pd.DataFrame(result.problems, columns=["Item", "Report", "Problem"])
        st.dataframe(problems, hide_index=True, row_height=64, column_config={"Problem": {"width": "large"}})
        download(problems, f"worksheet-problems-{place + 1}")
