"""A study on disk: where each thing lies, reading it, and writing a model into it."""

from __future__ import annotations

import hashlib
import shutil
import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import replace
from functools import cached_property, partial
from pathlib import Path

import pandas as pd

from dac_core.errors import StudyError, WriteError
from dac_core.files import OWNER_ONLY_FILE, make_private_folder, sha256, write_table
from dac_core.models.cnn.classifier import Classifier, load_classifier, save_classifier
from dac_core.models.record import ModelRecord
from dac_core.models.scoring import score_reports, stored_scores
from dac_core.reports.coding_rules import Rules, by_site, recode, written
from dac_core.reports.names import CodeNames
from dac_core.reports.retraining import TEXT_KEY
from dac_core.reports.sites import sites_of
from dac_core.store.batches import BatchStore, predictions_file, write_predictions
from dac_core.store.cache import cached_rows
from dac_core.store.database import Database
from dac_core.store.explanations import ExplanationStore
from dac_core.store.manifest import HELD_OUT_ROLES, MANIFEST, TRAINING_BATCH, Manifest
from dac_core.store.migrations.opening import current_records
from dac_core.store.policies import PolicyStore
from dac_core.store.settings import (
    CODE_NAMES,
    CODING_RULES,
    SCREEN,
    TERMS,
    CodeNameStore,
    CodingRuleStore,
    ConceptStore,
    DiagnosisStore,
)
from dac_core.triage.scored import ScoredReports, as_scored

HISTORY = "history.parquet"
TRAINING = "training.parquet"  # of a retrained model: the labels that it learnt, and whose they are


def stamp_of(study: Path) -> tuple[int, ...]:
    """Changes when a study has to be opened anew to be seen as it is."""
    files = (study / MANIFEST, study / CODE_NAMES, study / SCREEN, study / TERMS, study / CODING_RULES)
    return tuple(file.stat().st_mtime_ns for file in files if file.exists())


def calibration_roles(registry: str | None) -> tuple[str, ...]:
    return ("calibration", "external") if registry else ("calibration",)


