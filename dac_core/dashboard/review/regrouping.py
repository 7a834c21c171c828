"""Splitting the tumor at the desk, or merging it with another."""

import streamlit as st

from dac_core.dashboard.common.pieces import plain, showing_errors
from dac_core.dashboard.review.form import OpenTumor
from dac_core.dashboard.review.session import ReviewSession
from dac_core.views.review import report_text, tumor_text


@st.dialog("Split or merge", width="medium")
def split_or_merge(session: ReviewSession, opened: OpenTumor) -> None:
    """A dialog takes the keyboard. Every key has the token, so that no click can reach the next tumor."""
    tumor, token, names = opened.tumor, opened.screen.token, session.review.codebook.names
    with showing_errors():
        if len(tumor.reports) > 1:
            with st.form(f"review-split-{token}", border=False):
                st.markdown("**Reports that are of another tumor**")
                ticked = [
                    report.row
                    for report in tumor.reports
                    if st.checkbox(plain(report_text(report, tumor, names)), key=f"review-split-{token}-{report.row}")
                ]
                if st.form_submit_button("Split them off"):
                    session.split(opened, ticked)
                    st.rerun()
        typed = st.text_input(
            "**Merge with another tumor.** Two labs can know one patient by different ids.",
            key=f"review-merge-{token}",
            placeholder="Its report or patient id, and Enter",
        ).strip()
        found = session.review.find(typed) if typed else session.review.others_of_patient(tumor)
        others = [other for other in found if other.id != tumor.id]
        if typed and not others:
            st.caption(f"No other tumor has the id {plain(typed)}.")
        for other in others:
            title = plain(tumor_text(other, names, blind=tumor.is_blind))
            if st.button(f"Merge with {title}", key=f"review-merge-{token}-{other.shown.rows}"):
                session.merge(opened, other)
                st.rerun()
