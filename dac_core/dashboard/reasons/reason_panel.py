"""Reasons by site, and one reason in detail."""

from functools import partial
from typing import Any

import pandas as pd
import streamlit as st

from dac_core.dashboard.common import selection
from dac_core.dashboard.common.caching import cached
from dac_core.dashboard.common.pieces import clickable, download, list_reports, plain
from dac_core.dashboard.common.view import View
from dac_core.dashboard.reasons.keyword_panel import offer_fuller_view
from dac_core.reasons.abstentions import ALL_SITES, Subject, browsing_sites, fullest_view
from dac_core.reasons.concepts import UNEXPLAINED, Concept
from dac_core.reasons.grouping import (
    find_reasons,
    reason_shares,
    reason_words,
    reasons_by_site,
    rival_codes,
    typical_passages,
)
from dac_core.reasons.groups import Grouping
from dac_core.views.reasons import SUBJECT_NOUNS, passages_html, reasons_heat_map, rivals_table, shares_chart, word_tags
from dac_core.views.words import counted

ANY_REASON = "*"

_SITES_AT_FIRST = 16


def choose_task_and_site(view: View) -> tuple[str, str]:
    task = selection.choose("Data item", "task", view.task_titles)
    sites = [ALL_SITES, *sorted(set(browsing_sites(view.scored).unique()) - {""})]
    note = "As the registry coded it or, where it has not, as the model does."
    return task, selection.choose("Site", "site", {site: view.site_label(site) for site in sites}, help=note)


@cached(8)
def first_task(view: View) -> str:
    """The task that the page opens on: the one with most to test."""
    fullest = fullest_view(view.decisions)
    return fullest[0] if fullest else view.study.tasks[0]


def grouping_of(view: View, task: str, subject: Subject) -> Grouping:
    return _grouping(view, task, subject, view.study.concepts.load())


@cached(16)
def _grouping(view: View, task: str, subject: Subject, concepts: tuple[Concept, ...]) -> Grouping:
    explained = view.explained.index
    return find_reasons(view.study, view.decisions, view.top_words, explained, concepts, task=task, subject=subject)


def filter_by_reason(view: View, rows: pd.Index, task: str, outcome: str) -> pd.Index:
    """A choice of reason, for the outcomes that have reasons."""
    if outcome not in SUBJECT_NOUNS:
        return rows
    grouping = grouping_of(view, task, "wrong" if outcome == "wrong" else "abstained")
    reasons = {ANY_REASON: "Any"} | {name: name for name in grouping.reasons.cat.categories}
    reason = selection.choose("Reason", "reason", reasons)
    return rows if reason == ANY_REASON else rows[rows.isin(grouping.rows(reason))]


def note_missing(view: View, members: pd.Index, task: str, site: str, subject: Subject) -> None:
    """Say so if the view has no abstentions or errors, or if some of them await their explanations."""
    noun, explained = SUBJECT_NOUNS[subject], int(members.isin(view.explained.index).sum())
    if members.empty:
        advice = "Stricter thresholds give more." if subject == "abstained" else "Only labelled reports can show one."
        st.info(f"There is no {noun} here. {advice} Or try another task or site.", icon=":material/info:")
        if subject == "abstained":
            offer_fuller_view(view, task, site)
    elif not explained:
        st.info(f"No {noun} here is explained yet. The sidebar starts that, and shows its progress.")
    elif explained < len(members):
        st.caption(f"From the {explained:,} of {counted(len(members), noun)} that are explained so far.")


def show_heat_map(view: View, grouping: Grouping, site: str, subject: Subject) -> None:
    noun = SUBJECT_NOUNS[subject]
    st.caption(
        f"Each {noun} counts once, under the reason that its explanation points to. More colour is more of the "
        f"site's {noun}s. A reason in quotes was found from the explanations. **Click a cell** for its statistics."
    )
    by_site = reasons_by_site(grouping, view.scored)
    sites = by_site["site"].unique()
    chart = st.container()
    with st.container(horizontal=True, vertical_alignment="center"):
        whole = len(sites) <= _SITES_AT_FIRST or selection.toggle(f"Show all {len(sites) - 1} sites", "every-site")
        download(by_site, "reasons-by-site")
    shown = by_site if whole else by_site[by_site["site"].isin([*sites[:_SITES_AT_FIRST], site])]
    ink = "#fafafa" if st.context.theme.type == "dark" else "#31333f"

    def open_cell(picked: dict[str, Any]) -> None:
        selection.remember(site=picked["site"], reason=picked["reason"], view="reason")

    with chart:
        heat_map = reasons_heat_map(shown, view.site_label, subject=subject, chosen=site, ink=ink)
        clickable(heat_map, "reasons-map", open_cell)


def show_reasons(view: View, grouping: Grouping, task: str, site: str, subject: Subject) -> None:
    """``grouping`` holds the site's reports alone."""
    shares = reason_shares(grouping)
    shown = shares[(shares["reports"] > 0) | shares["reason"].isin([UNEXPLAINED, selection.recall("reason")])]
    left, right = st.columns([2, 3], gap="large")
    with left:
        reason = selection.choose("Reason", "reason", {name: name for name in shown["reason"]})
        chart = shares_chart(shown, subject=subject, chosen=reason)
        clickable(chart, "shares-chart", lambda picked: selection.remember(reason=picked["reason"]))
        download(shares, "reasons")
    with right:
        _show_reason(view, grouping, reason, task, site, subject)


def _show_reason(view: View, grouping: Grouping, reason: str, task: str, site: str, subject: Subject) -> None:
    rows, noun = grouping.rows(reason), SUBJECT_NOUNS[subject]
    st.header(f"{plain(reason)}: {len(rows):,} of {counted(len(grouping.reasons), noun)}", anchor=False)
    if rows.empty:
        st.info(f"No {noun} here has this reason. Choose another reason{'' if site == ALL_SITES else ' or site'}.")
        return
    if reason == UNEXPLAINED:
        st.caption("Their explanations point to no named reason, and to no word that leads many others.")
    st.html(word_tags(reason_words(grouping, reason).head(8), subject=subject))
    if st.button(f"List {counted(len(rows), 'report')}", type="primary", icon=":material/manage_search:"):
        list_reports(task=task, site=site, outcome=subject, reason=reason)
    rivals = rival_codes(view.study, view.batch, view.scored, rows, task=task, subject=subject)
    st.html(rivals_table(rivals.head(4), len(rows), partial(view.study.names.label, task), subject=subject))
    download(rivals, "rival-codes", "Download all the pairs")
    st.subheader("How some of them begin" if reason == UNEXPLAINED else "Typical passages", anchor=False)
    passages = typical_passages(view.study, view.batch, grouping, reason)
    st.html(passages_html(passages, view.scored.reports["report_id"], subject=subject))
