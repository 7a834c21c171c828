"""What the registry keeps of each report: whose it is, and what the model and the policy made of it when it came."""

import math
import re
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from datetime import datetime
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from dac_core.registry.log import Conclusion, History, conclusion_of
from dac_core.registry.primaries import Codes, Days, is_definite
from dac_core.reports.codes import NOT_REPORTABLE
from dac_core.reports.coding_rules import Rules
from dac_core.reports.columns import SPECIMEN_DATE, header_key
from dac_core.reports.dates import iso_date
from dac_core.reports.identity import IDENTITY_COLUMNS, column, patient_keys, tumor_keys
from dac_core.reports.status import CURRENT, SPARE_STATUS, is_final_and_whole, status_of
from dac_core.triage.outcomes import Triage
from dac_core.triage.patients import draw_one_a_patient
from dac_core.triage.scored import ScoredReports

CONFIDENT = 0.9
USUAL_AUDIT_SHARE = 0.05

_KEPT_COLUMNS = [*IDENTITY_COLUMNS, SPARE_STATUS, "unreadable", "year", SPECIMEN_DATE, "version_status"]
_STATED_TASKS = ("subsite", "laterality", "histology", "behavior")
# The headers of the days on which a lab had or issued a report.
_STEP = "(path(ology)?)?(report(ed)?|result(ed)?|issued?|sign(ed)?(out)?|verified|received|accession(ed)?|note|version)"
_REPORT_DATE = re.compile(f"{_STEP}(date|time|datetime|dttm|dt|at|on)|date(of)?{_STEP}")


@dataclass(frozen=True)
class Queue:
    """How one batch joined the standing queue. Part of the stored format: fields may be added only with a default."""

    id: str
    batch: str
    model: str
    model_sha256: str
    policy: str  # by name, since a saved policy never changes
    audit_share: float
    seed: int
    created: datetime
    rules: Rules = ()  # the coding rules of its night


@dataclass(frozen=True, kw_only=True)
class Received:
    """One version of a report. Its keys are blank where it doesn't tell.

    Part of the stored format: fields may be added only with a default.
    """

    row: int
    name: str = ""
    patient_key: str = ""
    version_key: str = ""  # shared with its corrections
    tumor_key: str = ""
    digest: str
    cells: Mapping[str, str]  # those of its table's that say whose it is, which version, and its given labels
    status: str  # beside the versions that have come since
    queue: Queue
    required: tuple[str, ...]  # the policy's tasks
    certified: bool = False
    codes: Codes = field(default_factory=dict)  # automatic ones; without them or ``set_aside``, it is held
    guess: Codes = field(default_factory=dict)  # the model's best, however unsure
    unsure: tuple[str, ...] = ()  # the tasks whose guess fell short
    stated: Codes = field(default_factory=dict)  # what its text states of its main tumor
    states_several: bool = False  # tumors
    set_aside: bool = False  # as not reportable, and not by a person
    no_cancer: bool = False  # its text is blank or states nothing reportable, also where its status holds it
    held_reason: str = ""
    blind: bool = False
    audited: bool = False
    label_doubts: Mapping[str, float] = field(default_factory=dict)
    history: History = field(default=History())  # from the log

    def cell(self, name: str) -> str:
        return self.cells.get(name, "")

    def is_filed_apart_from(self, other: "Received") -> bool:
        """The two name different patients, or different tumors."""
        keys = ((self.patient_key, other.patient_key), (self.tumor_key, other.tumor_key))
        return any(mine and theirs and mine != theirs for mine, theirs in keys)

    @property
    def current(self) -> bool:
        return self.status in CURRENT

    @property
    def held(self) -> bool:
        return not self.codes and not self.set_aside

    @cached_property
    def decided(self) -> Conclusion | None:
        return conclusion_of(self.history.in_force)

    @cached_property
    def best_codes(self) -> Codes:
        """What to set against other reports: a person's codes, then the model's, with what the text adds."""
        if self.decided and self.decided.status == NOT_REPORTABLE:
            return {}
        stated = {task: code for task, code in self.stated.items() if task != "histology"}
        read = {} if self.set_aside else {**(self.codes or self.guess), **stated}
        return {**read, **self.decided.codes} if self.decided else read

    @property
    def specimen_date(self) -> str:
        return iso_date(self.cell(SPECIMEN_DATE)) or ""

    @cached_property
    def days(self) -> Days:
        """When its specimen was taken. Else its year stands in, or a date of the report, or the day that it came."""
        others = (value for name, value in self.cells.items() if _is_report_date(name))
        dates = filter(None, map(iso_date, (self.specimen_date, self.cell("year"), *others)))
        period = pd.Period(next(dates, f"{self.queue.created:%Y-%m-%d}"))
        return period.start_time.date(), period.end_time.date()

    @property
    def blind_history(self) -> History:
        """Entries from an earlier queue, or from after the blind decision, were made with the model's codes in view."""
        entries = self.history.entries
        return History.of([entry for entry in entries if entry.decision.blind and entry.queue == self.queue.id])


