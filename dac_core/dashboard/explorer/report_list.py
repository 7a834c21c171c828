"""Finding a report: the explorer's filters, and a long list, a page at a time, with one report chosen."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
import streamlit as st

from dac_core.dashboard.common import selection
from dac_core.dashboard.common.pieces import download, plain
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
_PAGE = 50
_DESCENDING = "-"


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
    st.button("Clear the filters", on_click=lambda: selection.remember(**dict.fromkeys(selection.EXPLORER_FILTERS)))


def _rows_with_id(reports: pd.DataFrame, typed: str) -> pd.Index:
    """The reports whose report, patient or accession number is the one typed or, failing that, has it as a part."""
    wanted = typed.strip().casefold()
    ids = [reports[name].str.casefold() for name in ("report_id", "patient_id", "accession") if name in reports]
    exact = np.logical_or.reduce([column == wanted for column in ids])
    partly = np.logical_or.reduce([column.str.contains(wanted, regex=False) for column in ids])
    return reports[exact if exact.any() else partly].index


def choose_report(rows: pd.Index, listing: Callable[[pd.Index], pd.DataFrame], *, name: str = "report") -> int:
    """The row id of the chosen report, which is the first until another is clicked or stepped to.

    A click on a heading sorts all the rows, where the table's own sorting would reach only those that it holds.
    """
    order = selection.recall(f"{name}-order")
    sorted_by, descending = order.removeprefix(_DESCENDING), order.startswith(_DESCENDING)
    if sorted_by and sorted_by in listing(rows[:1]):
        cells = listing(rows).set_axis(rows).loc[:, [sorted_by]].iloc[:, 0]
        rows = cells.sort_values(ascending=not descending, kind="stable").index
    position = int((rows == selection.recall_number(name)).argmax())
    start = position - position % _PAGE
    page = rows[start : start + _PAGE]

    def choose(new_position: int) -> None:
        selection.remember(**{name: str(rows[new_position]), "explain": None})

    # The key follows the choice, since the table would otherwise keep its own.
    key = f"list-{name}-{hash((*page, position, order))}"

    def clicked() -> None:
        picked = st.session_state[key].selection
        if picked.columns:
            reversed_order = _DESCENDING + order if picked.columns[0] == order else picked.columns[0]
            selection.remember(**{f"{name}-order": reversed_order, name: None, "explain": None})
        elif offsets := [*(cell[0] for cell in picked.cells), *picked.rows]:
            choose(start + offsets[0])

    table = listing(page)
    # Left to itself, the table fits a column to its first few rows, and clips a longer name below them.
    longest = {title: max(map(len, [title, *table[title]])) for title in table.columns if table[title].dtype == "str"}
    columns: dict[str, Any] = {title: {"width": 24 + round(6.6 * length)} for title, length in longest.items()}
    columns["Confidence"] = st.column_config.NumberColumn(format="percent")
    columns[sorted_by] = columns.get(sorted_by, {}) | {"label": f"{sorted_by} {'↓' if descending else '↑'}"}
    st.dataframe(
        table,
        key=key,
        on_select=clicked,
        selection_mode=["single-row", "single-cell", "single-column"],
        selection_default={"selection": {"rows": [position - start]}},
        hide_index=True,
        height=min(len(page), 5) * 33 + 36,
        column_config=columns,
    )
    with st.container(horizontal=True, vertical_alignment="center"):
        steps = [("Previous", -1, "chevron_left"), ("Next", 1, "chevron_right")]
        if len(rows) > _PAGE:
            steps = [(f"Back {_PAGE}", -_PAGE, "first_page"), *steps, (f"Skip {_PAGE}", _PAGE, "last_page")]
        for label, step, icon in steps:
            target = min(max(position + step, 0), len(rows) - 1)
            st.button(label, on_click=choose, args=(target,), disabled=target == position, icon=f":material/{icon}:")
        st.caption(f"{position + 1:,} of {len(rows):,}")
        download(lambda: listing(rows), "reports", "Download the list")
    return int(rows[position])
