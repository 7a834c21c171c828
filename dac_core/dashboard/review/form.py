"""The form on which a tumor is coded.

It is one element in the browser, and a button sends all its fields at once, as they stand. With a Streamlit widget for
each field, a button could act before the server had heard of the last keystrokes.

A submission says all that was on screen. So it can be saved by a server that has forgotten the tab, as after a restart.
"""

from dataclasses import dataclass, field
from functools import lru_cache
from pathlib import Path
from typing import Any

import streamlit as st
from pydantic import BaseModel

from dac_core.registry import log
from dac_core.registry.coding import Codebook, Shown
from dac_core.registry.log import CODED, NEEDS_RECORDS, SEVERAL_PRIMARIES, WITHDRAWN
from dac_core.registry.primaries import Codes
from dac_core.registry.tumors import Tumor
from dac_core.reports.codes import NOT_REPORTABLE
from dac_core.views.review import differences
from dac_core.views.words import percent, task_title
from dac_core.workflows.review import Review, Suggestions

ANOTHER_PRIMARY = "another primary"  # keeps the codes, and clears the form for the next

_SCRIPT, _STYLE = (Path(__file__).with_suffix(ending).read_text(encoding="utf-8") for ending in (".js", ".css"))
_MAILBOX = "export default function ({ setStateValue }) { globalThis.sendToReview = setStateValue; }"
_OTHER_ACTIONS = (
    ("Skip", log.SKIPPED, "Alt+S"),
    ("Not reportable", NOT_REPORTABLE, "Alt+N"),
    ("Add a primary", ANOTHER_PRIMARY, "Alt+A"),
    ("Several primaries", SEVERAL_PRIMARIES, "Alt+P"),
    ("Needs records", NEEDS_RECORDS, "Alt+M"),
    ("Withdraw", WITHDRAWN, "Alt+W"),
)


class Screen(BaseModel):
    """What a form was drawn for. It goes to the browser, and comes back with each submission."""

    token: str  # the same for as long as the tumor is, so that the browser keeps what was typed
    study: str
    reviewer: str
    list_name: str
    shown: Shown
    earlier: tuple[Codes, ...]  # the primaries coded so far, where its reports state several


class Submission(BaseModel):
    id: str
    screen: Screen
    action: str
    typed: dict[str, str]
    note: str
    confirmed: bool = False


@dataclass
class OpenTumor:
    """A tumor on a reviewer's screen, and what its form starts with."""

    tumor: Tumor
    screen: Screen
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
