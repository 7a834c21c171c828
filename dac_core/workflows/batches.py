"""Storing a batch of reports with a model's scores."""

from collections.abc import Sequence
from pathlib import Path

import pandas as pd

from dac_core.files import sha256, write_table
from dac_core.models.record import ModelRecord
from dac_core.models.scoring import score_reports
from dac_core.progress import Progress, silent
from dac_core.reports.label_sources import with_sources
from dac_core.reports.read import Read
from dac_core.store.manifest import NEW_ROLE, BatchRecord, write_manifest
from dac_core.store.study import StudyFolder, predictions_file, reports_file
from dac_core.store.word_index import word_index


def add_batch(study: StudyFolder, read: Read, *, title: str, progress: Progress = silent) -> BatchRecord:
    """Score new reports, labelled or not, and keep them in the study."""
    table = score_reports(study.classifier, study.model, read.reports, progress)
    with study.changing() as manifest:
        name = f"batch-{len(manifest.batches)}"
        first_row = max(batch.first_row + batch.rows for batch in manifest.batches)
        rows = pd.RangeIndex(first_row, first_row + len(table))
        reports = with_sources(read.reports, study.tasks).assign(role=NEW_ROLE).set_axis(rows)
        account = [*read.account.lines(), *truncation_lines(table["word_count"], study.model.max_words)]
        batch = write_reports(study.path, name, reports, title=title, account=account)
        write_predictions(study.path, study.model, name, table.set_axis(rows))
        write_manifest(study.path, manifest.model_copy(update={"batches": (*manifest.batches, batch)}))
    word_index(StudyFolder(study.path, study.model.name), name, progress)
    return batch


def truncation_lines(word_counts: pd.Series, max_words: int) -> list[str]:
    count = int((word_counts > max_words).sum())
    subject = "1 report is" if count == 1 else f"{count:,} reports are"
    return [f"{subject} truncated: the model reads the first {max_words:,} words."] if count else []


def write_reports(study: Path, name: str, reports: pd.DataFrame, *, title: str, account: Sequence[str]) -> BatchRecord:
    path = reports_file(study, name)
    write_table(path, reports.assign(row=reports.index))
    first_row = int(reports.index[0])
    return BatchRecord(
        name=name, title=title, first_row=first_row, rows=len(reports), sha256=sha256(path), account=tuple(account)
    )


def write_predictions(study: Path, model: ModelRecord, batch: str, table: pd.DataFrame) -> None:
    write_table(predictions_file(study, model.name, batch), table.assign(row=table.index))
