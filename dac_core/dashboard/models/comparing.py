"""The part of the Models page that sets models side by side."""

from pathlib import Path

import streamlit as st
from streamlit.delta_generator import DeltaGenerator

from dac_core.dashboard.common import selection
from dac_core.dashboard.common.caching import cached
from dac_core.dashboard.common.controls import open_tab
from dac_core.dashboard.common.pieces import answer, plain, showing_errors
from dac_core.dashboard.data.sources import typed_path
from dac_core.dashboard.models import tabs
from dac_core.dashboard.models.changing import OPEN_FOLDER, close_folder, job_notice
from dac_core.jobs.job import ComparisonRequest, Job
from dac_core.models.contenders import CONTENDERS, check_models, default_pair
from dac_core.reports.names import CodeNames
from dac_core.selective.paired import changes
from dac_core.store.comparisons import ComparisonFolder
from dac_core.store.study import StudyFolder
from dac_core.views.comparison import SPLIT_TITLES, model_title, verdict
from dac_core.views.overview import NO_TEST_REPORTS
from dac_core.views.words import task_title
from dac_core.workflows.compare.opening import Comparison, alternatives_of, open_folder, open_study_comparison

_USUAL = ("svm", "linear", "multitask")
_TABS = {
    "Scores": tabs.scores_tab,
    "Fixed and broken": tabs.changes_tab,
    "Confusions": tabs.confusion_tab,
    "Does abstaining help?": tabs.abstention_tab,
}


def ask_for_folder() -> str:
    """The path stays out of the URL, so that no link can make the dashboard open a folder.

    It is taken from the field only when that is submitted: a closed popover's field sends its old text with any click.
    """
    with st.popover("Open a comparison", icon=":material/folder_open:"), st.form("open-comparison", border=False):
        typed = st.text_input("A folder that `dac compare` made", placeholder="Type or paste its path")
        if st.form_submit_button("Open"):
            selection.belongings(selection.MODEL)[OPEN_FOLDER] = typed.strip()
    return str(selection.belongings(selection.MODEL).get(OPEN_FOLDER, ""))


def show_folder(typed: str, names: CodeNames, top: DeltaGenerator) -> None:
    with st.container(horizontal=True, vertical_alignment="center"):
        st.markdown(f"Showing the folder {plain(typed)}", width="content")
        st.button("Return to this study's comparison", on_click=close_folder)
    folder = ComparisonFolder(typed_path(typed))
    comparison = _open(folder.path, folder.stamp)
    if unfinished := [model for model in folder.plan().models if model in CONTENDERS.keys() - comparison.scores]:
        st.info(f"Not finished: {', '.join(unfinished)}. If `dac compare` has stopped, run it again to carry on.")
    _show_results(comparison, names, top)


def show_own_comparison(study: StudyFolder, top: DeltaGenerator) -> None:
    job = Job(alternatives_of(study).path)
    running, comparison = job_notice(job, "alternatives"), _open(study, alternatives_of(study).stamp)
    if not comparison.splits:
        top.info(NO_TEST_REPORTS)
        return
    _show_results(comparison, study.names, top)
    # An abstaining network is not offered where it would only repeat the study's own.
    repeated = ["dac"] if study.model.settings.get("abstain", True) else []
    offered = [model for model in CONTENDERS if model not in (*comparison.scores, *repeated)]
    if offered and not running:
        with st.expander("Train alternatives", expanded=len(comparison.scores) == 1), st.form("compare", border=False):
            st.markdown(
                "They learn from the same reports, in the background. Your model and its policy stay as they are."
            )
            chosen = [one for one in offered if st.checkbox("**{}.** {}".format(*CONTENDERS[one]), one in _USUAL)]
            if st.form_submit_button("Run the comparison", type="primary", icon=":material/play_arrow:"):
                with showing_errors():
                    check_models(chosen)
                    job.start_beside(
                        ComparisonRequest(study=study.path, study_model=study.model.name, models=tuple(chosen))
                    )
                    st.rerun()


@cached(2, spinner="Reading the models' scores")
def _open(source: StudyFolder | Path, stamp: tuple[int, ...]) -> Comparison:
    return open_folder(source) if isinstance(source, Path) else open_study_comparison(source)


def _show_results(comparison: Comparison, names: CodeNames, top: DeltaGenerator) -> None:
    titles, splits = {model: model_title(model) for model in comparison.scores}, comparison.splits
    subject, reference = default_pair(list(titles))
    if list(titles) == [subject] and subject not in CONTENDERS:
        with top:
            answer(
                "This study's model has not been compared with simpler ones yet. It is worth having if it beats them."
            )
        return
    with st.container(horizontal=True):
        subject = selection.choose("Model", "model", titles, default=subject)
        others = {model: title for model, title in titles.items() if model != subject} or titles
        reference = selection.choose(
            "Compared with", "against", others, default=reference if reference in others else None
        )
        split = selection.choose("Judged on", "split", {name: SPLIT_TITLES[name] for name in splits})
        task = selection.choose("Data item", "task", {task: task_title(task) for task in splits[split]})
    signs = {
        other: {plain(one): changes(comparison.paired(subject, other, [one], split)).sign for one in splits[split]}
        for other in titles.keys() - {subject}
    }
    with top:
        answer(verdict(subject, dict(sorted(signs.items()))) if signs else "Only one model has results so far.")
    title, tab = open_tab("look", list(_TABS))
    with tab, st.spinner("Working out the intervals"):
        _TABS[title](tabs.ComparedPair(comparison, subject, reference, task, split, names))
