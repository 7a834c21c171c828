"""What leaves the review as a file, and what comes back: worksheets, the final codes and the log."""

import math
from functools import partial

import pandas as pd
import streamlit as st

from dac_core.dashboard.common import selection
from dac_core.dashboard.common.paging import paged_table
from dac_core.dashboard.common.pieces import download, plain, showing_errors
from dac_core.dashboard.common.uploads import as_uploads
from dac_core.reports.export import to_csv_bytes, to_xlsx_bytes
from dac_core.review.export import final_codes, fitted_to_cells, log_table, newest_first
from dac_core.review.review import Review
from dac_core.review.worksheet_file import worksheet_bytes
from dac_core.review.worksheet_import import Imported, import_worksheet
from dac_core.review.worksheets import MOST_REPORTS, issue_worksheet, take_back, worksheets_of
from dac_core.views.review import import_sentence, local_time
from dac_core.views.words import counted

_XLSX = "application/vnd.openxmlformats-officedocument.spreadsheetml.sheet"


def worksheet_panel(review: Review, open_reports: int) -> None:
    left, right = st.columns(2, gap="large")
    with right:
        _take_in(review)
    with left:
        _hand_out(review, open_reports)
    for sheet, returns in worksheets_of(review).items():
        imported = [back for back in returns if back.file_sha256]
        state = f"imported {local_time(imported[-1].time)}" if imported else "taken back" if returns else "**out**"
        with st.container(horizontal=True, vertical_alignment="center", border=True):
            st.markdown(
                f"**{plain(sheet.reviewer)}** · {counted(len(sheet.rows), 'report')} · {sheet.id}, "
                f"made {local_time(sheet.created)} · {state}",
                width="stretch",
            )
            data = partial(worksheet_bytes, review, sheet)
            name = f"worksheet-{sheet.id}.xlsx"
            st.download_button("Download", data, name, _XLSX, key=name, on_click="ignore", icon=":material/download:")
            if not returns:
                why = "Put its reports back in the queue."
                st.button("Take back", key=f"back-{sheet.id}", on_click=take_back, args=(review, sheet), help=why)


def _hand_out(review: Review, open_reports: int) -> None:
    st.subheader("Hand out", anchor=False)
    with st.form("review-worksheet", border=False):
        name = st.text_input("For whom")
        size = st.number_input("How many reports", 1, MOST_REPORTS, min(max(math.ceil(open_reports / 4), 1), 50))
        st.caption("The file holds patient text. Its reports stay out of the queue here until it comes back.")
        if st.form_submit_button("Make a worksheet"):
            with showing_errors():
                issue_worksheet(review, name, size=size)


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


def _show_import(name: str, result: Imported, place: int) -> None:
    st.success(f"{plain(name)}: {import_sentence(result)}")
    if result.conflicts:
        st.warning(f"In conflict with another decision: {plain(', '.join(result.conflicts))}. See Conflicts.")
    if result.problems:
        st.error(f"Not recorded: {counted(len(result.problems), 'row')}. Put them right and import the file again.")
        problems = pd.DataFrame(result.problems, columns=["Item", "Report", "Problem"])
        st.dataframe(problems, hide_index=True)
        download(problems, f"worksheet-problems-{place + 1}")


def export_panel(review: Review, statuses: pd.Series) -> None:
    left, right = st.columns(2, gap="large")
    with left:
        naaccr = selection.toggle("NAACCR spelling: C509 for C50.9", "naaccr")
        text = selection.toggle("With the reports' text, to train on", "with-text")
        table = partial(final_codes, review, naaccr=naaccr, text=text)
        files = {
            "CSV": ("csv", "text/csv", lambda: to_csv_bytes(table())),
            "Excel": ("xlsx", _XLSX, lambda: to_xlsx_bytes(fitted_to_cells(table()))),
        }
        with st.container(horizontal=True):
            for title, (ending, mime, data) in files.items():
                name = f"final-codes.{ending}"
                st.download_button(f"Export as {title}", data, name, mime, on_click="ignore", type="primary")
        st.caption(
            "Each code has its source beside it: automatic or reviewed. Open reports are listed without codes. "
            "`uncertified_fields` names the automatic fields that the policy's guarantee doesn't cover. "
            "`dac train` takes the file back, and ignores its automatic codes."
        )
    with right:
        counts = statuses.value_counts().rename_axis("Status").reset_index(name="Reports")
        st.dataframe(counts, hide_index=True)
        download(counts, "review-statuses")


def log_panel(review: Review) -> None:
    if entries := newest_first(review.log.histories()):
        paged_table(entries, partial(log_table, review), "review-log")
        st.caption("Times are in UTC.")
    else:
        st.info("The log is empty. Each decision in the queue adds an entry.")
