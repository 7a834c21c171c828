"""What would raise coverage, and by how much. Only training and tuning reports are read, so looking spends no try."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Literal

import numpy as np
import pandas as pd
from scipy.special import bdtrc

from dac_core.reports.coding_rules import Rules
from dac_core.selective.scores import all_of
from dac_core.triage.certification import Certificate, Forecast, Goal, forecast, given_labels
from dac_core.triage.outcomes import triage
from dac_core.triage.policy import Policy
from dac_core.triage.scored import ScoredReports

Kind = Literal["certify", "rule", "drop-item", "leave-out-site", "leave-out-lab", "label-more", "lower-target"]

_LEAST_GAIN = 0.01
_LEAST_TO_SCALE = 0.1  # of the reports: a ratio of smaller shares is mostly noise
_SAFE_CHANCE = 0.8
_TARGETS = (0.99, 0.98, 0.97, 0.95, 0.93, 0.9, 0.85, 0.8)
_TIMES_THE_LABELS = (2, 4, 8)
_USUAL_ITEMS = (("site", "histology", "behavior"), ("site", "behavior"), ("site",))


@dataclass(frozen=True)
class Advice:
    """A change, and what certifying would give after it."""

    kind: Kind
    subject: str  # the item, site or lab, or the number of patients to label
    forecast: Forecast
    freed: float  # the share of reports that would no longer be held
    rules: Rules = ()  # to add


@dataclass(frozen=True)
class Forecaster:
    tuning_under: Callable[[Rules], ScoredReports]
    patients: Callable[[Goal], int]  # that calibration has for a goal
    rules: Rules  # in force
    active: Certificate | None
    seed: int

    @cached_property
    def tuning(self) -> ScoredReports:
        return self.tuning_under(self.rules)

    def coded(self, policy: Policy, rules: Rules | None = None) -> float:
        """The share of the tuning reports."""
        return float(triage(self.tuning if rules is None else self.tuning_under(rules), policy).auto_coded.mean())

    def of(self, goal: Goal, added: Rules = (), more_patients: int = 0) -> Forecast:
        tuning = self.tuning_under((*self.rules, *added)) if added else self.tuning
        patients = self.patients(goal) + more_patients
        if not (patients and given_labels(tuning, goal.tasks).any()):
            return Forecast(goal, 0, 0, 0, Policy.own(goal.tasks))
        found = forecast(tuning, goal, patients, seed=self.seed)
        if not found.chance:
            return found
        luck = self._luck ** (1 - more_patients / patients / 2)  # New labels thin out calibration's half of it.
        return replace(found, coded=max(found.most_coded - (found.most_coded - found.coded) * luck, 0))

    def item_sets(self, goal: Goal) -> list[Forecast]:
        """The sets of data items that are likely to certify at the goal's accuracy, the fullest first."""
        tasks = self.tuning.tasks
        coarser = {"site" if task == "subsite" else task for task in goal.tasks}
        wanted = [set(goal.tasks), coarser, *(coarser - {task} for task in coarser), *map(set, _USUAL_ITEMS)]
        sets = dict.fromkeys(tuple(task for task in tasks if task in chosen) for chosen in wanted)
        found = (self.of(replace(goal, tasks=chosen, coverage=None)) for chosen in sets if chosen)
        likely = [one for one in found if one.chance >= _SAFE_CHANCE]
        return sorted(likely, key=lambda one: (-len(one.goal.tasks), -one.coded))

    def fewer_items(self, goal: Goal) -> Iterator[tuple[str, Goal]]:
        """The goal without each item. A record without its site is no record, so a subsite gives way to the site."""
        for task in goal.tasks:
            kept = {*goal.tasks, "site" if task == "subsite" else task} - {task}
            if task != "site" and kept and kept <= set(self.tuning.tasks):
                yield task, replace(goal, tasks=tuple(one for one in self.tuning.tasks if one in kept))

    @cached_property
    def _luck(self) -> float:
        """How many reports the active threshold holds, over those forecast.

        The next certification reads the same two samples, so their chance difference will show in it again.
        """
        if self.active is None:
            return 1.0
        goal, rules = self.active.goal, self.active.rules
        then = forecast(self.tuning_under(rules), goal, self.active.evidence.patients, seed=self.seed)
        held = then.most_coded - self.coded(self.active.policy(""), rules)
        doubted = then.most_coded - then.coded
        return float(np.clip(held / doubted, 0.5, 2)) if then.chance and doubted > _LEAST_TO_SCALE else 1.0


