"""A study's diagnosis screen: whether it is on, the registry's own terms, and what each stored report states."""

import shutil
import threading
from collections import defaultdict
from collections.abc import Callable
from functools import cached_property
from typing import Literal

import pandas as pd
from pydantic import BaseModel

from dac_core.diagnosis.fit import Fit, judge_fit
from dac_core.diagnosis.summary import fingerprint, summarize, summarize_in_parallel
from dac_core.diagnosis.term_file import read_terms
from dac_core.diagnosis.terms import TumorTerm
from dac_core.errors import InputError, StudyError
from dac_core.files import replacing, write_text
from dac_core.models.record import ModelRecord
from dac_core.progress import Progress, silent
from dac_core.reports.codes import NOT_REPORTABLE
from dac_core.reports.files import Upload
from dac_core.store.batches import BatchStore
from dac_core.store.cache import cached_rows
from dac_core.store.manifest import TRAINING_BATCH
from dac_core.triage.scored import Screen

SCREEN, TERMS = "screen.json", "terms.csv"

Switch = Literal["auto", "on", "off"]

_REPORTS_TO_JUDGE_FIT = 400
_TEXTS_AT_ONCE = 8192


class _Settings(BaseModel):
    switch: Switch


class DiagnosisStore:
    """As the study stood when it was first asked. Each report is read once for a given reader and terms."""

    def __init__(self, batches: BatchStore, model: ModelRecord) -> None:
        self._batches, self._model = batches, model
        self._cache = batches.cache / "diagnoses"
        self.terms_file = batches.path / TERMS
        self._reading = threading.Lock()
        self._summaries: dict[str, pd.DataFrame] = defaultdict(lambda: summarize([]))

    @cached_property
    def switch(self) -> Switch:
        path = self._batches.path / SCREEN
        try:
            return _Settings.model_validate_json(path.read_bytes()).switch if path.exists() else "auto"
        except ValueError as error:
            raise StudyError(f"{path} is damaged. Set it anew with `dac screen STUDY --auto`.") from error

    @cached_property
    def terms(self) -> tuple[TumorTerm, ...]:
        return read_terms(self.terms_file) if self.terms_file.exists() else ()

    @cached_property
    def fit(self) -> Fit:
        """Whether the reader suits the study, by a sample of the labelled reports that trained the model."""
        path = self._cache / f"fit-{self._batches.manifest.batches[0].sha256[:12]}-{self._reader}.parquet"
        kept = cached_rows(path, pd.Index([0]), lambda _: pd.DataFrame([self._judged_fit()]).assign(row=0))
        return Fit(bool(kept["fits"].iloc[0]), str(kept["why"].iloc[0]))

    @property
    def is_on(self) -> bool:
        return self.fit.fits if self.switch == "auto" else self.switch == "on"

    @property
    def fingerprint(self) -> str:
        """Of the rules in force; "" while they are off."""
        return self._reader if self.is_on else ""

    def screen(self, summaries: Callable[[pd.Index], pd.DataFrame]) -> Screen | None:
        learnt = any(NOT_REPORTABLE in classes for classes in self._model.classes.values())
        return Screen(self._model.max_words, learnt, summaries) if self.is_on else None

    def summaries(self, batch: str, rows: pd.Index, progress: Progress = silent) -> pd.DataFrame:
        """What any of a batch's reports state, in the order of ``rows``, whether the screen is on or not."""
        return self.read(batch, rows, progress).loc[rows].set_axis(rows)

    def read(self, batch: str, rows: pd.Index, progress: Progress = silent) -> pd.DataFrame:
        """Read those of ``rows`` that are still unread, and give the summaries of all that have been."""
        with self._reading:
            known = self._summaries[batch]
            if len(unknown := rows[known.index.get_indexer(rows) < 0].unique().sort_values()):
                name = f"{batch}-{self._batches.batch(batch).sha256[:12]}-{self._reader}.parquet"
                kept = cached_rows(self._cache / name, unknown, lambda new: self._read(batch, new, progress))
                # A read-only study keeps what was read in memory alone.
                known = self._summaries[batch] = pd.concat(
                    [known, kept[~kept["row"].isin(known.index)].set_index("row")]
                )
            return known

    def read_ahead(self, batch: str, progress: Progress = silent) -> None:
        """Read the batch's scored reports now, so that no page has to wait for them."""
        if self.is_on:
            roles = self._batches.reports(batch, only=["role"])["role"]
            self.read(batch, roles.index[roles != "train"], progress)

    def set_switch(self, switch: Switch) -> None:
        """Like a change of terms, it shows once the study is opened anew."""
        with self._batches.changing():
            write_text(self._batches.path / SCREEN, _Settings(switch=switch).model_dump_json())

    def set_terms(self, upload: Upload | None) -> None:
        """None removes them. A file that can't be read leaves them as they were."""
        try:
            if upload and not read_terms(upload.data):
                raise InputError("There are no terms in the file.")
        except InputError as error:
            raise InputError(str(error).replace("the file", upload.name if upload else "", 1)) from error
        with self._batches.changing():
            if upload:
                with replacing(self.terms_file) as draft:
                    draft.write_bytes(upload.data)
            else:
                self.terms_file.unlink(missing_ok=True)
            shutil.rmtree(self._cache, ignore_errors=True)

    @cached_property
    def _reader(self) -> str:
        return fingerprint(self.terms)

    def _judged_fit(self) -> Fit:
        reports = self._batches.reports(only=["role", *self._model.tasks])
        labels = reports[reports["role"] == "train"].drop(columns="role")
        labels = labels[(labels != "").any(axis=1)]
        labels = labels.sample(min(len(labels), _REPORTS_TO_JUDGE_FIT), random_state=0)
        texts = self._batches.texts(TRAINING_BATCH, labels.index.tolist())
        return judge_fit(summarize(texts, terms=self.terms), labels)

    def _read(self, batch: str, rows: pd.Index, progress: Progress) -> pd.DataFrame:
        parts: list[pd.DataFrame] = []
        stage = "Reading the diagnoses"
        for texts in self._batches.texts_in_parts(batch, rows.to_numpy(), _TEXTS_AT_ONCE):
            progress(stage, sum(map(len, parts)), len(rows))
            parts.append(summarize_in_parallel(texts, terms=self.terms))
        progress(stage, len(rows), len(rows))
        return pd.concat(parts).reset_index(names="row")
