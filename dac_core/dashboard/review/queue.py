"""Opening the queue, and putting a stored batch in it."""

import streamlit as st

from dac_core.dashboard.common.caching import cached
from dac_core.dashboard.common.controls import ask_number
from dac_core.dashboard.common.pieces import plain, showing_errors
from dac_core.dashboard.common.view import View
from dac_core.registry.received import USUAL_AUDIT_SHARE
from dac_core.store.entering import queue_batch
from dac_core.store.manifest import TRAINING_BATCH
from dac_core.store.study import StudyFolder
from dac_core.views.review import policy_title
from dac_core.workflows.review import Review


@cached(4)
def open_review(study: StudyFolder) -> Review:
    return Review(study)


def queue_menu(view: View) -> None:
    """Only an added batch can be queued."""
    if view.batch == TRAINING_BATCH:
        return
    title, policy = view.study.batch(view.batch).title, policy_title(view.saved_policy.name)
    with st.popover("Queue"), st.form("review-new-queue", border=False):
        st.markdown(f"**Queue the sidebar's reports**, {plain(title)}, under {plain(policy)}")
        st.caption(
            "An intake queues its reports by itself, and they keep the codes of their night. Queuing them again codes "
            "them anew and draws a new audit. Decisions and worksheets carry over. The sliders have no part in it."
        )
        share = ask_number("Share of the automatically coded reports to audit, in %", USUAL_AUDIT_SHARE * 100, 0, 100)
        if st.form_submit_button("Make the queue", type="primary") and share is not None:
            with showing_errors():
                queue_batch(view.study, view.batch, audit_share=share / 100)
                st.rerun()
