"""Is the nightly work going as it should?"""

import streamlit as st

from dac_core.dashboard.common.controls import open_tab
from dac_core.dashboard.common.pieces import answer, lead_on
from dac_core.dashboard.common.shell import current_view
from dac_core.dashboard.intake import panels
from dac_core.dashboard.review.accuracy import accuracy_panel
from dac_core.workflows.intake import intake_log
from dac_core.workflows.review import Review

study = current_view().study
log = intake_log(study)
answer(panels.headline(log))
panels.warnings(log)
if log.intakes:
    title, tab = open_tab("about", ["Nights", "Labs", "Audit"])
    with tab:
        if title == "Nights":
            panels.nights(study, log)
        elif title == "Labs":
            panels.labs(log)
        else:
            top = st.container()
            top.markdown(accuracy_panel(Review(study)))
panels.taking_in(study)

lead_on("review", "What is left for a person?")
