"""Choosing a batch's queue, or making one."""

import streamlit as st

from dac_core.dashboard.common import selection
from dac_core.dashboard.common.caching import cached
from dac_core.dashboard.common.controls import ask_number
from dac_core.dashboard.common.pieces import answer, plain, showing_errors
from dac_core.dashboard.common.view import View
from dac_core.review.queues import USUAL_AUDIT_SHARE, Queue
from dac_core.selective.policy import OWN_POLICY, decide
from dac_core.store.study import StudyFolder
from dac_core.views.review import local_time, policy_title
from dac_core.views.words import counted
from dac_core.workflows.review import Review, make_queue, queues_of


def chosen_review(view: View) -> Review | None:
    """The newest queue, until another is chosen."""
    queues = {queue.id: queue for queue in queues_of(view.study, view.batch)}
    if not queues:
        return None
    queue = queues.get(selection.recall("queue")) or next(iter(queues.values()))
    return _open_review(view.study, queue)


@cached(4)
def _open_review(study: StudyFolder, queue: Queue) -> Review:
    return Review(study, queue)


def first_queue(view: View) -> None:
    automatic = decide(view.scored, view.saved_policy).auto_coded
    answer(
        f"**{(~automatic).sum():,} of {counted(len(automatic), 'report')}** are held back under "
        f"{plain(policy_title(view.saved_policy.name))}. Make them a queue to start reviewing."
    )
    if view.saved_policy.name == OWN_POLICY:
        st.info("No policy is certified yet, so the automatic codes carry no guarantee. Certify one on Thresholds.")
    with st.container(width=560):
        _new_queue(view)


def queue_menu(view: View, review: Review) -> None:
    outdated = review.queue.policy != view.saved_policy.name
    title, icon = ("Queue: older policy", ":material/warning:") if outdated else ("Queue", None)
    menu = st.popover(title, icon=icon, key="review-queue-menu", on_change="rerun")
    if not menu.open:
        return
    with menu:
        queues = queues_of(view.study, view.batch)
        titles = {
            queue.id: f"{len(queues) - place}. {local_time(queue.created)}, {policy_title(queue.policy)}"
            for place, queue in enumerate(queues)
        }
        st.markdown(f"This queue was made under {plain(policy_title(review.queue.policy))}.")
        selection.choose("Queues of these reports", "queue", titles)
        st.markdown(f"**A new queue**, under {plain(policy_title(view.saved_policy.name))}")
        st.caption("Decisions that were made so far carry over, and so do worksheets. The audit starts again.")
        _new_queue(view)


def _new_queue(view: View) -> None:
    with st.form("review-new-queue", border=False):
        share = ask_number("Share of the automatically coded reports to audit, in %", USUAL_AUDIT_SHARE * 100, 0, 100)
        st.caption(
            "These are coded blind, at most one a patient, to estimate "
            "how accurate the automatic codes are. About as many held ones are blind too, so that nobody can "
            "tell which is which. A queue is fixed once it is made, and the sliders have no part in it."
        )
        if st.form_submit_button("Make the queue", type="primary") and share is not None:
            with showing_errors():
                selection.remember(queue=make_queue(view.study, view.batch, audit_share=share / 100).id, show=None)
                st.rerun()
