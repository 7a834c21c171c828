"""Measuring a policy on labelled reports (the paper's Tables 1 and 2), and the drift from those that certified it."""

from dataclasses import dataclass

import pandas as pd

from dac_core.errors import InputError
from dac_core.store.manifest import TRAINING_BATCH
from dac_core.store.study import StudyFolder
from dac_core.triage.drift import FEWEST_PATIENTS, Drift, measure_drift
from dac_core.triage.evaluation import Evaluation
from dac_core.triage.policy import Policy
from dac_core.triage.scored import ScoredReports
from dac_core.views.words import SPLIT_TITLES
from dac_core.workflows.batches import count_learnt_from
from dac_core.workflows.predict import score_new

GIVEN_REPORTS = "files"


def evaluate_study(study: StudyFolder, policy: Policy, reports: pd.DataFrame | None = None) -> Evaluation:
    """On the given reports, or else on the unseen splits. Refuses if there is no label to compare with."""
    sets = unseen_splits(study, policy) if reports is None else {GIVEN_REPORTS: score_new(study, [reports])}
    if not any(scored.labelled.any(axis=None) for scored in sets.values()):
        raise InputError(
            f"There are no held-out labels to compare with, for any of: {', '.join(study.tasks)}. "
            "Automatic and reviewed labels don't count, nor do the reports that certified the policy."
        )
    return Evaluation.of(policy, sets)


def flattery_warning(study: StudyFolder, reports: pd.DataFrame) -> str:
    """Empty unless the model learnt from some of the reports that are to measure it."""
    met = count_learnt_from(study, reports)
    return f"The model learnt from the patient or text of {met:,} of these reports, which flatters it." if met else ""


def unseen_splits(study: StudyFolder, policy: Policy | None = None) -> dict[str, ScoredReports]:
    """The splits that played no part in training or in any choice, as far as the study has them.

    A policy for one registry has only that registry's test reports: its external ones certified the policy.
    """
    splits = {role: study.scored(roles=[role]) for role in ("test", "external")}
    if policy and policy.scope and policy.scope.registry:
        splits = {"test": splits["test"].take(splits["test"].column("registry") == policy.scope.registry)}
    return {role: scored for role, scored in splits.items() if len(scored)}


@dataclass(frozen=True)
class ReportSet:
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


def comparable_sets(study: StudyFolder) -> dict[ReportSet, str]:
    """What can be checked for drift, with titles: added batches, the unseen splits, and larger external registries."""
    sets = {ReportSet(batch.name): batch.title for batch in study.manifest.batches if batch.name != TRAINING_BATCH}
    splits = unseen_splits(study)
    sets |= {ReportSet(TRAINING_BATCH, role): SPLIT_TITLES[role] for role in sorted(splits)}
    if "external" in splits:
        counts = splits["external"].column("registry").value_counts().drop("", errors="ignore")
        sets |= {ReportSet(TRAINING_BATCH, "external", name): name for name in counts.index[counts >= FEWEST_PATIENTS]}
    return sets


def drift_from_calibration(study: StudyFolder, policy: Policy, new: ScoredReports) -> Drift:
    """Against the reports that certified the policy; for the model's own rule, against the calibration half."""
    saved = study.policies.saved(policy.name)
    if saved is None:
        return measure_drift(study.scored(roles=["calibration"]), new, policy)
    certified_on = study.policies.certified_on(saved)
    return measure_drift(certified_on.take(list(saved.certificate.evidence.rows)), new, policy)
