"""Storing a batch of reports with a model's scores."""

from collections.abc import Sequence

import pandas as pd

from dac_core.jobs.runners import open_runner
from dac_core.models.scoring import score_reports
from dac_core.progress import Progress, silent
from dac_core.reports.label_sources import with_sources
from dac_core.reports.read import Read
from dac_core.store.batches import truncation_lines, write_predictions, write_reports
from dac_core.store.manifest import NEW_ROLE, BatchRecord, write_manifest
from dac_core.store.study import StudyFolder
from dac_core.store.word_index import word_index

_REPORTS_A_PIECE = 2000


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
