"""One report at a time: its text on the left, and the decision on the right."""

from collections.abc import Callable

import streamlit as st

from dac_core.dashboard.common.pieces import plain
from dac_core.dashboard.review.pickers import code_pickers
from dac_core.dashboard.review.session import Sitting, current_sitting, last_action, open_report, request
from dac_core.explain.explanation import Explanation
from dac_core.reports.codes import NOT_REPORTABLE
from dac_core.review import log
from dac_core.review.log import Entry, Histories, Outcome
from dac_core.review.review import Review
from dac_core.review.steering import take_next
from dac_core.views.highlights import highlighted_text, legend
from dac_core.views.review import differences, disagreement_text, entry_text
from dac_core.views.words import counted, listed, task_title

_OTHER_ACTIONS = (
    ("Not reportable", NOT_REPORTABLE, "Alt+N"),
    ("Several primaries", log.SEVERAL_PRIMARIES, "Alt+P"),
    ("Needs records", log.NEEDS_RECORDS, "Alt+M"),
)


def list_desk(review: Review, reviewer: str, name: str, rows: list[int]) -> None:
    """Work through the open ones of ``rows``."""
    place = (review.queue.id, name, reviewer)
    if _desk(review, reviewer, place, rows, lambda: take_next(review, reviewer, rows)):
        return
    histories = review.log.histories()
    if all(review.standing(row, histories) for row in rows):
        st.success("Nothing is open in this list.", icon=":material/done_all:")
        return
    st.info("The open reports are with other reviewers, or out on worksheets.")
    if st.button("Take one anyway") and (row := take_next(review, reviewer, rows, from_others=True)) is not None:
        open_report(review, place, row)
        st.rerun()


def revisiting_desk(review: Review, reviewer: str, name: str, rows_of: Callable[[Histories], list[int]]) -> None:
    """Go round reports that have a decision but are not final, the longest untouched first."""

    def next_row() -> int | None:
        histories = review.log.histories()
        return min(rows_of(histories), key=lambda row: histories[row].entries[-1].id, default=None)

    _desk(review, reviewer, (review.queue.id, name, reviewer), rows_of(review.log.histories()), next_row)


def _desk(
    review: Review, reviewer: str, place: tuple[str, ...], rows: list[int], next_row: Callable[[], int | None]
) -> bool:
    sitting = current_sitting(review, place, reviewer, next_row)
    with st.container(horizontal=True, vertical_alignment="center"):
        if sitting:
            st.subheader(f"Report {plain(review.key(sitting.row))}", anchor=False, width="content")
        st.caption(last_action())
        _finder(review, place, rows)
        can_undo = review.last_entry(reviewer, review.log.histories()) is not None
        st.button("Undo", on_click=request, args=(None, log.UNDO), shortcut="Alt+Z", disabled=not can_undo)
    if sitting:
        left, right = st.columns([11, 9], gap="medium")
        with right:
            _decision_panel(review, sitting)
        with left:
            _context(review, sitting)
            _texts(review, sitting)
    return sitting is not None


def _finder(review: Review, place: tuple[str, ...], rows: list[int]) -> None:
    def find() -> None:
        typed, st.session_state["review-find"] = st.session_state["review-find"].strip(), ""
        ids = review.scored.reports["report_id"].loc[rows]
        found = ids.index[ids.str.casefold() == typed.casefold()].tolist()
        # Ids can repeat, so asking again goes on to the next report of that id.
        turn = st.session_state["review-finds"] = st.session_state.get("review-finds", -1) + 1
        if found:
            open_report(review, place, found[turn % len(found)])
        elif typed:
            st.toast(f"No report in this list has the id {plain(typed)}.")

    label = "Go to a report id"
    st.text_input(label, key="review-find", on_change=find, placeholder=label, label_visibility="collapsed", width=180)


def _context(review: Review, sitting: Sitting) -> None:
    row = sitting.row
    keys = {name: review.key(row, key) for name, key in (("Patient", "patient_id"), ("Tumor", "tumor_id"))}
    keys |= {name.title(): review.key(row, name) for name in ("accession", "registry", "year")}
    if review.is_blind(row):
        st.markdown(":violet-badge[Blind] Code this report from its text alone.")
    elif reason := review.held_reason(row):
        st.markdown(f":orange-badge[Held because] {plain(reason)}")
    if row in review.disagreements:
        st.markdown(f":red-badge[Label in doubt] {plain(disagreement_text(review, row))}")
    described = [f"{name}: {plain(value)}" for name, value in keys.items() if value]
    if others := len(review.of_same_tumors([row])) - 1:
        described.append(f"**{counted(others, 'related report')} below**")
    if described:
        st.caption(" · ".join(described))


