"""Accuracy and abstention, for single tasks and for tasks that must all be right."""

from collections.abc import Sequence
from dataclasses import dataclass

from dac_core.selective.policy import Decisions
from dac_core.selective.rates import Rate
from dac_core.selective.scores import all_of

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
    """Measured on the reports that have a label for each of the tasks."""

    tasks: tuple[str, ...]
    accuracy: Rate  # without abstaining
    abstention: Rate  # one abstention holds back the report
    retained_accuracy: Rate

    @property
    def coverage(self) -> Rate:
        return Rate(self.retained_accuracy.total, self.abstention.total)


def performance(decisions: Decisions, tasks: Sequence[str]) -> Performance:
    labelled = all_of(decisions.scored.labelled, tasks).to_numpy()
    correct = all_of(decisions.scored.correct, tasks).to_numpy()[labelled]
    held = ~decisions.answered(tasks).to_numpy()[labelled]
    return Performance(tuple(tasks), Rate.of(correct), Rate.of(held), Rate.of(correct[~held]))


def task_combinations(tasks: Sequence[str], also: Sequence[str] = ()) -> list[tuple[str, ...]]:
    """The usual combinations that these tasks allow, and ``also`` if it is a new one."""
    combinations = [combination for combination in _COMBINATIONS if set(combination) <= set(tasks)]
    if len(also) > 1 and set(also) not in [set(combination) for combination in combinations]:
        combinations.append(tuple(also))
    return combinations
