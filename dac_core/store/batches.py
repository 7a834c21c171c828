"""A batch's files: its reports, and each model's scores of them."""

from collections.abc import Sequence
from pathlib import Path

import pandas as pd

from dac_core.files import sha256, write_table
from dac_core.models.record import ModelRecord
from dac_core.store.manifest import BatchRecord


def reports_file(study: Path, batch: str) -> Path:
    return study / "reports" / f"{batch}.parquet"


def predictions_file(study: Path, model: str, batch: str) -> Path:
    return study / "predictions" / model / f"{batch}.parquet"


def files_of_batch(study: Path, batch: str) -> list[Path]:
    """Those that exist, of every model."""
    patterns = (
        f"reports/{batch}.parquet",
        f"predictions/*/{batch}.parquet",
        f"explanations/*/{batch}",
        f"cache/**/*{batch}[-.]*",
    )
    return [path for pattern in patterns for path in study.glob(pattern)]


def write_reports(study: Path, name: str, reports: pd.DataFrame, *, title: str, account: Sequence[str]) -> BatchRecord:
    path = reports_file(study, name)
    write_table(path, reports.assign(row=reports.index))
    first_row = int(reports.index[0])
    return BatchRecord(
        name=name, title=title, first_row=first_row, rows=len(reports), sha256=sha256(path), account=tuple(account)
    )


def write_predictions(study: Path, model: ModelRecord, batch: str, table: pd.DataFrame) -> None:
    write_table(predictions_file(study, model.name, batch), table.assign(row=table.index))


def truncation_lines(word_counts: pd.Series, max_words: int) -> list[str]:
    count = int((word_counts > max_words).sum())
    subject = "1 report is" if count == 1 else f"{count:,} reports are"
    return [f"{subject} truncated: the model reads the first {max_words:,} words."] if count else []
