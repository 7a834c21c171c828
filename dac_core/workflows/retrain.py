"""A study's models: training another on the labels gained, seeing what it does differently, and making it active."""

import re
from collections.abc import Sequence
from dataclasses import replace

import pandas as pd

from dac_core.errors import InputError, StudyError
from dac_core.models.cnn.settings import Settings, find_preset
from dac_core.models.contenders import OWN
from dac_core.models.scoring import score_reports
from dac_core.progress import Progress, silent
from dac_core.reports.coding_rules import recode
from dac_core.reports.identity import IDENTITY_COLUMNS, column
from dac_core.reports.label_sources import REVIEWED, with_sources
from dac_core.reports.retraining import TEXT_KEY, TrainingSet, choose_training_set, identities, known_to
from dac_core.reports.sites import sites_of
from dac_core.reports.splits import marked_as_held_out
from dac_core.reports.status import is_final_and_whole
from dac_core.selective.paired import changes, changes_by
from dac_core.store.batches import write_predictions
from dac_core.store.manifest import NEW_ROLE, TRAINING_BATCH, Manifest, write_manifest
from dac_core.store.study import StudyFolder, clear_model, write_model, write_training
from dac_core.triage.certification import Forecast, Shortfall
from dac_core.triage.outcomes import Triage, triage
from dac_core.triage.policy import OWN_POLICY, Policy
from dac_core.triage.saved import SavedPolicy
from dac_core.views.model_change import refusal
from dac_core.workflows.certify import active_batches, certify_study, forecaster_of
from dac_core.workflows.compare import open_study_comparison
from dac_core.workflows.review import reviewed_reports

# It names folders, on Windows too, and stands in sentences.
_NAME = re.compile(r"(?!(con|prn|aux|nul|com\d|lpt\d)(\.|$))[a-z0-9]([a-z0-9._-]{0,38}[a-z0-9])?", re.I | re.A)
RECENT = 10


def check_model_name(manifest: Manifest, name: str) -> None:
    if not _NAME.fullmatch(name):
        raise InputError(
            f"A model can't be called {name!r}. Use up to 40 letters and digits, with - _ or . between them, such as "
            "2027-spring."
        )
    if name.lower() in (model.name.lower() for model in manifest.models):
        raise StudyError(f"The study already has a model named {name!r}. Choose another name.")


def settings_for(study: StudyFolder, preset: str | None) -> Settings:
    """The open model's; or a preset's, with that model's aims."""
    own = Settings(**study.model.settings)
    if preset is None:
        return own
    aims = {name: getattr(own, name) for name in ("target_accuracy", "max_abstention", "abstain")}
    return replace(find_preset(preset), **aims)


def added_labels(study: StudyFolder, batches: Sequence[str]) -> pd.DataFrame:
    """The reports of some batches that have a label, with their text, by row id. A reviewer's code comes first."""
    reviewed, tasks = reviewed_reports(study).set_index("row"), list(study.tasks)
    parts = [pd.DataFrame(columns=["text", "batch", *tasks], dtype=str)]
    for batch in batches:
        reports = study.reports(batch)
        given = with_sources(reports.assign(**{task: column(reports, task) for task in tasks}), tasks)
        given.loc[given["role"] != NEW_ROLE, tasks] = ""  # The training batch's own labels are nothing new.
        coded = reviewed[reviewed.index.isin(given.index)]
        for task in tasks:
            codes = column(coded, task)[column(coded, f"{task}_source") == REVIEWED]
            given.loc[codes.index, task], given.loc[codes.index, f"{task}_source"] = codes, REVIEWED
        wanted = given[(given[tasks] != "").any(axis=1) & is_final_and_whole(given)]
        parts.append(wanted.assign(text=study.texts(batch, wanted.index.tolist()), batch=batch))
    return pd.concat(parts).fillna("")


def gather_lessons(study: StudyFolder) -> TrainingSet:
    """What a model that is trained now would learn from."""
    offered = added_labels(study, [batch.name for batch in study.manifest.batches])
    models = study.each_model()
    certifying = {batch for model in models for saved in model.policies.all_saved() for batch in saved.batches}
    reserved = offered["batch"].isin(certifying) | marked_as_held_out(offered)
    first = study.reports_with_text().assign(batch=TRAINING_BATCH)
    first, offered = (table.assign(row=table.index) for table in (first, offered))
    return choose_training_set(first, offered, study.tasks, reserved=reserved, learnt=study.later_training)


def retrain(
    study: StudyFolder,
    name: str,
    training_set: TrainingSet,
    *,
    preset: str | None = None,
    seed: int | None = None,
    progress: Progress = silent,
) -> StudyFolder:
    """Add a model beside the active one, and open it. It tunes on the same reports as the study's first model."""
    from dac_core.models.cnn.training import describe_model, train_classifier

    check_model_name(study.manifest, name)
    settings, seed = settings_for(study, preset), study.model.seed if seed is None else seed
    held_out = study.reports_with_text(filters=[("role", "!=", "train")])
    train, tuning = training_set.reports[~training_set.repeats], held_out.query("role == 'tuning' and text != ''")
    trained = train_classifier(train, tuning, tasks=study.tasks, settings=settings, seed=seed, progress=progress)
    preset = preset or study.model.preset
    model = describe_model(
        trained, train, name=name, preset=preset, settings=settings, seed=seed, sha256="", data_sha256=""
    )
    scores = score_reports(trained.classifier, model, held_out, progress)
    learnt = training_set.reports.filter(
        list(dict.fromkeys(["row", "batch", *study.tasks, *IDENTITY_COLUMNS, TEXT_KEY]))
    )
    with study.changing() as manifest:
        check_model_name(manifest, name)
        clear_model(study.path, name)  # A killed run leaves files that the manifest doesn't know.
        stored = {
            "sha256": write_model(study.path, name, trained.classifier, trained.history),
            "data_sha256": write_training(study.path, name, learnt),
            "retraining_account": (*training_set.notes, *trained.notes),
        }
        model = model.model_copy(update=stored)
        write_predictions(study.path, model, TRAINING_BATCH, scores)
        write_manifest(study.path, manifest.model_copy(update={"models": (*manifest.models, model)}))
    return study.reopen(name)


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
