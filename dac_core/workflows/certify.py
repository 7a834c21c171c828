"""Certifying a policy on a study's reports, and advice on how it could code more."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cache

import pandas as pd

from dac_core.errors import InputError
from dac_core.reasons.advice import Advice, Forecaster, advise
from dac_core.reasons.rule_proposals import RULED_TASKS
from dac_core.reports.coding_rules import CodingRule, check_rule, written
from dac_core.store.manifest import NEW_ROLE
from dac_core.store.study import StudyFolder, calibration_roles
from dac_core.triage.certification import Certificate, Forecast, Goal, Shortfall, certify, given_labels
from dac_core.triage.evaluation import REGISTRY_FIELDS, headline_tasks
from dac_core.triage.patients import draw_one_a_patient
from dac_core.triage.saved import SavedPolicy, check_name
from dac_core.triage.scored import ScoredReports
from dac_core.views.advice import forecast_beside_result
from dac_core.views.guarantee import left_out_lines
from dac_core.workflows.batches import unmet_reports
from dac_core.workflows.reasons import ReasonFinder

_MOST_TUNING_REPORTS = 5000  # for a forecast


@dataclass(frozen=True)
class Certification:
    result: SavedPolicy | Shortfall
    notes: tuple[str, ...]  # on the reports that calibration passed over, and on the forecast
    alternatives: tuple[Forecast, ...] = ()  # other sets of data items, for a goal that is out of reach


def certify_study(
    study: StudyFolder, goal: Goal, *, batches: Sequence[str] = (), name: str | None = None
) -> Certification:
    """Test the goal, and make the certified policy the active one. If it is out of reach, only the try is kept."""
    if name is not None:
        check_name(name)
    goal, batches = in_study_order(study, goal), tuple(sorted(set(batches)))
    calibration = calibration_reports(study, registry=goal.registry, batches=batches)
    result, read = _tested(study, goal, batches, calibration)
    forecaster = forecaster_of(study, batches, goal.registry)
    met = sum(study.batch(batch).rows for batch in batches) - len(_unmet(study, batches, goal.registry))
    notes = left_out_lines(met, int((~given_labels(calibration, goal.tasks)).sum()))
    if isinstance(result, Shortfall):
        others = () if goal.coverage else forecaster.item_sets(goal)
        return Certification(result, tuple(notes), tuple(one for one in others if one.goal.tasks != goal.tasks))
    if goal.coverage is None and len(forecaster.tuning):
        notes.append(forecast_beside_result(forecaster.of(goal), forecaster.coded(result.policy(""))))
    return Certification(study.policies.save(result, name=name, batches=read), tuple(notes))


def calibrate(study: StudyFolder, goal: Goal, *, batches: Sequence[str] = ()) -> Certificate | Shortfall:
    """Test the goal and log the try, but save no policy."""
    calibration = calibration_reports(study, registry=goal.registry, batches=batches)
    return _tested(study, in_study_order(study, goal), tuple(sorted(set(batches))), calibration)[0]


def _tested(
    study: StudyFolder, goal: Goal, batches: tuple[str, ...], calibration: ScoredReports
) -> tuple[Certificate | Shortfall, tuple[str, ...]]:
    """With the batches that had a report to give."""
    usable = calibration.reports.index[given_labels(calibration, goal.tasks)]
    read = tuple(batch for batch in batches if study.scored(batch).reports.index.isin(usable).any())
    pool = study.calibration_pool(goal.registry, read)
    result = certify(study.scored(roles=["tuning"]), pool, goal, usable=usable, seed=study.model.seed)
    certified = isinstance(result, Certificate)
    study.policies.log_try(goal, batches, certified=certified, screen=study.diagnoses.fingerprint, rules=study.rules)
    return result, read


def certifiable(study: StudyFolder, accuracy: float = 0.95) -> list[Forecast]:
    """The sets of data items that are likely to certify, the fullest first. Looking spends no try."""
    return forecaster_of(study).item_sets(Goal(required_tasks(study), accuracy))


def forecaster_of(study: StudyFolder, batches: Sequence[str] = (), lab: str | None = None) -> Forecaster:
    """From the tuning reports, or one ``lab``'s. Of calibration and the ``batches`` it only counts the patients."""
    tuning, saved = study.scored(roles=["tuning"]), study.policies.saved()
    tuning = tuning.take(tuning.column("registry") == lab) if lab else tuning
    rows = tuning.reports.index
    if len(rows) > _MOST_TUNING_REPORTS:
        rows = draw_one_a_patient(tuning)[:_MOST_TUNING_REPORTS].sort_values()
    calibration = cache(lambda registry: calibration_reports(study, registry=registry, batches=batches))

    def patients(goal: Goal) -> int:
        reports = calibration(goal.registry)
        return len(draw_one_a_patient(reports, given_labels(reports, goal.tasks)))

    tuning_under = cache(lambda rules: study.scored_under(rules, rows=rows))
    active = saved.certificate if saved and saved.certificate.goal.registry == lab else None
    return Forecaster(tuning_under, patients, study.rules, active, study.model.seed)


