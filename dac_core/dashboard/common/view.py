"""What a page looks at: a study, one batch of its reports, and the policy that the sliders stand for."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property, partial
from pathlib import Path
from typing import Any, TypeVar, cast

import pandas as pd
import streamlit as st

from dac_core.dashboard.common import selection
from dac_core.dashboard.common.pieces import plain
from dac_core.explain.explanation import Explanation, Target
from dac_core.reasons.abstentions import ALL_SITES
from dac_core.selective.scores import SCORE_TITLES, ScoreName
from dac_core.store.explanations import ExplanationStore
from dac_core.store.manifest import TRAINING_BATCH
from dac_core.store.study import StudyFolder, stamp_of
from dac_core.store.word_index import containing
from dac_core.triage.evaluation import Evaluation
from dac_core.triage.outcomes import Triage, triage
from dac_core.triage.policy import HAND_MOVED, Policy
from dac_core.triage.scored import ScoredReports
from dac_core.views.guarantee import flattery_caveat
from dac_core.views.words import SPLIT_PHRASES, listed, task_title
from dac_core.workflows.evaluate import unseen_splits

Function = TypeVar("Function", bound=Callable[..., Any])

_KEYS: dict[str | type[Any], Callable[[Any], Any]] = {
    StudyFolder: lambda study: (str(study.path), study.stamp, study.model.name, study.model.sha256),
    ExplanationStore: lambda store: (str(store.folder), "".join(file.name for file in store.files()), *store.ruled),
    Policy: repr,
    "dac_core.dashboard.common.view.View": lambda view: (view.study, view.batch, view.policy, view.store),
}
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


def cached(entries: int, *, spinner: str | bool = False) -> Callable[[Function], Function]:
    """Keep a function's last results, which callers must not change.

    Pass the least that a result rests on: that of a ``View`` is outdated by each slider and each new explanation, that
    of a study and a batch by neither.
    """
    return cast(Any, st.cache_resource(max_entries=entries, show_spinner=spinner, hash_funcs=_KEYS))  # type: ignore[no-any-return]


def open_folder(path: Path) -> StudyFolder:
    """Shared by all sessions, and opened anew when its manifest or its code names change."""
    return _open_folder(str(path), stamp_of(path))


@cached(4)
def _open_folder(path: str, stamp: tuple[int, ...]) -> StudyFolder:
    return StudyFolder(path)


@dataclass(frozen=True)
class View:
    study: StudyFolder
    batch: str
    saved_policy: Policy
    policy: Policy  # follows the sliders

    @property
    def task_titles(self) -> dict[str, str]:
        return {task: task_title(task) for task in self.study.tasks}

    def site_label(self, site: str) -> str:
        return "All sites" if site in (ALL_SITES, "") else self.study.names.label("site", site)

    @property
    def scored(self) -> ScoredReports:
        return self.study.explorable(self.batch)

    @cached_property
    def evaluation(self) -> Evaluation:
        return Evaluation.of(self.policy, unseen_splits(self.study, self.policy))

    @property
    def flowing(self) -> tuple[str, Triage] | None:
        """The reports that the Overview follows, after words for them: the added batch, or else the test reports."""
        if self.batch != TRAINING_BATCH:
            return f"reports of {self.study.batch(self.batch).title}", self.triaged
        return next(((SPLIT_PHRASES[split], triaged) for split, triaged in self.evaluation.triaged.items()), None)

    @cached_property
    def flattery_caveat(self) -> str:
        return flattery_caveat(self.study.policies.saved(self.saved_policy.name), self.scored.reports.index)

    @cached_property
    def triaged(self) -> Triage:
        return self.decisions_under(self.policy)

    def decisions_under(self, policy: Policy) -> Triage:
        return _decisions(self.study, self.batch, policy)

    @property
    def store(self) -> ExplanationStore:
        return self.study.explanations(self.batch)

    @cached_property
    def explained(self) -> pd.Series:
        """The sample count of each report that is explained."""
        return _samples_by_row(self.store)

    def top_words(self, task: str, kind: str) -> pd.DataFrame:
        return _top_words(self.store, task, kind)

    def containing(self, phrases: list[str], *, unread_too: bool = False, whole: bool = False) -> pd.DataFrame:
        return _containing(self.study, self.batch, phrases, unread_too=unread_too, whole=whole)

    def explain(self, text: str, target: Target, samples: int) -> Explanation:
        """Explain now, and keep nothing."""
        with st.spinner(f"Explaining at {samples:,} samples"):
            from dac_core.explain.engines import explain_text

            return explain_text(self.study.classifier, text, [target], samples=samples)[0]


@cached(8)
def _decisions(study: StudyFolder, batch: str, policy: Policy) -> Triage:
    return triage(study.explorable(batch), policy)


_samples_by_row = cached(8)(ExplanationStore.samples_by_row)
_top_words = cached(12)(ExplanationStore.top_words)
_containing = cached(32)(containing)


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
    stops, moved = _STOPS[_score(saved)], selection.recall_number(name)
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
    score = _score(saved)
    hint = (
        "The abstain margin is how far abstaining leads the best code. Confidence is that code's probability "
        "among the real codes. Combined is its probability with abstaining among them."
    )
    reset = partial(reset_sliders, tasks)
    selection.choose("Score", "score", SCORE_TITLES, default=score, key="score-switch", act=reset, help=hint)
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
