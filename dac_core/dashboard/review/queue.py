"""Choosing between the standing queue and that of the held-out reports, and putting a stored batch in one."""

import streamlit as st

from dac_core.dashboard.common import selection
from dac_core.dashboard.common.caching import cached
from dac_core.dashboard.common.controls import ask_number
from dac_core.dashboard.common.pieces import answer, plain, showing_errors
from dac_core.dashboard.common.view import View
from dac_core.registry.queues import USUAL_AUDIT_SHARE
from dac_core.registry.worksheets import HELD_OUT_QUEUE, STANDING_QUEUE
from dac_core.store.entering import queue_batch
from dac_core.store.manifest import TRAINING_BATCH
from dac_core.store.study import StudyFolder
from dac_core.triage.outcomes import triage
from dac_core.triage.policy import OWN_POLICY
from dac_core.views.review import policy_title
from dac_core.views.words import counted
from dac_core.workflows.review import Review

_TITLES = {STANDING_QUEUE: "The reports that were taken in", HELD_OUT_QUEUE: "The study's own held-out reports"}


def chosen_review(view: View) -> Review | None:
    """The standing queue, unless it is empty or the other is chosen."""
    reviews = _reviews(view.study)
    return reviews.get(selection.recall("queue")) or next(iter(reviews.values()), None)


def _reviews(study: StudyFolder) -> dict[str, Review]:
    reviews = {name: _open_review(study, name == HELD_OUT_QUEUE) for name in _TITLES}
    return {name: review for name, review in reviews.items() if review.counts("status")}


@cached(4)
def _open_review(study: StudyFolder, held_out: bool) -> Review:
    return Review(study, held_out=held_out)


def first_queue(view: View) -> None:
    automatic = triage(view.scored, view.saved_policy).auto_coded
    answer(
        f"**{(~automatic).sum():,} of {counted(len(automatic), 'report')}** are held back under "
        f"{plain(policy_title(view.saved_policy.name))}. Make them a queue to start reviewing."
    )
    st.caption(
        "Reports that come by an intake, or by Add a batch on the Data page, join the standing queue by themselves."
    )
    if view.saved_policy.name == OWN_POLICY:
        st.info("No policy is certified yet, so the automatic codes carry no guarantee. Certify one on Thresholds.")
    with st.container(width=560):
        _new_queue(view)


def queue_menu(view: View, review: Review) -> None:
    menu = st.popover(
        "Queue: held-out reports" if review.held_out else "Queue", key="review-queue-menu", on_change="rerun"
    )
    if not menu.open:
        return
    with menu:
        if len(reviews := _reviews(view.study)) > 1:
            selection.choose("Work on", "queue", {name: _TITLES[name] for name in reviews}, widget=st.radio)
        title, policy = view.study.batch(view.batch).title, policy_title(view.saved_policy.name)
        st.markdown(f"**Queue the sidebar's reports**, {plain(title)}, under {plain(policy)}")
        st.caption(
            "An intake queues its reports by itself, and they keep the codes of their night. Queuing them again codes "
            "them anew and draws a new audit. Decisions and worksheets carry over."
        )
        _new_queue(view)


def _new_queue(view: View) -> None:
    with st.form("review-new-queue", border=False):
        share = ask_number("Share of the automatically coded reports to audit, in %", USUAL_AUDIT_SHARE * 100, 0, 100)
        st.caption(
            "These are coded blind, at most one a patient, to estimate "
            "how accurate the automatic codes are. About as many held ones are blind too, so that nobody can "
            "tell which is which. The sliders have no part in it."
        )
        if st.form_submit_button("Make the queue", type="primary") and share is not None:
            with showing_errors():
                queue_batch(view.study, view.batch, audit_share=share / 100)
                selection.remember(queue=HELD_OUT_QUEUE if view.batch == TRAINING_BATCH else STANDING_QUEUE, show=None)
                st.rerun()
