"""The policy on screen in a manager's units."""

from collections.abc import Sequence

import streamlit as st

from dac_core.dashboard.common.caching import cached
from dac_core.dashboard.common.controls import choose_number
from dac_core.dashboard.common.pieces import download, plain
from dac_core.dashboard.common.view import View
from dac_core.store.manifest import TRAINING_BATCH
from dac_core.store.study import StudyFolder
from dac_core.triage.evaluation import REVIEW_MINUTES, performance
from dac_core.triage.outcomes import triage
from dac_core.triage.policy import Policy
from dac_core.triage.scored import ScoredReports
from dac_core.views.policies import workload_frame, workload_table
from dac_core.views.words import CODED, SPLIT_TITLES, listed
from dac_core.workflows.certify import required_tasks
from dac_core.workflows.evaluate import unseen_splits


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
