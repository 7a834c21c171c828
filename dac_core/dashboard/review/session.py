"""One browser tab's work on the queue: the tumor that it has open in each list, and what it did last."""

import hashlib
import threading
from collections.abc import Collection, Sequence
from typing import Any

import streamlit as st

from dac_core.dashboard.common.pieces import plain
from dac_core.dashboard.review.form import ANOTHER_PRIMARY, OpenTumor, Screen, Submission, last_submission
from dac_core.errors import DacError
from dac_core.registry.coding import UnlistedCodeError, completed
from dac_core.registry.log import CODED, CONFLICT, SKIPPED, conclusion_of
from dac_core.registry.primaries import Codes
from dac_core.registry.tumors import CONFLICTS, QUEUE, Tumor
from dac_core.views.review import differences
from dac_core.workflows.review import Review

_KEY = "review-session"


class ReviewSession:
    def __init__(self, review: Review, answered: str = "") -> None:
        self.review, self.reviewer = review, ""
        self.study = _identity(review)
        self.last_action = ""  # in Markdown
        self.answered = answered  # the id of the last submission that was dealt with
        self._open: dict[str, OpenTumor] = {}
        # Streamlit starts a new run without waiting for the one that it replaces.
        self._saving = threading.Lock()

    def open(self, list_name: str, tumor: Tumor, primaries: Sequence[Codes] = ()) -> OpenTumor:
        """It stays as it is now until it is decided, so that a decision speaks for what was on screen.

        The form starts with the last of ``primaries``, and the others count as coded already.
        """
        shortlists = self.review.shortlists(tumor)
        certain = {task: codes[0][0] for task, codes in shortlists.items() if len(codes) == 1}
        *earlier, codes = primaries or _starting_codes(tumor, certain)
        entries = [entry.id for report in tumor.reports for entry in report.history.entries]
        screen = Screen(
            token=_digest(self.study, tumor.shown, [dict(one) for one in earlier], entries),
            study=self.study,
            reviewer=self.reviewer,
            list_name=list_name,
            shown=tumor.shown,
            earlier=tuple(earlier),
        )
        self._open[list_name] = OpenTumor(tumor, screen, codes, shortlists, self.review.claim(tumor, self.reviewer))
        return self._open[list_name]

    def current(self, list_name: str) -> OpenTumor | None:
        if list_name not in self._open and (tumor := self.review.take_next(self.reviewer, list_name)):
            self.open(list_name, tumor)
        return self._open.get(list_name)

    def save(self, sent: Submission) -> None:
        """Record a submission once, for the tumor that its form showed. If that fails, the typing stays."""
        with self._saving:
            if sent.id == self.answered:
                return
            self.answered, self.reviewer = sent.id, self.reviewer or sent.screen.reviewer
            if sent.screen.study != self.study:
                self.last_action = f":red[Not saved: {plain(sent.screen.shown.report_id)} is of another study.]"
                return
            try:
                self._record(sent)
            except DacError as error:
                if opened := self._show_again(sent.screen):
                    opened.typed, opened.note, opened.problem = sent.typed, sent.note, f"Not saved. {error}"
                    opened.unconfirmed = sent.action if isinstance(error, UnlistedCodeError) else ""
                else:
                    self.last_action = f":red[Not saved. {plain(error)}]"

    def undo(self, list_name: str) -> None:
        """Return to the tumor of the last decision, with its codes and its note."""
        if (undone := self.review.undo(self.reviewer)) and (tumor := self.review.tumor_of(undone.row)):
            decision = undone.decision
            self._close(
                decision.rows or tumor.shown.rows, f"Undone: {plain(tumor.shown.report_id)}, {decision.action}."
            )
            opened = self.open(list_name, tumor, (decision.codes, *decision.further) if decision.codes else ())
            opened.typed, opened.note = opened.codes if decision.codes else {}, decision.note
        else:
            self.last_action = "You have nothing to undo."

    def split(self, opened: OpenTumor, rows: Collection[int]) -> None:
        """The reports that stay keep the screen."""
        shown = opened.screen.shown
        self.review.split(shown, rows, self.reviewer)
        self._close(shown.rows, f"Last: split {plain(opened.tumor.name)} in two.")
        self._show_again(opened.screen, without=rows)

    def merge(self, opened: OpenTumor, other: Tumor) -> None:
        shown = opened.screen.shown
        self.review.merge(shown, other.shown, self.reviewer)
        self._close(shown.rows + other.shown.rows, f"Last: merged {plain(opened.tumor.name)} and {plain(other.name)}.")
        self._show_again(opened.screen)

    def _record(self, sent: Submission) -> None:
        review, shown, earlier = self.review, sent.screen.shown, sent.screen.earlier
        if sent.action == ANOTHER_PRIMARY:
            so_far = shown.decision(review.codebook, CODED, sent.typed, earlier, confirmed=sent.confirmed)
            if so_far.codes and (tumor := review.tumor_of(shown.rows[0])):
                self.open(sent.screen.list_name, tumor, (so_far.codes, *so_far.further, {})).note = sent.note
                return
        action = CODED if sent.action == ANOTHER_PRIMARY else sent.action
        options: dict[str, Any] = {"note": sent.note, "earlier": earlier, "confirmed": sent.confirmed, "act": sent.id}
        if not (decision := review.record(shown, self.reviewer, action, sent.typed, **options)):
            return
        self._close(shown.rows, f"Last: {plain(shown.report_id)}, {decision.action}.")
        now = review.tumor_of(shown.rows[0])
        if now and now.waits_in == CONFLICTS and decision.action != SKIPPED:
            self.last_action += " **Another reviewer decided it differently: see Conflicts.**"
        elif now and now.shown.rows != shown.rows:
            opens = ", and is open again" if now.waits_in == QUEUE else ""
            self.last_action += f" It is now one tumor with {plain(_others(now, shown.rows))}{opens}."

    def _close(self, rows: Collection[int], last_action: str) -> None:
        self._open = {name: one for name, one in self._open.items() if set(rows).isdisjoint(one.screen.shown.rows)}
        self.last_action = last_action

    def _show_again(self, screen: Screen, without: Collection[int] = ()) -> OpenTumor | None:
        """A screen's tumor as it is now, with what was typed for it. None if all its reports were taken back."""
        self._open.pop(screen.list_name, None)
        tumors = (self.review.tumor_of(row) for row in screen.shown.rows if row not in without)
        if tumor := next(filter(None, tumors), None):
            opened = self.open(screen.list_name, tumor, (*screen.earlier, {}) if screen.earlier else ())
            opened.carries = screen.token
            return opened
        return None


