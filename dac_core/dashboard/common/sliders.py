"""The sliders, and the policy that they stand for."""

from dataclasses import replace
from typing import Any

import streamlit as st

from dac_core.dashboard.common import selection
from dac_core.dashboard.common.controls import recall_number
from dac_core.dashboard.common.pieces import plain
from dac_core.selective.policy import HAND_MOVED, Policy
from dac_core.selective.scores import SCORE_TITLES, ScoreName
from dac_core.views.words import listed, task_title

_TOGETHER = "together"

# A network's probabilities crowd just under 1, so the stops do too.
_PROBABILITIES = (
    *(step / 50 for step in range(45)),
    *(round(1 - 10.0**-nines * (1 - step / 20), 6) for nines in (1, 2, 3) for step in range(18)),
    0.9999,
    1.0,
)
_STOPS: dict[ScoreName, tuple[float, ...]] = {
    "margin": (-15.0, 15.0),
    "confidence": _PROBABILITIES,
    "combined": _PROBABILITIES,
}
_STARTS: dict[ScoreName, float] = {"margin": 0.0, "confidence": 0.9, "combined": 0.5}


def _name(task: str) -> str:
    return f"at-{task}"


def _score(saved: Policy) -> ScoreName:
    return next((score for score in SCORE_TITLES if score == selection.recall("score")), saved.score)


def _position(saved: Policy, name: str, *, in_policy: bool) -> float:
    score = _score(saved)
    start = _STARTS[score]
    if score == saved.score and saved.joint_threshold is not None and in_policy:
        start = saved.joint_threshold
    moved = recall_number(name)
    return start if moved is None else min(max(moved, _STOPS[score][0]), _STOPS[score][-1])


def _threshold(saved: Policy, task: str) -> float:
    return _position(saved, _name(task), in_policy=task in saved.tasks)


def _task_by_task(saved: Policy, tasks: tuple[str, ...]) -> bool:
    return _score(saved) != saved.score or any(recall_number(_name(task)) is not None for task in tasks)


def policy_on_screen(saved: Policy, tasks: tuple[str, ...]) -> Policy:
    """The saved policy until a slider is moved. From then on it is uncertified, though its rules stay in force."""
    if _task_by_task(saved, tasks):
        thresholds = {task: _threshold(saved, task) for task in tasks}
        return Policy(HAND_MOVED, saved.tasks, _score(saved), thresholds, scope=saved.scope)
    if saved.joint_threshold is not None and recall_number(_TOGETHER) is not None:
        moved = _position(saved, _TOGETHER, in_policy=True)
        return replace(saved, name=HAND_MOVED, joint_threshold=moved, certified=False)
    return saved


def reset_sliders(tasks: tuple[str, ...], score: str | None = None) -> None:
    selection.remember(score=score, **dict.fromkeys([_TOGETHER, *map(_name, tasks)]))


def sliders(saved: Policy, tasks: tuple[str, ...]) -> None:
    score = st.session_state["score-switch"] = _score(saved)
    st.segmented_control(
        "Score",
        list(SCORE_TITLES),
        format_func=SCORE_TITLES.__getitem__,
        required=True,
        key="score-switch",
        on_change=lambda: reset_sliders(tasks, st.session_state["score-switch"]),
        help="The abstain margin is how far abstaining leads the best code. Confidence is that code's probability "
        "among the real codes. Combined is its probability with abstaining among them.",
    )
    st.caption(
        "Answers up to this margin: further right answers more."
        if score == "margin"
        else "Answers from this probability up: further right answers fewer."
    )
    by_task = _task_by_task(saved, tasks)
    if saved.joint_threshold is not None:
        label = plain(task_title(listed(saved.tasks))) + (" together" if len(saved.tasks) > 1 else ", for the policy")
        _slider(label, _TOGETHER, _position(saved, _TOGETHER, in_policy=True), score, disabled=by_task)
    with st.container() if saved.joint_threshold is None else st.expander("A slider for each task", expanded=by_task):
        for task in tasks:
            _slider(plain(task_title(task)), _name(task), _threshold(saved, task), score)


def _slider(label: str, name: str, position: float, score: ScoreName, *, disabled: bool = False) -> None:
    stops = sorted({*_STOPS[score], position})
    options: dict[str, Any] = {"min_value": stops[0], "max_value": stops[-1], "step": 0.1, "format": "%.3g"}
    if score == "margin":
        selection.bound(st.slider, label, name, position, disabled=disabled, **options)
    else:
        selection.bound(st.select_slider, label, name, position, disabled=disabled, options=stops, format_func=_digits)


def _digits(probability: float) -> str:
    """Enough to tell a certified threshold from the stops beside it."""
    return next(
        text
        for digits in range(5, 18)
        if float(text := f"{probability:.{digits}g}") not in _PROBABILITIES or float(text) == probability
    )
