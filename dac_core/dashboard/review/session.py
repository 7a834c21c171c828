"""One browser tab's work on the queue: the tumor that it has open in each list, and what it did last."""

import threading
from collections.abc import Collection

import streamlit as st

from dac_core.dashboard.common.pieces import plain
from dac_core.dashboard.review.form import ANOTHER_PRIMARY, OpenTumor, Submission, last_submission
from dac_core.errors import DacError
from dac_core.registry.log import CODED, conclusion_of
from dac_core.registry.tumors import CONFLICTS, QUEUE, Tumor
from dac_core.workflows.review import Review, TumorChangedError

_KEY = "review-session"


class ReviewSession:
    def __init__(self, review: Review) -> None:
        self.review, self.reviewer = review, ""
        self.last_action = ""  # in Markdown
        self._open: dict[str, OpenTumor] = {}
        # Streamlit starts a new run without waiting for the one that it replaces.
        self._saving = threading.Lock()

    def open(self, list_name: str, tumor: Tumor) -> OpenTumor:
        """It stays as it is now until it is decided, so that a decision speaks for what was on screen."""
        decided = conclusion_of(tumor.seen)
        codes = decided.codes if decided and tumor.is_blind else tumor.shown.offer
        *earlier, last = codes, *(decided.further if decided else ())
        self._open[list_name] = OpenTumor(tumor, last, earlier=tuple(earlier))
        return self._open[list_name]

    def current(self, list_name: str) -> OpenTumor | None:
        if list_name not in self._open and (tumor := self.review.take_next(self.reviewer, list_name)):
            self.open(list_name, tumor)
        return self._open.get(list_name)

    def save(self, submission: Submission) -> None:
        """Record a submission once, and only for the tumor whose form sent it."""
        with self._saving:
            for list_name, opened in list(self._open.items()):
                if opened.token == submission.token and opened.answered != submission.id:
                    opened.answered = submission.id
                    try:
                        self._record(list_name, opened, submission)
                    except TumorChangedError as error:
                        self._reopen(list_name, opened.tumor, f":red[Not saved. {error}]")
                    except DacError as error:
                        opened.problem = f"Not saved. {error}"

    def undo(self, list_name: str) -> None:
        """Return to the tumor of the last decision, with its codes and its note."""
        if (undone := self.review.undo(self.reviewer)) and (tumor := self.review.tumor_of(undone.row)):
            self._close(tumor, f"Undone: {plain(tumor.shown.report_id)}, {undone.decision.action}.")
            opened, decision = self.open(list_name, tumor), undone.decision
            opened.note = decision.note
            if decision.codes:
                *earlier, opened.codes = decision.codes, *decision.further
                opened.earlier = tuple(earlier)

    def split(self, list_name: str, tumor: Tumor, rows: Collection[int]) -> None:
        self.review.split(tumor.shown, rows, self.reviewer)
        self._reopen(list_name, tumor, f"Last: split {plain(tumor.name)} in two.")

    def merge(self, list_name: str, tumor: Tumor, other: Tumor) -> None:
        self.review.merge(tumor.shown, other.shown, self.reviewer)
        self._close(other, "")
        self._reopen(list_name, tumor, f"Last: merged {plain(tumor.name)} and {plain(other.name)}.")

    def _record(self, list_name: str, opened: OpenTumor, sent: Submission) -> None:
        review, shown = self.review, opened.tumor.shown
        if sent.action == ANOTHER_PRIMARY:
            so_far = shown.decision(review.codebook, CODED, sent.typed, opened.earlier)
            if so_far.codes:
                self._open[list_name] = OpenTumor(opened.tumor, {}, (so_far.codes, *so_far.further), sent.note)
                return
        action = CODED if sent.action == ANOTHER_PRIMARY else sent.action
        decision = review.record(shown, self.reviewer, action, sent.typed, note=sent.note, earlier=opened.earlier)
        self._close(opened.tumor, f"Last: {plain(shown.report_id)}, {decision.action}.")
        now = review.tumor_of(shown.rows[0])
        if now and now.waits_in == CONFLICTS:
            self.last_action += " **Another reviewer decided it differently: see Conflicts.**"
        elif now and now.shown.rows != shown.rows:
            opens = ", and is open again" if now.waits_in == QUEUE else ""
            self.last_action += f" It is now one tumor with {plain(_others(now, shown.rows))}{opens}."

    def _close(self, tumor: Tumor, last_action: str) -> None:
        rows = set(tumor.shown.rows)
        self._open = {name: one for name, one in self._open.items() if rows.isdisjoint(one.tumor.shown.rows)}
        self.last_action = last_action

    def _reopen(self, list_name: str, tumor: Tumor, last_action: str) -> None:
        self._close(tumor, last_action)
        if now := self.review.tumor_of(tumor.reports[0].row):
            self.open(list_name, now)


def _others(tumor: Tumor, rows: Collection[int]) -> str:
    return ", ".join(f"report {report.name}" for report in tumor.reports if report.row not in rows)


def resume_session(review: Review, reviewer: str) -> ReviewSession:
    """Save what the form has sent, whichever tab is open now. Another study gets a new session."""
    session: ReviewSession | None = st.session_state.get(_KEY)
    if session and (submission := last_submission()):
        session.reviewer = reviewer or session.reviewer
        session.save(submission)
    if session is None or _identity(session.review) != _identity(review):
        session = st.session_state[_KEY] = ReviewSession(review)
    session.review, session.reviewer = review, reviewer
    return session


def _identity(review: Review) -> tuple[object, ...]:
    return review.study.path, review.study.manifest.batches[0]
