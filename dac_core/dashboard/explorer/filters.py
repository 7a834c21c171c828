"""The Report explorer's filters."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
import streamlit as st

from dac_core.dashboard.common import selection
from dac_core.dashboard.common.pieces import EXPLORER_FILTERS, plain
from dac_core.dashboard.common.view import View
from dac_core.dashboard.reasons.focus import Focus, all_reasons, choose_task_and_site
from dac_core.dashboard.reasons.words_panel import groups_on_screen
from dac_core.models.tokens import Vocabulary
from dac_core.reasons.causes.catalogue import REASONS, describe
from dac_core.reasons.keywords import GROUPS, Search, parse_search
from dac_core.views.flows import EVERY_REPORT, flow_of, rows_that_went
from dac_core.views.outcomes import OUTCOME_TITLES
from dac_core.views.words import task_title

_WORDS_HELP = 'Reports with words that start like all of these. Put an exact word or phrase in quotes: "lymph node".'
ANY = "all"


@dataclass(frozen=True)
class Found:
    task: str
    rows: pd.Index
    searches: list[Search]

    def spans(self, text: str, vocabulary: Vocabulary) -> list[tuple[int, int]]:
        return sorted(span for search in self.searches for span in search.spans(text, vocabulary))


def choose_reports(view: View) -> Found:
    first, second = st.container(horizontal=True), st.container(horizontal=True)
    with first:
        task, site = choose_task_and_site(view)
        outcome = selection.choose("Outcome", "outcome", {ANY: "Any"} | OUTCOME_TITLES)
        labs = view.scored.column("registry")
        lab = selection.choose("Lab", "registry", {ANY: "Any"} | {lab: lab for lab in sorted(labs.unique()) if lab})
    rows = Focus(view, task, site).site_rows
    for chosen, column in ((outcome, view.triaged.item_outcomes(task)), (lab, labs)):
        rows = rows if chosen == ANY else rows[column.loc[rows] == chosen]
    with second:
        rows = _of_reason(view, rows, task, site, outcome)
        searches = parse_search(selection.type_in("Words", "words", help=_WORDS_HELP), view.study.classifier.vocabulary)
        wanted = selection.type_in("Report or patient id", "id", help="Finds it whatever the other filters say.")
    if wanted.strip():
        return Found(task, _rows_with_id(view.scored.reports, wanted), searches)
    for search in searches:
        rows = rows[view.containing([search.phrase], unread_too=True, whole=search.whole).loc[rows, search.phrase]]
    return Found(task, _of_clicked_flow(view, _of_clicked_bar(view, rows, task, site, searches)), searches)


def _of_clicked_flow(view: View, rows: pd.Index) -> pd.Index:
    went = selection.recall("went")
    if not went or view.flowing is None:
        return rows
    whose, triaged = view.flowing
    with st.container(horizontal=True, vertical_alignment="center"):
        which = "" if went == EVERY_REPORT else f" under “{task_title(went)}” on the Overview"
        st.caption(plain(f"Only the {whose}{which}."), width="content")
        st.button("List the others too", on_click=lambda: selection.remember(went=None), type="tertiary")
    return rows[rows.isin(rows_that_went(flow_of(triaged), went))]


def _of_reason(view: View, rows: pd.Index, task: str, site: str, outcome: str) -> pd.Index:
    """A choice of reason, for the outcomes that have reasons."""
    if outcome not in ("abstained", "wrong"):
        return rows
    names = [*REASONS, *(concept.name for concept in view.study.concepts.load())]
    titles = {ANY: "Any"} | {name: describe(name).title for name in names}
    reason = selection.choose("Reason", "reason", titles, default=ANY)
    if reason == ANY:
        return rows
    table = all_reasons(Focus(view, task, site, "wrong" if outcome == "wrong" else "abstained"))
    return rows[rows.isin(table.index[table["reason"] == reason])]


def _of_clicked_bar(view: View, rows: pd.Index, task: str, site: str, searches: list[Search]) -> pd.Index:
    """The bar is remembered as its group, its side and its word, and holds until other words are typed."""
    group, side, words = [*selection.recall("bar").split(" ", 2), "", ""][:3]
    if group not in GROUPS or len(searches) != 1 or parse_search(words, view.study.classifier.vocabulary) != searches:
        return rows
    counted = getattr(groups_on_screen(view, task, site), group).leaning(searches[0], positive=side == "for")
    with st.container(horizontal=True, vertical_alignment="center"):
        what = "the answer" if group == "correct" else "doubt"
        st.caption(f"Only where “{plain(searches[0].phrase)}” counts {plain(side)} {what}.", width="content")
        st.button("List all that have the word", on_click=lambda: selection.remember(bar=None), type="tertiary")
    return rows[rows.isin(counted)]


def say_none_found() -> None:
    if selection.recall("id").strip():
        st.info(
            "No report here has that id. Reports that the model learned from, or that are kept for certifying, are "
            "not listed. An added batch is chosen in the sidebar."
        )
    else:
        st.info("Try another outcome or site, or fewer words.")
    st.button("Clear the filters", on_click=lambda: selection.remember(**dict.fromkeys(EXPLORER_FILTERS)))


def _rows_with_id(reports: pd.DataFrame, typed: str) -> pd.Index:
    """The reports whose report, patient or accession number is the one typed or, failing that, has it as a part."""
    wanted = typed.strip().casefold()
    ids = [reports[name].str.casefold() for name in ("report_id", "patient_id", "accession") if name in reports]
    exact = np.logical_or.reduce([column == wanted for column in ids])
    partly = np.logical_or.reduce([column.str.contains(wanted, regex=False) for column in ids])
    return reports[exact if exact.any() else partly].index
