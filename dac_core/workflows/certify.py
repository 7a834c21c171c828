"""Certifying a policy on a study's reports."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import pandas as pd

from dac_core.errors import InputError
from dac_core.store.study import StudyFolder
from dac_core.triage.certification import Certificate, Goal, Shortfall, certify, given_labels
from dac_core.triage.evaluation import REGISTRY_FIELDS
from dac_core.triage.saved import SavedPolicy, check_name
from dac_core.triage.scored import ScoredReports
from dac_core.views.guarantee import left_out_lines
from dac_core.workflows.labelled_files import unmet_reports


@dataclass(frozen=True)
class Certification:
    result: SavedPolicy | Shortfall
    notes: tuple[str, ...]  # on the reports that calibration passed over


def certify_study(
    study: StudyFolder, goal: Goal, *, batches: Sequence[str] = (), name: str | None = None
) -> Certification:
    """Test the goal, and make the certified policy the active one. If it is out of reach, only the try is kept."""
    if name is not None:
        check_name(name)
    goal, batches = in_study_order(study, goal), tuple(sorted(set(batches)))
    calibration = calibration_reports(study, registry=goal.registry, batches=batches)
    result = _tested(study, goal, batches, calibration)
    met = sum(study.batch(batch).rows for batch in batches) - len(_added(study, batches, goal.registry))
    notes = tuple(left_out_lines(met, int((~given_labels(calibration, goal.tasks)).sum())))
    if isinstance(result, Shortfall):
        return Certification(result, notes)
    return Certification(study.policies.save(result, name=name, batches=batches), notes)


def calibrate(study: StudyFolder, goal: Goal, *, batches: Sequence[str] = ()) -> Certificate | Shortfall:
    """Test the goal and log the try, but save no policy."""
    calibration = calibration_reports(study, registry=goal.registry, batches=batches)
    return _tested(study, in_study_order(study, goal), tuple(sorted(batches)), calibration)


def _tested(
    study: StudyFolder, goal: Goal, batches: tuple[str, ...], calibration: ScoredReports
) -> Certificate | Shortfall:
    result = certify(study.scored(roles=["tuning"]), calibration, goal, seed=study.model.seed)
    study.policies.log_try(goal, batches, certified=isinstance(result, Certificate), screen=study.diagnoses.fingerprint)
    return result


def required_tasks(study: StudyFolder) -> tuple[str, ...]:
    """The fields that a registry must fill, as far as the study has them; else all its tasks."""
    fields = {*REGISTRY_FIELDS, "subsite" if "subsite" in study.tasks else "site"}
    return tuple(task for task in study.tasks if task in fields) or study.tasks


def in_study_order(study: StudyFolder, goal: Goal) -> Goal:
    """The same tasks in another order are the same goal."""
    if unknown := [task for task in goal.tasks if task not in study.tasks]:
        raise InputError(f"The study has no data item {unknown[0]!r}. It has: {', '.join(study.tasks)}.")
    return replace(goal, tasks=tuple(task for task in study.tasks if task in goal.tasks))


def calibration_reports(
    study: StudyFolder, *, registry: str | None = None, batches: Sequence[str] = ()
) -> ScoredReports:
    """The calibration half and the added ``batches``; or one registry's reports among those and the external split.

    A batch's reports without a registry are taken to be that registry's.
    """
    scored = study.scored(roles=_roles(registry))
    unmet = _added(study, batches, registry).index
    for batch in sorted(set(batches)):
        added = study.scored(batch)
        added = added.take(added.reports.index.isin(unmet))
        if registry:
            added = replace(
                added, reports=added.reports.assign(registry=added.column("registry").replace("", registry))
            )
        scored = scored.joined(added)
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


def _roles(registry: str | None) -> tuple[str, ...]:
    return ("calibration", "external") if registry else ("calibration",)


def _added(study: StudyFolder, batches: Sequence[str], registry: str | None) -> pd.DataFrame:
    return unmet_reports(study, batches, pooled_with=_roles(registry)) if batches else pd.DataFrame()


def _choices(known: list[str]) -> str:
    listed = ", ".join(known[:20]) + (", ..." if len(known) > 20 else "")
    return f"There are reports from: {listed}." if known else "Give its labelled reports as a file or a batch."
