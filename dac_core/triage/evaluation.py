"""Accuracy and abstention, for single tasks and for tasks that must all be right; and the work that they save."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

from dac_core.selective.rates import Rate
from dac_core.selective.scores import all_of
from dac_core.triage.outcomes import Triage, triage
from dac_core.triage.policy import Policy
from dac_core.triage.scored import ScoredReports

REPORTS, REVIEW_MINUTES = 10_000, 5.0  # of a workload

# The combinations of the paper's Table 2, and then the fields that a registry must fill.
REGISTRY_FIELDS = ("subsite", "histology", "behavior", "laterality")
_COMBINATIONS: tuple[tuple[str, ...], ...] = (
    ("site", "behavior"),
    ("site", "histology"),
    ("site", "behavior", "histology"),
    ("site", "behavior", "laterality"),
    ("site", "behavior", "grade"),
    ("site", "behavior", "histology", "laterality"),
    ("site", "behavior", "histology", "laterality", "grade"),
    REGISTRY_FIELDS,
)


@dataclass(frozen=True)
class Performance:
    """Measured on the reports that have a label for each of the tasks, but for the last two."""

    tasks: tuple[str, ...]
    accuracy: Rate  # without abstaining
    abstention: Rate  # one abstention holds back the report
    retained_accuracy: Rate
    by_rule: int  # of the abstentions, those that no doubt of the model's caused
    answered: Rate  # of all reports; for the policy's tasks, the share that is coded automatically
    set_aside: Rate  # of all reports, those not answered that need no review

    @property
    def coverage(self) -> Rate:
        return Rate(self.retained_accuracy.total, self.abstention.total)

    @property
    def rates(self) -> dict[str, Rate]:
        """The three of the paper's tables."""
        return {"accuracy": self.accuracy, "abstention": self.abstention, "retained_accuracy": self.retained_accuracy}


def performance(triaged: Triage, tasks: Sequence[str]) -> Performance:
    labelled = all_of(triaged.scored.labelled, tasks).to_numpy()
    correct = all_of(triaged.scored.correct, tasks).to_numpy()[labelled]
    answered = triaged.answered(tasks).to_numpy()
    held = ~answered[labelled]
    by_rule = int((held & all_of(~triaged.doubted, tasks).to_numpy()[labelled]).sum())
    of_all = Rate.of(answered), Rate.of(triaged.set_aside.to_numpy() & ~answered)
    return Performance(tuple(tasks), Rate.of(correct), Rate.of(held), Rate.of(correct[~held]), by_rule, *of_all)


@dataclass(frozen=True)
class Evaluation:
    """One policy on some sets of reports, by name."""

    policy: Policy
    triaged: Mapping[str, Triage]

    @classmethod
    def of(cls, policy: Policy, sets: Mapping[str, ScoredReports]) -> "Evaluation":
        return cls(policy, {name: triage(scored, policy) for name, scored in sets.items()})

    @cached_property
    def overall(self) -> dict[str, Performance]:
        """On the policy's own tasks: what is coded automatically, and how much of that is right."""
        return {name: performance(decided, self.policy.tasks) for name, decided in self.triaged.items()}

    @cached_property
    def by_task(self) -> dict[str, list[Performance]]:
        """The paper's Table 1."""
        return {
            name: [performance(decided, [task]) for task in decided.scored.tasks]
            for name, decided in self.triaged.items()
        }

    @cached_property
    def together(self) -> dict[str, list[Performance]]:
        """The paper's Table 2."""
        return {
            name: [performance(decided, tasks) for tasks in task_combinations(decided.scored.tasks, self.policy.tasks)]
            for name, decided in self.triaged.items()
        }

    @property
    def both_tables(self) -> dict[str, list[Performance]]:
        return {name: self.by_task[name] + self.together[name] for name in self.triaged}


def headline_tasks(policy: Policy) -> tuple[str, ...]:
    """The tasks to chart: a saved policy's. The model's own rule has all, with grade, which few reports have."""
    papers = tuple(task for task in ("site", "behavior", "histology") if task in policy.tasks)
    return papers if policy.scope is None and papers else policy.tasks


def task_combinations(tasks: Sequence[str], also: Sequence[str] = ()) -> list[tuple[str, ...]]:
    """The usual combinations that these tasks allow, and ``also`` if it is a new one."""
    combinations = [combination for combination in _COMBINATIONS if set(combination) <= set(tasks)]
    if len(also) > 1 and set(also) not in [set(combination) for combination in combinations]:
        combinations.append(tuple(also))
    return combinations


@dataclass(frozen=True)
class Workload:
    """Of ``REPORTS`` reports. One that is held for any task costs a whole review."""

    coded: int
    wrong: int | None  # None if no coded report has labels
    hours_saved: float

    @property
    def held(self) -> int:
        return REPORTS - self.coded


def workload(coverage: Rate, accuracy: Rate, *, review_minutes: float = REVIEW_MINUTES) -> Workload:
    if not coverage.count:
        return Workload(0, 0, 0.0)
    coded = round(REPORTS * coverage.value)
    return Workload(coded, round(coded * (1 - accuracy.value)) if accuracy.total else None, coded * review_minutes / 60)
