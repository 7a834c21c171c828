"""The audit's running accuracy."""

import streamlit as st

from dac_core.dashboard.common.pieces import download, plain
from dac_core.views.review import audit_sentence, audit_table
from dac_core.workflows.review import Review


def accuracy_panel(review: Review) -> str:
    """Gives the finding as a sentence, in Markdown."""
    audits = review.audits()
    if audits:
        st.dataframe(audit_table(audits), hide_index=True)
        download(audit_table(audits), "audit")
    if any(audit.unresolved for audit in audits.values()):
        st.warning(
            "Unresolved reports were skipped, undone, or wait for records or in a conflict. They may be the hard ones, "
            "so the interval counts them as wrong at its lower end, and as right at its upper end."
        )
    st.caption(
        "Only the random audit counts, one report a patient, and the reviewer is taken to be right. A report that was "
        "set aside is right if it is not reportable. The interval stays valid however often you look. Each model and "
        "policy has an audit of its own."
    )
    return audit_sentence(audits, plain)
