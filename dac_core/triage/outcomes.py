"""The one function that says what becomes of each report, and why."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from dac_core.selective.scores import Scores, all_of, sureness
from dac_core.triage.holds import SET_ASIDE_REASON
from dac_core.triage.policy import Policy, Scope
from dac_core.triage.scored import ScoredReports

OUTCOMES = ("correct", "wrong", "abstained", "held by a rule", "held by another task", "unlabelled")


@dataclass(frozen=True)
class Triage:
    """What a policy does with scored reports. Tables have a row a report and a column a task."""

    scored: ScoredReports
    policy: Policy
    unsure: pd.DataFrame  # the score falls short
    short_together: pd.Series  # the joint score falls short
    broken_rules: pd.DataFrame  # a column for each rule of the policy, named by what it says of a held report

    @cached_property
    def held_by_rule(self) -> pd.Series:
        return pd.Series(self.broken_rules.to_numpy(dtype=bool).any(axis=1), index=self.unsure.index)

    @cached_property
    def rule(self) -> pd.Series:
        """Why the policy's rules hold each whole report, or ""."""
        return _flagged_names(self.broken_rules, "; ")

    @cached_property
    def ruled_out(self) -> pd.DataFrame:
        """No threshold would make the model answer."""
        return ~self.scored.answerable

    @cached_property
    def abstained(self) -> pd.DataFrame:
        return self.unsure | self.ruled_out

    @cached_property
    def answering(self) -> pd.DataFrame:
        return ~self.abstained

    @cached_property
    def undoubted(self) -> pd.DataFrame:
        """No doubt of the model's holds the task, though a rule may."""
        return ~self.unsure | self.ruled_out

    @cached_property
    def auto_coded(self) -> pd.Series:
        return self.answered(self.policy.tasks)

    @cached_property
    def set_aside(self) -> pd.Series:
        """Neither coded nor held for review: the text states nothing reportable."""
        return self.scored.screened_out & ~self.auto_coded

    @property
    def certified_tasks(self) -> tuple[str, ...]:
        """None, if rules that the guarantee rests on have been switched off."""
        void = self.policy.screen and self.scored.screen is None
        return self.policy.tasks if self.policy.certified and not void else ()

    def held_by_rule_on(self, tasks: Sequence[str]) -> pd.Series:
        """The rules hold whole reports, so they count only for tasks that include all of the policy's."""
        return self.held_by_rule & (set(tasks) >= set(self.policy.tasks))

    def answered(self, tasks: Sequence[str]) -> pd.Series:
        """Whether none of these tasks abstains, and no rule counts against them."""
        return all_of(self.answering, tasks) & ~self.held_by_rule_on(tasks)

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
        cases["held by a rule"] = cases["held by a rule"] | (self.held_by_rule & in_policy & ~self.unsure[task])
        codes = np.select(list(cases.values()), [OUTCOMES.index(name) for name in cases], OUTCOMES.index("wrong"))
        return pd.Series(pd.Categorical.from_codes(codes, pd.Index(OUTCOMES)), index=self.unsure.index)

    @cached_property
    def held_reason(self) -> pd.Series:
        """Every reason that holds each report, as one sentence; empty when it is coded automatically."""
        tasks = list(self.policy.tasks)
        untrained = self.scored.untrained[tasks]
        no_labels = _flagged_names(untrained, ", ")
        unsure = _flagged_names(self.unsure[tasks] & ~untrained, ", ")
        parts = (
            ("; abstained on " + unsure).where(unsure != "", ""),
            ("; no training labels for " + no_labels + " at " + self.scored.predicted_sites).where(no_labels != "", ""),
            ("; " + self.rule).where(self.held_by_rule, ""),
        )
        unusable = self.scored.reports["unusable"]
        reasons = unusable.where(unusable != "", (parts[0] + parts[1] + parts[2]).str.removeprefix("; "))
        return reasons.mask(self.set_aside, SET_ASIDE_REASON)


