"""The page's tabs. Each draws itself, and gives the sentence for the top of the page, in Markdown."""

from collections.abc import Callable
from functools import partial

import streamlit as st

from dac_core.dashboard.common.paging import paged_table
from dac_core.dashboard.common.pieces import download, plain
from dac_core.dashboard.review.desk import list_desk, revisiting_desk
from dac_core.dashboard.review.files import export_panel, worksheet_panel
from dac_core.dashboard.review.session import ReviewSession
from dac_core.review.audit import audit_of
from dac_core.review.export import OPEN, statuses
from dac_core.review.log import Histories, newest_first
from dac_core.review.queues import CONFIDENT
from dac_core.views.review import audit_sentence, audit_table, disagreement_table, standing_table
from dac_core.views.words import counted
from dac_core.workflows.review import Review


def _count_open(review: Review) -> int:
    return len(review.worklist.still_open(review.worklist.items, review.histories()))


def _has_name(session: ReviewSession) -> bool:
    if not session.reviewer:
        st.info("Type your name above and press Enter. It goes into the log with each of your decisions.")
    return bool(session.reviewer)


def _queue(session: ReviewSession) -> str:
    review, rows = session.review, list(session.review.worklist.items)
    if _has_name(session):
        list_desk(session, "queue", rows)
    conflicts = len(review.worklist.conflicts(review.histories()))
    to_settle = f" :red[{counted(conflicts, 'conflict')} to settle.]" if conflicts else ""
    return f"Left to review: **{_count_open(review):,} of {counted(len(rows), 'report')}**.{to_settle}"


def _label_errors(session: ReviewSession) -> str:
    review, rows = session.review, list(session.review.worklist.disagreements)
    if not rows:
        st.info("This list needs reports that came with labels. It leaves out the blind ones.")
        return "The model confidently disagrees with no given label."
    if _has_name(session):
        list_desk(session, "labels", rows)
    st.header("The whole list", anchor=False)
    paged_table(rows, partial(disagreement_table, review.worklist, review.histories()), "likely-label-errors")
    return (
        f"On **{counted(len(rows), 'report')}** the model is at least {CONFIDENT:.0%} sure of a code other than the "
        "given label."
    )


def _revisit(session: ReviewSession, name: str, rows_of: Callable[[Histories], list[int]]) -> int:
    review = session.review
    if _has_name(session):
        revisiting_desk(session, name, rows_of)
    histories = review.histories()
    if rows := rows_of(histories):
        st.header("The whole list", anchor=False)
        paged_table(rows, partial(standing_table, review.worklist, histories), name)
    return len(rows)


def _set_aside(session: ReviewSession) -> str:
    if count := _revisit(session, "set-aside", session.review.worklist.set_aside):
        return f"Set aside for records, or with several primaries: **{counted(count, 'report')}**."
    return "No report is set aside for records, or with several primaries."


def _conflicts(session: ReviewSession) -> str:
    if count := _revisit(session, "conflicts", session.review.worklist.conflicts):
        return f"Decisions disagree on **{counted(count, 'report')}**. Each stays open until someone settles it."
    return "No two decisions disagree."


def _accuracy(session: ReviewSession) -> str:
    worklist = session.review.worklist
    audit = audit_of(worklist, session.review.histories())
    st.dataframe(audit_table(audit), hide_index=True)
    download(audit_table(audit), "audit")
    if audit.unresolved:
        st.warning(
            "Unresolved reports may be the hard ones, so the interval counts them as wrong at its "
            "lower end, and as right at its upper end. Deciding them narrows it."
        )
    st.caption(
        "Only the random audit counts here, one report a patient: held reports say nothing of the automatic ones. The "
        "interval is exact and takes the reviewer to be right. Stopping as soon as it looks good voids it, so finish "
        "the audit before you quote it."
    )
    return audit_sentence(audit, [plain(task) for task in worklist.required_tasks])


def _worksheets(session: ReviewSession) -> str:
    review = session.review
    worksheet_panel(review)
    return f"Left to review: **{_count_open(review):,}**. Hand some to a registrar at another desk, as an Excel file."


def _export(session: ReviewSession) -> str:
    status = statuses(session.review.worklist, session.review.histories())
    export_panel(session.review, status)
    final = (~status.str.startswith(OPEN)).sum()
    return f"**{final:,} of {counted(len(status), 'report')}** are final. Still open: **{len(status) - final:,}**."


def _log(session: ReviewSession) -> str:
    if entries := newest_first(session.review.histories()):
        paged_table(entries, session.review.log_table, "review-log")
        st.caption("Times are in UTC.")
    else:
        st.info("The log is empty. Each decision in the queue adds an entry.")
    return "Every decision on these reports, newest first. No entry is ever changed or removed: an undo is a new one."


TABS = {
    "Review": _queue,
    "Likely label errors": _label_errors,
    "Set aside": _set_aside,
    "Conflicts": _conflicts,
    "Accuracy": _accuracy,
    "Worksheets": _worksheets,
    "Export": _export,
    "Log": _log,
}
