"""Splitting the tumor at the desk, or merging it with another."""

from collections.abc import Sequence

import streamlit as st

from dac_core.dashboard.common.pieces import plain, showing_errors
from dac_core.dashboard.review.form import OpenTumor
from dac_core.dashboard.review.session import ReviewSession
from dac_core.registry.tumors import Tumor
from dac_core.views.review import tumor_text


def split_or_merge(session: ReviewSession, name: str, opened: OpenTumor, others: Sequence[Tumor]) -> None:
    """``others`` are the patient's other tumors. Every key has the token, so that no click can reach the next tumor."""
    tumor, token = opened.tumor, opened.token
    with st.popover("Split or merge", key=f"review-regroup-{token}"), showing_errors():
        st.caption("Reports are gathered by tumor id, or else by IARC's 2004 rules, not SEER's Solid Tumor Rules.")
        if len(tumor.reports) > 1:
            with st.form(f"review-split-{token}", border=False):
                st.markdown("**Reports that are of another tumor**")
                ticked = [
                    report.row
                    for report in tumor.reports
                    if st.checkbox(f"{plain(report.name)}, {report.status}", key=f"review-split-{token}-{report.row}")
                ]
                if st.form_submit_button("Split them off"):
                    session.split(name, tumor, ticked)
                    st.rerun()
        typed = st.text_input(
            "**Merge with another tumor**",
            key=f"review-merge-{token}",
            placeholder="Its report or patient id, and Enter",
            help="Two labs can know one patient by different ids.",
        ).strip()
        found = [other for other in session.review.find(typed) if other.id != tumor.id] if typed else others
        if typed and not found:
            st.caption(f"No other tumor has the id {plain(typed)}.")
        for other in found:
            title = plain(tumor_text(other, session.review.codebook.names, blind=tumor.is_blind))
            if st.button(f"Merge with {title}", key=f"review-merge-{token}-{other.shown.rows}"):
                session.merge(name, tumor, other)
                st.rerun()
