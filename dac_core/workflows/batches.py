"""Storing a batch of reports with a model's scores."""

import pandas as pd

from dac_core.models.scoring import score_reports
from dac_core.progress import Progress, silent
from dac_core.reports.label_sources import with_sources
from dac_core.reports.read import Read
from dac_core.store.batches import truncation_lines, write_predictions, write_reports
from dac_core.store.manifest import NEW_ROLE, BatchRecord, write_manifest
from dac_core.store.study import StudyFolder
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
    grown = StudyFolder(study.path, study.model.name)
    word_index(grown, name, progress)
    grown.diagnoses.read_ahead(name, progress)
    return batch
