"""How the policy on screen does: its curves, its workload in a manager's units, and where it does worst."""

from collections.abc import Sequence

import pandas as pd
import streamlit as st

from dac_core.dashboard.common import selection
from dac_core.dashboard.common.charts import show_chart
from dac_core.dashboard.common.pieces import download, plain
from dac_core.dashboard.common.selection import choose_number
from dac_core.dashboard.common.view import View, cached, sliders
from dac_core.selective.rates import Rate
from dac_core.selective.scores import SCORE_TITLES, all_of
from dac_core.store.manifest import TRAINING_BATCH
from dac_core.store.study import StudyFolder
from dac_core.triage.breakdown import SMALL_GROUP, RankedBy, breakdown, groupings, is_small, pool_small_groups
from dac_core.triage.curves import coverage_curve, overconfidence, reliability, risk_areas
from dac_core.triage.evaluation import REVIEW_MINUTES, headline_tasks, performance
from dac_core.triage.outcomes import triage
from dac_core.triage.policy import Policy
from dac_core.triage.scored import ScoredReports
from dac_core.views.failures import GROUPING_TITLES, areas_table, groups_chart, named_groups, reliability_chart
from dac_core.views.guarantee import target, workload_frame, workload_table
from dac_core.views.performance import PAPER_TERMS, curves_chart, performance_frame, performance_table, policy_point
from dac_core.views.words import CODED, SPLIT_TITLES, counted, fraction, listed, percent, task_title
from dac_core.workflows.certify import required_tasks
from dac_core.workflows.evaluate import unseen_splits

_UNSEEN = "neither trained the model nor certified the policy"
_GROUPS_SHOWN = 20
_COUNTED = {"coverage": "reports", "accuracy": "answered reports"}


def choose_tasks(view: View) -> list[str]:
    default = headline_tasks(view.saved_policy)
    return selection.choose_several("Data items that must all be right", "tasks", view.task_titles, default=default)


def explore_tab(view: View) -> str:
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


def promised_accuracy(view: View, tasks: Sequence[str]) -> float | None:
    """The accuracy that the policy on screen certifies for exactly these tasks, if it does."""
    if not view.policy.certified or set(tasks) != set(view.policy.tasks):
        return None
    saved = view.study.policies.saved(view.policy.name)
    return saved.certificate.goal.accuracy if saved else None


def workload_panel(view: View, tasks: Sequence[str]) -> None:
    sets = _report_sets(view.study, view.batch, view.saved_policy)
    measured = {title: performance(triage(scored, view.policy), tasks) for title, scored in sets.items()}
    measured = {title: row for title, row in measured.items() if row.coverage.total}
    if not measured:
        return
    st.subheader("What it means for the workload", anchor=False)
    promised, whole = promised_accuracy(view, tasks), set(tasks) == set(view.policy.tasks)
    table = st.container()
    with st.container(horizontal=True, vertical_alignment="bottom", gap="large"):
        minutes = choose_number("Minutes a review", "minutes", REVIEW_MINUTES, 0.5, 240.0, step=0.5, width=160)
        if minutes is None:
            return
        download(lambda: workload_frame(measured, minutes), "workload")
    notes = [] if whole else [f"This supposes a policy that needs only {listed(tasks)}."]
    if remaining := [task for task in required_tasks(view.study) if task not in tasks]:
        notes.append(f"If people must still code {listed(remaining)}, they open every report, and save less.")
    if any(row.retained_accuracy.value < (promised or 0) for row in measured.values()):
        notes.append("Pink: more errors than the target allows.")
    if view.batch != TRAINING_BATCH:
        notes.append(view.flattery_caveat)
    table.html(workload_table(measured, minutes, promised, kept=CODED if whole else "Answered"))
    table.caption(plain(" ".join(notes)))


@cached(8)
def _report_sets(study: StudyFolder, batch: str, policy: Policy) -> dict[str, ScoredReports]:
    """By title: the batch, or the splits that no choice has seen; of one registry, if the policy is for one."""
    if batch == TRAINING_BATCH:
        sets = {SPLIT_TITLES[split]: scored for split, scored in unseen_splits(study, policy).items()}
    else:
        sets = {study.batch(batch).title: study.explorable(batch)}
    registry = policy.scope.registry if policy.scope else None
    if registry is None:
        return sets
    return {
        f"{title}, {registry}": scored.take(scored.column("registry").isin((registry, "")))
        for title, scored in sets.items()
    }


def failures_tab(view: View) -> str:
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
