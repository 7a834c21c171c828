"""Files that leave the queue or return to it: exports, and worksheets."""

from functools import partial

import pandas as pd
import streamlit as st

from dac_core.dashboard.common.pieces import file_button, plain, show_table, showing_errors
from dac_core.dashboard.common.selection import ask_number
from dac_core.dashboard.data.sources import as_uploads
from dac_core.registry.export import fitted_to_cells
from dac_core.registry.tumors import FINISHED, OPEN, QUEUE
from dac_core.registry.worksheets import MOST_TUMORS, ImportSummary
from dac_core.reports.export import to_csv_bytes, to_xlsx_bytes
from dac_core.store.exports import LoggedExport
from dac_core.views.review import import_sentence, local_time
from dac_core.views.words import counted
from dac_core.workflows import export
from dac_core.workflows import review_worksheets as worksheets
from dac_core.workflows.export import CSV, XLSX, XML
from dac_core.workflows.review import Review

_FORMATS = {XML: "NAACCR XML", CSV: "CSV", XLSX: "Excel"}
_USUAL_SIZE = 50
_LISTED = 20  # besides the older ones that are still out
_XLSX = "application/vnd.openxmlformats-officedocument.spreadsheetml.sheet"


def export_panel(review: Review) -> str:
    """Gives how many tumors are finished as a sentence, in Markdown."""
    statuses = review.counts("status")
    left, right = st.columns([3, 2], gap="large")
    with left:
        with showing_errors():
            _new_export(review)
            _earlier_exports(review)
        _report_tables(review)
    with right:
        show_table(pd.DataFrame(statuses.most_common(), columns=["Status", "Tumors"]), "review-statuses")
    finished = sum(statuses[status] for status in FINISHED)
    still_open = sum(count for status, count in statuses.items() if status.startswith(OPEN))
    return f"Finished: **{counted(finished, 'tumor')}**. Still open: **{still_open:,}**."


def _new_export(review: Review) -> None:
    study = review.study
    st.subheader("For the registry", anchor=False)
    with st.form("review-export", border=False):
        ending = st.radio("As", list(_FORMATS), format_func=_FORMATS.__getitem__, horizontal=True)
        only_changed = st.checkbox("Only what is new, changed or withdrawn since the last export of changes")
        st.caption("A record a tumor. The XML holds finished tumors only, and no registry system has imported it yet.")
        if st.form_submit_button("Make an export", type="primary"):
            with study.changing():
                made = export.plan_export(study, ending, only_changed=only_changed)
                number = export.log_export(study, made)
            st.success(f"Export {number} has {counted(made.entry.records, 'tumor')}. Download it below.")
            for note in made.notes:
                st.warning(plain(note))


def _earlier_exports(review: Review) -> None:
    study, exports = review.study, export.exports_of(review.study)
    if not exports:
        return
    number = st.selectbox(
        "Download an export", sorted(exports, reverse=True), format_func=lambda one: _title(one, exports[one])
    )
    ending, recalled = exports[number].ending, exports[number].recalled
    again = partial(export.export_again, study, number)
    with st.container(horizontal=True):
        file_button(f"Export {number}", lambda: again().data, f"tumors-{number}{ending}")
        if recalled:
            title, name = f"Its list of {recalled:,} withdrawn or reopened", f"tumors-{number}.withdrawn.csv"
            file_button(title, lambda: again().recalled, name, type="primary")


def _title(number: int, made: LoggedExport) -> str:
    what = "changes" if made.only_changed else "all"
    return f"{number}: {local_time(made.time)}, {what}, {counted(made.records, 'tumor')}, {_FORMATS[made.ending]}"


def _report_tables(review: Review) -> None:
    """Each file has a button of its own: a download doesn't wait for a switch beside it to reach the server."""
    st.subheader("A row for each report", anchor=False)
    st.caption("`dac train` takes these tables back, and ignores their automatic codes.")

    def offer(title: str, *, text: bool) -> None:
        name, table = title.lower().replace(" ", "-"), partial(review.report_table, text=text)
        with st.container(horizontal=True):
            file_button(f"{title}, CSV", lambda: to_csv_bytes(table()), f"{name}.csv")
            file_button(f"{title}, Excel", lambda: to_xlsx_bytes(fitted_to_cells(table())), f"{name}.xlsx")

    offer("Reports", text=False)
    offer("Reports with patient text", text=True)


def worksheet_panel(review: Review) -> str:
    left, right = st.columns(2, gap="large")
    with right:
        _take_in(review)
    with left:
        _hand_out(review)
    for sheet, returns in [
        one for place, one in enumerate(worksheets.worksheets_of(review)) if place < _LISTED or not one[1]
    ]:
        imported = [back for back in returns if back.file_sha256]
        state = f"imported {local_time(imported[-1].time)}" if imported else "taken back" if returns else "**out**"
        with st.container(horizontal=True, vertical_alignment="center", border=True):
            st.markdown(
                f"**{plain(sheet.reviewer)}** · {counted(len(sheet.rows), 'tumor')} · {sheet.id}, "
                f"made {local_time(sheet.created)} · {state}",
                width="stretch",
            )
            data, name = (
                partial(worksheets.worksheet_file, review, sheet),
                f"worksheet-{sheet.id}-with-patient-text.xlsx",
            )
            file_button("With patient text", data, name, _XLSX, key=name)
            if not returns:
                why = "Put its tumors back in the queue."
                st.button(
                    "Take back", key=f"back-{sheet.id}", on_click=worksheets.take_back, args=(review, sheet), help=why
                )
    waiting = review.counts()[QUEUE]
    return f"Left to review: **{waiting:,}**. Hand some to a registrar at another desk, as an Excel file."


def _hand_out(review: Review) -> None:
    st.subheader("Hand out", anchor=False)
    with st.form("review-worksheet", border=False):
        name = st.text_input("For whom")
        size = ask_number("How many tumors", _USUAL_SIZE, 1, MOST_TUMORS)
        st.caption("The file holds patient text. Its tumors stay out of the queue here until it comes back.")
        if st.form_submit_button("Make a worksheet") and size is not None:
            with showing_errors():
                worksheets.issue_worksheet(review, name, size=int(size))


def _take_in(review: Review) -> None:
    st.subheader("Take in", anchor=False)
    with st.form("review-import", border=False, clear_on_submit=True):
        files = st.file_uploader("Filled-in worksheets", accept_multiple_files=True)
        asked = st.form_submit_button("Import")
    if asked and not files:
        st.info("Choose a worksheet first.")
    for place, upload in enumerate(as_uploads(files) if asked else ()):
        with showing_errors():
            _show_import(upload.name, worksheets.import_worksheet(review, upload), place)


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
        show_table(
            problems, f"worksheet-problems-{place + 1}", row_height=64, column_config={"Problem": {"width": "large"}}
        )
