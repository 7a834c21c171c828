"""What do I gain and lose by moving the line?"""

import streamlit as st

from dac_core.dashboard.common.pieces import answer, lead_on
from dac_core.dashboard.common.selection import open_tab
from dac_core.dashboard.common.shell import current_view
from dac_core.dashboard.thresholds.certifying import certify_tab, drift_tab, rules_tab, warn_if_void, warn_of_drift
from dac_core.dashboard.thresholds.measuring import explore_tab, failures_tab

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