def received_reports(triaged: Triage, digests: pd.Series, queue: Queue) -> Iterator[Received]:
    scored, tasks = triaged.scored, triaged.policy.tasks
    reports, predicted = scored.reports.assign(**{SPARE_STATUS: status_of(scored.reports)}), scored.scores.predicted
    guess = predicted.where(scored.answerable & (predicted != NOT_REPORTABLE), "")
    says_none = ((predicted == NOT_REPORTABLE) & ~triaged.unsure)[list(tasks)].all(axis=1)
    set_aside = triaged.set_aside | (triaged.auto_coded & says_none)
    automatic = triaged.auto_coded & ~set_aside
    audited, decoys = draw_blind(scored, automatic, set_aside, share=queue.audit_share, seed=queue.seed)
    read = reports[[]] if scored.stated is None else scored.stated
    stated = pd.DataFrame({task: column(read, f"stated_{task}") for task in _STATED_TASKS})
    kept = reports.filter([*_KEPT_COLUMNS, *filter(_is_report_date, reports.columns)])
    fields: dict[str, Iterable[Any]] = {
        "row": reports.index,
        "name": column(reports, "report_id"),
        "patient_key": patient_keys(reports),
        "tumor_key": tumor_keys(reports),
        "digest": digests,
        "cells": _filled(kept.join(scored.labels.drop(columns=kept.columns, errors="ignore"))),
        "status": reports[SPARE_STATUS],
        "codes": _filled(guess.where(triaged.answering, "").where(automatic, "", axis=0)),
        "guess": _filled(guess),
        "unsure": map(tuple, _filled(triaged.doubted)),
        "stated": ({task: code for task, code in one.items() if is_definite(task, code)} for one in _filled(stated)),
        "states_several": column(read, "other_tumors") != "",
        "set_aside": set_aside,
        "no_cancer": (scored.reportable == "no")
        | (says_none & (scored.reportable == ""))
        | (reports["word_count"] == 0),
        "held_reason": triaged.held_reason,
        "blind": reports.index.isin([*audited, *decoys]).tolist(),
        "audited": reports.index.isin(audited).tolist(),
        "label_doubts": _filled(label_doubts(triaged)),
    }
    for values in zip(*fields.values(), strict=True):
        own = dict(zip(fields, values, strict=True))
        yield Received(queue=queue, required=tasks, certified=bool(triaged.certified_tasks), **own)


def draw_blind(
    scored: ScoredReports, automatic: pd.Series, set_aside: pd.Series, *, share: float, seed: int
) -> tuple[list[int], list[int]]:
    """The audit's rows, and some held ones that are blind too, so that a reviewer can't tell which is which."""
    random = np.random.default_rng(seed)
    # One report a patient is what a certificate speaks of, and what an interval needs.
    drawn = draw_one_a_patient(scored, seed=seed)
    audited = []
    for among in (automatic, set_aside):
        # Rounded at random, so that a report has the same chance on a quiet night as on a busy one.
        audited += drawn[among[drawn].to_numpy()][: math.floor(share * among.sum() + random.random())].tolist()
    # A report that can't be read, or isn't final, is plainly no audit report, so it would hide none.
    held = automatic.index[~automatic & ~set_aside & is_final_and_whole(scored.reports) & scored.usable].tolist()
    return audited, random.permutation(held)[: min(len(audited), math.ceil(len(held) / 2))].tolist()


def label_doubts(triaged: Triage) -> pd.DataFrame:
    """For each report and task, the confidence of an answer that differs from the given label; 0 unless it is high."""
    scored = triaged.scored
    disputed = scored.labelled & ~scored.correct & triaged.answering & (scored.scores.confidence >= CONFIDENT)
    return scored.scores.confidence.where(disputed, 0)


def _is_report_date(header: str) -> bool:
    return bool(_REPORT_DATE.fullmatch(header_key(header)))


def _filled(table: pd.DataFrame) -> Iterator[dict[str, Any]]:
    """Each row's cells, without the blank, false and zero ones."""
    names = list(table.columns)
    for values in table.to_numpy(dtype=object).tolist():
        yield {name: value for name, value in zip(names, values, strict=True) if value}
