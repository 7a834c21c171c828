"""The policies that a study can apply."""

from dac_core.errors import StudyError
from dac_core.selective.policy import OWN_POLICY, Policy
from dac_core.study.folder import StudyFolder


def find_policy(study: StudyFolder, name: str | None = None) -> Policy:
    """The policy of that name, or the active one."""
    if name not in (None, OWN_POLICY):
        raise StudyError(f"The study has no policy named {name!r}. It has: {OWN_POLICY}.")
    return Policy.own(study.tasks)
