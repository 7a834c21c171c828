"""The part of the Models page that sets models side by side."""

import streamlit as st
from streamlit.delta_generator import DeltaGenerator

from dac_core.dashboard.common.pieces import answer, plain
from dac_core.dashboard.common.view import View
from dac_core.dashboard.models.opening import close_folder_button, open_own, open_typed
from dac_core.dashboard.models.results import choose_focus, headline, show_making, show_tabs
from dac_core.dashboard.models.starting import comparison_job, job_notice, left_to_train, start_form
from dac_core.views.advice import NO_TEST_REPORTS
from dac_core.views.comparison import in_sentence
from dac_core.views.words import listed
from dac_core.workflows.compare.opening import OpenComparison


def show_folder(view: View, typed: str, top: DeltaGenerator) -> None:
    with st.container(horizontal=True, vertical_alignment="center"):
        st.markdown(f"Showing the folder {plain(typed)}", width="content")
        close_folder_button()
    comparison = open_typed(typed)
    if lacking := [in_sentence(model) for model in comparison.unfinished]:
        st.info(f"Not finished: {listed(lacking)}. If `dac compare` has stopped, run it again to carry on.")
    _show_results(view, comparison, top, of_open_study=False)


def show_own_comparison(view: View, top: DeltaGenerator) -> None:
    study = view.study
    running, comparison = job_notice(comparison_job(study), "alternatives"), open_own(study)
    offered = left_to_train(study, comparison.models)
    if not comparison.tables.splits:
        with top:
            answer("This study has no labelled test reports, so there is nothing to judge models on.")
        st.info(NO_TEST_REPORTS)
    elif len(comparison.models) > 1:
        _show_results(view, comparison, top, of_open_study=True)
        if offered and not running:
            with st.expander("Add models", expanded=bool(comparison.unfinished)):
                start_form(study, offered, "Add to the comparison")
    elif running:
        with top:
            answer("The comparison has no results yet.")
    else:
        with top:
            answer("This study's model has not been compared with the simple alternatives yet.")
        st.markdown(
            "A network is worth its trouble only if it beats simpler models on your reports. A comparison trains them "
            "on the same reports as this study's model, and judges all on the same test reports. It runs on this "
            "computer, in the background, and changes nothing about your model or its policy."
        )
        start_form(study, offered, "Run the comparison")


def _show_results(view: View, comparison: OpenComparison, top: DeltaGenerator, *, of_open_study: bool) -> None:
    focus = choose_focus(view, comparison, of_open_study=of_open_study)
    with top:
        answer(headline(focus))
    show_tabs(focus)
    if comparison.plan:
        show_making(comparison.plan)