def active_batches(study: StudyFolder) -> tuple[str, ...]:
    """The added batches that certified the active policy."""
    saved = study.policies.saved()
    return saved.batches if saved else ()


def required_tasks(study: StudyFolder) -> tuple[str, ...]:
    """The fields that a registry must fill, as far as the study has them; else all its tasks."""
    fields = {*REGISTRY_FIELDS, "subsite" if "subsite" in study.tasks else "site"}
    return tuple(task for task in study.tasks if task in fields) or study.tasks


def in_study_order(study: StudyFolder, goal: Goal) -> Goal:
    """The same tasks in another order are the same goal."""
    if unknown := [task for task in goal.tasks if task not in study.tasks]:
        raise InputError(f"The study has no data item {unknown[0]!r}. It has: {', '.join(study.tasks)}.")
    sites = {code.split(".")[0] for task in ("site", "subsite") for code in study.model.classes.get(task, ())}
    if unknown := [site for site in goal.without_sites if site not in sites]:
        raise InputError(f"The model knows no site {unknown[0]!r}. Write one like C61.")
    labs = sorted(set(study.scored().column("registry")) - {""}) if goal.without_labs else []
    if unknown := [lab for lab in goal.without_labs if lab not in labs]:
        raise InputError(f"No held-out report is from {unknown[0]!r}. {_choices(labs)}")
    tasks = tuple(task for task in study.tasks if task in goal.tasks)
    left_out = [tuple(sorted(set(names))) for names in (goal.without_sites, goal.without_labs)]
    return replace(goal, tasks=tasks, without_sites=left_out[0], without_labs=left_out[1])


def calibration_reports(
    study: StudyFolder, *, registry: str | None = None, batches: Sequence[str] = ()
) -> ScoredReports:
    """Those of the ``calibration_pool`` that a test may count: new to the study, and any ``registry``'s own."""
    unmet, pool = _unmet(study, batches, registry), study.calibration_pool(registry, sorted(set(batches)))
    scored = pool.take((pool.reports["role"] != NEW_ROLE) | pool.reports.index.isin(unmet))
    if registry is None:
        return scored
    known = sorted(set(scored.column("registry")) - {""})
    if registry not in known:
        raise InputError(f"No calibration report is from {registry!r}. {_choices(known)}")
    return scored.take(scored.column("registry") == registry)


def registries(study: StudyFolder, batches: Sequence[str] = ()) -> pd.Series:
    """How many reports each registry could be recalibrated on. A batch's title stands in where it names none."""
    held_out = study.scored(roles=("calibration", "external")).column("registry")
    added = [study.scored(batch).column("registry").replace("", study.batch(batch).title) for batch in batches]
    names: pd.Series = pd.concat([held_out[held_out != ""], *added])
    return names.value_counts()


def _unmet(study: StudyFolder, batches: Sequence[str], registry: str | None) -> pd.Index:
    return unmet_reports(study, batches, pooled_with=calibration_roles(registry)).index if batches else pd.Index([])


def _choices(known: list[str]) -> str:
    listed = ", ".join(known[:20]) + (", ..." if len(known) > 20 else "")
    return f"There are reports from: {listed}." if known else "Give its labelled reports as a file or a batch."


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
