"""A study on disk: where each thing lies, and reading it."""

from __future__ import annotations

import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from functools import cached_property, partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd
import pyarrow.parquet as pq
from numpy.typing import NDArray

from dac_core.errors import StudyError, WriteError
from dac_core.files import clear_abandoned_drafts
from dac_core.models.record import ModelRecord
from dac_core.models.scoring import score_reports
from dac_core.reports.names import CodeNames
from dac_core.reports.retraining import TEXT_KEY
from dac_core.store.batches import predictions_file, reports_file, write_predictions
from dac_core.store.code_names import CODE_NAMES, CodeNameStore
from dac_core.store.concepts import ConceptStore
from dac_core.store.database import Database
from dac_core.store.diagnoses import SCREEN, TERMS, DiagnosisStore
from dac_core.store.explanations import ExplanationStore
from dac_core.store.manifest import (
    HELD_OUT_ROLES,
    MANIFEST,
    TRAINING_BATCH,
    BatchRecord,
    Manifest,
    locked,
    read_manifest,
)
from dac_core.store.migrations.opening import current_records
from dac_core.store.models import HISTORY, TRAINING, model_folder, read_model
from dac_core.store.policies import PolicyStore
from dac_core.triage.saved import SavedPolicy
from dac_core.triage.scored import ScoredReports, as_scored

if TYPE_CHECKING:
    from dac_core.models.cnn.classifier import Classifier


def stamp_of(study: Path) -> tuple[int, ...]:
    """Changes when a study has to be opened anew to be seen as it is."""
    files = (study / MANIFEST, study / CODE_NAMES, study / SCREEN, study / TERMS)
    return tuple(file.stat().st_mtime_ns for file in files if file.exists())


class StudyFolder:
    """One model of a study, as the manifest stood when it was opened. Safe to share between threads.

    Tables are indexed by row id. Torch is imported only when the classifier is first asked for.
    """

    def __init__(self, path: Path | str, model: str | None = None, *, records: Path | None = None) -> None:
        """An older study is migrated first, unless ``records`` says where its migrated records lie."""
        self.path = Path(path).expanduser().absolute()
        self._records = records or current_records(self.path)
        self.cache = self._records / "cache"
        self.stamp = stamp_of(self.path)
        self.manifest = read_manifest(self._records)
        models = {record.name: record for record in self.manifest.models}
        name = model or self.manifest.active_model
        if name not in models:
            raise StudyError(f"The study has no model named {name!r}. It has: {', '.join(models)}.")
        self.model: ModelRecord = models[name]
        self.database = Database(self._records, self.changing)
        self.policies = PolicyStore(self.database, self.model, self._certified_on)
        self.concepts = ConceptStore(self._records, self.changing)
        self.code_names = CodeNameStore(self.path, self.changing)
        self.diagnoses = DiagnosisStore(self)
        self._cleared_drafts = False
        self._loading = threading.Lock()
        self._classifier: Classifier | None = None
        self._score_tables: dict[str, pd.DataFrame] = {}
        self._scored: dict[tuple[str, ...], ScoredReports] = {}

    @property
    def tasks(self) -> tuple[str, ...]:
        return self.model.tasks

    @property
    def classifier(self) -> Classifier:
        with self._loading:
            if self._classifier is None:
                self._check_in_place()
                self._classifier = read_model(self.path, self.model)
            return self._classifier

    @cached_property
    def names(self) -> CodeNames:
        return self.code_names.load()

    def explanations(self, batch: str = TRAINING_BATCH) -> ExplanationStore:
        folder = self.path / "explanations" / self.model.name / batch
        return ExplanationStore(folder, self.tasks, self.changing, lambda word: self.classifier.vocabulary.spell(word))

    @cached_property
    def history(self) -> pd.DataFrame:
        with self._reading(model_folder(self.path, self.model.name) / HISTORY) as path:
            return pd.read_parquet(path)

    @cached_property
    def training_labels(self) -> pd.DataFrame:
        """The labels that the model learnt, with a column for each task."""
        if self.model.retraining_account:
            return self._read_rows(model_folder(self.path, self.model.name) / TRAINING, self.tasks)
        return self.reports(only=["role", *self.tasks]).query("role == 'train'")[list(self.tasks)]

    @cached_property
    def later_training(self) -> pd.DataFrame:
        """The batch and the ``identities`` of the added reports that any of the study's models learnt from."""
        files = [model_folder(self.path, one.name) / TRAINING for one in self.manifest.models if one.retraining_account]
        table = pd.concat([pd.DataFrame(columns=["batch", TEXT_KEY], dtype=str), *map(self._read_rows, files)])
        return table[(table["batch"] != TRAINING_BATCH) & ~table.index.duplicated()].fillna("")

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

    def score_table(self, batch: str = TRAINING_BATCH) -> pd.DataFrame:
        """The stored rows of ``score_reports``. Reports that the model trained on have none."""
        if batch not in self._score_tables:
            file = predictions_file(self.path, self.model.name, batch)
            lacking = len(self.manifest.models) > 1 and batch != TRAINING_BATCH and not file.exists()
            self._score_tables[batch] = self._score_now(batch) if lacking else self._read_rows(file)
        return self._score_tables[batch]

    def _score_now(self, batch: str) -> pd.DataFrame:
        """Only the active model scores a batch as it arrives. The others do when they are first asked."""
        table = score_reports(self.classifier, self.model, self.reports_with_text(self.batch(batch).name))
        with suppress(WriteError), self.changing() as manifest:  # A read-only study only costs time.
            if self.batch(batch) in manifest.batches:
                write_predictions(self.path, self.model, batch, table)
        return table

    def scored(self, batch: str = TRAINING_BATCH, roles: Sequence[str] | None = None) -> ScoredReports:
        """The batch's scored reports, or those with some roles. Kept, since each remembers what is derived from it."""
        key = (batch, *(roles or ()))
        if key not in self._scored:
            if roles:
                whole = self.scored(batch)
                self._scored[key] = whole.take(whole.reports["role"].isin(roles))
            else:
                table = self.score_table(batch)
                reports = self.reports(batch).loc[table.index]
                if self.model.retraining_account:  # A label that the model has learnt can't judge it.
                    learnt = reports.index.isin(self.training_labels.index)
                    reports = reports.assign(
                        **{task: reports[task].mask(learnt, "") for task in self.tasks if task in reports}
                    )
                screen = self.diagnoses.screen(partial(self.diagnoses.summaries, batch))
                self._scored[key] = as_scored(self.model, reports, table, screen)
        return self._scored[key]

    def explorable(self, batch: str = TRAINING_BATCH) -> ScoredReports:
        """The reports that pages may show: never those that trained the model, or that only certification reads."""
        return self.scored(batch, HELD_OUT_ROLES if batch == TRAINING_BATCH else None)

    def _certified_on(self, saved: SavedPolicy) -> ScoredReports:
        """The reports that certified a policy, among the others of their patients."""
        roles = ("calibration", "external") if saved.certificate.goal.registry else ("calibration",)
        return self.scored(roles=roles).joined(*map(self.scored, saved.batches))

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
        same_model = any(model.sha256 == self.model.sha256 for model in manifest.models)
        if not same_model or manifest.batches[0].sha256 != self.manifest.batches[0].sha256:
            raise StudyError(f"The study {self.path} was replaced by another while it was open. Start again.")
        return manifest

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
