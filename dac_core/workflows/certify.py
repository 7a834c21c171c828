"""Certifying a policy on a study's reports, and comparing new reports with the ones that certified it."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import pandas as pd

from dac_core.errors import InputError
from dac_core.models.scoring import as_scored
from dac_core.selective.certification import Certificate, Goal, Shortfall, certify, given_labels
from dac_core.selective.drift import Drift, measure_drift
from dac_core.selective.evaluation import REGISTRY_FIELDS
from dac_core.selective.policy import Policy
from dac_core.selective.saved import SavedPolicy
from dac_core.selective.scores import ScoredReports
from dac_core.store.manifest import TRAINING_BATCH
from dac_core.store.study import StudyFolder
from dac_core.workflows.evaluate import unseen_splits
from dac_core.workflows.labelled_files import stored_identities


@dataclass(frozen=True)
class Source:
    """Some of a study's reports: a batch, or of the training batch a split, or one registry's part of it."""

    batch: str
    role: str | None = None
    registry: str | None = None

    @property
    def key(self) -> str:
        return "/".join(filter(None, [self.role or self.batch, self.registry]))

    def own_registry(self, study: StudyFolder) -> str | None:
        """The one registry that these reports are from, if they are; named as in ``registries``."""
        names = self.reports(study).column("registry").replace("", study.batch(self.batch).title).unique()
        return str(names[0]) if len(names) == 1 else None

    def reports(self, study: StudyFolder) -> ScoredReports:
        scored = study.scored(self.batch, [self.role] if self.role else None)
        return scored.take(scored.column("registry") == self.registry) if self.registry else scored


def required_tasks(study: StudyFolder) -> tuple[str, ...]:
    """The fields that a registry must fill, as far as the study has them; else all its tasks."""
    fields = {*REGISTRY_FIELDS, "subsite" if "subsite" in study.tasks else "site"}
    return tuple(task for task in study.tasks if task in fields) or study.tasks


def calibrate(study: StudyFolder, goal: Goal, *, batches: Sequence[str] = ()) -> Certificate | Shortfall:
    """Test the goal and log the try. Nothing is saved or activated."""
    goal = replace(goal, tasks=in_study_order(study, goal.tasks))
    calibration = calibration_reports(study, registry=goal.registry, batches=batches)
    result = certify(study.scored(roles=["tuning"]), calibration, goal, seed=study.model.seed)
    study.policies.log_try(goal, tuple(sorted(batches)), certified=isinstance(result, Certificate))
    return result


def calibration_reports(
    study: StudyFolder, *, registry: str | None = None, batches: Sequence[str] = ()
) -> ScoredReports:
    """The calibration half and the added ``batches``; or one registry's reports among those and the external split.

    A batch's reports without a registry are taken to be that registry's.
    """
    training = study.reports()
    reports = training[training["role"].isin(_roles(registry))]
    if batches:
        added = _unseen(study, batches, registry).fillna("")
        if registry:
            added["registry"] = added.reindex(columns=["registry"], fill_value="")["registry"].replace("", registry)
        reports = pd.concat([reports, added]).fillna("")
    if registry:
        known = sorted(set(reports.get("registry", ())) - {""})
        if registry not in known:
            raise InputError(f"No calibration report is from {registry!r}. {_choices(known)}")
        reports = reports[reports["registry"] == registry]
    return _scored(study, reports, batches)


def count_left_out(study: StudyFolder, *, registry: str | None = None, batches: Sequence[str] = ()) -> int:
    """How many of the batches' reports calibration passes over, because the study has met their patient or text."""
    if not batches:
        return 0
    return sum(study.batch(name).rows for name in set(batches)) - len(_unseen(study, batches, registry))


def count_unlabelled(study: StudyFolder, goal: Goal, *, batches: Sequence[str] = ()) -> int:
    """How many calibration reports lack a given label for one of the goal's tasks."""
    return int((~given_labels(calibration_reports(study, registry=goal.registry, batches=batches), goal.tasks)).sum())


