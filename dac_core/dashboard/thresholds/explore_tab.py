"""Thresholds: the curves and the sliders."""

import pandas as pd
import streamlit as st

from dac_core.dashboard.common import selection
from dac_core.dashboard.common.pieces import download, plain
from dac_core.dashboard.common.sliders import sliders
from dac_core.dashboard.common.view import View
from dac_core.dashboard.thresholds.workload_panel import workload_panel
from dac_core.selective.curves import coverage_curve
from dac_core.selective.evaluation import performance
from dac_core.selective.policy import Policy, decide
from dac_core.selective.rates import Rate
from dac_core.selective.scores import SCORE_TITLES
from dac_core.store.manifest import TRAINING_BATCH
from dac_core.views.curves import curves_chart, policy_point
from dac_core.views.performance import performance_frame, performance_table
from dac_core.views.words import fraction, listed, percent
from dac_core.workflows.evaluate import headline_tasks


def choose_tasks(view: View) -> list[str]:
    default = headline_tasks(view.saved_policy)
    return selection.choose_several("Tasks that must all be right", "tasks", view.task_titles, default=default)


def explore_tab(view: View) -> str:
    """Draw the tab, and give the sentence for the top of the page."""
    left, right = st.columns([7, 4], gap="large")
    with right:
        sliders(view.saved_policy, view.study.tasks)
    with left:
        tasks = choose_tasks(view)
        if not tasks:
            return "Choose one or more tasks to see their curves."
        now = performance(view.decisions, tasks)
        if not now.coverage.total:
            st.info("Curves need labels. Choose fewer tasks, or other reports in the sidebar.")
            coded = Rate.of(view.decisions.auto_coded)
            return (
                f"**{percent(coded.value)}** of these reports ({fraction(coded)}) are coded automatically. None has "
                f"labels for {plain(listed(tasks))}, so their accuracy is unknown."
            )
        _curves(view, tasks)
    workload_panel(view, tasks)
    st.subheader("Task by task", anchor=False)
    by_task = {"At these thresholds": [performance(view.decisions, [task]) for task in view.study.tasks]}
    st.html(performance_table(by_task))
    download(performance_frame(by_task), "tasks")
    reports = "held-out reports" if view.batch == TRAINING_BATCH else "labelled reports"
    certified = view.policy.certified and set(tasks) == set(view.policy.tasks)
    return (
        f"At these {'certified' if certified else 'uncertified'} thresholds, the model answers "
        f"{plain(listed(tasks))} for **{percent(now.coverage.value)}** of {reports} ({fraction(now.coverage)}), with "
        f"**{percent(now.retained_accuracy.value)}** accuracy."
    )


def _curves(view: View, tasks: list[str]) -> None:
    policies = {policy.name: policy for policy in (view.policy, view.saved_policy, Policy.own(view.study.tasks))}
    points = [policy_point(decide(view.scored, policy), tasks) for policy in policies.values()]
    curves = _curve_tables(view.key, tasks, view)
    st.vega_lite_chart(curves_chart(curves, points), width="stretch")
    if view.batch == TRAINING_BATCH:
        st.caption("On the tuning, test and external reports together. The bands are exact 95% intervals.")
    download(lambda: pd.concat(curves, names=["score"]).reset_index(level=0), "curves", "Download the curves")


@st.cache_resource(max_entries=16, show_spinner=False)
def _curve_tables(key: tuple[str, ...], tasks: list[str], _view: View) -> dict[str, pd.DataFrame]:
    return {title: coverage_curve(_view.scored, tasks, score) for score, title in SCORE_TITLES.items()}
