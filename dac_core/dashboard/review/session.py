"""The report on a reviewer's screen, with its unsaved codes, and what the buttons do to it.

Buttons only leave a request. It is carried out at the start of the next run, when every picker has had its say.
"""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from itertools import count

import streamlit as st

from dac_core.dashboard.common.pieces import plain
from dac_core.errors import InputError
from dac_core.review.log import CODED, UNDO, Entry, Outcome
from dac_core.review.review import Review

_SITTING, _REQUEST, _LAST = "review-sitting", "review-request", "review-last"
_serials = count()


@dataclass
class Sitting:
    place: tuple[str, ...]  # the queue, the list and the reviewer
    row: int
    seen: tuple[Entry, ...]  # a decision overrules these, but none that another reviewer has made meanwhile
    codes: dict[str, str]
    problem: str = ""
    mistyped: bool = False
    serial: int = field(default_factory=lambda: next(_serials))

    def use(self, codes: Mapping[str, str]) -> None:
        self.codes, self.problem = dict(codes), ""

    def key(self, name: str) -> str:
        """New for each report, so that a key pressed twice can't decide a report that was never seen."""
        return f"review-{name}-{self.serial}"


def open_report(review: Review, place: tuple[str, ...], row: int) -> Sitting:
    seen = review.standing(row, review.log.histories())
    sitting = Sitting(place, row, seen, dict(Outcome.of(seen).codes) if seen else review.proposal(row))
    st.session_state[_SITTING] = sitting
    return sitting


def request(sitting: Sitting | None, action: str) -> None:
    st.session_state[_REQUEST] = (sitting, action)


def current_sitting(
    review: Review, place: tuple[str, ...], reviewer: str, next_row: Callable[[], int | None]
) -> Sitting | None:
    """Carry out any request, and give the report to show now."""
    sitting: Sitting | None = st.session_state.get(_SITTING)
    asked_on, action = st.session_state.pop(_REQUEST, (None, ""))
    if sitting and sitting.place != place:
        sitting = None
    if action == UNDO and (undone := review.undo(reviewer)):
        st.session_state[_LAST] = f"Undone: {plain(review.key(undone.row))}, {undone.decision.action}."
        sitting = open_report(review, place, undone.row)
        sitting.codes = dict(undone.decision.codes) or sitting.codes
    elif sitting and asked_on is sitting and action != UNDO and _saved(review, sitting, reviewer, action):
        sitting = st.session_state[_SITTING] = None
    if sitting is None and (row := next_row()) is not None:
        sitting = open_report(review, place, row)
    if sitting:
        sitting.mistyped = False
    return sitting


def last_action() -> str:
    """In Markdown."""
    return str(st.session_state.get(_LAST, ""))


def _saved(review: Review, sitting: Sitting, reviewer: str, action: str) -> bool:
    note, seen = st.session_state.get(sitting.key("note"), ""), [entry.id for entry in sitting.seen]
    if action == CODED and sitting.mistyped:
        # A code that was refused in this same run has not been seen to fail yet.
        return False
    try:
        decision = review.record(sitting.row, reviewer, action, sitting.codes, note=note, replaces=seen)
    except InputError as error:
        sitting.problem = str(error)
        return False
    st.session_state[_LAST] = f"Last: {plain(review.key(sitting.row))}, {decision.action}."
    if sitting.row in review.conflicts(review.log.histories()):
        st.session_state[_LAST] += " **Another reviewer decided it differently: see Conflicts.**"
    return True
