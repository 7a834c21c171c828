"""A batch's files: its reports, and each model's scores of them."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow.parquet as pq
from numpy.typing import NDArray

from dac_core.errors import StudyError, WriteError
from dac_core.files import clear_abandoned_drafts, sha256, write_table
from dac_core.models.record import ModelRecord
from dac_core.store.manifest import TRAINING_BATCH, BatchRecord, Manifest, locked, read_manifest


class BatchStore:
    """A study's reports, as its manifest stood when it was opened. Tables are indexed by row id."""

    def __init__(self, path: Path, records: Path) -> None:
        """``records`` has the manifest. It is the study itself, unless that is in an older format."""
        self.path, self._records = path, records
        self.cache = records / "cache"  # A file's name there must tell all that its content depends on.
        self.manifest = read_manifest(records)
        self._cleared_drafts = False

    def batch(self, name: str) -> BatchRecord:
        for batch in self.manifest.batches:
            if batch.name == name:
                return batch
        raise StudyError(f"The study has no batch named {name!r}.")

    def reports(self, batch: str = TRAINING_BATCH, only: Sequence[str] | None = None) -> pd.DataFrame:
        """A batch's reports with all their columns but the text, or with those of ``only`` that they have."""
        return self._read_rows(reports_file(self.path, batch), only)

    def reports_with_text(self, batch: str = TRAINING_BATCH, filters: list[Any] | None = None) -> pd.DataFrame:
        """All columns, of the rows that pass Parquet's ``filters``."""
        with self._reading(reports_file(self.path, batch)) as path:
            return pd.read_parquet(path, filters=filters).set_index("row")

    def texts(self, batch: str, rows: Sequence[int]) -> pd.Series:
        """The texts of some rows, in the order asked for."""
        if not len(rows):
            return pd.Series([], dtype=str)
        with self._reading(reports_file(self.path, batch)) as path:
            table = pq.read_table(path, columns=["row", "text"], filters=[("row", "in", rows)])
            texts: pd.Series = table.to_pandas().set_index("row")["text"].loc[list(rows)]
        return texts

    def texts_in_parts(self, batch: str, rows: NDArray[np.int64], size: int) -> Iterator[pd.Series]:
        """In the order of the file and at most ``size`` at a time, so that they are never all in memory."""
        with self._reading(reports_file(self.path, batch)) as path, pq.ParquetFile(path) as file:
            for part in file.iter_batches(size, columns=["row", "text"]):
                if len(wanted := part.filter(np.isin(part["row"].to_numpy(), rows))):
                    yield wanted.to_pandas().set_index("row")["text"]

    @contextmanager
    def changing(self) -> Iterator[Manifest]:
        """Stands around every change: holds off the others, and gives the manifest as it is now. It can be nested."""
        if self._records != self.path:
            raise WriteError(
                f"Can't change the study {self.path}: an older release made it, and it can't be upgraded where it "
                "lies. Make it writable, or work on a copy."
            )
        self._check_in_place()  # Before the lock, which would make the folder anew.
        with locked(self.path):
            manifest = self._check_in_place()
            if not self._cleared_drafts:
                clear_abandoned_drafts(self.path, "**/.*.tmp")
                self._cleared_drafts = True
            yield manifest

    def _check_in_place(self) -> Manifest:
        manifest = read_manifest(self._records)
        if not self._is_in(manifest):
            raise StudyError(f"The study {self.path} was replaced by another while it was open. Start again.")
        return manifest

    def _is_in(self, manifest: Manifest) -> bool:
        return manifest.batches[0].sha256 == self.manifest.batches[0].sha256

    @contextmanager
    def _reading(self, path: Path) -> Iterator[Path]:
        try:
            yield path
        except (OSError, ValueError, KeyError) as error:
            self._check_in_place()
            raise StudyError(f"The study is damaged: {path} is missing or can't be read.") from error

    def _read_rows(self, path: Path, only: Sequence[str] | None = None) -> pd.DataFrame:
        with self._reading(path), pq.ParquetFile(path) as file:
            wanted = [name for name in file.schema_arrow.names if only is None or name in ("row", *only)]
            table: pd.DataFrame = file.read([name for name in wanted if name != "text"]).combine_chunks().to_pandas()
        return table.set_index("row")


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