def registries(study: StudyFolder, batches: Sequence[str] = ()) -> pd.Series:
    """How many reports each registry could be recalibrated on. A batch's title stands in where it names none."""
    held_out = study.scored(roles=("calibration", "external")).column("registry")
    added = [study.scored(batch).column("registry").replace("", study.batch(batch).title) for batch in batches]
    names: pd.Series = pd.concat([held_out[held_out != ""], *added])
    return names.value_counts()


def stored_batch(study: StudyFolder, reports: pd.DataFrame) -> str | None:
    """The added batch that holds exactly these reports, if there is one."""
    given = reports.drop(columns="text")
    for batch in study.manifest.batches:
        if batch.name != TRAINING_BATCH and batch.rows == len(given):
            stored = study.reports(batch.name)
            if stored.reindex(columns=given.columns).set_axis(given.index).equals(given) and (
                study.texts(batch.name, stored.index.tolist()).tolist() == reports["text"].tolist()
            ):
                return batch.name
    return None


def drift_sources(study: StudyFolder, *, fewest: int) -> dict[Source, str]:
    """What can be checked for drift, with titles: added batches, the unseen splits, and larger external registries."""
    sources = {Source(batch.name): batch.title for batch in study.manifest.batches if batch.name != TRAINING_BATCH}
    splits = unseen_splits(study)
    for role in sorted(splits):
        sources[Source(TRAINING_BATCH, role)] = f"{role.capitalize()} split"
    if "external" in splits:
        counts = splits["external"].column("registry").value_counts().drop("", errors="ignore")
        sources |= {
            Source(TRAINING_BATCH, "external", name): f"{name} (external)" for name in counts.index[counts >= fewest]
        }
    return sources


def drift_from_calibration(study: StudyFolder, saved: SavedPolicy | None, new: ScoredReports) -> Drift:
    """Against the reports that certified the policy; for the model's own abstention, against the calibration half."""
    if saved is None:
        return measure_drift(study.scored(roles=["calibration"]), new, Policy.own(study.tasks))
    reports = pd.concat([study.scored(batch).reports for batch in (TRAINING_BATCH, *saved.batches)]).fillna("")
    drawn = reports.loc[list(saved.certificate.evidence.rows)]
    return measure_drift(_scored(study, drawn, saved.batches), new, saved.policy)


def in_study_order(study: StudyFolder, tasks: Sequence[str]) -> tuple[str, ...]:
    if unknown := [task for task in tasks if task not in study.tasks]:
        raise InputError(f"The study has no task {unknown[0]!r}. It has: {', '.join(study.tasks)}.")
    return tuple(task for task in study.tasks if task in tasks)


def _scored(study: StudyFolder, reports: pd.DataFrame, batches: Sequence[str]) -> ScoredReports:
    table = pd.concat([study.score_table(batch) for batch in dict.fromkeys((TRAINING_BATCH, *batches))])
    return as_scored(study.model, reports, table.loc[reports.index])


def _roles(registry: str | None) -> tuple[str, ...]:
    return ("calibration", "external") if registry else ("calibration",)


def _unseen(study: StudyFolder, batches: Sequence[str], registry: str | None) -> pd.DataFrame:
    """The batches' reports, less repeats, and less the patients and texts that trained, tuned or test the model."""
    added = {name: study.reports(study.batch(name).name) for name in sorted(set(batches))}
    training = study.reports()
    pooled = training["role"].isin(_roles(registry))
    old = stored_identities(study, TRAINING_BATCH, training)
    new = pd.concat([stored_identities(study, name, reports) for name, reports in added.items()])
    used = new["patient"].isin(set(old["patient"][~pooled]) - {""}) | new["text"].isin(old["text"])
    return pd.concat(added.values())[~used & ~new["text"].duplicated()]


def _choices(known: list[str]) -> str:
    listed = ", ".join(known[:20]) + (", ..." if len(known) > 20 else "")
    return f"There are reports from: {listed}." if known else "Give its labelled reports as a file or a batch."
