"""The queue and its tabs. Each tab draws itself, and gives the sentence for the top of the page, in Markdown."""

from collections.abc import Callable
from functools import partial

import pandas as pd
import streamlit as st

from dac_core.dashboard.common import selection
from dac_core.dashboard.common.pieces import file_button, paged_table, plain, show_table, showing_errors
from dac_core.dashboard.common.selection import ask_number
from dac_core.dashboard.common.view import View, cached
from dac_core.dashboard.data.sources import as_uploads
from dac_core.dashboard.review.desk import desk
from dac_core.dashboard.review.session import ReviewSession
from dac_core.registry.export import fitted_to_cells
from dac_core.registry.received import CONFIDENT, USUAL_AUDIT_SHARE
from dac_core.registry.tumors import CONFLICTS, FINISHED, LABEL_DOUBTS, OPEN, QUEUE, SCREENED_OUT, WAITING
from dac_core.registry.worksheets import MOST_TUMORS, ImportSummary
from dac_core.reports.export import to_csv_bytes, to_xlsx_bytes
from dac_core.store.entering import queue_batch
from dac_core.store.manifest import TRAINING_BATCH
from dac_core.store.register import LoggedExport
from dac_core.store.study import StudyFolder
from dac_core.triage.outcomes import triage
from dac_core.views import review as views
from dac_core.views.review import audit_sentence, audit_table, label_doubt_table, policy_title, tumor_table
from dac_core.views.words import counted
from dac_core.workflows import export
from dac_core.workflows.export import CSV, XLSX, XML
from dac_core.workflows.review import (
    Review,
    import_worksheet,
    issue_worksheet,
    take_back,
    worksheet_file,
    worksheets_of,
)

_FORMATS = {XML: "NAACCR XML", CSV: "CSV", XLSX: "Excel"}
_USUAL_SIZE = 50
_LISTED = 20  # besides the older ones that are still out
_XLSX = "application/vnd.openxmlformats-officedocument.spreadsheetml.sheet"


def export_panel(review: Review) -> str:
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
    return f"{number}: {views.local_time(made.time)}, {what}, {counted(made.records, 'tumor')}, {_FORMATS[made.ending]}"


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
    for sheet, returns in [one for place, one in enumerate(worksheets_of(review)) if place < _LISTED or not one[1]]:
        imported = [back for back in returns if back.file_sha256]
        state = (
            f"imported {views.local_time(imported[-1].time)}" if imported else "taken back" if returns else "**out**"
        )
        with st.container(horizontal=True, vertical_alignment="center", border=True):
            st.markdown(
                f"**{plain(sheet.reviewer)}** · {counted(len(sheet.rows), 'tumor')} · {sheet.id}, "
                f"made {views.local_time(sheet.created)} · {state}",
                width="stretch",
            )
            data, name = (
                partial(worksheet_file, review, sheet),
                f"worksheet-{sheet.id}-with-patient-text.xlsx",
            )
            file_button("With patient text", data, name, _XLSX, key=name)
            if not returns:
                why = "Put its tumors back in the queue."
                st.button("Take back", key=f"back-{sheet.id}", on_click=take_back, args=(review, sheet), help=why)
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
    (st.warning if result.problems else st.success)(f"{plain(name)}: {views.import_sentence(result)}")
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


@cached(4)
def open_review(study: StudyFolder) -> Review:
    return Review(study)


def queue_menu(view: View) -> None:
    """Only an added batch can be queued."""
    if view.batch == TRAINING_BATCH:
        return
    title, policy = view.study.batch(view.batch).title, policy_title(view.saved_policy.name)
    with st.popover("Queue"), st.form("review-new-queue", border=False):
        st.markdown(f"**Queue the sidebar's reports**, {plain(title)}, under {plain(policy)}")
        st.caption(
            "An intake queues its reports by itself, and they keep the codes of their night. Queuing them again codes "
            "them anew and draws a new audit. Decisions and worksheets carry over. The sliders have no part in it."
        )
        share = ask_number("Share of the automatically coded reports to audit, in %", USUAL_AUDIT_SHARE * 100, 0, 100)
        if st.form_submit_button("Make the queue", type="primary") and share is not None:
            with showing_errors():
                queue_batch(view.study, view.batch, audit_share=share / 100)
                st.rerun()


