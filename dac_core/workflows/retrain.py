"""Training another model in the same study, on the labels that it has gained."""

import re
from collections.abc import Sequence
from dataclasses import replace

import pandas as pd

from dac_core.errors import InputError, StudyError
from dac_core.models.cnn.settings import Settings, find_preset
from dac_core.models.scoring import score_reports
from dac_core.progress import Progress, silent
from dac_core.reports.identity import IDENTITY_COLUMNS, column
from dac_core.reports.label_sources import REVIEWED, with_sources
from dac_core.reports.retraining import TEXT_KEY, TrainingSet, choose_training_set
from dac_core.reports.splits import marked_as_held_out
from dac_core.reports.status import is_final_and_whole
from dac_core.store.batches import write_predictions
from dac_core.store.manifest import NEW_ROLE, TRAINING_BATCH, Manifest, write_manifest
from dac_core.store.study import StudyFolder, clear_model, write_model, write_training
from dac_core.workflows.review import reviewed_reports

# It names folders, on Windows too, and stands in sentences.
_NAME = re.compile(r"(?!(con|prn|aux|nul|com\d|lpt\d)(\.|$))[a-z0-9]([a-z0-9._-]{0,38}[a-z0-9])?", re.I | re.A)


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