class StudyFolder(BatchStore):
    """One model of a study, as the manifest stood when it was opened. Safe to share between threads.

    Torch is imported only when the classifier is first asked for.
    """

    def __init__(self, path: Path | str, model: str | None = None, *, records: Path | None = None) -> None:
        """An older study is migrated first, unless ``records`` says where its migrated records lie."""
        path = Path(path).expanduser().absolute()
        records = records or current_records(path)
        self.stamp = stamp_of(path)
        super().__init__(path, records)
        models = {record.name: record for record in self.manifest.models}
        name = model or self.manifest.active_model
        if name not in models:
            raise StudyError(f"The study has no model named {name!r}. It has: {', '.join(models)}.")
        self.model: ModelRecord = models[name]
        self.database = Database(self._records, self.changing)
        self.policies = PolicyStore(self.database, self.model, self.calibration_pool)
        self.concepts = ConceptStore(self._records, self.changing)
        self.code_names = CodeNameStore(self.path, self.changing)
        self.coding_rules = CodingRuleStore(self.path, self.changing)
        self.rules = self.coding_rules.in_force()
        self.diagnoses = DiagnosisStore(self, self.model)
        self._loading = threading.Lock()
        self._classifier: Classifier | None = None
        self._score_tables: dict[str, pd.DataFrame] = {}
        self._scored: dict[tuple[str, ...], ScoredReports] = {}

    def reopen(self, model: str | None = None) -> StudyFolder:
        """The study as it is now, with that model or else the active one."""
        return StudyFolder(self.path, model, records=None if self._records == self.path else self._records)

    def refreshed(self) -> StudyFolder:
        """Itself, unless somebody has since changed the study's rules, terms, batches or models."""
        if stamp_of(self.path) == self.stamp:
            return self
        self._check_in_place()
        return self.reopen()

    def each_model(self) -> list[StudyFolder]:
        """Oldest first."""
        return [self.reopen(model.name) for model in self.manifest.models]

    @property
    def tasks(self) -> tuple[str, ...]:
        return self.model.tasks

    @property
    def classifier(self) -> Classifier:
        with self._loading:
            if self._classifier is None:
                self._check_in_place()
                folder = model_folder(self.path, self.model.name)
                if not folder.is_dir() or model_hash(folder) != self.model.sha256:
                    raise StudyError(f"The model in {folder} is damaged: it doesn't match the study's manifest.")
                self._classifier = load_classifier(folder)
            return self._classifier

    @cached_property
    def names(self) -> CodeNames:
        return self.code_names.load()

    def explanations(self, batch: str = TRAINING_BATCH) -> ExplanationStore:
        folder = self.path / "explanations" / self.model.name / batch
        sites = self.scored(batch).predicted_sites if self.rules else pd.Series(dtype=str)
        ruled = {written(rules): sites.index[sites == site] for site, rules in by_site(self.rules).items()}
        changing = partial(self._changing_batch, batch)
        return ExplanationStore(
            folder, self.tasks, changing, lambda word: self.classifier.vocabulary.spell(word), ruled
        )

    @cached_property
    def history(self) -> pd.DataFrame:
        with self._reading(model_folder(self.path, self.model.name) / HISTORY) as path:
            return pd.read_parquet(path)

    @cached_property
    def training_labels(self) -> pd.DataFrame:
        """The labels that the model learnt, under the coding rules, with a column for each task."""
        if self.model.retraining_account:
            return recode(self._read_rows(model_folder(self.path, self.model.name) / TRAINING, self.tasks), self.rules)
        return recode(self.reports(only=["role", *self.tasks]).query("role == 'train'")[list(self.tasks)], self.rules)

    @cached_property
    def later_training(self) -> pd.DataFrame:
        """The batch and the ``identities`` of the added reports that any of the study's models learnt from."""
        files = [model_folder(self.path, one.name) / TRAINING for one in self.manifest.models if one.retraining_account]
        table = pd.concat([pd.DataFrame(columns=["batch", TEXT_KEY], dtype=str), *map(self._read_rows, files)])
        return table[(table["batch"] != TRAINING_BATCH) & ~table.index.duplicated()].fillna("")

    def score_table(self, batch: str = TRAINING_BATCH) -> pd.DataFrame:
        """The rows of ``score_reports``, under the coding rules. Reports that the model trained on have none."""
        return self.scored(batch).ranked

    def _stored_scores(self, batch: str) -> pd.DataFrame:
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
                self._scored[key] = self.scored_under(self.rules, batch)
        return self._scored[key]

    def scored_under(self, rules: Rules, batch: str = TRAINING_BATCH, rows: pd.Index | None = None) -> ScoredReports:
        """A batch's scored reports, or some of them, as they would be under any coding rules."""
        table = self._stored_scores(batch) if rows is None else self._stored_scores(batch).loc[rows]
        for site, of_site in by_site(rules).items():
            here = table.index[sites_of(stored_scores(self.model, table).predicted) == site]
            if len(here):
                table = pd.concat([table.drop(index=here), self._rescored(batch, here, of_site)]).loc[table.index]
        reports = self.reports(batch).loc[table.index]
        if self.model.retraining_account:  # A label that the model has learnt can't judge it.
            learnt = reports.index.isin(self.training_labels.index)
            reports = reports.assign(**{task: reports[task].mask(learnt, "") for task in self.tasks if task in reports})
        screen = self.diagnoses.screen(partial(self.diagnoses.summaries, batch))
        return as_scored(self.model, reports, table, screen, rules)

    def _rescored(self, batch: str, rows: pd.Index, rules: Rules) -> pd.DataFrame:
        """A rule adds up probabilities that the stored scores may lack, so the model reads its site's reports again."""

        def score(new: pd.Index) -> pd.DataFrame:
            reports = self.reports_with_text(batch, [("row", "in", new.tolist())])
            return score_reports(self.classifier, self.model, reports, rules=rules).reset_index()

        made_of = f"{self.batch(batch).sha256} {self.model.sha256} {written(rules)}"
        basis = hashlib.sha256(made_of.encode()).hexdigest()[:16]
        return cached_rows(self.cache / "scores" / f"{batch}-{basis}.parquet", rows, score).set_index("row").loc[rows]

    def explorable(self, batch: str = TRAINING_BATCH) -> ScoredReports:
        """The reports that pages may show: never those that trained the model, or that only certification reads."""
        return self.scored(batch, HELD_OUT_ROLES if batch == TRAINING_BATCH else None)

    def calibration_pool(self, registry: str | None, batches: Sequence[str]) -> ScoredReports:
        """The reports that certifying draws from. A batch's without a lab are taken to be the ``registry``'s.

        A report can be held for another's codes, so a test and its repetitions must all see this same pool.
        """
        added = [
            replace(one, reports=one.reports.assign(registry=one.column("registry").replace("", registry or "")))
            for one in map(self.scored, batches)
        ]
        return self.scored(roles=calibration_roles(registry)).joined(*added)

    @contextmanager
    def _changing_batch(self, name: str) -> Iterator[Manifest]:
        with self.changing() as manifest:
            if self.batch(name) not in manifest.batches:
                raise StudyError("Reports of this batch were taken back in the meantime.")
            yield manifest

    def _is_in(self, manifest: Manifest) -> bool:
        return super()._is_in(manifest) and any(model.sha256 == self.model.sha256 for model in manifest.models)


def model_folder(study: Path, model: str) -> Path:
    return study / "models" / model


def write_model(study: Path, name: str, classifier: Classifier, history: pd.DataFrame) -> str:
    """Gives the hash by which the manifest knows the model."""
    folder = model_folder(study, name)
    make_private_folder(folder)
    save_classifier(classifier, folder)
    for path in folder.iterdir():
        path.chmod(OWNER_ONLY_FILE)
    write_table(folder / HISTORY, history)
    return model_hash(folder)


def write_training(study: Path, name: str, table: pd.DataFrame) -> str:
    """Gives the hash by which the manifest knows the model's data."""
    write_table(file := model_folder(study, name) / TRAINING, table)
    return sha256(file)


def clear_model(study: Path, name: str) -> None:
    """Delete what a killed run left of a model that the manifest doesn't list."""
    for folder in (model_folder(study, name), study / "predictions" / name):
        if folder.exists():
            shutil.rmtree(folder)


def model_hash(folder: Path) -> str:
    return sha256(*sorted(path for path in folder.glob("[!.]*") if path.suffix in (".json", ".safetensors")))
