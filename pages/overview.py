"""How much can be coded automatically, and how accurately?"""

import streamlit as st

from dac_core.dashboard import overview
from dac_core.dashboard.common.pieces import lead_on
from dac_core.dashboard.common.shell import current_view
from dac_core.dashboard.thresholds.certifying import warn_if_void

view = current_view()

with st.container(horizontal=True, gap="large"):
    with st.container(gap="xsmall"):
        overview.headline(view)
    corner = st.container(width="content")
warn_if_void(view)

overview.where_reports_go(view)
left, right = st.columns(2, gap="large")
with left:
    overview.curve(view)
with right:
    overview.cards(view.evaluation)

overview.paper_tables(view.evaluation)
overview.training_history(view.study)
lead_on("thresholds", "What do I gain and lose by moving the line?")

# Last, so that the page stands while a report is made.
with corner:
    overview.export_study(view)
