"""Gathering what a quality meeting needs to know of a study."""

from collections.abc import Sequence
from typing import Any

from dac_core.progress import Progress, silent
from dac_core.selective.evaluation import Evaluation, headline_tasks
from dac_core.selective.policy import Decisions, Policy, decide
from dac_core.store.manifest import TRAINING_BATCH
from dac_core.store.study import StudyFolder
from dac_core.views.discovery import METHOD
from dac_core.views.findings import findings_part
from dac_core.views.keywords import NO_PROOF_OF_CAUSE
from dac_core.views.meeting_report import Meeting, meeting_document
from dac_core.views.screen import changed_rules_warning
from dac_core.workflows.evaluate import unseen_splits
from dac_core.workflows.findings import task_findings
from dac_core.workflows.rare_words import FEWEST_PATIENTS_TO_SHARE


def study_document(
    study: StudyFolder, policy: Policy, *, include_text: bool = False, progress: Progress = silent
) -> str:
    """One HTML file. Without ``include_text`` it has no passage, no report or patient id, and no rare word."""
    held_out = decide(study.explorable(), policy)
    meeting = Meeting(
        name=study.path.name,
        synthetic=study.manifest.synthetic,
        model=study.model,
        names=study.names,
        reports=study.reports(),
        saved=study.policies.saved(policy.name) if policy.certified else None,
        changed_rules=changed_rules_warning(policy, study.diagnoses.fingerprint),
        tries=study.policies.distinct_tries(),
        evaluation=Evaluation.of(policy, unseen_splits(study, policy)),
        held_out=held_out,
        reasons=_reasons(study, held_out, headline_tasks(policy), include_text, progress),
        include_text=include_text,
        fewest_patients=FEWEST_PATIENTS_TO_SHARE,
    )
    return meeting_document(meeting)


def _reasons(
    study: StudyFolder, decisions: Decisions, tasks: Sequence[str], include_text: bool, progress: Progress
) -> dict[str, Any]:
    samples = study.explanations(TRAINING_BATCH).samples_by_row()
    parts, stage = [], "Finding the reasons of each task"
    for done, task in enumerate(tasks):
        progress(stage, done, len(tasks))
        findings = task_findings(study, decisions, samples.index, task, include_text=include_text)
        parts.append(
            {
                "task": task,
                "abstained": int((decisions.outcomes(task) == "abstained").sum()),
                "found": findings_part(study, decisions.scored, task, findings) if findings else None,
            }
        )
    progress(stage, len(tasks), len(tasks))
    notes = {"discovery_method": METHOD, "no_proof_of_cause": NO_PROOF_OF_CAUSE}
    return {"explained": len(samples), "fewest_samples": samples.min(), "tasks": parts, **notes}
