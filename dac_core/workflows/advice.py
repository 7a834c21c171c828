"""Advice on a study, and taking it."""

from collections.abc import Sequence
from dataclasses import dataclass

from dac_core.errors import InputError
from dac_core.reasons.advice import Advice, advise
from dac_core.reasons.rule_proposals import RULED_TASKS
from dac_core.reports.coding_rules import CodingRule, check_rule, written
from dac_core.store.study import StudyFolder
from dac_core.triage.certification import Goal
from dac_core.triage.evaluation import headline_tasks
from dac_core.workflows.certify import active_batches, forecaster_of, in_study_order
from dac_core.workflows.reasons import ReasonFinder


@dataclass(frozen=True)
class Outlook:
    coded: float  # today, of the tuning reports
    reports: int  # their number
    is_certified: bool
    advice: Sequence[Advice]


def advise_study(finder: ReasonFinder) -> Outlook:
    """For the active policy's goal. Without one, for site, histology and behavior at the usual accuracy."""
    study = finder.study
    policy, saved = study.policies.find(), study.policies.saved()
    goal = saved.certificate.goal if saved else in_study_order(study, Goal(headline_tasks(policy)))
    forecaster = forecaster_of(study, active_batches(study), goal.registry)
    if not len(forecaster.tuning):
        return Outlook(0, 0, policy.certified, [])
    proposed = [rule for task in RULED_TASKS if task in goal.tasks for rule in finder.proposed_rules(task)]
    allowed = tuple(rule for rule in proposed if _is_allowed(study, rule))
    coded = forecaster.coded(policy)
    return Outlook(coded, len(forecaster.tuning), policy.certified, advise(forecaster, goal, coded, allowed))


def _is_allowed(study: StudyFolder, rule: CodingRule) -> bool:
    try:
        check_rule(rule, study.rules, study.model.classes, study.names)
    except InputError:
        return False
    return True


def change_rules(
    study: StudyFolder, *, add: Sequence[CodingRule] = (), remove: Sequence[CodingRule] = ()
) -> StudyFolder:
    """All of the changes or none, and the study under them. A rule to remove may leave out its target."""
    with study.changing():
        rules = study.coding_rules.in_force()
        for rule in remove:
            meant = [one for one in rules if rule in (one, CodingRule(one.site, one.task, one.code, ""))]
            if not meant:
                raise InputError(f"The study has no rule {str(rule).rstrip('=')}. It has: {written(rules) or 'none'}.")
            rules = tuple(one for one in rules if one not in meant)
        for rule in add:
            if rule not in rules:
                check_rule(rule, rules, study.model.classes, study.names)
                rules = (*rules, rule)
        study.coding_rules.set(rules)
    return study.reopen()
