"""What do I gain and lose by moving the line?"""

import streamlit as st

from dac_core.dashboard.common.controls import open_tab
from dac_core.dashboard.common.pieces import answer, lead_on
from dac_core.dashboard.common.shell import current_view
from dac_core.dashboard.thresholds.certify_tab import certify_tab
from dac_core.dashboard.thresholds.drift_tab import drift_tab, warn_of_drift
from dac_core.dashboard.thresholds.explore_tab import explore_tab
from dac_core.dashboard.thresholds.failures_tab import failures_tab
from dac_core.dashboard.thresholds.policy_panel import warn_if_void
from dac_core.dashboard.thresholds.rules_tab import rules_tab

TABS = {
    "Explore": explore_tab,
    "Certify": certify_tab,
    "Where it fails": failures_tab,
    "Drift": drift_tab,
    "Diagnosis rules": rules_tab,
}

view = current_view()
top = st.container()
title, tab = open_tab("tab", list(TABS))
with tab:
    sentence = TABS[title](view)
with top:
    answer(sentence)
    warn_if_void(view)
    if title != "Drift":
        warn_of_drift(view)
lead_on("reasons", "Why does it abstain on this cancer site?")
