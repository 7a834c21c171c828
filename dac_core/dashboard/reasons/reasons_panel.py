"""A site's reasons, ranked by the reviews that they cost, each with an example and what to do."""

import pandas as pd
import streamlit as st

from dac_core.dashboard.common import selection
from dac_core.dashboard.common.pieces import clickable, download, go_to, plain
from dac_core.dashboard.reasons.concept_editor import offer_editing
from dac_core.dashboard.reasons.focus import Focus, say_none, shown_reasons
from dac_core.reasons.causes import catalogue
from dac_core.reasons.causes.shares import example_of, reason_shares
from dac_core.views.reasons import codes_sentence, evidence_html, reasons_summary, shares_chart
from dac_core.views.words import counted
from dac_core.workflows.reasons import reason_listing

# The view that helps with a reason's action.
_NEXT_VIEWS = {
    catalogue.RIVAL_CODES: ("disagreements", "See the disagreements"),
    catalogue.RARE_CODE: ("label", "See what to label"),
    catalogue.UNFAMILIAR_WORDING: ("labs", "See which labs"),
    catalogue.DAMAGED_TEXT: ("labs", "See which labs"),
}


def show_reasons(focus: Focus) -> str:
    """Gives a sentence for the top of the page."""
    if focus.rows.empty:
        say_none(focus)
        if focus.subject == "abstained":
            st.button("Look at its least confident reports", on_click=lambda: selection.remember(view="keywords"))
        offer_editing(focus.view.study)
        return ""
    view, table = focus.view, shown_reasons(focus)
    shares = reason_shares(table)
    clickable(
        shares_chart(shares, focus.subject), "reasons-chart", lambda bar: focus.list_reports(reason=bar["reason"])
    )
    if focus.task not in view.policy.tasks and focus.subject == "abstained":
        st.caption(f"The policy in force doesn't ask for {plain(focus.task)}, so this alone sends no report to review.")
    by_reason = {reason: table[table["reason"] == reason] for reason in shares["reason"]}
    examples = {reason: example_of(reports) for reason, reports in by_reason.items()}
    texts = view.study.texts(view.batch, list(examples.values()))
    for reason, row in examples.items():
        _show_reason(focus, by_reason[reason], row, texts[row])
    with st.container(horizontal=True):
        download(lambda: reason_listing(view.triaged, focus.task, table), "reasons", "Download each report's reason")
        offer_editing(view.study)
    return reasons_summary(shares, lambda title: f"**{plain(title)}**")


def _show_reason(focus: Focus, reports: pd.DataFrame, example: int, text: str) -> None:
    reason = str(reports["reason"].iloc[0])
    described = catalogue.describe(reason)
    about, shown = st.container(border=True).columns([2, 3], gap="medium")
    with about:
        st.subheader(f"{plain(described.title)}: {len(reports):,}", anchor=False)
        st.markdown(f"{plain(described.meaning)} {plain(codes_sentence(reports, focus.label))}")
        if action := reports["action"].mode()[0]:
            st.markdown(f"**What to do:** {plain(action)}.")
        with st.container(horizontal=True, gap="small"):
            if st.button(f"List {counted(len(reports), 'report')}", key=f"list-{reason}"):
                focus.list_reports(reason=reason)
            if reason in _NEXT_VIEWS:
                name, label = _NEXT_VIEWS[reason]
                st.button(label, key=f"next-{reason}", on_click=selection.remember, kwargs={"view": name})
            elif reason == catalogue.CAUTIOUS and st.button("Open Thresholds"):
                go_to("thresholds")
    with shown:
        st.caption(f"For example, report {plain(focus.view.scored.reports.at[example, 'report_id'])}")
        st.html(evidence_html(reports.loc[[example]].iloc[0], text))
