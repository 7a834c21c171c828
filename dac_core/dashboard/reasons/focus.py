"""What the page is about: a task, a site, and either the held reports or the wrong answers; and their reasons."""

from dataclasses import dataclass
from functools import cached_property

import pandas as pd
import streamlit as st

from dac_core.dashboard.common import selection
from dac_core.dashboard.common.caching import cached
from dac_core.dashboard.common.pieces import list_reports, plain
from dac_core.dashboard.common.view import View
from dac_core.reasons.abstentions import ALL_SITES, Subject, browsing_sites, fullest_view
from dac_core.reasons.concepts import Concept
from dac_core.store.study import StudyFolder
from dac_core.triage.outcomes import Triage
from dac_core.triage.policy import Policy
from dac_core.views.reasons import SUBJECT_NOUNS
from dac_core.views.words import counted
from dac_core.workflows.reasons import ReasonFinder, rows_needing_reasons

WAIT = "Finding the reasons. The first time, this reads every report, and can take a minute."


@cached(4)
def finder_of(study: StudyFolder) -> ReasonFinder:
    return ReasonFinder(study)


@dataclass(frozen=True)
class Focus:
    view: View
    task: str
    site: str
    subject: Subject = "abstained"

    @cached_property
    def site_rows(self) -> pd.Index:
        sites = browsing_sites(self.view.scored)
        return sites.index if self.site == ALL_SITES else sites.index[sites == self.site]

    @cached_property
    def rows(self) -> pd.Index:
        """The reports that need a reason."""
        return rows_needing_reasons(self.view.triaged, self.task, self.subject).intersection(self.site_rows)

    def reasons(self) -> pd.DataFrame:
        """The ``reason_table`` of ``rows`` or, in a very large study, of a random part of them."""
        view = self.view
        rows = tuple(finder_of(view.study).affordable(view.batch, self.rows).tolist())
        return _reasons(
            view.study,
            view.batch,
            view.policy,
            self.task,
            self.subject,
            hash(rows),
            view.study.concepts.load(),
            view.triaged,
            rows,
        )

    def label(self, code: str) -> str:
        return self.view.study.names.label(self.task, code)

    def list_reports(self, **filters: str) -> None:
        list_reports(**{"task": self.task, "site": self.site, "outcome": self.subject} | filters)


@cached(16)
def _reasons(
    study: StudyFolder,
    batch: str,
    policy: Policy,
    task: str,
    subject: Subject,
    which_rows: int,
    concepts: tuple[Concept, ...],
    _decisions: Triage,
    _rows: tuple[int, ...],
) -> pd.DataFrame:
    return finder_of(study).of_stored(batch, _decisions, {task: pd.Index(_rows, dtype="int64")}, subject)[task]


def shown_reasons(focus: Focus) -> pd.DataFrame:
    """``focus.reasons``, with a note on what it leaves out."""
    with st.spinner(WAIT):
        table = focus.reasons()
    if len(table) < len(focus.rows):
        total = counted(len(focus.rows), SUBJECT_NOUNS[focus.subject])
        st.caption(f"Reasons are counted in a random {len(table):,} of the {total}. `dac reasons` finds the rest.")
    return table


@cached(8)
def opening_view(view: View) -> tuple[str, str]:
    """The task and site with most to see."""
    return fullest_view(view.triaged) or (view.study.tasks[0], ALL_SITES)


def choose_task_and_site(view: View) -> tuple[str, str]:
    task = selection.choose("Data item", "task", view.task_titles)
    sites = [ALL_SITES, *sorted(set(browsing_sites(view.scored).unique()) - {""})]
    note = "As the registry coded it or, where it has not, as the model does."
    return task, selection.choose("Site", "site", {site: view.site_label(site) for site in sites}, help=note)


def choose_focus(view: View) -> Focus:
    if not selection.recall("task"):
        task, site = opening_view(view)
        selection.remember(task=task, site=selection.recall("site", site))
    with st.container(horizontal=True, vertical_alignment="bottom", gap="medium"):
        task, site = choose_task_and_site(view)
        wrong = selection.switch("Explain", "subject", {"abstained": "Held reports", "wrong": "Wrong answers"})
    return Focus(view, task, site, "wrong" if wrong == "wrong" else "abstained")


def count_sentence(focus: Focus) -> str:
    view, task, here = focus.view, plain(focus.task), focus.site_rows
    where = f"{'all sites' if focus.site == ALL_SITES else plain(view.site_label(focus.site))}"
    if focus.subject == "wrong":
        answers = view.triaged.item_outcomes(focus.task).loc[here].isin(["correct", "wrong"]).sum()
        return f"At {where}, the model's {task} is wrong in **{len(focus.rows):,} of {counted(answers, 'answer')}**."
    return f"At {where}, the model abstains on {task} for **{len(focus.rows):,} of {counted(len(here), 'report')}**."


def say_none(focus: Focus) -> None:
    advice = "Stricter thresholds hold more." if focus.subject == "abstained" else "Only a coded report can show one."
    st.info(f"There is no {SUBJECT_NOUNS[focus.subject]} here. {advice}", icon=":material/info:")
    if focus.subject == "abstained":
        offer_fuller_view(focus)


def offer_fuller_view(focus: Focus) -> None:
    view = focus.view
    better = fullest_view(view.triaged, site=focus.site) or fullest_view(view.triaged)
    if better and better != (focus.task, focus.site):
        label = f"See {plain(better[0])} at {plain(view.site_label(better[1]))}, which has more"
        st.button(label, on_click=lambda: selection.remember(task=better[0], site=better[1]), type="primary")
