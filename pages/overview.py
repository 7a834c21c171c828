"""How much can be coded automatically, and how accurately?"""

import streamlit as st

from dac_core.dashboard.common.pieces import lead_on
from dac_core.dashboard.common.shell import current_view
from dac_core.dashboard.overview import details, summary
from dac_core.dashboard.thresholds.policy_panel import warn_if_void

view = current_view()

with st.container(horizontal=True, gap="large"):
    with st.container(gap="xsmall"):
        summary.headline(view)
    corner = st.container(width="content")
warn_if_void(view)

summary.where_reports_go(view)
left, right = st.columns(2, gap="large")
with left:
    summary.curve(view)
with right:
    summary.cards(view.evaluation)

details.paper_tables(view.evaluation)
details.training_history(view.study)
lead_on("thresholds", "What do I gain and lose by moving the line?")

# Last, so that the page stands while a report is made.
with corner:
    details.export_study(view)
