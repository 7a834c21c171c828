"""The sliders, and the policy that they stand for."""

import math

import streamlit as st

from dac_core.dashboard import selection
from dac_core.dashboard.pieces import plain
from dac_core.selective.policy import Policy
from dac_core.selective.scores import SCORE_TITLES, ScoreName
from dac_core.views.words import task_title

HAND_MOVED = "hand-moved"

# Lowest, highest, step and where it starts.
_RANGES: dict[ScoreName, tuple[float, float, float, float]] = {
    "margin": (-15.0, 15.0, 0.1, 0.0),
    "confidence": (0.0, 1.0, 0.005, 0.9),
    "combined": (0.0, 1.0, 0.005, 0.5),
}


def _name(task: str) -> str:
    return f"at-{task}"


def _moved(task: str) -> float | None:
    try:
        value = float(selection.recall(_name(task)))
    except ValueError:
        return None
    return value if math.isfinite(value) else None


def _score(saved: Policy) -> ScoreName:
    return next((score for score in SCORE_TITLES if score == selection.recall("score")), saved.score)


def _threshold(saved: Policy, task: str) -> float:
    score = _score(saved)
    lowest, highest, _, start = _RANGES[score]
    if score == saved.score and saved.joint_threshold is not None and task in saved.tasks:
        start = saved.joint_threshold
    moved = _moved(task)
    return min(max(start if moved is None else moved, lowest), highest)


def policy_on_screen(saved: Policy, tasks: tuple[str, ...]) -> Policy:
    """The saved policy until a slider is moved, and from then on a threshold for each task."""
    if _score(saved) == saved.score and all(_moved(task) is None for task in tasks):
        return saved
    return Policy(HAND_MOVED, saved.tasks, _score(saved), {task: _threshold(saved, task) for task in tasks})


def reset_sliders(tasks: tuple[str, ...], score: str | None = None) -> None:
    selection.remember(score=score, **dict.fromkeys(map(_name, tasks)))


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
    for task in tasks:
        options = {"min_value": lowest, "max_value": highest, "step": step, "format": "%.3g"}
        selection.bound(st.slider, plain(task_title(task)), _name(task), _threshold(saved, task), **options)
