"""Training a model on labelled reports, and making a study of the two."""

from collections.abc import Sequence
from pathlib import Path

import pandas as pd

from dac_core.errors import InputError
from dac_core.files import OWNER_ONLY_FILE, make_private_folder, write_table
from dac_core.models.cnn.settings import Settings
from dac_core.models.cnn.storage import save_classifier
from dac_core.models.cnn.training import Trained, train_classifier
from dac_core.models.describing import describe_model
from dac_core.models.record import ModelRecord
from dac_core.models.scoring import score_reports
from dac_core.models.tokens import count_words
from dac_core.progress import Progress, silent
from dac_core.reports.roles import prepare_reports
from dac_core.store.lifecycle import check_destination, new_study
from dac_core.store.manifest import TRAINING_BATCH, Manifest, write_manifest
from dac_core.store.study import StudyFolder, model_folder, model_hash
from dac_core.store.word_index import word_index
from dac_core.workflows.batches import truncation_lines, write_predictions, write_reports


def create_study(
    reports: pd.DataFrame,
    out: Path,
    *,
    tasks: Sequence[str],
    account: Sequence[str] = (),
    preset: str,
    settings: Settings,
    seed: int = 0,
    overwrite: bool = False,
    synthetic: bool = False,
    keep_automatic: bool = False,
    progress: Progress = silent,
) -> StudyFolder:
    """The study appears at ``out`` only once it is whole. ``account`` says how the reports were read."""
    check_destination(out, overwrite=overwrite)
    reports, notes = prepare_reports(reports, tasks, seed=seed, keep_automatic=keep_automatic)
    # Flags, since a selection of rows copies their text, and such copies should not outlive their use.
    train, tuning = ((reports["role"] == role) & (reports["text"] != "") for role in ("train", "tuning"))
    if tasks and not (train.any() and tuning.any()):
        raise InputError(
            f"No report is left to {'tune' if train.any() else 'train'} on. {notes[0]} Add reports of more patients, "
            "and check the patient ids and the split column."
        )
    _check_labels(reports[list(tasks)][train], tasks)
    with new_study(out, overwrite=overwrite) as draft:
        trained = train_classifier(
            reports[train], reports[tuning], tasks=tasks, settings=settings, seed=seed, progress=progress
        )
        truncated = truncation_lines(pd.Series(count_words(reports["text"])), settings.max_words)
        account = [*account, *truncated, *notes, *trained.notes]
        batch = write_reports(draft, TRAINING_BATCH, reports, title="Held-out reports", account=account)
        model = _write_model(
            draft, trained, reports[train], preset=preset, settings=settings, seed=seed, data=batch.sha256
        )
        table = score_reports(trained.classifier, model, reports[reports["role"] != "train"], progress)
        write_predictions(draft, model, TRAINING_BATCH, table)
        write_manifest(draft, Manifest(synthetic=synthetic, active_model=model.name, models=(model,), batches=(batch,)))
        word_index(StudyFolder(draft), TRAINING_BATCH, progress)
    return StudyFolder(out)


def _check_labels(train: pd.DataFrame, tasks: Sequence[str]) -> None:
    if not tasks:
        raise InputError(
            "The reports have no labels to learn from. Add a column such as site or histology, name one with --tasks, "
            "or join a file of labels with --labels."
        )
    if unlabelled := [task for task in tasks if (train[task] == "").all()]:
        raise InputError(f"No training report has a label for {', '.join(unlabelled)}. Choose tasks with --tasks.")


def _write_model(
    study: Path, trained: Trained, train: pd.DataFrame, *, preset: str, settings: Settings, seed: int, data: str
) -> ModelRecord:
    folder = model_folder(study, preset)
    make_private_folder(folder)
    save_classifier(trained.classifier, folder)
    for path in folder.iterdir():
        path.chmod(OWNER_ONLY_FILE)
    write_table(folder / "history.parquet", trained.history)
    return describe_model(
        trained,
        train,
        name=preset,
        preset=preset,
        settings=settings,
        seed=seed,
        sha256=model_hash(folder),
        data_sha256=data,
    )
