"""What do I gain and lose by moving the line?"""

import pandas as pd
import streamlit as st

from dac_core.dashboard import selection
from dac_core.dashboard.pieces import answer, download, figure, lead_on, plain
from dac_core.dashboard.shell import current_view
from dac_core.dashboard.thresholds import sliders
from dac_core.selective.curves import coverage_curve
from dac_core.selective.evaluation import performance
from dac_core.selective.policy import Policy, decide
from dac_core.selective.scores import SCORE_TITLES
from dac_core.study.measuring import headline_tasks
from dac_core.views.curves import curves_figure
from dac_core.views.performance import performance_frame, performance_table
from dac_core.views.words import fraction, listed, percent

view = current_view()
top = st.container()
left, right = st.columns([2, 1], gap="large")
with right:
    sliders(view.saved_policy, view.study.tasks)
with left:
    default = headline_tasks(view.saved_policy)
    tasks = selection.choose_several("Tasks that must all be right", "tasks", view.task_titles, default=default)
    if tasks:
        now = performance(view.decisions, tasks)
        points = {"The model's own rule": performance(decide(view.scored, Policy.own(view.study.tasks)), tasks)}
        curves = {title: coverage_curve(view.scored, tasks, score) for score, title in SCORE_TITLES.items()}
        figure(curves_figure(curves, {**points, "These thresholds": now}), "curves")
        download(pd.concat(curves, names=["score"]).reset_index(level=0), "curves", "Download the curves")
        with top:
            answer(
                f"At these thresholds, {plain(listed(tasks))} are answered for **{percent(now.coverage.value)}** of "
                f"reports ({fraction(now.coverage)}), with **{percent(now.retained_accuracy.value)}** accuracy."
            )
    else:
        st.info("Choose one or more tasks to see their curves.")

by_task = {"At these thresholds": [performance(view.decisions, [task]) for task in view.study.tasks]}
st.html(performance_table(by_task))
download(performance_frame(by_task), "tasks")
lead_on("reasons", "Why does it abstain on this cancer site?")
