"""What the registry keeps of each report: whose it is, and what the model and the policy made of it when it came."""

import math
from calendar import monthrange
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from datetime import date, datetime
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from dac_core.registry.arrivals import DIGEST
from dac_core.registry.log import UNTOUCHED, Conclusion, History, conclusion_of
from dac_core.registry.primaries import Codes, Days, is_definite
from dac_core.reports.codes import NOT_REPORTABLE
from dac_core.reports.columns import SPECIMEN_DATE
from dac_core.reports.dates import iso_date
from dac_core.reports.identity import IDENTITY_COLUMNS, column, patient_keys, tumor_keys
from dac_core.reports.status import CURRENT, SPARE_STATUS, is_final_and_whole, status_of
from dac_core.triage.outcomes import Triage
from dac_core.triage.patients import draw_one_a_patient

HELD = "held"
AUDIT = "audit"  # coded automatically, and drawn for the estimate of accuracy
SCREENED = "screened"  # set aside as not reportable; the blind ones are the audit's sample of these

CONFIDENT = 0.9
USUAL_AUDIT_SHARE = 0.05

_KEPT_COLUMNS = (
    *IDENTITY_COLUMNS,
    SPARE_STATUS,
    "unreadable",
    "year",
    SPECIMEN_DATE,
    "version_status",
)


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


@dataclass(frozen=True, slots=True)
class Item:
    """A report that is not simply coded automatically."""

    kind: str
    blind: bool
    reason: str


def choose_items(triaged: Triage, *, audit_share: float, seed: int) -> dict[int, Item]:
    """The held reports, those set aside, and the audit, by row id."""
    scored, random = triaged.scored, np.random.default_rng(seed)
    whole = is_final_and_whole(scored.reports)
    answers = scored.scores.predicted[list(triaged.policy.tasks)]
    screened = triaged.set_aside | (triaged.auto_coded & (answers == NOT_REPORTABLE).all(axis=1))
    automatic = triaged.auto_coded & ~screened
    held = ~automatic & ~screened
    # One report a patient is what a certificate speaks of, and what an interval needs.
    drawn = draw_one_a_patient(scored, seed=seed)

    def sample(among: pd.Series) -> pd.Index:
        # Rounded at random, so that a report has the same chance on a quiet night as on a busy one.
        return drawn[among[drawn].to_numpy()][: math.floor(audit_share * among.sum() + random.random())]

    audit = sample(automatic).union(sample(screened))
    # A report that can't be read, or isn't final, is plainly no audit report, so it would hide none.
    plausible = held.index[held & whole & scored.usable]
    decoys = random.permutation(plausible.to_numpy(copy=True))[: min(len(audit), math.ceil(len(plausible) / 2))]
    table = pd.DataFrame(
        {
            "kind": np.select([held, screened], [HELD, SCREENED], AUDIT),
            "blind": held.index.isin([*audit, *decoys]),
            "reason": triaged.held_reason,
        }
    )
    return {row: Item(*values) for row, *values in table[~automatic | table["blind"]].itertuples(name=None)}