def accuracy_panel(review: Review) -> str:
    audits = review.audits()
    if audits:
        show_table(audit_table(audits), "audit")
    if any(audit.unresolved for audit in audits.values()):
        st.warning(
            "Unresolved reports were skipped, undone, or wait for records or in a conflict. They may be the hard ones, "
            "so the interval counts them as wrong at its lower end, and as right at its upper end."
        )
    st.caption(
        "Only the random audit counts, one report a patient, and the reviewer is taken to be right. A report that was "
        "set aside is right if it is not reportable. The interval stays valid however often you look. Each model and "
        "policy has an audit of its own."
    )
    return audit_sentence(audits, plain)


def _desk_once_named(session: ReviewSession, name: str) -> None:
    if session.reviewer:
        desk(session, name)
    else:
        st.info("Type your name above and press Enter. It goes into the log with each of your decisions.")


def _work_through(session: ReviewSession, name: str) -> int:
    """The desk for a list, and below it all of the list. Gives its length."""
    review = session.review
    _desk_once_named(session, name)
    if tumors := review.listed(name):
        st.header("The whole list", anchor=False)
        paged_table(tumors, lambda some: tumor_table(review.tumors(some), review.codebook.names), f"tumors-{name}")
    return len(tumors)


def _queue(session: ReviewSession) -> str:
    if not session.review.counts("status"):
        st.info("Take reports in on the Intake page. Those that the policy holds will wait here.")
        return "No reports have been taken in yet, so nothing is left to review."
    _desk_once_named(session, QUEUE)
    counts = session.review.counts()
    waiting, conflicts = counts[QUEUE], counts[CONFLICTS]
    to_settle = f" :red[{counted(conflicts, 'conflict')} to settle.]" if conflicts else ""
    return f"Left to review: **{counted(waiting, 'tumor')}**.{to_settle}"


def _label_errors(session: ReviewSession) -> str:
    review = session.review
    taken_in = _work_through(session, LABEL_DOUBTS) if review.listed(LABEL_DOUBTS) else 0
    own = label_doubt_table(triage(review.study.explorable(), review.study.policies.find()), review.study.names)
    if len(own):
        st.header("Among the study's held-out reports", anchor=False)
        st.caption("Put wrong labels right in the file that the study was made from. Explain a report shows any id.")
        paged_table(range(len(own)), lambda some: own.iloc[list(some)], "label-errors")
    if not (taken_in or len(own)):
        st.caption("This list needs reports that came with labels. It leaves out the blind and the decided ones.")
        return "The model confidently disagrees with no given label."
    return (
        f"The model is at least {CONFIDENT:.0%} sure of a code other than the given label for "
        f"**{counted(taken_in, 'tumor')}** taken in, and for **{counted(own.index.nunique(), 'held-out report')}**."
    )


def _set_aside(session: ReviewSession) -> str:
    lists = {WAITING: "Waiting for records, or with several primaries", SCREENED_OUT: "Read as not reportable"}
    _work_through(session, selection.switch("Which", "aside", lists, label_visibility="collapsed"))
    counts = session.review.counts()
    return (
        f"Waiting for records or with several primaries: **{counts[WAITING]:,}**. Read as not reportable: "
        f"**{counts[SCREENED_OUT]:,}**, which you can overrule."
    )


def _conflicts(session: ReviewSession) -> str:
    if count := _work_through(session, CONFLICTS):
        return f"Decisions disagree on **{counted(count, 'tumor')}**. Each stays open until someone settles it."
    return "No two decisions disagree."


def _log(session: ReviewSession) -> str:
    if entries := session.review.entry_ids():
        paged_table(entries, session.review.log_table, "review-log")
        st.caption("A decision has an entry for each of its tumor's reports. Times are in UTC.")
    else:
        st.info("The log is empty. Each decision in the queue adds an entry.")
    return "Every decision, newest first. No entry is ever changed or removed: an undo is a new one."


TABS: dict[str, Callable[[ReviewSession], str]] = {
    "Review": _queue,
    "Likely label errors": _label_errors,
    "Set aside": _set_aside,
    "Conflicts": _conflicts,
    "Accuracy": lambda session: accuracy_panel(session.review),
    "Worksheets": lambda session: worksheet_panel(session.review),
    "Export": lambda session: export_panel(session.review),
    "Log": _log,
}
