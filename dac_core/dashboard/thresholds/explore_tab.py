"""Thresholds: the curves and the sliders."""

import pandas as pd
import streamlit as st

from dac_core.dashboard.common import selection
from dac_core.dashboard.common.caching import cached
from dac_core.dashboard.common.charts import show_chart
from dac_core.dashboard.common.pieces import download, plain
from dac_core.dashboard.common.sliders import sliders
from dac_core.dashboard.common.view import View
from dac_core.dashboard.thresholds.workload_panel import workload_panel
from dac_core.selective.rates import Rate
from dac_core.selective.scores import SCORE_TITLES
from dac_core.store.manifest import TRAINING_BATCH
from dac_core.store.study import StudyFolder
from dac_core.triage.curves import coverage_curve
from dac_core.triage.evaluation import headline_tasks, performance
from dac_core.triage.outcomes import triage
from dac_core.triage.policy import Policy
from dac_core.views.curves import curves_chart, policy_point
from dac_core.views.performance import PAPER_TERMS, performance_frame, performance_table
from dac_core.views.words import fraction, listed, percent

_UNSEEN = "neither trained the model nor certified the policy"


def choose_tasks(view: View) -> list[str]:
    default = headline_tasks(view.saved_policy)
    return selection.choose_several("Data items that must all be right", "tasks", view.task_titles, default=default)


def explore_tab(view: View) -> str:
    """Draw the tab, and give the sentence for the top of the page."""
    left, right = st.columns([7, 4], gap="large")
    with right:
        sliders(view.saved_policy, view.study.tasks)
    with left:
        tasks = choose_tasks(view)
        if not tasks:
            return "Choose one or more data items to see their curves."
        now = performance(view.triaged, tasks)
        if not now.coverage.total:
            st.info("Curves need labels. Choose fewer data items, or other reports in the sidebar.")
            coded = Rate.of(view.triaged.auto_coded)
            return (
                f"**{percent(coded.value)}** of these reports ({fraction(coded)}) are coded automatically. None has "
                f"labels for {plain(listed(tasks))}, so their accuracy is unknown."
            )
        _curves(view, tasks)
    workload_panel(view, tasks)
    st.subheader("Each data item", anchor=False, help=PAPER_TERMS)
    by_task = {"At these thresholds": [performance(view.triaged, [task]) for task in view.study.tasks]}
    st.html(performance_table(by_task))
    download(lambda: performance_frame(by_task), "tasks")
    reports = "held-out reports" if view.batch == TRAINING_BATCH else "reports"
    certified = view.policy.certified and set(tasks) == set(view.policy.tasks)
    return (
        f"At these {'certified' if certified else 'uncertified'} thresholds, the model answers "
        f"{plain(listed(tasks))} for **{percent(now.answered.value)}** of the {reports} ({fraction(now.answered)}), "
        f"with **{percent(now.retained_accuracy.value)}** accuracy. {view.flattery_caveat}"
    )


def _curves(view: View, tasks: list[str]) -> None:
    policies = {policy.name: policy for policy in (view.saved_policy, Policy.own(view.study.tasks), view.policy)}
    points = [policy_point(view.decisions_under(policy), tasks) for policy in policies.values()]
    curves = _curve_tables(view.study, view.batch, view.saved_policy, tasks)
    with show_chart(curves_chart(curves, points), "curves"):
        download(lambda: pd.concat(curves, names=["score"]).reset_index(level=0), "curves", "Download the curves")
    held_out = f"the held-out reports, which {'did not train the model' if view.flattery_caveat else _UNSEEN}"
    whose = held_out if view.batch == TRAINING_BATCH else "these reports"
    st.caption(f"On {whose}, as far as they have labels. The bands are exact 95% intervals.")


@cached(16)
def _curve_tables(study: StudyFolder, batch: str, policy: Policy, tasks: list[str]) -> dict[str, pd.DataFrame]:
    scored = study.explorable(batch)
    held = triage(scored, policy).held_by_rule_on(tasks)
    return {title: coverage_curve(scored, tasks, score, held=held) for score, title in SCORE_TITLES.items()}
