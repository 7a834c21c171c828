"""Is the nightly work going as it should?"""

import streamlit as st

from dac_core.dashboard import intake
from dac_core.dashboard.common.pieces import answer, lead_on
from dac_core.dashboard.common.selection import open_tab
from dac_core.dashboard.common.shell import current_view
from dac_core.dashboard.review.tabs import accuracy_panel
from dac_core.workflows.intake import intake_log
from dac_core.workflows.review import Review

study = current_view().study
log = intake_log(study)
answer(intake.headline(log))
intake.warnings(log)
if log.intakes:
    title, tab = open_tab("about", ["Nights", "Labs", "Audit"])
    with tab:
        if title == "Nights":
            intake.nights(study, log)
        elif title == "Labs":
            intake.labs(log)
        else:
            st.container().markdown(accuracy_panel(Review(study)))
intake.taking_in(study)

lead_on("review", "What is left for a person?")
