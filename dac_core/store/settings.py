"""What a study's users have set, a file each: names of codes, reasons, coding rules, and the diagnosis screen."""

import shutil
import threading
from collections import defaultdict
from collections.abc import Callable, Sequence
from contextlib import nullcontext
from dataclasses import dataclass
from datetime import datetime
from functools import cached_property
from pathlib import Path
from typing import ClassVar, Literal

import pandas as pd
from pydantic import BaseModel, TypeAdapter, ValidationError

from dac_core.diagnosis.fit import Fit, judge_fit
from dac_core.diagnosis.summary import fingerprint, summarize, summarize_in_parallel
from dac_core.diagnosis.term_file import read_terms
from dac_core.diagnosis.terms import TumorTerm
from dac_core.errors import InputError, StudyError
from dac_core.files import replacing, write_text
from dac_core.models.record import ModelRecord
from dac_core.progress import Progress, silent
from dac_core.reasons.causes.precedents import precedent_rows
from dac_core.reasons.concepts import Concept, check_concepts
from dac_core.reports.codes import NOT_REPORTABLE
from dac_core.reports.coding_rules import CodingRule, Rules
from dac_core.reports.files import Upload
from dac_core.reports.names import CodeNames
from dac_core.store.batches import BatchStore
from dac_core.store.cache import cached_rows
from dac_core.store.manifest import TRAINING_BATCH, Changing, now
from dac_core.triage.scored import Screen

CODE_NAMES, CONCEPTS, CODING_RULES = "code_names.csv", "concepts.json", "coding_rules.json"

_CONCEPTS = TypeAdapter(tuple[Concept, ...])
SCREEN, TERMS = "screen.json", "terms.csv"

Switch = Literal["auto", "on", "off"]

_REPORTS_TO_JUDGE_FIT = 400
_TEXTS_AT_ONCE = 8192


@dataclass(frozen=True)
class _OwnFile:
    name: ClassVar[str]
    folder: Path
    changing: Changing = nullcontext

    @property
    def path(self) -> Path:
        return self.folder / self.name

    @property
    def has_own(self) -> bool:
        return self.path.exists()

    def reset(self) -> None:
        with self.changing():
            self.path.unlink(missing_ok=True)


class CodeNameStore(_OwnFile):
    name = CODE_NAMES

    def load(self) -> CodeNames:
        return CodeNames.load(self.path if self.has_own else None)

    def replace(self, upload: Upload) -> None:
        """A file that can't be read leaves the names as they were."""
        with self.changing(), replacing(self.path) as draft:
            draft.write_bytes(upload.data)
            try:
                CodeNames.load(draft)
            except InputError as error:
                raise InputError(str(error).replace(str(draft), upload.name)) from error


class ConceptStore(_OwnFile):
    name = CONCEPTS

    def load(self) -> tuple[Concept, ...]:
        if not self.has_own:
            return ()
        try:
            concepts = _CONCEPTS.validate_json(self.path.read_text(encoding="utf-8-sig"))
            check_concepts(concepts)
        except (ValidationError, UnicodeError, InputError) as error:
            raise StudyError(f"{self.path} is damaged. Delete it to return to the built-in reasons.") from error
        return concepts

    def save(self, concepts: Sequence[Concept], *, edited_from: Sequence[Concept]) -> None:
        """Refused if someone else has saved since ``edited_from`` was loaded."""
        check_concepts(concepts)
        with self.changing():
            if self.load() != tuple(edited_from):
                raise StudyError("Someone else has changed the reasons meanwhile, so yours were not saved.")
            write_text(self.path, _CONCEPTS.dump_json(tuple(concepts), indent=1).decode())


@dataclass(frozen=True)
class RuleChange:
    time: datetime
    action: Literal["added", "removed"]
    rule: CodingRule


_LOG = TypeAdapter(tuple[RuleChange, ...])


class CodingRuleStore(_OwnFile):
    name = CODING_RULES

    def log(self) -> tuple[RuleChange, ...]:
        """Oldest first."""
        try:
            return _LOG.validate_json(self.path.read_bytes()) if self.has_own else ()
        except ValueError as error:
            raise StudyError(f"{self.path} is damaged. Restore it, or delete it and add the rules again.") from error

    def in_force(self) -> Rules:
        last = {change.rule: change.action for change in self.log()}
        return tuple(sorted(rule for rule, action in last.items() if action == "added"))

    def set(self, rules: Rules) -> None:
        """It shows once the study is opened anew."""
        with self.changing():
            before = self.in_force()
            changes = [RuleChange(now(), "removed", rule) for rule in before if rule not in rules]
            changes += [RuleChange(now(), "added", rule) for rule in rules if rule not in before]
            if changes:
                write_text(self.path, _LOG.dump_json((*self.log(), *changes), indent=1).decode())


class _ScreenFile(BaseModel):
    switch: Switch


class DiagnosisStore:
    """Whether the screen is on, the registry's own terms, and what each report states, as when it was first asked.

    Each report is read once for a given reader and terms.
    """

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
            return _ScreenFile.model_validate_json(path.read_bytes()).switch if path.exists() else "auto"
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
        """Read the batch's scored reports and precedents now, so that no page has to wait for them."""
        if self.is_on:
            roles = self._batches.reports(batch, only=["role"])["role"]
            self.read(batch, roles.index[roles != "train"].union(precedent_rows(roles)), progress)

    def set_switch(self, switch: Switch) -> None:
        """Like a change of terms, it shows once the study is opened anew."""
        with self._batches.changing():
            write_text(self._batches.path / SCREEN, _ScreenFile(switch=switch).model_dump_json())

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
