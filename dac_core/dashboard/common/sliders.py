"""The sliders, and the policy that they stand for."""

from dataclasses import replace

import streamlit as st

from dac_core.dashboard.common import selection
from dac_core.dashboard.common.controls import recall_number
from dac_core.dashboard.common.pieces import plain
from dac_core.selective.scores import SCORE_TITLES, ScoreName
from dac_core.triage.policy import HAND_MOVED, Policy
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
_LOOSEST: dict[ScoreName, float] = {"margin": _STOPS["margin"][-1], "confidence": 0.0, "combined": 0.0}


def _name(task: str) -> str:
    return selection.SLIDER + task


def _score(saved: Policy) -> ScoreName:
    return next((score for score in SCORE_TITLES if score == selection.recall("score")), saved.score)


def _position(saved: Policy, name: str) -> float:
    """Where the slider of that name stands. Until it is moved, that is where it changes nothing."""
    score, moved = _score(saved), _moved_to(saved, name)
    if moved is not None:
        return moved
    if score != saved.score or saved.joint_threshold is None:
        return _STARTS[score]
    return saved.joint_threshold if name == _TOGETHER else _LOOSEST[score]


def _moved_to(saved: Policy, name: str) -> float | None:
    """A number outside the score's range was meant for another score."""
    stops, moved = _STOPS[_score(saved)], recall_number(name)
    return moved if moved is not None and stops[0] <= moved <= stops[-1] else None


def _moved(saved: Policy, tasks: tuple[str, ...]) -> list[str]:
    return [task for task in tasks if _moved_to(saved, _name(task)) is not None]


def policy_on_screen(saved: Policy, tasks: tuple[str, ...]) -> Policy:
    """The saved policy until a slider is moved. From then on it is uncertified, though its rules stay in force."""
    same_score = _score(saved) == saved.score
    thresholds = {task: _position(saved, _name(task)) for task in (_moved(saved, tasks) if same_score else tasks)}
    joint = _position(saved, _TOGETHER) if same_score and saved.joint_threshold is not None else None
    if not thresholds and joint == saved.joint_threshold:
        return saved
    return replace(
        saved, name=HAND_MOVED, score=_score(saved), thresholds=thresholds, joint_threshold=joint, certified=False
    )


def reset_sliders(tasks: tuple[str, ...], score: str | None = None) -> None:
    selection.remember(score=score, **dict.fromkeys([_TOGETHER, *map(_name, tasks)]))


def sliders(saved: Policy, tasks: tuple[str, ...]) -> None:
    score = st.session_state["score-switch"] = _score(saved)
    st.selectbox(
        "Score",
        list(SCORE_TITLES),
        format_func=SCORE_TITLES.__getitem__,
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
    together = saved.joint_threshold is not None and score == saved.score
    if together:
        label = plain(task_title(listed(saved.tasks))) + (" together" if len(saved.tasks) > 1 else ", for the policy")
        _slider(label, _TOGETHER, _position(saved, _TOGETHER), score)
    with (
        st.expander("Be stricter on one data item", expanded=bool(_moved(saved, tasks))) if together else st.container()
    ):
        for task in tasks:
            _slider(plain(task_title(task)), _name(task), _position(saved, _name(task)), score)


def _slider(label: str, name: str, position: float, score: ScoreName) -> None:
    stops = sorted({*_STOPS[score], position})
    if score == "margin":
        selection.bound(
            st.slider, label, name, position, min_value=stops[0], max_value=stops[-1], step=0.1, format="%.3g"
        )
    else:
        selection.bound(st.select_slider, label, name, position, options=stops, format_func=_digits)


def _digits(probability: float) -> str:
    """Enough to tell a certified threshold from the stops beside it."""
    return next(
        text
        for digits in range(5, 18)
        if float(text := f"{probability:.{digits}g}") not in _PROBABILITIES or float(text) == probability
    )