def _starting_codes(tumor: Tumor, certain: Codes) -> Sequence[Codes]:
    """Of each primary. In a conflict, the codes on which the decisions agree."""
    decided = conclusion_of(tumor.seen)
    if decided and decided.status == CONFLICT:
        given = (pair for entry in tumor.seen for pair in entry.decision.codes.items())
        return [{task: code for task, code in given if task not in differences(tumor.seen)}]
    codes = decided.codes if decided and tumor.is_blind else completed({}, {**tumor.shown.offer, **certain})
    if not decided and len({report.best_codes.get("laterality") for report in tumor.cited} - {None}) > 1:
        codes = {task: code for task, code in codes.items() if task != "laterality"}  # The reviewer picks a side.
    return [codes, *(decided.further if decided else ())]


def _others(tumor: Tumor, rows: Collection[int]) -> str:
    return ", ".join(f"report {report.name}" for report in tumor.reports if report.row not in rows)


def resume_session(review: Review, reviewer: str) -> ReviewSession:
    """Save what the form has sent, whichever tab is open now. Another study gets a new session."""
    session: ReviewSession | None = st.session_state.get(_KEY)
    if session is None or session.study != _identity(review):
        session = st.session_state[_KEY] = ReviewSession(review, session.answered if session else "")
    session.review, session.reviewer = review, reviewer
    if submission := last_submission():
        session.save(submission)
    return session


def _identity(review: Review) -> str:
    return _digest(review.study.path, review.study.manifest.batches[0])


def _digest(*values: object) -> str:
    return hashlib.blake2b(repr(values).encode(), digest_size=8).hexdigest()
