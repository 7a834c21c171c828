"""The sliders, and the policy that they stand for."""

from dataclasses import replace

import streamlit as st

from dac_core.dashboard import selection
from dac_core.dashboard.controls import recall_number
from dac_core.dashboard.pieces import plain
from dac_core.selective.policy import HAND_MOVED, Policy
from dac_core.selective.scores import SCORE_TITLES, ScoreName
from dac_core.views.words import listed, task_title

_TOGETHER = "together"

# Lowest, highest, step and where it starts.
_RANGES: dict[ScoreName, tuple[float, float, float, float]] = {
    "margin": (-15.0, 15.0, 0.1, 0.0),
    "confidence": (0.0, 1.0, 0.001, 0.9),
    "combined": (0.0, 1.0, 0.001, 0.5),
}


def _name(task: str) -> str:
    return f"at-{task}"


def _score(saved: Policy) -> ScoreName:
    return next((score for score in SCORE_TITLES if score == selection.recall("score")), saved.score)


def _position(saved: Policy, name: str, *, in_policy: bool) -> float:
    score = _score(saved)
    lowest, highest, _, start = _RANGES[score]
    if score == saved.score and saved.joint_threshold is not None and in_policy:
        start = saved.joint_threshold
    moved = recall_number(name)
    return min(max(start if moved is None else moved, lowest), highest)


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
    lowest, highest, step, _ = _RANGES[score]
    options = {"min_value": lowest, "max_value": highest, "step": step, "format": "%.3g"}
    by_task = _task_by_task(saved, tasks)
    if saved.joint_threshold is not None:
        label = plain(task_title(listed(saved.tasks))) + (" together" if len(saved.tasks) > 1 else ", for the policy")
        position = _position(saved, _TOGETHER, in_policy=True)
        selection.bound(st.slider, label, _TOGETHER, position, disabled=by_task, **options)
    with st.container() if saved.joint_threshold is None else st.expander("A slider for each task", expanded=by_task):
        for task in tasks:
            selection.bound(st.slider, plain(task_title(task)), _name(task), _threshold(saved, task), **options)