def _texts(review: Review, sitting: Sitting) -> None:
    others = [row for row in review.of_same_tumors([sitting.row]) if row != sitting.row]
    texts = review.study.texts(review.queue.batch, [sitting.row, *others])
    explanation = _chosen_explanation(review, sitting)
    with st.container(
        border=True, height=600 if len(texts[sitting.row]) > 1200 else "content", key=sitting.key("text")
    ):
        st.html(highlighted_text(texts[sitting.row] or "This report has no text.", explanation))
    if not others:
        return
    whose = "tumor" if review.key(sitting.row, "tumor_id") else "patient"
    st.markdown(f"**{counted(len(others), 'other report')} of this {whose}**")
    histories = review.log.histories()
    for row in others:
        standing = review.standing(row, histories)
        title = f"Report {plain(review.key(row))}" + (f": {Outcome.of(standing).status}" if standing else "")
        with st.expander(title, expanded=row == others[0]):
            _entries(review, sitting, standing)
            st.html(highlighted_text(texts[row]))


def _chosen_explanation(review: Review, sitting: Sitting) -> Explanation | None:
    tasks = {task: plain(task_title(task)) for task in review.suggestions(sitting.row)}
    if not tasks:
        return None
    doubted = [task for task in review.doubted_tasks(sitting.row) if task in review.policy.tasks]
    first = [*review.disputed_tasks(sitting.row), *doubted, *tasks][0]
    with st.container(horizontal=True, vertical_alignment="center"):
        task = st.segmented_control(
            "Highlight",
            list(tasks),
            format_func=tasks.__getitem__,
            default=first,
            required=True,
            key=sitting.key("highlight"),
            label_visibility="collapsed",
        )
        doubt = st.toggle(
            "Show doubt", key="review-doubt", help="Shade the words behind the model's doubt, not its code."
        )
    explanation = review.explanation(sitting.row, task, review.policy.doubt_output(task) if doubt else "class")
    if explanation:
        behavior = review.proposal(sitting.row).get("behavior", "")
        st.html(legend(explanation, review.study.names.label(task, explanation.output, behavior)))
    else:
        st.caption("No highlights yet: this report is still to be explained.")
    return explanation


def _decision_panel(review: Review, sitting: Sitting) -> None:
    with st.container():
        if sitting.seen and Outcome.of(sitting.seen).status == log.CONFLICT:
            about = f" on {plain(listed(tasks))}" if (tasks := differences(sitting.seen)) else ""
            st.warning(f"These decisions disagree{about}. Yours will settle it.", icon=":material/compare_arrows:")
        elif sitting.seen:
            st.info("A new decision will replace the one below.")
        _entries(review, sitting, sitting.seen)
        if sitting.problem:
            st.error(plain(sitting.problem), icon=":material/error:")
        accepts = bool(sitting.codes) and sitting.codes == review.proposal(sitting.row)
        with st.container(horizontal=True, gap="xsmall"):
            _action(sitting, "Accept" if accepts else "Save codes", log.CODED, "Ctrl+Enter", primary=True)
            _action(sitting, "Skip", log.SKIPPED, "Alt+S")
            for title, action, shortcut in _OTHER_ACTIONS:
                _action(sitting, title, action, shortcut)
        if sitting.row in review.disagreements:
            given = review.given_codes(sitting.row)
            st.button("Use the given codes", key=sitting.key("given"), on_click=sitting.use, args=(given,))
    code_pickers(review, sitting)
    # Live, or a shortcut would leave behind a note that is still being typed.
    st.text_input("Note :gray[optional]", key=sitting.key("note"), max_chars=2000, live="0ms", on_change="ignore")


def _action(sitting: Sitting, title: str, action: str, shortcut: str, *, primary: bool = False) -> None:
    st.button(
        title,
        key=sitting.key(action),
        on_click=request,
        args=(sitting, action),
        shortcut=shortcut,
        type="primary" if primary else "secondary",
    )


def _entries(review: Review, sitting: Sitting, entries: tuple[Entry, ...]) -> None:
    for entry in entries:
        with st.container(horizontal=True, vertical_alignment="center"):
            st.caption(plain(entry_text(entry, review.study.names)))
            if entry.decision.codes:
                st.button(
                    "Use these codes",
                    key=sitting.key(f"copy-{entry.id}"),
                    on_click=sitting.use,
                    args=(entry.decision.codes,),
                )
