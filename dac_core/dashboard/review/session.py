"""One browser tab's work on one queue: the report that it has open in each list, and what it did last."""

import threading
from collections.abc import Callable

import streamlit as st

from dac_core.dashboard.common.pieces import plain
from dac_core.dashboard.review.form import OpenReport, Submission, last_submission
from dac_core.errors import DacError
from dac_core.review.log import Outcome
from dac_core.workflows.review import Review

_KEY = "review-session"


class ReviewSession:
    def __init__(self, review: Review) -> None:
        self.review, self.reviewer = review, ""
        self.last_action = ""  # in Markdown
        self._reports: dict[str, OpenReport] = {}
        # Streamlit starts a new run without waiting for the one that it replaces.
        self._saving = threading.Lock()

    def open(self, list_name: str, row: int) -> OpenReport:
        worklist = self.review.worklist
        seen = worklist.standing(row, self.review.histories())
        self._reports[list_name] = OpenReport(row, seen, Outcome.of(seen).codes if seen else worklist.proposal(row))
        return self._reports[list_name]

    def current(self, list_name: str, next_row: Callable[[], int | None]) -> OpenReport | None:
        if list_name not in self._reports and (row := next_row()) is not None:
            self.open(list_name, row)
        return self._reports.get(list_name)

    def save(self, submission: Submission) -> None:
        """Record a submission once, and only for the report whose form sent it."""
        with self._saving:
            for report in list(self._reports.values()):
                if report.token == submission.token and report.answered != submission.id:
                    report.answered = submission.id
                    try:
                        self._record(report, submission)
                    except DacError as error:
                        report.problem = f"Not saved. {error}"

    def undo(self, list_name: str) -> None:
        """Return to the report of the last decision, with its codes and its note."""
        if undone := self.review.undo(self.reviewer):
            self.last_action = f"Undone: {plain(self.review.worklist.report_id(undone.row))}, {undone.decision.action}."
            report = self.open(list_name, undone.row)
            report.codes, report.note = undone.decision.codes or report.codes, undone.decision.note

    def _record(self, report: OpenReport, sent: Submission) -> None:
        review, seen = self.review, [entry.id for entry in report.seen]
        decision = review.record(report.row, self.reviewer, sent.action, sent.typed, note=sent.note, replaces=seen)
        self._reports = {name: other for name, other in self._reports.items() if other.row != report.row}
        self.last_action = f"Last: {plain(review.worklist.report_id(report.row))}, {decision.action}."
        if report.row in review.worklist.conflicts(review.histories()):
            self.last_action += " **Another reviewer decided it differently: see Conflicts.**"


def resume_session(review: Review, reviewer: str) -> ReviewSession:
    """Save what the form has sent, whichever tab is open now. Another study or queue gets a new session."""
    session: ReviewSession | None = st.session_state.get(_KEY)
    if session and (submission := last_submission()):
        # First, since someone may have made a newer queue while the form was being filled in.
        session.reviewer = reviewer or session.reviewer
        session.save(submission)
    if session is None or (session.review.study.path, session.review.queue) != (review.study.path, review.queue):
        session = st.session_state[_KEY] = ReviewSession(review)
    session.review, session.reviewer = review, reviewer
    return session
