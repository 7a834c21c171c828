"""A comparison that has finished models: the choices, the answer and the tabs."""

import streamlit as st

from dac_core.dashboard.common import selection
from dac_core.dashboard.common.controls import choose_number, open_tab
from dac_core.dashboard.common.pieces import plain
from dac_core.dashboard.common.view import View
from dac_core.dashboard.models.confusion_tab import confusion_tab
from dac_core.dashboard.models.opening import Focus
from dac_core.dashboard.models.tabs import abstention_tab, class_size_tab, coverage_tab, scores_tab
from dac_core.store.comparisons import Comparison
from dac_core.views.comparison import SPLIT_TITLES, in_sentence, model_title, verdict
from dac_core.views.words import task_title
from dac_core.workflows.compare.standings import default_pair

_TABS = {
    "Scores": scores_tab,
    "Coverage": coverage_tab,
    "Confusions": confusion_tab,
    "Rare classes": class_size_tab,
    "Does abstaining help?": abstention_tab,
}


def choose_focus(view: View, comparison: Comparison) -> Focus:
    titles = {model: model_title(model) for model in comparison.models}
    subject, reference = default_pair(comparison.models)
    with st.container(horizontal=True):
        subject = selection.choose("Model", "model", titles, default=subject)
        others = {model: title for model, title in titles.items() if model != subject} or titles
        reference = selection.choose(
            "Compared with", "against", others, default=reference if reference in others else None
        )
        split = next(iter(comparison.splits))
        if len(comparison.splits) > 1:
            split = selection.choose("Judged on", "split", {name: SPLIT_TITLES[name] for name in comparison.splits})
        task = selection.choose("Task", "task", {task: task_title(task) for task in comparison.splits[split]})
        aim = round(100.0 * comparison.plan.settings["target_accuracy"], 6)
        target = choose_number("Target accuracy, %", "target", aim, min(aim, 50.0), 100.0, step=0.5, width=150)
    return Focus(view, comparison, task, split, subject, reference, round((target or aim) / 100, 8))


def headline(focus: Focus) -> str:
    if len(focus.pair) == 1:
        return f"Only {in_sentence(focus.subject)} has results so far, so there is nothing to hold it against."
    with st.spinner("Resampling patients"):
        signs = {plain(task): sign for task, sign in focus.accuracy_signs().items()}
    return verdict(signs, focus.subject, focus.reference)


def show_tabs(focus: Focus) -> None:
    title, tab = open_tab("look", list(_TABS))
    with tab, st.spinner("Resampling patients"):
        _TABS[title](focus)


def show_making(comparison: Comparison) -> None:
    plan = comparison.plan
    design = f"{plan.folds}-fold cross-validation" if plan.folds > 1 else "One split"
    with st.expander("How this comparison was made"):
        st.markdown(
            f"{design}, with seed {plan.seed}, begun on {plan.created:%Y-%m-%d}. All models learnt from the same "
            "reports, made their choices on separate tuning reports, and are judged on patients that they never saw. "
            "A class that training lacked counts as an error."
        )
        for line in plan.account:
            st.caption(plain(line))
        shared = {name: value for name, value in plan.settings.items() if name not in ("scheme", "abstain")}
        settings = ", ".join(f"{name.replace('_', ' ')} {value}" for name, value in shared.items() if value is not None)
        st.caption(f"The networks' settings: {plain(settings)}.")
