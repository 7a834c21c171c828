"""A comparison that has finished models: the choices, the answer and the tabs."""

import streamlit as st

from dac_core.dashboard.common import selection
from dac_core.dashboard.common.controls import choose_number, open_tab
from dac_core.dashboard.common.pieces import plain
from dac_core.dashboard.common.view import View
from dac_core.dashboard.models.change_tabs import changes_tab, nights_tab
from dac_core.dashboard.models.confusion_tab import confusion_tab
from dac_core.dashboard.models.opening import Focus
from dac_core.dashboard.models.tabs import abstention_tab, class_size_tab, coverage_tab, scores_tab
from dac_core.models.contenders import default_pair, study_model_name
from dac_core.store.comparisons import Plan
from dac_core.views.comparison import SPLIT_TITLES, in_sentence, model_title, verdict
from dac_core.views.words import task_title
from dac_core.workflows.compare.opening import OpenComparison

_TABS = {
    "Scores": scores_tab,
    "Fixed and broken": changes_tab,
    "Coverage": coverage_tab,
    "Confusions": confusion_tab,
    "Rare classes": class_size_tab,
    "Does abstaining help?": abstention_tab,
}


def choose_focus(view: View, comparison: OpenComparison, *, of_open_study: bool) -> Focus:
    splits = comparison.tables.splits
    titles = {model: model_title(model) for model in comparison.models}
    subject, reference = default_pair(comparison.models)
    with st.container(horizontal=True):
        subject = selection.choose("Model", "model", titles, default=subject)
        others = {model: title for model, title in titles.items() if model != subject} or titles
        reference = selection.choose(
            "Compared with", "against", others, default=reference if reference in others else None
        )
        split = next(iter(splits))
        if len(splits) > 1:
            split = selection.choose("Judged on", "split", {name: SPLIT_TITLES[name] for name in splits})
        task = selection.choose("Data item", "task", {task: task_title(task) for task in splits[split]})
        aim = round(100.0 * comparison.tables.accuracy, 6)
        target = choose_number("Target accuracy, %", "target", aim, min(aim, 50.0), 100.0, step=0.5, width=150)
    return Focus(view, comparison, of_open_study, task, split, subject, reference, round((target or aim) / 100, 8))


def headline(focus: Focus) -> str:
    if len(focus.pair) == 1:
        return f"Only {in_sentence(focus.subject)} has results so far, so there is nothing to hold it against."
    tables = focus.comparison.tables
    signs = {
        other: {plain(task): sign for task, sign in tables.accuracy_signs(focus.subject, other, focus.split).items()}
        for other in tables.models
        if other != focus.subject
    }
    return verdict(focus.subject, focus.reference, signs)


def show_tabs(focus: Focus) -> None:
    several = any(map(study_model_name, focus.comparison.models))
    tabs = {"Fixed and broken": changes_tab, "Recent nights": nights_tab} | _TABS if several else _TABS
    title, tab = open_tab("look", list(tabs))
    with tab, st.spinner("Working out the intervals"):
        tabs[title](focus)


def show_making(plan: Plan) -> None:
    design = f"{plan.folds}-fold cross-validation" if plan.folds > 1 else "One split"
    with st.expander("How this comparison was made"):
        st.markdown(
            f"{design}, with seed {plan.seed}, begun on {plan.created:%Y-%m-%d}. The models learnt from the same "
            "reports, set their thresholds on others, and are judged on patients that they never saw. "
            "A code that training lacked counts as an error."
        )
        for line in plan.account:
            st.caption(plain(line))
        shared = {name: value for name, value in plan.settings.items() if name not in ("scheme", "abstain")}
        settings = ", ".join(f"{name.replace('_', ' ')} {value}" for name, value in shared.items() if value is not None)
        st.caption(f"The networks' settings: {plain(settings)}.")
