"""A study's models, and what one that isn't active does differently."""

from collections.abc import Sequence

import pandas as pd

from dac_core.models.contenders import OWN
from dac_core.progress import Progress, silent
from dac_core.reports.coding_rules import recode
from dac_core.reports.retraining import identities, known_to
from dac_core.reports.sites import sites_of
from dac_core.selective.paired import changes, changes_by
from dac_core.store.manifest import TRAINING_BATCH
from dac_core.store.study import StudyFolder
from dac_core.triage.outcomes import Triage, triage
from dac_core.workflows.compare.opening import open_study_comparison
from dac_core.workflows.promote import policy_of, prospect
from dac_core.workflows.retrain import added_labels

RECENT = 10


def list_models(study: StudyFolder) -> pd.DataFrame:
    """A row for each model, oldest first. Its policy is the one that it has or last had."""
    models = study.each_model()
    return pd.DataFrame(
        {
            "model": one.model.name,
            "active": one.model.name == one.manifest.active_model,
            "preset": one.model.preset,
            "trained": one.model.created,
            "training_reports": int((one.training_labels != "").any(axis=1).sum()),
            "policy": one.policies.active_name(),
        }
        for one in models
    )


def recent_nights(active: StudyFolder, other: StudyFolder, progress: Progress = silent) -> pd.DataFrame:
    """Counts of reports for each of the latest batches, newest first. "Before" is the active model.

    The other model codes under the policy that it has for the active goal, or is forecast to get.
    """
    batches = [batch for batch in reversed(active.manifest.batches) if batch.name != TRAINING_BATCH][:RECENT]
    if not batches:
        return pd.DataFrame()
    found = prospect(active, other)
    policy, active_policy, learnt = policy_of(found, other), active.policies.find(), active.later_training
    labels = added_labels(active, [batch.name for batch in batches])
    labels = labels[~known_to(identities(labels), learnt)]
    rows = []
    for done, batch in enumerate(batches):
        progress("Coding the latest batches", done, len(batches))
        now, before = triage(other.scored(batch.name), policy), triage(active.scored(batch.name), active_policy)
        about = {"title": batch.title, "date": batch.created, "learnt_from": (learnt["batch"] == batch.name).sum()}
        given = labels[labels["batch"] == batch.name]
        sites = sites_of(given).mask(sites_of(given) == "", before.scored.predicted_sites)
        rows.append(about | _night(now, before, recode(given, active.rules, sites)))
    return pd.DataFrame(rows)


def _night(now: Triage, before: Triage, labels: pd.DataFrame) -> dict[str, int]:
    """``labels`` has the tasks, for some of the reports. A report is right when it matches all of its labels."""
    tasks = list(dict.fromkeys((*now.policy.tasks, *before.policy.tasks)))
    codes, earlier = (one.scored.scores.predicted[tasks] for one in (now, before))
    labels = labels[tasks][(labels[tasks] != "").any(axis=1)]
    right, was_right = (((one.loc[labels.index] == labels) | (labels == "")).all(axis=1) for one in (codes, earlier))
    return {
        "reports": len(codes),
        "coded_before": before.auto_coded.sum(),
        "coded": now.auto_coded.sum(),
        "coded_differently": (now.auto_coded & before.auto_coded & (codes != earlier).any(axis=1)).sum(),
        "checked": len(labels),
        "fixed": (right & ~was_right).sum(),
        "broken": (~right & was_right).sum(),
        "checked_and_coded": now.auto_coded.loc[labels.index].sum(),
        "coded_wrongly": (now.auto_coded.loc[labels.index] & ~right).sum(),
    }


def changes_from_active(
    active: StudyFolder, other: StudyFolder, tasks: Sequence[str]
) -> dict[str, dict[str, pd.DataFrame]]:
    """For each split, the ``Changes`` by "task", and on the ``tasks`` together by "site" and by "registry".

    Those by task also have the shares ``correct`` of the other model, and ``before`` of the active one.
    """
    comparison, pair, found = open_study_comparison(active), (OWN + other.model.name, OWN + active.model.name), {}
    for split, judged in comparison.splits.items():
        each = {task: comparison.paired(*pair, [task], split) for task in judged}
        rows = {task: {**changes(one)._asdict(), **one[["correct", "before"]].mean()} for task, one in each.items()}
        together = comparison.paired(*pair, tasks, split)
        groups = {group: changes_by(together, group) for group in ("site", "registry")}
        found[split] = {"task": pd.DataFrame.from_dict(rows, orient="index"), **groups}
    return found
