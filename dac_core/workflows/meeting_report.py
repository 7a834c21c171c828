"""Gathering what a quality meeting needs to know of a study."""

from dac_core.progress import Progress, silent
from dac_core.store.study import StudyFolder
from dac_core.triage.evaluation import Evaluation, headline_tasks
from dac_core.triage.outcomes import triage
from dac_core.triage.policy import Policy
from dac_core.views.meeting_report import Meeting, meeting_document
from dac_core.workflows.evaluate import unseen_splits
from dac_core.workflows.findings import gather_findings
from dac_core.workflows.rare_words import FEWEST_PATIENTS_TO_SHARE


def study_document(
    study: StudyFolder, policy: Policy, *, include_text: bool = False, progress: Progress = silent
) -> str:
    """One HTML file. Without ``include_text`` it has no passage, no report or patient id, and no rare word."""
    held_out = triage(study.explorable(), policy)
    saved = study.policies.saved(policy.name) if policy.certified else None
    meeting = Meeting(
        name=study.path.name,
        synthetic=study.manifest.synthetic,
        model=study.model,
        names=study.names,
        reports=study.reports(),
        saved=saved,
        retested=saved and study.policies.retested(saved),
        tries=study.policies.distinct_tries(),
        evaluation=Evaluation.of(policy, unseen_splits(study, policy)),
        held_out=held_out,
        reasons=gather_findings(study, held_out, headline_tasks(policy), include_text=include_text, progress=progress),
        include_text=include_text,
        fewest_patients=FEWEST_PATIENTS_TO_SHARE,
    )
    return meeting_document(meeting)
