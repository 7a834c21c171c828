"""The paper's Tables 1 and 2, for a study."""

from dac_core.selective.evaluation import Performance, performance, task_combinations
from dac_core.selective.policy import OWN_POLICY, Decisions, Policy
from dac_core.selective.rates import Rate
from dac_core.selective.scores import ScoredReports
from dac_core.store.study import StudyFolder


def unseen_splits(study: StudyFolder, policy: Policy | None = None) -> dict[str, ScoredReports]:
    """The splits that played no part in training or in any choice, as far as the study has them.

    A policy for one registry has only that registry's test reports: its external ones certified the policy.
    """
    splits = {role: study.scored(roles=[role]) for role in ("test", "external")}
    if policy and policy.scope and policy.scope.registry:
        splits = {"test": splits["test"].take(splits["test"].column("registry") == policy.scope.registry)}
    return {role: scored for role, scored in splits.items() if len(scored)}


def measure(decisions: Decisions) -> list[Performance]:
    """Each task alone, and then the combinations."""
    tasks = decisions.scored.tasks
    combinations = task_combinations(tasks, also=decisions.policy.tasks)
    return [performance(decisions, together) for together in (*((task,) for task in tasks), *combinations)]


def rates_of(measured: Performance) -> dict[str, Rate]:
    return {name: getattr(measured, name) for name in ("accuracy", "abstention", "retained_accuracy")}


def headline_tasks(policy: Policy) -> tuple[str, ...]:
    """A saved policy's tasks. The model's own has them all, grade too, which few reports have: take the paper's."""
    papers = tuple(task for task in ("site", "behavior", "histology") if task in policy.tasks)
    return papers if policy.name == OWN_POLICY and papers else policy.tasks
