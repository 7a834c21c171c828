"""The words that masking confirms."""

from typing import Any

import streamlit as st

from dac_core.dashboard.common import selection
from dac_core.dashboard.common.caching import cached
from dac_core.dashboard.common.pieces import clickable, download, list_reports, plain
from dac_core.dashboard.common.view import View
from dac_core.dashboard.reasons.focus import Focus, say_none
from dac_core.reasons.abstentions import ALL_SITES, Subject
from dac_core.reasons.confirmation import FEWEST_PATIENTS
from dac_core.reasons.discovery import Direction, Discovery
from dac_core.views.discovery import (
    CHANGE_TITLES,
    DIRECTION_TITLES,
    METHOD,
    discovery_summary,
    effects_chart,
    effects_table,
    tested_terms,
)
from dac_core.views.words import counted, listed
from dac_core.workflows.keywords import discover_words

_TERMS_IN_A_CHART = 14
_OUTCOMES = {"for": "abstained", "against": "correct", "misleads": "wrong"}
_GROUPS = {"for": "abstained on", "against": "answered", "misleads": "coded wrongly"}


@cached(32, spinner="Masking words in the reports")
def _discovery(view: View, task: str, site: str, subject: Subject) -> Discovery:
    return discover_words(view.study, view.batch, view.triaged, view.top_words, task=task, site=site, subject=subject)


def show_discovery(focus: Focus) -> str:
    """Gives a sentence for the top of the page."""
    task, site = focus.task, focus.site
    if focus.rows.empty:
        say_none(focus)
        return ""
    if not focus.rows.isin(focus.view.explained.index).any():
        st.info("No report here is explained yet. The sidebar starts that, and shows its progress.")
        return ""
    discovery = _discovery(focus.view, task, site, focus.subject)
    st.caption(
        "Grey is how far control words move the score. A faint term is not confirmed. **Click a dot** for its reports."
    )
    directions = list(discovery.confirming)
    for column, direction in zip(st.columns(2, gap="large"), directions, strict=False):
        with column:
            _show_direction(discovery, direction, task, site)
    st.caption(METHOD)
    download(discovery.terms, "discovered-terms", "Download all the terms")
    return discovery_summary(discovery, lambda term: f"**“{plain(term)}”**")


def _show_direction(discovery: Discovery, direction: Direction, task: str, site: str) -> None:
    st.header(DIRECTION_TITLES[direction], anchor=False)
    tested = tested_terms(discovery, direction)
    st.caption(
        f"{len(discovery.confirmed(direction))} of {counted(len(tested), 'term')} confirmed. Of the patients "
        f"{_GROUPS[direction]}, {discovery.proposing[direction]:,} proposed them and "
        f"{discovery.confirming[direction]:,} others tested them. "
        f"Beside each term: the reports that are {CHANGE_TITLES[direction].lower()}."
    )
    if tested.empty:
        st.info("Too few patients to test a term here." + ("" if site == ALL_SITES else " Try all sites."))
        if site != ALL_SITES:
            st.button("See all sites", key=f"all-{direction}", on_click=lambda: selection.remember(site=ALL_SITES))
    else:

        def open_reports(picked: dict[str, Any]) -> None:
            list_reports(task=task, site=site, outcome=_OUTCOMES[direction], words=f'"{picked["term"]}"')

        clickable(effects_chart(tested.head(_TERMS_IN_A_CHART), direction), f"effects-{direction}", open_reports)
        with st.expander("The figures"):
            st.html(effects_table(tested, direction))
    terms = discovery.terms[discovery.terms["direction"] == direction]
    if rare := [f"“{plain(term)}”" for term in terms["term"][terms["patients"] < FEWEST_PATIENTS].head(8)]:
        st.caption(f"Proposed, but in too few of the other patients to test: {listed(rare)}.")
