"""Thresholds: the groups of reports on which the policy does worst."""

import pandas as pd
import streamlit as st

from dac_core.dashboard.common import selection
from dac_core.dashboard.common.caching import cached
from dac_core.dashboard.common.charts import show_chart
from dac_core.dashboard.common.pieces import download, plain
from dac_core.dashboard.common.view import View
from dac_core.dashboard.thresholds.explore_tab import choose_tasks
from dac_core.dashboard.thresholds.workload_panel import promised_accuracy
from dac_core.selective.rates import Rate
from dac_core.selective.scores import all_of
from dac_core.store.study import StudyFolder
from dac_core.triage.breakdown import SMALL_GROUP, RankedBy, breakdown, groupings, is_small, pool_small_groups
from dac_core.triage.curves import overconfidence, reliability, risk_areas
from dac_core.views.failures import GROUPING_TITLES, areas_table, groups_chart, named_groups, reliability_chart
from dac_core.views.guarantee import target
from dac_core.views.words import counted, fraction, listed, percent, task_title

_GROUPS_SHOWN = 20
_COUNTED = {"coverage": "reports", "accuracy": "answered reports"}


def failures_tab(view: View) -> str:
    """Draw the tab, and give the sentence for the top of the page."""
    first, second, third = st.columns([6, 3, 4], gap="small")
    with first:
        tasks = choose_tasks(view)
    if not tasks:
        return "Choose one or more data items to see where they fail."
    if not all_of(view.scored.labelled, tasks).any():
        st.info("Choose fewer data items, or other reports in the sidebar. The Drift tab needs no labels.")
        return f"None of these reports has labels for {plain(listed(tasks))}, so there are no failures to count."
    ways = groupings(view.scored)
    with second:
        by = selection.choose("Group by", "by", {name: task_title(GROUPING_TITLES.get(name, name)) for name in ways})
    with third:
        order = selection.switch("Worst first by", "worst", {"coverage": "Answered", "accuracy": "Accuracy"})
    worst: RankedBy = "accuracy" if order == "accuracy" else "coverage"
    table = named_groups(breakdown(view.triaged, tasks, ways[by], worst=worst), by, view.study.names)
    _groups(table, worst, promised_accuracy(view, tasks))
    _scores(view, tuple(tasks))
    return f"{_worst_group(table, worst)} {view.flattery_caveat}"


def _groups(table: pd.DataFrame, worst: RankedBy, promised: float | None) -> None:
    chart = st.container()
    with st.container(horizontal=True, vertical_alignment="center", gap="large"):
        everything = selection.toggle(f"Show all {len(table):,} groups", "all-groups")
        download(table.reset_index(), "groups")
    small = is_small(table, worst)
    notes = ["Codes are the true ones, and lines are exact 95% intervals."]
    if not everything and (~small).sum() > _GROUPS_SHOWN:
        notes.append(f"These are the worst {_GROUPS_SHOWN}.")
    if not everything and small.any():
        notes.append(f"Groups of under {SMALL_GROUP} {_COUNTED[worst]} share the last row.")
    if promised:
        notes.append(
            f"The dotted line is the target of {target(promised)}. It is promised for all reports together, not for "
            "each group."
        )
    with chart:
        shown = table if everything else pool_small_groups(table, worst, most=_GROUPS_SHOWN)
        show_chart(groups_chart(shown, promised), "groups")
        st.caption(" ".join(notes))


def _worst_group(table: pd.DataFrame, worst: RankedBy) -> str:
    large = table[~is_small(table, worst)]
    if large.empty:
        return f"No group has the {SMALL_GROUP} {_COUNTED[worst]} that it takes to rank it."
    name, row = plain(large.index[0]), large.iloc[0]
    if worst == "coverage":
        rate = Rate(int(row["coded"]), int(row["reports"]))
        return f"Abstention falls hardest on **{name}**: {fraction(rate)} reports are answered ({percent(rate.value)})."
    rate = Rate(int(row["right"]), int(row["coded"]))
    return f"Accuracy is lowest on **{name}**: {percent(rate.value)} of its answers are right ({fraction(rate)})."


def _scores(view: View, tasks: tuple[str, ...]) -> None:
    areas, bins = _areas(view.study, view.batch, tasks), reliability(view.scored, tasks)
    if bins.empty:
        return
    left, right = st.columns(2, gap="large")
    with left:
        st.subheader("Which score puts the errors last?", anchor=False)
        st.html(areas_table(areas))
        st.caption(
            "The area under the risk-coverage curve is the error rate among answered reports, averaged over every "
            f"threshold: lower is better. On {counted(bins['reports'].sum(), 'report')}; the intervals allow "
            "for patients who have several."
        )
        download(areas.reset_index(names="score"), "areas")
    with right:
        st.subheader("Does confidence mean what it says?", anchor=False)
        with show_chart(reliability_chart(bins), "reliability"):
            download(bins, "reliability")
        excess = overconfidence(bins)
        st.caption(
            f"On the dotted line it does. On average, confidence runs {abs(excess) * 100:.1f} points "
            f"{'above' if excess > 0 else 'below'} accuracy. A certified threshold doesn't rely on it."
        )


@cached(32, spinner="Resampling patients")
def _areas(study: StudyFolder, batch: str, tasks: tuple[str, ...]) -> pd.DataFrame:
    return risk_areas(study.explorable(batch), tasks)
