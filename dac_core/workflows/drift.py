"""Comparing reports with the ones that certified a policy."""

from dataclasses import dataclass

from dac_core.store.manifest import TRAINING_BATCH
from dac_core.store.study import StudyFolder
from dac_core.triage.drift import FEWEST_PATIENTS, Drift, measure_drift
from dac_core.triage.policy import Policy
from dac_core.triage.scored import ScoredReports
from dac_core.views.words import SPLIT_TITLES
from dac_core.workflows.evaluate import unseen_splits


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
