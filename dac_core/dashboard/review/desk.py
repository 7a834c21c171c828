"""One report at a time: its text on the left, and the decision on the right."""

from collections.abc import Callable, Mapping, Sequence

import streamlit as st

from dac_core.dashboard.common.pieces import plain
from dac_core.dashboard.review.form import OpenReport, coding_form
from dac_core.dashboard.review.session import ReviewSession
from dac_core.explain.explanation import Explanation
from dac_core.review.log import CONFLICT, Entry, Histories, Outcome, entry_to_undo
from dac_core.review.worklist import Worklist
from dac_core.views.highlights import highlighted_text, legend
from dac_core.views.review import differences, disagreement_text, entry_text
from dac_core.views.words import counted, listed, task_title
from dac_core.workflows.review import Review

_UNDO, _FIND, _WANTED = "review-undo", "review-find", "review-wanted"
_DETAILS = {"patient_id": "Patient", "tumor_id": "Tumor", "accession": "Accession", "registry": "Lab", "year": "Year"}


def list_desk(session: ReviewSession, name: str, rows: list[int]) -> None:
    """Work through the open ones of ``rows``."""
    review = session.review
    if _desk(session, name, rows, lambda: review.take_next(session.reviewer, rows)):
        return
    if not review.worklist.still_open(rows, review.histories()):
        st.success("Nothing is open in this list.", icon=":material/done_all:")
        return
    st.info("The open reports are with other reviewers, or out on worksheets.")
    if st.button("Take one anyway") and (row := review.take_next(session.reviewer, rows, from_others=True)) is not None:
        session.open(name, row)
        st.rerun()


def revisiting_desk(session: ReviewSession, name: str, rows_of: Callable[[Histories], list[int]]) -> None:
    """Go round reports that have a decision but are not final, the longest untouched first."""

    def next_row() -> int | None:
        histories = session.review.histories()
        return min(rows_of(histories), key=lambda row: histories[row].entries[-1].id, default=None)

    _desk(session, name, rows_of(session.review.histories()), next_row)


def _desk(session: ReviewSession, name: str, rows: list[int], next_row: Callable[[], int | None]) -> bool:
    review, worklist = session.review, session.review.worklist
    if st.session_state.get(_UNDO):
        session.undo(name)
    report = session.current(name, next_row)
    if wanted := st.session_state.pop(_WANTED, ""):
        if (row := worklist.find(wanted, rows, after=report.row if report else None)) is None:
            st.toast(f"No report in this list has the id {plain(wanted)}.")
        else:
            report = session.open(name, row)
    with st.container(horizontal=True, vertical_alignment="center"):
        st.caption(session.last_action)
        label = "Go to a report id"
        st.text_input(label, key=_FIND, on_change=_find, placeholder=label, label_visibility="collapsed", width=180)
        last = entry_to_undo(review.histories(), review.queue.id, session.reviewer)
        st.button("Undo", key=_UNDO, shortcut="Alt+Z", disabled=last is None)
    if report:
        others = [row for row in worklist.with_related([report.row]) if row != report.row]
        left, right = st.columns(2, gap="medium")
        with left:
            _context(worklist, report, others)
            _texts(review, report, others)
        with right:
            coding_form(worklist, report, _presets(review, report, others))
    return report is not None


def _find() -> None:
    st.session_state[_WANTED], st.session_state[_FIND] = st.session_state[_FIND].strip(), ""


def _presets(review: Review, report: OpenReport, others: list[int]) -> dict[str, Mapping[str, str]]:
    worklist, histories = review.worklist, review.histories()
    presets = {f"Use {entry.reviewer}'s codes": entry.decision.codes for entry in report.seen}
    for row in others:
        if standing := worklist.standing(row, histories):
            presets[f"Use the codes of {worklist.report_id(row)}"] = Outcome.of(standing).codes
    if report.row in worklist.disagreements:
        presets["Use the given codes"] = worklist.given_codes(report.row)
    return {title: codes for title, codes in presets.items() if codes}


def _context(worklist: Worklist, report: OpenReport, others: list[int]) -> None:
    row = report.row
    st.subheader(f"Report {plain(worklist.report_id(row))}", anchor=False)
    if worklist.is_blind(row):
        st.markdown(":violet-badge[Blind] Code this report from its text alone.")
    elif reason := worklist.held_reason(row):
        st.markdown(f":orange-badge[Held because] {plain(reason)}")
    if row in worklist.disagreements:
        st.markdown(f":red-badge[Label in doubt] {plain(disagreement_text(worklist, row))}")
    described = [f"{title}: {plain(value)}" for key, title in _DETAILS.items() if (value := worklist.cell(row, key))]
    if others:
        described.append(f"**{counted(len(others), 'related report')} below**")
    if described:
        st.caption(" · ".join(described))
    if report.seen and Outcome.of(report.seen).status == CONFLICT:
        about = f" on {plain(listed(tasks))}" if (tasks := differences(report.seen)) else ""
        st.warning(f"These decisions disagree{about}. Yours will settle it.\n{_bullets(worklist, report.seen, tasks)}")
    elif report.seen:
        st.info(f"A new decision will replace this one.\n{_bullets(worklist, report.seen)}")


def _bullets(worklist: Worklist, entries: Sequence[Entry], tasks: Sequence[str] = ()) -> str:
    return "\n".join(f"- {plain(entry_text(entry, worklist.codebook.names, tasks))}" for entry in entries)


def _texts(review: Review, report: OpenReport, others: list[int]) -> None:
    worklist, texts = review.worklist, review.texts([report.row, *others])
    explanation, text = _chosen_explanation(review, report), texts[report.row]
    with st.container(border=True, height=600 if len(text) > 1200 else "content", key=f"review-text-{report.token}"):
        st.html(highlighted_text(text or "This report has no text.", explanation))
    if not others:
        return
    whose = "tumor" if worklist.cell(report.row, "tumor_id") else "patient"
    st.markdown(f"**{counted(len(others), 'other report')} of this {whose}**")
    histories = review.histories()
    for row in others:
        standing = worklist.standing(row, histories)
        title = f"Report {plain(worklist.report_id(row))}" + (f": {Outcome.of(standing).status}" if standing else "")
        with st.expander(title, expanded=row == others[0]):
            if standing:
                st.caption(_bullets(worklist, standing))
            st.html(highlighted_text(texts[row]))


def _chosen_explanation(review: Review, report: OpenReport) -> Explanation | None:
    worklist, row = review.worklist, report.row
    tasks = {task: f"Highlight {task_title(task).lower()}" for task in worklist.suggestions(row)}
    if not tasks:
        return None
    doubted = [task for task in worklist.doubted_tasks(row) if task in worklist.required_tasks]
    with st.container(horizontal=True, vertical_alignment="center", gap="xsmall"):
        task = st.selectbox(
            "Highlight",
            list(tasks),
            format_func=tasks.__getitem__,
            index=list(tasks).index([*worklist.disputed_tasks(row), *doubted, *tasks][0]),
            key=f"review-highlight-{report.token}",
            label_visibility="collapsed",
            width=175,
        )
        doubt = st.toggle(
            "Show doubt", key="review-doubt", help="Shade the words behind the model's doubt, not its code."
        )
    explanation = review.explanation(row, task, of_doubt=doubt)
    if explanation:
        behavior = worklist.proposal(row).get("behavior", "")
        st.html(legend(explanation, worklist.codebook.names.label(task, explanation.output, behavior)))
    else:
        st.caption("No highlights yet: this report is still to be explained.")
    return explanation
