"""What the queue keeps of each report: whose it is, and what the model and the policy made of it when it came."""

from collections.abc import Collection, Iterable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from typing import Any

import pandas as pd

from dac_core.registry.arrivals import DIGEST, KEPT_COLUMNS
from dac_core.registry.log import UNTOUCHED, History, outcome_of
from dac_core.registry.queues import AUDIT, HELD, SCREENED, Item, Queue, label_doubts
from dac_core.registry.tumors import Report
from dac_core.reports.codes import NOT_REPORTABLE
from dac_core.reports.identity import column, patient_keys, tumor_keys
from dac_core.reports.status import CURRENT, status_of
from dac_core.triage.outcomes import Triage

_PLAIN = Item("", False, "")


@dataclass(frozen=True, kw_only=True)
class Received(Report):
    """Part of the stored format: fields may be added only with a default."""

    queue: Queue
    digest: str
    status: str  # beside the versions that have come since
    cells: Mapping[str, str]  # those of its table's that say whose it is, which version, and its given labels
    required: tuple[str, ...]  # the policy's tasks
    certified: bool = False
    unsure: tuple[str, ...] = ()  # the tasks whose guess fell short
    blind: bool = False
    audited: bool = False
    label_doubts: Mapping[str, float] = field(default_factory=dict)
    history: History = UNTOUCHED  # from the log

    def cell(self, name: str) -> str:
        return self.cells.get(name, "")

    def with_history(self, history: History) -> "Received":
        decided_on = (
            row
            for entry in history.standing
            for row in ((self.row,) if entry.decision.rows is None else entry.decision.rows)
        )
        return replace(
            self,
            history=history,
            decided=outcome_of(history.standing),
            decided_on=frozenset(decided_on),
            placed_with=history.placed_with,
        )

    @property
    def blind_history(self) -> History:
        """Entries from an earlier queue, or from after the blind decision, were made with the model's codes in view."""
        entries = self.history.entries
        return History.of([entry for entry in entries if entry.decision.blind and entry.queue == self.queue.id])


def received_reports(
    triaged: Triage, described: pd.DataFrame, queue: Queue, items: Mapping[int, Item]
) -> Iterator[Received]:
    """``described`` are the scored reports with what ``cases.arrivals`` adds."""
    scored, policy = triaged.scored, triaged.policy
    predicted, answerable = scored.scores.predicted, scored.answerable
    usable = answerable & (predicted != NOT_REPORTABLE)
    columns = zip(
        described.index.tolist(),
        _filled(described.filter(KEPT_COLUMNS).join(scored.labels.drop(columns=list(KEPT_COLUMNS), errors="ignore"))),
        _filled(predicted.where(usable & triaged.answering, "")),
        _filled(predicted.where(usable, "")),
        _filled(triaged.unsure & answerable),
        _filled(label_doubts(triaged)),
        *(one.tolist() for one in (patient_keys(described), tumor_keys(described), status_of(described))),
        column(described, DIGEST).tolist(),
        strict=True,
    )
    for row, cells, codes, guess, unsure, doubts, patient_key, tumor_key, status, digest in columns:
        item = items.get(row, _PLAIN)
        yield Received(
            row=row,
            name=cells.get("report_id", ""),
            patient_key=patient_key,
            tumor_key=tumor_key,
            current=status in CURRENT,
            codes={} if item.kind in (HELD, SCREENED) else codes,
            guess=guess,
            set_aside=item.kind == SCREENED or (item.kind != HELD and not codes),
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


def resting_on(gone: Collection[Received], versions: Iterable[Received]) -> Iterator[Received]:
    """The ``versions`` whose text has taken in that of a report which is ``gone``, held for that reason."""
    for report in (one for one in versions if one.cell("version_text_start")):
        if any(one.version_key == report.version_key and one.row < report.row for one in gone):
            reason = "a part of its text came with an intake that was taken back"
            yield replace(report, codes={}, set_aside=False, held_reason=reason, blind=False, audited=False)


def _filled(table: pd.DataFrame) -> Iterator[dict[str, Any]]:
    """Each row's cells, without the blank, false and zero ones."""
    names = list(table.columns)
    for values in table.to_numpy(dtype=object).tolist():
        yield {name: value for name, value in zip(names, values, strict=True) if value}
