"""How much can be coded automatically, and how accurately?"""

import streamlit as st

from dac_core.dashboard.common.pieces import lead_on
from dac_core.dashboard.common.shell import current_view
from dac_core.dashboard.overview import details, summary
from dac_core.dashboard.thresholds.policy_panel import warn_if_void
from dac_core.triage.evaluation import Evaluation
from dac_core.workflows.evaluate import unseen_splits

view = current_view()
evaluation = Evaluation.of(view.policy, unseen_splits(view.study, view.policy))

with st.container(horizontal=True, gap="large"):
    with st.container(gap="xsmall"):
        summary.headline(view, evaluation)
    corner = st.container(width="content")
warn_if_void(view)

left, right = st.columns([6, 5], gap="large")
with left:
    summary.curve(view, evaluation)
with right:
    summary.where_reports_go(view, evaluation)
summary.cards(evaluation)

details.paper_tables(evaluation)
details.training_history(view.study)
lead_on("thresholds", "What do I gain and lose by moving the line?")

# Last, so that the page stands while a report is made.
with corner:
    details.export_study(view)
