"""What leaves the review as a file, and what comes back: worksheets and the final codes."""

from collections.abc import Callable
from functools import partial

import pandas as pd
import streamlit as st

from dac_core.dashboard.common.controls import ask_number
from dac_core.dashboard.common.pieces import download, plain, showing_errors
from dac_core.dashboard.common.uploads import as_uploads
from dac_core.reports.export import to_csv_bytes, to_xlsx_bytes
from dac_core.review.export import fitted_to_cells
from dac_core.review.worksheet_import import ImportSummary
from dac_core.review.worksheets import MOST_REPORTS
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
_XLSX = "application/vnd.openxmlformats-officedocument.spreadsheetml.sheet"
# Each file has a button of its own: a download doesn't wait for a switch beside it to reach the server.
_EXPORTS = (
    ("Final codes, without the reports' text", "Export as {}", "final-codes", {}),
    ("In NAACCR spelling: C509 for C50.9", "NAACCR spelling, {}", "final-codes-naaccr", {"naaccr": True}),
    ("With the reports' text, to train on", "With patient text, {}", "final-codes-with-patient-text", {"text": True}),
)


def worksheet_panel(review: Review) -> None:
    left, right = st.columns(2, gap="large")
    with right:
        _take_in(review)
    with left:
        _hand_out(review)
    for sheet, returns in worksheets_of(review).items():
        imported = [back for back in returns if back.file_sha256]
        state = f"imported {local_time(imported[-1].time)}" if imported else "taken back" if returns else "**out**"
        with st.container(horizontal=True, vertical_alignment="center", border=True):
            st.markdown(
                f"**{plain(sheet.reviewer)}** · {counted(len(sheet.rows), 'report')} · {sheet.id}, "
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
                why = "Put its reports back in the queue."
                st.button("Take back", key=f"back-{sheet.id}", on_click=take_back, args=(review, sheet), help=why)


def _hand_out(review: Review) -> None:
    st.subheader("Hand out", anchor=False)
    with st.form("review-worksheet", border=False):
        name = st.text_input("For whom")
        size = ask_number("How many reports", _USUAL_SIZE, 1, MOST_REPORTS)
        st.caption("The file holds patient text. Its reports stay out of the queue here until it comes back.")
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
    st.success(f"{plain(name)}: {import_sentence(result)}")
    if result.withdrawn:
        ids = plain(", ".join(result.withdrawn))
        st.warning(f"This file no longer decides these reports, so their earlier decisions are taken back: {ids}.")
    if result.conflicts:
        st.warning(f"In conflict with another decision: {plain(', '.join(result.conflicts))}. See Conflicts.")
    if result.problems:
        st.error(f"Not recorded: {counted(len(result.problems), 'row')}. Put them right and import the file again.")
        problems = pd.DataFrame(result.problems, columns=["Item", "Report", "Problem"])
        st.dataframe(problems, hide_index=True)
        download(problems, f"worksheet-problems-{place + 1}")


def export_panel(review: Review, statuses: pd.Series) -> None:
    left, right = st.columns([3, 2], gap="medium")
    with left:
        for heading, label, stem, options in _EXPORTS:
            table = partial(review.final_codes, **options)
            button = partial(st.download_button, on_click="ignore", type="secondary" if options else "primary")
            st.markdown(f"**{heading}**")
            with st.container(horizontal=True):
                button(label.format("CSV"), partial(_as_csv, table), f"{stem}.csv", "text/csv")
                button(label.format("Excel"), partial(_as_excel, table), f"{stem}.xlsx", _XLSX)
        st.caption(
            "Each code has its source beside it: automatic or reviewed. Open reports are listed without codes. "
            "`uncertified_fields` names the automatic fields that the certified accuracy doesn't cover. "
            "`dac train` takes the file back, and ignores its automatic codes."
        )
    with right:
        counts = statuses.value_counts().rename_axis("Status").reset_index(name="Reports")
        st.dataframe(counts, hide_index=True)
        download(counts, "review-statuses")


def _as_csv(table: Callable[[], pd.DataFrame]) -> bytes:
    return to_csv_bytes(table())


def _as_excel(table: Callable[[], pd.DataFrame]) -> bytes:
    return to_xlsx_bytes(fitted_to_cells(table()))
