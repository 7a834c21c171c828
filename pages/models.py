"""Is this model better than the alternatives, and should another take its place?"""

import streamlit as st

from dac_core.dashboard.common import selection
from dac_core.dashboard.common.pieces import lead_on
from dac_core.dashboard.common.shell import current_view
from dac_core.dashboard.models import ask_for_folder, show_folder, show_models, show_own_comparison

study = current_view().study

top = st.container()
with st.container(horizontal=True, horizontal_alignment="distribute"):
    parts = {"compare": "Compare models", "change": "Retrain or switch"}
    part = selection.switch("Part", "part", parts, label_visibility="collapsed")
    typed = ask_for_folder() if part == "compare" else ""

if part == "change":
    show_models(study, top)
elif typed:
    show_folder(typed, study.names, top)
else:
    show_own_comparison(study, top)

lead_on("data", "How do I use my own reports?")
