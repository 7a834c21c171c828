"""What is left for a person?"""

import streamlit as st

from dac_core.dashboard.common import selection
from dac_core.dashboard.common.pieces import answer, lead_on
from dac_core.dashboard.common.shell import current_view
from dac_core.dashboard.review.session import resume_session
from dac_core.dashboard.review.tabs import TABS, open_review, queue_menu
from dac_core.dashboard.thresholds.certifying import warn_of_drift

view = current_view()
warn_of_drift(view)
with st.container(horizontal=True, vertical_alignment="center"):
    top = st.container()
    reviewer = selection.type_in(
        "Your name", "reviewer", placeholder="Your name", label_visibility="collapsed", max_chars=80, width=160
    )
    session = resume_session(open_review(view.study), reviewer.strip())
    queue_menu(view)
title, tab = selection.open_tab("show", list(TABS))
with tab:
    sentence = TABS[title](session)
# Written last, so that it counts what the tab has just done.
answer(sentence, top)

lead_on("models", "Is this model better than the simple alternatives?")
