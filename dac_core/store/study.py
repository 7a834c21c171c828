"""A study on disk: where each thing lies, and reading it."""

from __future__ import annotations

import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd
import pyarrow.parquet as pq
from filelock import FileLock
from numpy.typing import NDArray

from dac_core.errors import StudyError
from dac_core.models.record import ModelRecord
from dac_core.models.scoring import as_scored
from dac_core.reports.names import CodeNames
from dac_core.selective.scores import ScoredReports
from dac_core.store.files import OWNER_ONLY_FILE, sha256, write_text
from dac_core.store.manifest import HELD_OUT_ROLES, MANIFEST, TRAINING_BATCH, BatchRecord, Manifest, read_manifest

if TYPE_CHECKING:
    from dac_core.models.cnn.classifier import Classifier

CODE_NAMES = "code_names.csv"


def model_folder(study: Path, model: str) -> Path:
    return study / "models" / model


def reports_file(study: Path, batch: str) -> Path:
    return study / "reports" / f"{batch}.parquet"


def predictions_file(study: Path, model: str, batch: str) -> Path:
    return study / "predictions" / model / f"{batch}.parquet"


def model_hash(folder: Path) -> str:
    return sha256(*sorted(path for path in folder.glob("[!.]*") if path.suffix in (".json", ".safetensors")))


class StudyFolder:
    """One model of a study, as the manifest stood when it was opened. Safe to share between threads.

    Tables are indexed by row id. Torch is imported only when the classifier is first asked for.
    """

    def __init__(self, path: Path | str, model: str | None = None) -> None:
        self.path = Path(path).expanduser().absolute()
        self.manifest = read_manifest(Path(path).expanduser())
        models = {record.name: record for record in self.manifest.models}
        name = model or self.manifest.active_model
        if name not in models:
            raise StudyError(f"The study has no model named {name!r}. It has: {', '.join(models)}.")
        self.model: ModelRecord = models[name]
        self._loading = threading.Lock()
        self._classifier: Classifier | None = None
        self._score_tables: dict[str, pd.DataFrame] = {}
        self._scored: dict[tuple[str, ...], ScoredReports] = {}

    @property
    def tasks(self) -> tuple[str, ...]:
        return self.model.tasks

    @property
    def classifier(self) -> Classifier:
        from dac_core.models.cnn.storage import load_classifier

        with self._loading:
            if self._classifier is None:
                folder = model_folder(self.path, self.model.name)
                if not folder.is_dir() or model_hash(folder) != self.model.sha256:
                    raise StudyError(f"The model in {folder} is damaged: it doesn't match the study's manifest.")
                self._classifier = load_classifier(folder)
            return self._classifier

    @cached_property
    def names(self) -> CodeNames:
        replacement = self.path / CODE_NAMES
        return CodeNames.load(replacement if replacement.exists() else None)

    @cached_property
    def history(self) -> pd.DataFrame:
        return pd.read_parquet(model_folder(self.path, self.model.name) / "history.parquet")

    def batch(self, name: str) -> BatchRecord:
        for batch in self.manifest.batches:
            if batch.name == name:
                return batch
        raise StudyError(f"The study has no batch named {name!r}.")

    def reports(self, batch: str = TRAINING_BATCH, only: Sequence[str] | None = None) -> pd.DataFrame:
        """A batch's reports with all their columns but the text, or with those of ``only`` that they have."""
        return _read_rows(reports_file(self.path, batch), only)

    def texts(self, batch: str, rows: Sequence[int]) -> pd.Series:
        """The texts of some rows, in the order asked for."""
        if not len(rows):
            return pd.Series([], dtype=str)
        table = pq.read_table(reports_file(self.path, batch), columns=["row", "text"], filters=[("row", "in", rows)])
        texts: pd.Series = table.to_pandas().set_index("row")["text"].loc[list(rows)]
        return texts

    def texts_in_parts(self, batch: str, rows: NDArray[np.int64], size: int) -> Iterator[pd.Series]:
        """In the order of the file and at most ``size`` at a time, so that they are never all in memory."""
        with pq.ParquetFile(reports_file(self.path, batch)) as file:
            for part in file.iter_batches(size, columns=["row", "text"]):
                if len(wanted := part.filter(np.isin(part["row"].to_numpy(), rows))):
                    yield wanted.to_pandas().set_index("row")["text"]

    def score_table(self, batch: str = TRAINING_BATCH) -> pd.DataFrame:
        """The stored rows of ``score_reports``. Reports that the model trained on have none."""
        if batch not in self._score_tables:
            self._score_tables[batch] = _read_rows(predictions_file(self.path, self.model.name, batch))
        return self._score_tables[batch]

    def scored(self, batch: str = TRAINING_BATCH, roles: Sequence[str] | None = None) -> ScoredReports:
        """The batch's scored reports, or those with some roles. Kept, since each remembers what is derived from it."""
        key = (batch, *(roles or ()))
        if key not in self._scored:
            if roles:
                whole = self.scored(batch)
                self._scored[key] = whole.take(whole.reports["role"].isin(roles))
            else:
                table = self.score_table(batch)
                self._scored[key] = as_scored(self.model, self.reports(batch).loc[table.index], table)
        return self._scored[key]

    def explorable(self, batch: str = TRAINING_BATCH) -> ScoredReports:
        """The reports that pages may show: never those that trained the model, or that only certification reads."""
        return self.scored(batch, HELD_OUT_ROLES if batch == TRAINING_BATCH else None)

    @contextmanager
    def locked(self) -> Iterator[Manifest]:
        """Hold off other changes to the manifest, and give it as it stands now."""
        with FileLock(self.path / ".manifest.lock", mode=OWNER_ONLY_FILE):
            yield read_manifest(self.path)


def write_manifest(study: Path, manifest: Manifest) -> None:
    write_text(study / MANIFEST, manifest.model_dump_json(indent=1))


def _read_rows(path: Path, only: Sequence[str] | None = None) -> pd.DataFrame:
    try:
        with pq.ParquetFile(path) as file:
            wanted = [name for name in file.schema_arrow.names if only is None or name in ("row", *only)]
            table: pd.DataFrame = file.read([name for name in wanted if name != "text"]).combine_chunks().to_pandas()
        return table.set_index("row")
    except (OSError, ValueError) as error:
        raise StudyError(f"The study is damaged: {path} is missing or can't be read.") from error
