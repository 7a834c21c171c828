"""Is this model better than the simple alternatives?"""

import streamlit as st

from dac_core.dashboard.common.pieces import answer, lead_on, plain
from dac_core.dashboard.common.shell import current_view
from dac_core.dashboard.models.opening import ask_for_folder, close_folder_button, open_own, open_typed
from dac_core.dashboard.models.results import choose_focus, headline, show_making, show_tabs
from dac_core.dashboard.models.starting import job_notice, left_to_train, start_form
from dac_core.views.comparison import in_sentence
from dac_core.views.words import listed

view = current_view()
study = view.study

top, beside = st.columns([4, 1], vertical_alignment="center")
with beside.container(horizontal_alignment="right"):
    typed = ask_for_folder()

if typed:
    with st.container(horizontal=True, vertical_alignment="center"):
        st.markdown(f"Showing the folder {plain(typed)}", width="content")
        close_folder_button()
    comparison, running = open_typed(typed), False
    if lacking := [in_sentence(model) for model in comparison.unfinished]:
        st.info(f"Not finished: {listed(lacking)}. If `dac compare` has stopped, run it again to carry on.")
else:
    running = job_notice(study)
    comparison = open_own(study)

if not comparison.tables.splits:
    with top:
        answer("This study has no labelled test or external reports, so there is nothing to judge models on.")
    st.info("Train it again with some reports marked as test, or open a folder that `dac compare` made.")
elif typed or len(comparison.models) > 1:
    focus = choose_focus(view, comparison, of_open_study=not typed)
    with top:
        answer(headline(focus))
    show_tabs(focus)
    if not typed and not running and (offered := left_to_train(study, comparison.models)):
        with st.expander("Add models", expanded=bool(comparison.unfinished)):
            start_form(study, offered, "Add to the comparison")
    if comparison.plan:
        show_making(comparison.plan)
elif running:
    with top:
        answer("The comparison has no results yet.")
else:
    with top:
        answer("This study's model has not been compared with the simple alternatives yet.")
    st.markdown(
        "A network is worth its trouble only if it beats simpler models on your reports. A comparison trains them on "
        "the same reports as this study's model, and judges all on the same test reports. It runs on this computer, "
        "in the background. It changes nothing about your model, and leaves the calibration reports unread."
    )
    start_form(study, left_to_train(study, ()), "Run the comparison")

lead_on("data", "How do I use my own reports?")