def label_doubts(triaged: Triage) -> pd.DataFrame:
    """For each report and task, the confidence of an answer that differs from the given label; 0 unless it is high."""
    scored = triaged.scored
    disputed = scored.labelled & ~scored.correct & triaged.answering & (scored.scores.confidence >= CONFIDENT)
    return scored.scores.confidence.where(disputed, 0)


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
    current: bool = True  # neither superseded nor withdrawn
    queue: Queue
    required: tuple[str, ...]  # the policy's tasks
    certified: bool = False
    codes: Codes = field(default_factory=dict)  # automatic ones; without them or ``set_aside``, it is held
    guess: Codes = field(default_factory=dict)  # the model's best, however unsure
    unsure: tuple[str, ...] = ()  # the tasks whose guess fell short
    stated: Codes = field(default_factory=dict)  # the side and the part of the organ that its text states
    set_aside: bool = False  # as not reportable, and not by a person
    no_cancer: bool = False  # its text is blank or states nothing reportable, also where its status holds it
    held_reason: str = ""
    blind: bool = False
    audited: bool = False
    label_doubts: Mapping[str, float] = field(default_factory=dict)
    history: History = UNTOUCHED  # from the log

    def cell(self, name: str) -> str:
        return self.cells.get(name, "")

    def is_filed_apart_from(self, other: "Received") -> bool:
        """The two name different patients, or different tumors."""
        keys = ((self.patient_key, other.patient_key), (self.tumor_key, other.tumor_key))
        return any(mine and theirs and mine != theirs for mine, theirs in keys)

    @property
    def held(self) -> bool:
        return not self.codes and not self.set_aside

    @cached_property
    def decided(self) -> Conclusion | None:
        return conclusion_of(self.history.in_force)

    @cached_property
    def best_codes(self) -> Codes:
        """What to set against other reports: a person's codes, then the text's side and part, then the model's."""
        if self.decided and self.decided.status == NOT_REPORTABLE:
            return {}
        read = {} if self.set_aside else {**(self.codes or self.guess), **self.stated}
        return {**read, **self.decided.codes} if self.decided else read

    @property
    def specimen_date(self) -> str:
        return iso_date(self.cell(SPECIMEN_DATE)) or ""

    @cached_property
    def days(self) -> Days:
        """When its specimen was taken. Without a date or a year, the day on which the report came stands in."""
        written = self.specimen_date or iso_date(self.cell("year")) or f"{self.queue.created:%Y-%m-%d}"
        known = [int(part) for part in written.split("-")]
        first, last_month = date(*[*known, 1, 1][:3]), [*known, 12][1]
        return first, date(first.year, last_month, first.day if known[2:] else monthrange(first.year, last_month)[1])

    @property
    def blind_history(self) -> History:
        """Entries from an earlier queue, or from after the blind decision, were made with the model's codes in view."""
        entries = self.history.entries
        return History.of([entry for entry in entries if entry.decision.blind and entry.queue == self.queue.id])


def received_reports(
    triaged: Triage, described: pd.DataFrame, queue: Queue, items: Mapping[int, Item]
) -> Iterator[Received]:
    """``described`` are the scored reports with what ``arrivals`` adds."""
    scored, policy = triaged.scored, triaged.policy
    predicted, answerable = scored.scores.predicted, scored.answerable
    usable = answerable & (predicted != NOT_REPORTABLE)
    says_none = ((predicted == NOT_REPORTABLE) & ~triaged.unsure)[list(policy.tasks)].all(axis=1)
    no_cancer = (scored.reportable == "no") | says_none | (scored.reports["word_count"] == 0)
    read = described[[]] if scored.stated is None else scored.stated
    columns = zip(
        described.index.tolist(),
        _filled(described.filter(_KEPT_COLUMNS).join(scored.labels.drop(columns=list(_KEPT_COLUMNS), errors="ignore"))),
        _filled(predicted.where(usable & triaged.answering, "")),
        _filled(predicted.where(usable, "")),
        _filled(triaged.unsure & answerable),
        _filled(label_doubts(triaged)),
        _filled(pd.DataFrame({task: column(read, f"stated_{task}") for task in ("subsite", "laterality")})),
        *(one.tolist() for one in (patient_keys(described), tumor_keys(described), status_of(described))),
        column(described, DIGEST).tolist(),
        strict=True,
    )
    for row, cells, codes, guess, unsure, doubts, stated, patient_key, tumor_key, status, digest in columns:
        item = items.get(row, Item("", False, ""))
        yield Received(
            row=row,
            name=cells.get("report_id", ""),
            patient_key=patient_key,
            tumor_key=tumor_key,
            current=status in CURRENT,
            codes={} if item.kind in (HELD, SCREENED) else codes,
            guess=guess,
            stated={task: code for task, code in stated.items() if is_definite(task, code)},
            set_aside=item.kind == SCREENED or (item.kind != HELD and not codes),
            no_cancer=bool(no_cancer[row]),
            held_reason=item.reason,
            queue=queue,
            digest=digest,
            status=status,
            cells=cells,
            required=policy.tasks,
            certified=bool(triaged.certified_tasks),
            unsure=tuple(unsure),
            blind=item.blind,
            audited=item.blind and item.kind in (AUDIT, SCREENED),
            label_doubts=doubts,
        )


def _filled(table: pd.DataFrame) -> Iterator[dict[str, Any]]:
    """Each row's cells, without the blank, false and zero ones."""
    names = list(table.columns)
    for values in table.to_numpy(dtype=object).tolist():
        yield {name: value for name, value in zip(names, values, strict=True) if value}
