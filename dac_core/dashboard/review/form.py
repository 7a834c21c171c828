"""The form on which a report is coded.

It is one element in the browser, and a button sends all its fields at once, as they stand. With a Streamlit widget for
each field, a button could act before the server had heard of the last keystrokes.
"""

from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import lru_cache
from pathlib import Path
from secrets import token_hex
from typing import Any

import streamlit as st
from pydantic import BaseModel

from dac_core.reports.codes import NOT_REPORTABLE
from dac_core.review import log
from dac_core.review.coding import Codebook
from dac_core.review.log import Entry
from dac_core.review.worklist import Worklist
from dac_core.views.words import percent, task_title

KEY = "review-form"

_SCRIPT, _STYLE = (Path(__file__).with_suffix(ending).read_text(encoding="utf-8") for ending in (".js", ".css"))
_OTHER_ACTIONS = (
    ("Skip", log.SKIPPED, "Alt+S"),
    ("Not reportable", NOT_REPORTABLE, "Alt+N"),
    ("Several primaries", log.SEVERAL_PRIMARIES, "Alt+P"),
    ("Needs records", log.NEEDS_RECORDS, "Alt+M"),
)


@dataclass
class OpenReport:
    """A report on a reviewer's screen, and what its form starts with."""

    row: int
    seen: tuple[Entry, ...]  # a decision overrules these, but none that another reviewer has made meanwhile
    codes: Mapping[str, str]
    note: str = ""
    problem: str = ""
    answered: str = ""  # the id of the last submission that was dealt with
    # New each time, so that a key pressed twice can't decide a report that was never seen.
    token: str = field(default_factory=lambda: token_hex(8))


class Submission(BaseModel):
    id: str
    token: str
    action: str
    typed: dict[str, str]
    note: str


def last_submission() -> Submission | None:
    """It stays until the next one, so that a run that is cut short loses nothing."""
    sent = st.session_state.get(KEY, {}).get("submission")
    return Submission.model_validate(sent) if sent else None


def coding_form(worklist: Worklist, report: OpenReport, presets: Mapping[str, Mapping[str, str]]) -> None:
    """``presets`` are sets of codes by title, each of which fills the form at a click."""
    suggested, doubted = worklist.suggestions(report.row), worklist.doubted_tasks(report.row)
    fields = [
        {
            "task": task,
            "title": task_title(task),
            "required": task in worklist.required_tasks,
            "unsure": task in doubted,
            "choices": _named_choices(worklist.codebook, task),
            "suggestions": [(code, percent(share, 0)) for code, share in suggested.get(task, ())],
        }
        for task in worklist.tasks
    ]
    data: dict[str, Any] = {name: getattr(report, name) for name in ("token", "codes", "note", "problem", "answered")}
    actions = [("Accept these codes" if suggested else "Save codes", log.CODED, "Ctrl+Enter"), *_OTHER_ACTIONS]
    mount = st.components.v2.component("coding_form", js=_SCRIPT, css=_STYLE)
    data |= {"fields": fields, "actions": actions, "presets": list(presets.items())}
    mount(key=KEY, data=data, on_submission_change=lambda: None)


@lru_cache(maxsize=32)
def _named_choices(codebook: Codebook, task: str) -> list[tuple[str, str]]:
    return [(code, codebook.names.name(task, code)) for code in codebook.choices(task)]
