"""What is left for a person?"""

from collections.abc import Callable
from functools import partial

import streamlit as st

from dac_core.dashboard.common import selection
from dac_core.dashboard.common.controls import open_tab
from dac_core.dashboard.common.paging import paged_table
from dac_core.dashboard.common.pieces import answer, download, lead_on, plain
from dac_core.dashboard.common.shell import current_view
from dac_core.dashboard.review.desk import list_desk, revisiting_desk
from dac_core.dashboard.review.files import export_panel, log_panel, worksheet_panel
from dac_core.dashboard.review.queue import chosen_review, first_queue, queue_menu
from dac_core.dashboard.thresholds.drift_tab import warn_of_drift
from dac_core.review.audit import audit_of
from dac_core.review.export import statuses
from dac_core.review.log import Histories
from dac_core.review.review import Review
from dac_core.review.sampling import CONFIDENT
from dac_core.views.review import audit_sentence, audit_table, disagreement_table, standing_table
from dac_core.views.words import counted


def count_open(review: Review) -> int:
    histories = review.log.histories()
    return sum(not review.standing(row, histories) for row in review.items)


def has_name(reviewer: str) -> bool:
    if not reviewer:
        st.info("Type your name above and press Enter. It goes into the log with each of your decisions.")
    return bool(reviewer)


def queue_tab(review: Review, reviewer: str) -> str:
    if has_name(reviewer):
        list_desk(review, reviewer, "queue", list(review.items))
    conflicts = len(review.conflicts(review.log.histories()))
    to_settle = f" :red[{counted(conflicts, 'conflict')} to settle.]" if conflicts else ""
    return f"Left to review: **{count_open(review):,} of {counted(len(review.items), 'report')}**.{to_settle}"


def labels_tab(review: Review, reviewer: str) -> str:
    if not review.disagreements:
        st.info("This list needs reports that came with labels. It leaves out the blind ones.")
        return "The model confidently disagrees with no given label."
    if has_name(reviewer):
        list_desk(review, reviewer, "labels", list(review.disagreements))
    st.header("The whole list", anchor=False)
    rows = list(review.disagreements)
    paged_table(rows, partial(disagreement_table, review, histories=review.log.histories()), "likely-label-errors")
    return (
        f"On **{counted(len(rows), 'report')}** the model is at least {CONFIDENT:.0%} sure of a code other than the "
        "given label."
    )


def revisit(review: Review, reviewer: str, name: str, rows_of: Callable[[Histories], list[int]]) -> int:
    if has_name(reviewer):
        revisiting_desk(review, reviewer, name, rows_of)
    histories = review.log.histories()
    if rows := rows_of(histories):
        st.header("The whole list", anchor=False)
        paged_table(rows, partial(standing_table, review, histories=histories), name)
    return len(rows)


def set_aside_tab(review: Review, reviewer: str) -> str:
    if count := revisit(review, reviewer, "set-aside", review.set_aside):
        return f"Set aside for records, or with several primaries: **{counted(count, 'report')}**."
    return "No report is set aside for records, or with several primaries."


def conflicts_tab(review: Review, reviewer: str) -> str:
    if count := revisit(review, reviewer, "conflicts", review.conflicts):
        return f"Decisions disagree on **{counted(count, 'report')}**. Each stays open until someone settles it."
    return "No two decisions disagree."


def accuracy_tab(review: Review, reviewer: str) -> str:
    audit = audit_of(review, review.log.histories())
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
    return audit_sentence(audit, [plain(task) for task in review.policy.tasks])


def worksheets_tab(review: Review, reviewer: str) -> str:
    worksheet_panel(review, count_open(review))
    return f"Left to review: **{count_open(review):,}**. Hand some to a registrar at another desk, as an Excel file."


def export_tab(review: Review, reviewer: str) -> str:
    status = statuses(review, review.log.histories())
    export_panel(review, status)
    final = (~status.str.startswith("open")).sum()
    return f"**{final:,} of {counted(len(status), 'report')}** are final. Still open: **{len(status) - final:,}**."


def log_tab(review: Review, reviewer: str) -> str:
    log_panel(review)
    return "Every decision on these reports, newest first. No entry is ever changed or removed: an undo is a new one."


TABS = {
    "Review": queue_tab,
    "Likely label errors": labels_tab,
    "Set aside": set_aside_tab,
    "Conflicts": conflicts_tab,
    "Accuracy": accuracy_tab,
    "Worksheets": worksheets_tab,
    "Export": export_tab,
    "Log": log_tab,
}

view = current_view()
warn_of_drift(view)
if review := chosen_review(view):
    with st.container(horizontal=True, vertical_alignment="center"):
        top = st.container()
        reviewer = selection.type_in(
            "Your name", "reviewer", placeholder="Your name", label_visibility="collapsed", max_chars=80, width=160
        ).strip()
        queue_menu(view, review)
    title, tab = open_tab("show", list(TABS))
    with tab:
        sentence = TABS[title](review, reviewer)
    # Written last, so that it counts the decision that was just made.
    with top:
        answer(sentence)
else:
    first_queue(view)

lead_on("models", "Is this model better than the simple alternatives?")
