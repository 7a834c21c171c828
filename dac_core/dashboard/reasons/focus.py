"""What the page is about: a task, a site, and either the held reports or the wrong answers; and their reasons."""

from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import cached_property

import pandas as pd
import streamlit as st

from dac_core.dashboard.common import selection
from dac_core.dashboard.common.pieces import plain
from dac_core.dashboard.common.view import View, cached
from dac_core.reasons.abstentions import ALL_SITES, Subject, browsing_sites, fullest_view
from dac_core.reasons.concepts import Concept
from dac_core.store.study import StudyFolder
from dac_core.triage.evaluation import headline_tasks
from dac_core.triage.outcomes import Triage
from dac_core.triage.policy import Policy
from dac_core.views.reasons import SUBJECT_NOUNS, report_reasons_html
from dac_core.views.words import counted
from dac_core.workflows.reasons import ReasonFinder, rows_needing_reasons

WAIT = "Finding the reasons"
_FIRST_PORTION, _LARGEST_PORTION = 64, 512
# Its errors are left unread: the page meets them again, and shows them.
_READER = ThreadPoolExecutor(max_workers=1, thread_name_prefix="reading-ahead")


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

    @cached_property
    def sampled(self) -> pd.Index:
        """``rows`` or, in a very large study, a random part of them."""
        return finder_of(self.view.study).affordable(self.view.batch, self.rows)

    @cached_property
    def untested(self) -> pd.Index:
        """Those of ``sampled`` whose reasons someone would have to wait for, in random order."""
        return finder_of(self.view.study).untested(self.view.batch, self.sampled)

    def reasons(self, rows: pd.Index) -> pd.DataFrame:
        """The ``reason_table`` of some of ``rows``."""
        view, wanted = self.view, rows.sort_values()
        basis = (self.subject, hash(tuple(wanted.tolist())), view.study.concepts.load())
        return _reasons(view.study, view.batch, view.policy, self.task, *basis, view.triaged, wanted)

    def label(self, code: str) -> str:
        return self.view.study.names.label(self.task, code)

    def list_reports(self, **filters: str) -> None:
        selection.list_reports(**{"task": self.task, "site": self.site, "outcome": self.subject} | filters)


@cached(16)
def _reasons(
    study: StudyFolder,
    batch: str,
    policy: Policy,
    task: str,
    subject: Subject,
    which_rows: int,
    concepts: tuple[Concept, ...],
    _triaged: Triage,
    _rows: pd.Index,
) -> pd.DataFrame:
    return finder_of(study).of_stored(batch, _triaged, {task: _rows}, subject)[task]


def all_reasons(focus: Focus) -> pd.DataFrame:
    """The reasons of ``focus.sampled``, however long they take, with a note on what that leaves out."""
    _say_if_sampled(focus)
    with st.spinner(WAIT, show_time=True):
        return focus.reasons(focus.sampled)


def shown_reasons(focus: Focus) -> pd.DataFrame:
    """The reasons that need no waiting for. The page must end with ``fill_in``."""
    _say_if_sampled(focus)
    ready, total = focus.sampled.difference(focus.untested), len(focus.sampled)
    if len(ready) < total:
        st.progress(len(ready) / total, f"Testing causes: {len(ready):,} of {total:,} reports so far, drawn at random")
    with st.spinner(WAIT):
        return focus.reasons(ready)


def fill_in(focus: Focus) -> None:
    """Test some more reports, and draw the page again, until none is left. A click is heard meanwhile."""
    if len(focus.untested):
        selection.publish_address()
        ready = focus.sampled.difference(focus.untested)
        focus.reasons(ready.union(focus.untested[: min(max(len(ready), _FIRST_PORTION), _LARGEST_PORTION)]))
        st.rerun()


def _say_if_sampled(focus: Focus) -> None:
    if len(focus.sampled) < len(focus.rows):
        part = f"{len(focus.sampled):,} of the {counted(len(focus.rows), SUBJECT_NOUNS[focus.subject])}"
        st.caption(f"Reasons are counted in a random {part}. `dac reasons` finds the rest.")


def opening_task(view: View) -> str:
    """The data item that costs most reviews. The sliders don't change it."""
    policy = view.saved_policy
    return str(view.decisions_under(policy).abstained[list(headline_tasks(policy))].sum().idxmax())


def choose_task_and_site(view: View) -> tuple[str, str]:
    task = selection.choose("Data item", "task", view.task_titles, default=opening_task(view))
    sites = [ALL_SITES, *sorted(set(browsing_sites(view.scored).unique()) - {""})]
    note = "As the registry coded it or, where it has not, as the model does."
    return task, selection.choose("Site", "site", {site: view.site_label(site) for site in sites}, help=note)


def choose_focus(view: View) -> Focus:
    with st.container(horizontal=True, vertical_alignment="bottom", gap="medium"):
        task, site = choose_task_and_site(view)
        wrong = selection.switch("Explain", "subject", {"abstained": "Held reports", "wrong": "Wrong answers"})
    return Focus(view, task, site, "wrong" if wrong == "wrong" else "abstained")


def count_sentence(focus: Focus) -> str:
    view, task, here = focus.view, plain(focus.task), focus.site_rows
    where = "all sites" if focus.site == ALL_SITES else plain(view.site_label(focus.site))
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


def show_report_reasons(
    study: StudyFolder,
    triaged: Triage,
    row: int,
    text: str,
    *,
    batch: str | None = None,
    tasks: tuple[str, ...],
    subject: Subject = "abstained",
) -> None:
    """A line for each of ``tasks`` that needs a reason; nothing if none does.

    With the report's ``batch``, its lab's other reports count as evidence too, and the work is kept in the study.
    """
    needing = {task: rows_needing_reasons(triaged, task, subject) for task in tasks or study.tasks}
    wanted = {task: pd.Index([row]) for task, rows in needing.items() if row in rows}
    if not wanted or triaged.set_aside[row]:
        return
    with st.spinner(WAIT):
        if batch:
            tables = finder_of(study).of_stored(batch, triaged, wanted, subject)
        else:
            tables = finder_of(study).of_texts(pd.Series({row: text}, dtype=str), triaged, wanted, subject)
    st.html(report_reasons_html({task: table.iloc[0] for task, table in tables.items()}, text, subject))


def read_ahead(view: View) -> None:
    """Get the page ready from the study's cache alone: opening a study starts no long work, and writes nothing."""
    if view.policy is view.saved_policy:
        _start_reading(view.study, view.batch, view)


@cached(8)
def _start_reading(study: StudyFolder, batch: str, _view: View) -> None:
    _READER.submit(_read, _view)


def _read(view: View) -> None:
    focus = Focus(view, opening_task(view), ALL_SITES)
    if focus.untested.empty:
        focus.reasons(focus.sampled)
        for kind in ("class", view.policy.doubt_output(focus.task)):
            view.top_words(focus.task, kind)