def advise(forecaster: Forecaster, goal: Goal, coded: float, proposed: Rules) -> list[Advice]:
    """The changes that are likely to code more than the share ``coded`` under the goal, the greatest gain first."""
    unchanged = forecaster.of(goal)
    enough = max(coded, unchanged.coded if unchanged.is_likely else 0) + _LEAST_GAIN

    def advice(kind: Kind, subject: str, changed: Goal, rules: Rules = (), more_patients: int = 0) -> list[Advice]:
        found = forecaster.of(changed, rules, more_patients)
        gains = found.is_likely and found.coded >= (coded + _LEAST_GAIN if kind == "certify" else enough)
        return [Advice(kind, subject, found, found.coded - coded, rules)] if gains else []

    # The same test of the same reports would only find the same threshold, unless that has become void.
    is_loosest = coded and forecaster.active and forecaster.active.rules == forecaster.rules
    found = [] if is_loosest else advice("certify", "", goal)
    singly = [one for rule in proposed for one in advice("rule", "", goal, (rule,))]
    together = advice("rule", "", goal, proposed) if len(proposed) > 1 else []
    found += singly + [one for one in together if all(one.freed >= other.freed + _LEAST_GAIN for other in singly)]
    for task, changed in forecaster.fewer_items(goal):
        found += advice("drop-item", task, changed)
    # A goal that is out of reach has no threshold, and most needs to know where the errors lie.
    answering = unchanged.policy if unchanged.chance else Policy("", goal.tasks, "confidence", joint_threshold=0.5)
    sites, labs = _error_prone(forecaster.tuning, answering)
    for site in sites:
        found += advice("leave-out-site", site, replace(goal, without_sites=(*goal.without_sites, site)))
    for lab in () if goal.registry else labs:
        found += advice("leave-out-lab", lab, replace(goal, without_labs=(*goal.without_labs, lab)))
    more = (advice("label-more", str(count), goal, (), count) for count in _more(forecaster, goal))
    lower = (advice("lower-target", "", replace(goal, accuracy=one)) for one in _TARGETS if one < goal.accuracy)
    for smallest_first in (more, lower):
        found += next(filter(None, smallest_first), [])
    return sorted(found, key=lambda one: -one.freed)


def _more(forecaster: Forecaster, goal: Goal) -> Iterator[int]:
    """Round numbers of patients that would make the goal safe, the fewest first."""
    for times in _TIMES_THE_LABELS:
        more = int(float(f"{max(forecaster.patients(goal), 100) * (times - 1):.2g}"))
        if forecaster.of(goal, (), more).chance >= _SAFE_CHANCE:
            yield more


def _error_prone(tuning: ScoredReports, policy: Policy) -> Sequence[list[str]]:
    """The sites, and the labs, whose coded reports are wrong more often than chance among so many would explain."""
    counted = triage(tuning, policy).auto_coded & given_labels(tuning, policy.tasks)
    wrong = ~all_of(tuning.correct, policy.tasks)[counted]

    def worst(groups: pd.Series) -> list[str]:
        counts = wrong.groupby(groups[counted]).agg(["sum", "size"]).drop(index="", errors="ignore")
        p = bdtrc(counts["sum"].astype(int) - 1, counts["size"], wrong.mean())
        return [str(group) for group in counts.index[p * len(counts) <= 0.05]]

    return worst(tuning.predicted_sites), worst(tuning.column("registry"))