def triage(scored: ScoredReports, policy: Policy) -> Triage:
    rules = pd.DataFrame(_broken_rules(scored, policy), index=scored.reports.index)
    return Triage(scored, policy, unsure_tasks(scored.scores, policy), _short_together(scored.scores, policy), rules)


def unsure_tasks(scores: Scores, policy: Policy) -> pd.DataFrame:
    """Where each task's score falls short. A stricter threshold never answers more, and moves no other task."""
    values = scores.values(policy.score)
    sure = {task: sureness(policy.score, values[task].to_numpy()) for task in {*policy.tasks, *policy.thresholds}}
    unsure = {task: scores.margin[task].to_numpy() > 0 for task in scores.tasks}
    if policy.joint_threshold is not None:
        limit, short = sureness(policy.score, policy.joint_threshold), _short_together(scores, policy).to_numpy()
        # The weakest task answers for a joint shortfall, so that every held report has a task to explain.
        weakest = np.minimum.reduce([sure[task] for task in policy.tasks])
        for task in policy.tasks:
            unsure[task] = (sure[task] < limit) | (short & (sure[task] == weakest))
    for task, threshold in policy.thresholds.items():
        below = sure[task] < sureness(policy.score, threshold)
        unsure[task] = below if policy.joint_threshold is None else below | unsure[task]
    return pd.DataFrame(unsure, index=values.index)


def _short_together(scores: Scores, policy: Policy) -> pd.Series:
    if policy.joint_threshold is None:
        return pd.Series(False, index=scores.margin.index)
    sure: pd.Series = sureness(policy.score, scores.joint(policy.score, policy.tasks))
    return sure < float(sureness(policy.score, policy.joint_threshold))


def in_scope(scored: ScoredReports, scope: Scope) -> pd.Series:
    outside = [flags.to_numpy() for flags in _scope_rules(scored, scope).values()]
    return pd.Series(~np.logical_or.reduce(outside), index=scored.reports.index)


def _scope_rules(scored: ScoredReports, scope: Scope) -> dict[str, pd.Series]:
    rules = {"the site is outside the policy's scope": ~scored.predicted_sites.isin(scope.sites)}
    if scope.registry is not None:
        elsewhere = ~scored.column("registry").isin((scope.registry, ""))
        rules[f"the policy's scope is the registry {scope.registry} only"] = elsewhere
    return rules


def _broken_rules(scored: ScoredReports, policy: Policy) -> dict[str, pd.Series]:
    # A slider on the margin only shifts the model's own rule, and must not lift this hold by being stricter.
    own_rule = policy.tasks if policy.joint_threshold is None and policy.score == "margin" else ()
    unproven = {why: pd.Series(True, scored.reports.index) for task, why in scored.unproven.items() if task in own_rule}
    always = {str(why): held for why, held in scored.holds(policy.tasks).items()} | unproven
    if policy.scope is None:
        return always
    found = scored.contradictions
    return {
        **always,
        **_scope_rules(scored, policy.scope),
        "contradiction: the subsite lies outside the site": found.subsite_outside_site,
        "contradiction: the site can't have this laterality": found.forbidden_laterality,
        "contradiction: not reportable in some fields only": found.partly_reportable,
        **{
            f"contradiction: the tumor's reports disagree on {task}": found.tumor_disagrees[task]
            for task in policy.tasks
        },
    }


def _flagged_names(flags: pd.DataFrame, separator: str) -> pd.Series:
    """The flagged columns of each row, such as "site, grade"."""
    values = flags.to_numpy(dtype=bool)
    which = np.zeros(len(flags), dtype=np.intp)
    for column in values.T:
        which = pd.factorize(2 * which + column)[0]
    examples = np.unique(which, return_index=True)[1]
    lists = pd.array([separator.join(flags.columns[values[row]]) for row in examples], dtype="str")
    return pd.Series(lists.take(which), index=flags.index)
