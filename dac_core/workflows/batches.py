"""Storing a batch of reports with a model's scores, and telling which labelled reports a study has met before."""

from collections.abc import Sequence
from typing import Any

import pandas as pd

from dac_core.errors import InputError
from dac_core.jobs.runners import open_runner
from dac_core.models.scoring import score_reports
from dac_core.progress import Progress, silent
from dac_core.reports.columns import RECOGNISED_TASKS, find_header
from dac_core.reports.formats.choose import table_starts
from dac_core.reports.identity import may_share_patient, text_keys
from dac_core.reports.label_sources import with_sources
from dac_core.reports.read import Read, Source
from dac_core.reports.retraining import TEXT_KEY, identities, known_to
from dac_core.store.batches import truncation_lines, write_predictions, write_reports
from dac_core.store.manifest import NEW_ROLE, TRAINING_BATCH, BatchRecord, write_manifest
from dac_core.store.study import StudyFolder
from dac_core.store.word_index import word_index
from dac_core.workflows.read import read_reports

_REPORTS_A_PIECE = 2000
_TEXTS_AT_ONCE = 4096


def add_batch(study: StudyFolder, read: Read, *, title: str, progress: Progress = silent) -> BatchRecord:
    """Keep reports to measure or certify on. Unlike an intake's, they join neither the queue nor the export."""
    study, batch = store_batch(study, read.reports, title, read.account.lines(), progress=progress)
    word_index(study, batch.name, progress)
    return batch


def store_batch(
    study: StudyFolder,
    reports: pd.DataFrame,
    title: str,
    account: Sequence[str] = (),
    *,
    by_intake: bool = False,
    scheduler: str | None = None,
    progress: Progress = silent,
) -> tuple[StudyFolder, BatchRecord]:
    """Score, store and read some reports. Gives the study as it is with them."""
    texts, tables = reports.filter(["text", "unreadable"]), []
    pieces = ((study.model, texts.iloc[at : at + _REPORTS_A_PIECE]) for at in range(0, len(texts), _REPORTS_A_PIECE))
    progress("Scoring", 0, len(texts))
    with open_runner(study, scheduler) as run:
        for table in run(score_reports, pieces):
            tables.append(table)
            progress("Scoring", sum(map(len, tables)), len(texts))
    scores = pd.concat(tables)
    with study.changing() as manifest:
        ever = (*manifest.batches, *manifest.removed_batches)
        name, first_row = f"batch-{len(ever)}", max(batch.row_ids.stop for batch in ever)
        rows = pd.RangeIndex(first_row, first_row + len(reports))
        stored = with_sources(reports, study.tasks).assign(role=NEW_ROLE).set_axis(rows)
        lines = [*account, *truncation_lines(scores["word_count"], study.model.max_words)]
        batch = write_reports(study.path, name, stored, title=title, account=lines)
        batch = batch.model_copy(update={"by_intake": by_intake})
        write_predictions(study.path, study.model, name, scores.set_axis(rows))
        write_manifest(study.path, manifest.model_copy(update={"batches": (*manifest.batches, batch)}))
    study = study.reopen(study.model.name)
    study.diagnoses.read_ahead(name, progress)
    return study, batch


def read_labelled(study: StudyFolder, source: Source, **options: Any) -> Read:
    """``read_reports``, told of the study's own tasks where the files have them, since it can't recognise those."""
    own = [task for task in study.tasks if task not in RECOGNISED_TASKS]
    if own:
        parts = filter(None, (source, options.get("labels")))
        tables = (table for part in parts for table in table_starts(part, encoding=options.get("encoding") or ""))
        headers = [header for names, _ in tables for header in names]
        own = [task for task in own if task in (options.get("columns") or ()) or find_header(task, headers) is not None]
    return read_reports(source, tasks=own or None, **options)


def keep_labelled(
    study: StudyFolder, read: Read, tasks: Sequence[str], *, title: str, progress: Progress = silent
) -> str:
    """The name of the study's batch of these reports, which are added unless they are there already."""
    if missing := [task for task in tasks if task not in read.reports]:
        raise InputError(f"These reports have no labels for {', '.join(missing)}. Join a file of them with --labels.")
    return _stored_batch(study, read.reports) or add_batch(study, read, title=title, progress=progress).name


def unmet_reports(study: StudyFolder, batches: Sequence[str], *, pooled_with: Sequence[str]) -> pd.DataFrame:
    """The batches' reports that calibration may read: none with a text or a patient that the study has met.

    Patients with one of the roles ``pooled_with`` may recur, since calibration draws one report of each.
    """
    added = {name: study.reports(study.batch(name).name) for name in sorted(set(batches))}
    reports, training = pd.concat(added.values()), study.reports()
    texts = pd.concat([_text_keys(study, name, part) for name, part in added.items()])
    met = may_share_patient(reports, training[~training["role"].isin(pooled_with)])
    met |= known_to(reports.assign(**{TEXT_KEY: texts}), study.later_training)
    met |= texts.isin(_text_keys(study, TRAINING_BATCH, training)) | texts.duplicated()
    return reports.drop(index=reports.index[met])


def count_learnt_from(study: StudyFolder, reports: pd.DataFrame) -> int:
    """How many of these reports share a patient or a text with one that trained or tuned the model."""
    stored = study.reports()
    learnt = stored[stored["role"].isin(("train", "tuning"))]
    same_text = text_keys(reports["text"]).isin(set(_text_keys(study, TRAINING_BATCH, learnt)) - {""})
    later = bool(study.model.retraining_account) and known_to(identities(reports), study.later_training)
    return int((may_share_patient(reports, learnt) | same_text | later).sum())


def _text_keys(study: StudyFolder, batch: str, reports: pd.DataFrame) -> pd.Series:
    parts = map(text_keys, study.texts_in_parts(batch, reports.index.to_numpy(), _TEXTS_AT_ONCE))
    return pd.concat(parts).loc[reports.index]


def _stored_batch(study: StudyFolder, reports: pd.DataFrame) -> str | None:
    given = reports.drop(columns="text")
    for batch in study.manifest.batches:
        if batch.name != TRAINING_BATCH and batch.rows == len(given):
            stored = study.reports(batch.name)
            if stored.reindex(columns=given.columns).set_axis(given.index).equals(given) and (
                study.texts(batch.name, stored.index.tolist()).tolist() == reports["text"].tolist()
            ):
                return batch.name
    return None
