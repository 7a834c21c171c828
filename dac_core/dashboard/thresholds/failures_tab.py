"""Thresholds: the groups of reports on which the policy does worst."""

import pandas as pd
import streamlit as st

from dac_core.dashboard.common import selection
from dac_core.dashboard.common.pieces import download, figure, plain
from dac_core.dashboard.common.view import View
from dac_core.dashboard.thresholds.explore_tab import choose_tasks
from dac_core.dashboard.thresholds.workload_panel import promised_accuracy
from dac_core.selective.breakdown import Measure, breakdown, groupings, pool_small_groups
from dac_core.selective.ranking import overconfidence, reliability, risk_areas
from dac_core.selective.rates import Rate
from dac_core.selective.scores import all_of
from dac_core.views.failures import areas_table, groups_figure, reliability_figure
from dac_core.views.guarantee import target
from dac_core.views.words import counted, fraction, listed, percent, task_title

_GROUPS_SHOWN = 20
_SMALL_GROUP = 10


def failures_tab(view: View) -> str:
    """Draw the tab, and give the sentence for the top of the page."""
    first, second, third = st.columns([5, 2, 3], gap="medium")
    with first:
        tasks = choose_tasks(view)
    if not tasks:
        return "Choose one or more tasks to see where they fail."
    if not all_of(view.scored.labelled, tasks).any():
        st.info("Choose fewer tasks, or other reports in the sidebar. The Drift tab needs no labels.")
        return f"None of these reports has labels for {plain(listed(tasks))}, so there are no failures to count."
    ways = groupings(view.scored)
    with second:
        by = selection.choose("Group by", "by", {name: task_title(name) for name in ways})
    with third:
        order = selection.switch("Worst first by", "worst", {"coverage": "Share coded", "accuracy": "Accuracy"})
    worst: Measure = "accuracy" if order == "accuracy" else "coverage"
    table = breakdown(view.decisions, tasks, ways[by], worst=worst)
    table.index = pd.Index([view.study.names.label(by, code) or "Not given" for code in table.index], name=by)
    sentence = _groups(table, worst, promised_accuracy(view, tasks))
    _scores(view, tuple(tasks))
    return sentence


def _groups(table: pd.DataFrame, worst: Measure, promised: float | None) -> str:
    chart = st.container()
    with st.container(horizontal=True, vertical_alignment="center", gap="large"):
        everything = selection.toggle(f"Show all {len(table):,} groups", "all-groups")
        download(table.reset_index(), "groups")
    pooled = table if everything else pool_small_groups(table, worst, fewest=_SMALL_GROUP)
    shown = pooled if everything else pooled.head(_GROUPS_SHOWN)
    notes = ["Codes are the true ones, and lines are exact 95% intervals."]
    if len(shown) < len(pooled):
        notes.append(f"These are the worst {len(shown)}.")
    if len(pooled) < len(table):
        notes.append(f"A small group has under {_SMALL_GROUP} {'coded ' * (worst == 'accuracy')}reports.")
    if promised:
        notes.append(
            f"The dotted line is the target. It is promised for all reports together, not for each group; pink groups "
            f"are clearly under {target(promised)}."
        )
    with chart:
        figure(groups_figure(shown, promised), "groups")
        st.caption(" ".join(notes))
    name, row = plain(shown.index[0]), shown.iloc[0]
    if worst == "coverage" or not row["coded"]:
        rate = Rate(int(row["coded"]), int(row["reports"]))
        return f"Abstention falls hardest on **{name}**: {fraction(rate)} reports are coded ({percent(rate.value)})."
    rate = Rate(int(row["right"]), int(row["coded"]))
    return f"Accuracy is lowest on **{name}**: {percent(rate.value)} of the coded reports are right ({fraction(rate)})."


def _scores(view: View, tasks: tuple[str, ...]) -> None:
    areas, bins = _areas(view.key, tasks, view), reliability(view.scored, tasks)
    if bins.empty:
        return
    left, right = st.columns(2, gap="large")
    with left:
        st.subheader("Which score puts the errors last?", anchor=False)
        st.html(areas_table(areas))
        st.caption(
            "The area under the risk-coverage curve is the error rate among coded reports, averaged over every "
            f"threshold: lower is better. On {counted(bins['reports'].sum(), 'report')}; the intervals allow "
            "for patients who have several."
        )
        download(areas.reset_index(names="score"), "areas")
    with right:
        st.subheader("Does confidence mean what it says?", anchor=False)
        figure(reliability_figure(bins), "reliability")
        excess = overconfidence(bins)
        st.caption(
            f"On the dotted line it does. On average, confidence runs {abs(excess) * 100:.1f} points "
            f"{'above' if excess > 0 else 'below'} accuracy. A certified threshold doesn't rely on it."
        )
        download(bins, "reliability")


@st.cache_data(max_entries=32, show_spinner="Resampling patients")
def _areas(key: tuple[str, ...], tasks: tuple[str, ...], _view: View) -> pd.DataFrame:
    return risk_areas(_view.scored, tasks)
