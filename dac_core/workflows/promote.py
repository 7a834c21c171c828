"""Changing the model that a study codes with."""

from dac_core.errors import StudyError
from dac_core.store.manifest import write_manifest
from dac_core.store.study import StudyFolder
from dac_core.triage.certification import Certificate, Shortfall
from dac_core.triage.policy import Policy
from dac_core.triage.saved import SavedPolicy, default_name
from dac_core.views.model_change import refusal
from dac_core.workflows.certify import calibrate

Prospect = Certificate | Shortfall | None  # None stands for the model's own rule


def prospect(active: StudyFolder, other: StudyFolder) -> Prospect:
    """What the other model would code under: the active policy's goal, certified on the same reports.

    A policy that it has for that goal serves again, unless it is void. Where no
    certified policy is active, a model keeps the one that it last had.
    """
    current, last = active.policies.saved(), other.policies.saved()
    if current is None:
        return last.certificate if last else None
    for saved in _saved(other):
        if saved.certificate.goal == current.certificate.goal and not other.policies.find(saved.name).void:
            return saved.certificate
    return calibrate(other, current.certificate.goal, batches=_calibration_batches(active))


def policy_of(found: Certificate | None, model: StudyFolder) -> Policy:
    return found.policy(default_name(found.goal)) if found else Policy.own(model.tasks)


def promote(study: StudyFolder, name: str) -> SavedPolicy | None:
    """Make a model the active one, and give the policy that it codes under.

    Each model has its own active policy, which counts only while the model is active. So the policy is made ready
    first, and the one write of the manifest switches both.
    """
    _ = study.reopen(name).classifier  # An unknown or damaged model is refused before any change.
    with study.changing() as manifest:
        active, other = study.reopen(), study.reopen(name)
        found = prospect(active, other)
        if isinstance(found, Shortfall):
            raise StudyError(refusal(found, name, active.model.name))
        if found and (same := [saved.name for saved in _saved(other) if saved.certificate == found]):
            other.policies.activate(same[0])
        elif found:
            other.policies.save(found, batches=_calibration_batches(active))
        write_manifest(study.path, manifest.model_copy(update={"active_model": name}))
        return other.policies.saved()


def _saved(model: StudyFolder) -> list[SavedPolicy]:
    """The one that it last had, then the newest."""
    return list(filter(None, [model.policies.saved(), *reversed(model.policies.all_saved())]))


def _calibration_batches(active: StudyFolder) -> tuple[str, ...]:
    """Less those that were taken back since."""
    saved = active.policies.saved()
    return tuple(batch.name for batch in active.manifest.batches if saved and batch.name in saved.batches)
