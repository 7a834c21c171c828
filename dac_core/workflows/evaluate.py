"""Measuring a policy on labelled reports: the paper's Tables 1 and 2."""

import pandas as pd

from dac_core.errors import InputError
from dac_core.store.study import StudyFolder
from dac_core.triage.evaluation import Evaluation
from dac_core.triage.policy import Policy
from dac_core.triage.scored import ScoredReports
from dac_core.workflows.labelled_files import count_learnt_from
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
