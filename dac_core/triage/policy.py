"""A policy: the thresholds and the scope within which reports are coded automatically."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from dac_core.selective.scores import ScoreName

OWN_POLICY = "model"
HAND_MOVED = "hand-moved"


@dataclass(frozen=True)
class Scope:
    """The reports that a saved policy speaks for."""

    sites: tuple[str, ...]  # as predicted, since a new report's true site is unknown
    registry: str | None = None  # a report that names none is taken to be its own
    without_labs: tuple[str, ...] = ()  # a report that names none may be from one of them


@dataclass(frozen=True)
class Policy:
    """A report is coded automatically when all of ``tasks`` are answered and no rule holds it.

    A task is answered at a margin up to its threshold, or a probability of at least its threshold. A task without a
    threshold follows the model's own rule, a margin up to zero. Beside a joint threshold, a task's own can only hold
    back more. A ``scope``, as a saved policy has, also holds the reports outside it, and
    those whose codes contradict each other.
    """

    name: str
    tasks: tuple[str, ...]
    score: ScoreName = "margin"
    thresholds: Mapping[str, float] = field(default_factory=dict)
    joint_threshold: float | None = None  # on the joint score of ``tasks``
    scope: Scope | None = None
    certified: bool = False
    void: str = ""  # why its certificate no longer holds; then it codes nothing
    shortlist_floors: Mapping[str, float] = field(default_factory=dict)  # the least confidence of a listed code

    @classmethod
    def own(cls, tasks: Sequence[str]) -> "Policy":
        """The model's own abstention on all tasks."""
        return cls(OWN_POLICY, tuple(tasks))

    def doubt_output(self, task: str) -> str:
        """The output whose explanation says why this policy abstains on the task."""
        has_threshold = task in self.thresholds or (self.joint_threshold is not None and task in self.tasks)
        return "confidence" if self.score != "margin" and has_threshold else "abstain"
