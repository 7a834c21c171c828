"""Which answers are kept: a policy, and the decisions that it makes of scores."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np
import pandas as pd

from dac_core.selective.scores import ScoredReports, ScoreName, sites_of, sureness

OWN_POLICY = "model"
OUTCOMES = ("correct", "wrong", "abstained", "held by a rule", "held by another task", "unlabelled")


@dataclass(frozen=True)
class Policy:
    """A report is coded automatically when all of ``tasks`` are answered and no rule holds it.

    A task is answered at a margin up to its threshold, or a probability of at least its threshold. A task without a
    threshold follows the model's own rule, a margin up to zero.
    """

    name: str
    tasks: tuple[str, ...]
    score: ScoreName = "margin"
    thresholds: Mapping[str, float] = field(default_factory=dict)
    joint_threshold: float | None = None  # on the joint score of ``tasks``

    @classmethod
    def own(cls, tasks: Sequence[str]) -> "Policy":
        """The model's own abstention on all tasks."""
        return cls(OWN_POLICY, tuple(tasks))

    def doubt_output(self, task: str) -> str:
        """The output whose explanation says why this policy abstains on the task."""
        has_threshold = task in self.thresholds or (self.joint_threshold is not None and task in self.tasks)
        return "confidence" if self.score != "margin" and has_threshold else "abstain"


@dataclass(frozen=True)
class Decisions:
    """What a policy does with scored reports. Tables have a row a report and a column a task."""

    scored: ScoredReports
    policy: Policy
    unsure: pd.DataFrame  # the score falls short
    short_together: pd.Series  # the joint score falls short
    rule: pd.Series  # why a rule of the policy holds the whole report, or ""

    @cached_property
    def ruled_out(self) -> pd.DataFrame:
        """No threshold would make the model answer."""
        return self.scored.untrained | _per_task(self.scored.reports["unusable"] != "", self.unsure)

    @cached_property
    def abstained(self) -> pd.DataFrame:
        return self.unsure | self.ruled_out

    @cached_property
    def auto_coded(self) -> pd.Series:
        return ~self.abstained[list(self.policy.tasks)].any(axis=1) & (self.rule == "")

    def outcomes(self, task: str) -> pd.Series:
        """One of ``OUTCOMES`` for each report."""
        in_policy = task in self.policy.tasks
        cases = {
            "held by a rule": self.ruled_out[task],
            "abstained": self.unsure[task],
            "held by another task": self.short_together & in_policy,
            "unlabelled": ~self.scored.labelled[task],
            "correct": self.scored.correct[task],
        }
        cases["held by a rule"] = cases["held by a rule"] | ((self.rule != "") & in_policy & ~self.unsure[task])
        codes = np.select(list(cases.values()), [OUTCOMES.index(name) for name in cases], OUTCOMES.index("wrong"))
        return pd.Series(pd.Categorical.from_codes(codes, pd.Index(OUTCOMES)), index=self.unsure.index)

    @cached_property
    def held_reason(self) -> pd.Series:
        """Every reason that holds each report, as one sentence; empty when it is coded automatically."""
        tasks = list(self.policy.tasks)
        untrained = self.scored.untrained[tasks]
        no_labels = _task_lists(untrained)
        unsure = _task_lists(self.unsure[tasks] & ~untrained)
        parts = zip(
            ("abstained on " + unsure).where(unsure != "", ""),
            ("no training labels for " + no_labels + " at " + self._sites).where(no_labels != "", ""),
            self.rule,
            strict=True,
        )
        reasons = pd.Series(["; ".join(filter(None, part)) for part in parts], index=self.unsure.index, dtype=str)
        unusable = self.scored.reports["unusable"]
        return unusable.where(unusable != "", reasons)

    @property
    def _sites(self) -> pd.Series:
        return sites_of(self.scored.scores.predicted)


def decide(scored: ScoredReports, policy: Policy) -> Decisions:
    scores = scored.scores
    sure = sureness(policy.score, scores.values(policy.score))
    unsure = scores.margin > 0
    for task, threshold in policy.thresholds.items():
        unsure[task] = sure[task] < sureness(policy.score, threshold)
    short_together = pd.Series(False, index=unsure.index)
    if policy.joint_threshold is not None:
        tasks = list(policy.tasks)
        limit = sureness(policy.score, policy.joint_threshold)
        short_together = sureness(policy.score, scores.joint(policy.score, tasks)) < limit
        # The weakest task answers for a joint shortfall, so that every held report has a task to explain.
        weakest = sure[tasks].eq(sure[tasks].min(axis=1), axis=0)
        unsure[tasks] = (sure[tasks] < limit) | (weakest & _per_task(short_together, weakest))
    return Decisions(scored, policy, unsure, short_together, pd.Series("", index=unsure.index, dtype=str))


def _per_task(flags: pd.Series, like: pd.DataFrame) -> pd.DataFrame:
    return pd.DataFrame(dict.fromkeys(like.columns, flags))


def _task_lists(flags: pd.DataFrame) -> pd.Series:
    """The flagged tasks of each row, such as "site, grade"."""
    patterns, which = np.unique(flags.to_numpy(dtype=bool), axis=0, return_inverse=True)
    lists = np.array([", ".join(flags.columns[pattern]) for pattern in patterns], dtype=object)
    return pd.Series(lists[which.ravel()], index=flags.index, dtype=str)
