"""The queue and its tabs. Each tab draws itself, and gives the sentence for the top of the page, in Markdown."""

from collections.abc import Callable

import streamlit as st

from dac_core.dashboard.common import selection
from dac_core.dashboard.common.pieces import paged_table, plain, show_table, showing_errors
from dac_core.dashboard.common.selection import ask_number
from dac_core.dashboard.common.view import View, cached
from dac_core.dashboard.review.desk import desk
from dac_core.dashboard.review.files import export_panel, worksheet_panel
from dac_core.dashboard.review.session import ReviewSession
from dac_core.registry.received import CONFIDENT, USUAL_AUDIT_SHARE
from dac_core.registry.tumors import CONFLICTS, LABEL_DOUBTS, QUEUE, SCREENED_OUT, WAITING
from dac_core.store.entering import queue_batch
from dac_core.store.manifest import TRAINING_BATCH
from dac_core.store.study import StudyFolder
from dac_core.triage.outcomes import triage
from dac_core.views.review import audit_sentence, audit_table, label_doubt_table, policy_title, tumor_table
from dac_core.views.words import counted
from dac_core.workflows.review import Review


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
    """Gives the finding as a sentence, in Markdown."""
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
