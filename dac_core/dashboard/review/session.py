"""One browser tab's work on the queue: the tumor that it has open in each list, its form, and what it did last.

The form is one element in the browser, and a button sends all its fields at once, as they stand. With a Streamlit
widget for each field, a button could act before the server had heard of the last keystrokes.

A submission says all that was on screen. So it can be saved by a server that has forgotten the tab, as after a restart.
"""

import hashlib
import threading
from collections.abc import Collection, Sequence
from dataclasses import dataclass, field
from functools import lru_cache
from pathlib import Path
from typing import Any

import streamlit as st
from pydantic import BaseModel

from dac_core.dashboard.common.pieces import plain
from dac_core.errors import DacError
from dac_core.registry import log
from dac_core.registry.coding import Codebook, Shown, UnlistedCodeError, completed
from dac_core.registry.log import CODED, CONFLICT, NEEDS_RECORDS, SEVERAL_PRIMARIES, SKIPPED, WITHDRAWN, conclusion_of
from dac_core.registry.primaries import Codes
from dac_core.registry.tumors import CONFLICTS, QUEUE, Tumor
from dac_core.reports.codes import NOT_REPORTABLE
from dac_core.views.review import differences
from dac_core.views.words import percent, task_title
from dac_core.workflows.review import Review, Suggestions

ANOTHER_PRIMARY = "another primary"  # keeps the codes, and clears the form for the next

_SCRIPT, _STYLE = (Path(__file__).with_name(name).read_text(encoding="utf-8") for name in ("form.js", "form.css"))
_MAILBOX = "export default function ({ setStateValue }) { globalThis.sendToReview = setStateValue; }"
_OTHER_ACTIONS = (
    ("Skip", log.SKIPPED, "Alt+S"),
    ("Not reportable", NOT_REPORTABLE, "Alt+N"),
    ("Add a primary", ANOTHER_PRIMARY, "Alt+A"),
    ("Several primaries", SEVERAL_PRIMARIES, "Alt+P"),
    ("Needs records", NEEDS_RECORDS, "Alt+M"),
    ("Withdraw", WITHDRAWN, "Alt+W"),
)
_KEY = "review-session"


class DeskState(BaseModel):
    """What a form was drawn for. It goes to the browser, and comes back with each submission."""

    token: str  # the same for as long as the tumor is, so that the browser keeps what was typed
    study: str
    reviewer: str
    list_name: str
    shown: Shown
    earlier: tuple[Codes, ...]  # the primaries coded so far, where its reports state several


class Submission(BaseModel):
    id: str
    screen: DeskState
    action: str
    typed: dict[str, str]
    note: str
    confirmed: bool = False


@dataclass
class OpenTumor:
    """A tumor on a reviewer's screen, and what its form starts with."""

    tumor: Tumor
    screen: DeskState
    codes: Codes
    shortlists: Suggestions
    also_with: list[str]
    typed: Codes = field(default_factory=dict)  # laid over the codes
    note: str = ""
    carries: str = ""  # the token of a form whose typing this one takes over
    problem: str = ""
    unconfirmed: str = ""  # the action that waits for the reviewer's word that a code is right


def last_submission() -> Submission | None:
    """It stays until the next one, so that a run that is cut short loses nothing.

    It has an element of its own, which can be read before anything is drawn, and also when no form is.
    """
    mailbox = st.components.v2.component("review_mailbox", js=_MAILBOX)
    sent = mailbox(key="review-mailbox", width="content", on_submission_change=lambda: None).get("submission")
    return Submission.model_validate(sent) if sent else None


def coding_form(review: Review, opened: OpenTumor, presets: dict[str, Codes], answered: str) -> None:
    """``presets`` are sets of codes by title, and ``answered`` is the id of the last submission that was dealt with."""
    tumor = opened.tumor
    suggested, stated = review.suggestions(tumor), review.stated_codes(tumor)
    fields = [
        {"task": task, "title": task_title(task), "choices": _named_choices(review.codebook, task)}
        | _guidance(opened, task, suggested.get(task, []), stated.get(task))
        for task in review.codebook.tasks
    ]
    actions = [("Accept these codes" if opened.codes else "Save codes", CODED, "Ctrl+Enter"), *_OTHER_ACTIONS]
    if tumor.shown.gone:
        actions = [("Withdraw this tumor", WITHDRAWN, "Ctrl+Enter"), ("Keep it, with these codes", CODED, "Alt+K")]
        actions += _OTHER_ACTIONS[:2]
    data: dict[str, Any] = {
        name: getattr(opened, name) for name in ("codes", "typed", "note", "carries", "problem", "unconfirmed")
    }
    data |= {"screen": opened.screen.model_dump(mode="json"), "answered": answered, "fields": fields}
    data |= {"actions": actions, "presets": list(presets.items())}
    st.components.v2.component("coding_form", js=_SCRIPT, css=_STYLE)(key="review-form", data=data)


def _guidance(opened: OpenTumor, task: str, ranked: list[tuple[str, float]], stated: str | None) -> dict[str, Any]:
    """A field's remark and suggestions, and whether it is ``inQuestion``: the first such field gets the cursor."""
    tumor, listed = opened.tumor, opened.shortlists.get(task, [])
    if task in differences(tumor.seen):
        rivals = {one.decision.codes[task]: one.reviewer for one in tumor.seen if task in one.decision.codes}
        return {"remark": "disputed", "suggestions": list(rivals.items()), "inQuestion": True}
    chips = [(code, percent(share, 0) if share else "") for code, share in listed or ranked]
    if stated and stated not in dict(chips):
        chips = [*(chips if listed else chips[:2]), (stated, "in the text")]
    elif stated and stated != chips[0][0]:
        chips = [(code, "in the text" if code == stated else remark) for code, remark in chips]
    required = task in tumor.shown.required
    if len(listed) > 1 and required:
        remark = f"one of {len(listed)}"
    elif len(listed) != 1 and not tumor.is_blind and any(task in report.unsure for report in tumor.cited):
        remark = "model unsure"
    else:
        remark = "" if required else "optional"
    return {
        "remark": remark,
        "suggestions": chips,
        "inQuestion": required and (len(listed) > 1 or task not in opened.codes),
    }


@lru_cache(maxsize=32)
def _named_choices(codebook: Codebook, task: str) -> list[tuple[str, str]]:
    return [(code, codebook.names.name(task, code)) for code in codebook.choices(task)]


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
        screen = DeskState(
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
            others = ", ".join(f"report {report.name}" for report in now.reports if report.row not in shown.rows)
            self.last_action += f" It is now one tumor with {plain(others)}{opens}."

    def _close(self, rows: Collection[int], last_action: str) -> None:
        self._open = {name: one for name, one in self._open.items() if set(rows).isdisjoint(one.screen.shown.rows)}
        self.last_action = last_action

    def _show_again(self, screen: DeskState, without: Collection[int] = ()) -> OpenTumor | None:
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
