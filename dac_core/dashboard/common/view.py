"""What a page looks at: a study, one batch of its reports, and the policy on screen."""

from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import pandas as pd
import streamlit as st

from dac_core.dashboard.common.caching import cached
from dac_core.explain.explanation import Explanation, Target
from dac_core.reasons.abstentions import ALL_SITES
from dac_core.store.explanations import ExplanationStore
from dac_core.store.manifest import TRAINING_BATCH
from dac_core.store.study import StudyFolder, stamp_of
from dac_core.store.word_index import containing
from dac_core.triage.evaluation import Evaluation
from dac_core.triage.outcomes import Triage, triage
from dac_core.triage.policy import Policy
from dac_core.triage.scored import ScoredReports
from dac_core.views.guarantee import flattery_caveat
from dac_core.views.words import SPLIT_PHRASES, task_title
from dac_core.workflows.evaluate import unseen_splits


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

    def text(self, row: int) -> str:
        return str(self.study.texts(self.batch, [row]).iloc[0])

    def explain(self, text: str, target: Target, samples: int) -> Explanation:
        """Explain now, and keep nothing."""
        with st.spinner(f"Explaining at {samples:,} samples"):
            from dac_core.explain.engines import explain_text

            return explain_text(self.study.classifier, text, [target], samples=samples)[0]


@cached(8)
def _decisions(study: StudyFolder, batch: str, policy: Policy) -> Triage:
    return triage(study.explorable(batch), policy)


@cached(8)
def _samples_by_row(store: ExplanationStore) -> pd.Series:
    return store.samples_by_row()


@cached(12)
def _top_words(store: ExplanationStore, task: str, kind: str) -> pd.DataFrame:
    return store.top_words(task, kind)


_containing = cached(32)(containing)
