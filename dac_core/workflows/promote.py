"""Changing the model that a study codes with."""

from dac_core.errors import StudyError
from dac_core.store.manifest import write_manifest
from dac_core.store.study import StudyFolder
from dac_core.triage.certification import Forecast, Shortfall
from dac_core.triage.policy import OWN_POLICY, Policy
from dac_core.triage.saved import SavedPolicy
from dac_core.views.model_change import refusal
from dac_core.workflows.certify import active_batches, certify_study, forecaster_of


def prospect(active: StudyFolder, other: StudyFolder) -> SavedPolicy | Forecast | None:
    """What the other model would code under. None stands for its own rule. Looking spends no try.

    It must keep the active policy's goal, by a policy that it has or else by a new one, which is only forecast here.
    Where no certified policy is active, a model keeps the one that it last had.
    """
    current, last = active.policies.saved(), other.policies.saved()
    if current is None:
        return last
    for saved in filter(None, [last, *reversed(other.policies.all_saved())]):
        if saved.certificate.goal == current.certificate.goal and not other.policies.find(saved.name).void:
            return saved
    return forecaster_of(other, current.batches).of(current.certificate.goal)


def policy_of(found: SavedPolicy | Forecast | None, model: StudyFolder) -> Policy:
    return found.policy if isinstance(found, Forecast) else model.policies.find(found.name if found else OWN_POLICY)


def promote(study: StudyFolder, name: str) -> SavedPolicy | None:
    """Make a model the active one, and give the policy that it codes under.

    Each model has its own active policy, which counts only while the model is active. So the policy is made ready
    first, and the one write of the manifest switches both.
    """
    _ = study.reopen(name).classifier  # An unknown or damaged model is refused before any change.
    with study.changing() as manifest:
        active, other = study.reopen(), study.reopen(name)
        found = prospect(active, other)
        if isinstance(found, Forecast):
            result = certify_study(other, found.goal, batches=active_batches(active)).result
            if isinstance(result, Shortfall):
                raise StudyError(refusal(result, name, active.model.name))
        elif found:
            other.policies.activate(found.name)
        write_manifest(study.path, manifest.model_copy(update={"active_model": name}))
        return other.policies.saved()
