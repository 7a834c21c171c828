"""The form on which a tumor is coded.

It is one element in the browser, and a button sends all its fields at once, as they stand. With a Streamlit widget for
each field, a button could act before the server had heard of the last keystrokes.
"""

from dataclasses import dataclass, field
from functools import lru_cache
from pathlib import Path
from secrets import token_hex
from typing import Any

import streamlit as st
from pydantic import BaseModel

from dac_core.registry import log
from dac_core.registry.coding import Codebook
from dac_core.registry.log import CODED, NEEDS_RECORDS, SEVERAL_PRIMARIES
from dac_core.registry.primaries import Codes
from dac_core.registry.tumors import Tumor
from dac_core.reports.codes import NOT_REPORTABLE
from dac_core.views.words import percent, task_title
from dac_core.workflows.review import Review

KEY = "review-form"
ANOTHER_PRIMARY = "another primary"  # keeps the codes, and clears the form for the next

_SCRIPT, _STYLE = (Path(__file__).with_suffix(ending).read_text(encoding="utf-8") for ending in (".js", ".css"))
_OTHER_ACTIONS = (
    ("Skip", log.SKIPPED, "Alt+S"),
    ("Not reportable", NOT_REPORTABLE, "Alt+N"),
    ("Add a primary", ANOTHER_PRIMARY, "Alt+A"),
    ("Several primaries", SEVERAL_PRIMARIES, "Alt+P"),
    ("Needs records", NEEDS_RECORDS, "Alt+M"),
)


@dataclass
class OpenTumor:
    """A tumor on a reviewer's screen, and what its form starts with."""

    tumor: Tumor
    codes: Codes
    earlier: tuple[Codes, ...] = ()  # the primaries coded so far, where its reports state several
    note: str = ""
    problem: str = ""
    answered: str = ""  # the id of the last submission that was dealt with
    # New each time, so that a key pressed twice can't decide a tumor that was never seen.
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


def coding_form(review: Review, opened: OpenTumor, presets: dict[str, Codes]) -> None:
    """``presets`` are sets of codes by title, each of which fills the form at a click."""
    tumor, codebook = opened.tumor, review.codebook
    suggested, stated = review.suggestions(tumor), review.stated_codes(tumor)
    doubted = [task for report in tumor.cited for task in report.unsure if not tumor.is_blind]
    fields = [
        {
            "task": task,
            "title": task_title(task),
            "required": task in tumor.shown.required,
            "unsure": task in doubted,
            "choices": _named_choices(codebook, task),
            "suggestions": _chips(suggested.get(task, []), stated.get(task)),
        }
        for task in codebook.tasks
    ]
    data: dict[str, Any] = {name: getattr(opened, name) for name in ("token", "codes", "note", "problem", "answered")}
    actions = [("Accept these codes" if opened.codes else "Save codes", CODED, "Ctrl+Enter"), *_OTHER_ACTIONS]
    mount = st.components.v2.component("coding_form", js=_SCRIPT, css=_STYLE)
    data |= {"fields": fields, "actions": actions, "presets": list(presets.items())}
    mount(key=KEY, data=data, on_submission_change=lambda: None)


def _chips(ranked: list[tuple[str, float]], stated: str | None) -> list[tuple[str, str]]:
    """Each suggestion with its remark. The code that the text states comes first, unless it is the model's too."""
    chips = [(code, percent(share, 0)) for code, share in ranked]
    if stated and not (ranked and ranked[0][0] == stated):
        return [(stated, "in the text"), *(chip for chip in chips if chip[0] != stated)][: len(chips) or 1]
    return chips


@lru_cache(maxsize=32)
def _named_choices(codebook: Codebook, task: str) -> list[tuple[str, str]]:
    return [(code, codebook.names.name(task, code)) for code in codebook.choices(task)]
