"""The log of decisions, and what it adds up to for each report. Nothing is ever changed: an undo is a new entry."""

import sqlite3
import threading
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from datetime import datetime
from pathlib import Path

from pydantic import TypeAdapter

from dac_core.errors import InputError
from dac_core.reports.codes import NOT_REPORTABLE
from dac_core.review.queues import Queue
from dac_core.store.manifest import now
from dac_core.store.plain_sqlite import reading
from dac_core.store.review_tables import SCHEMA

# Actions. A report that is coded blind can't be said to be accepted or corrected.
ACCEPTED, CORRECTED, CODED = "accepted", "corrected", "coded"
SEVERAL_PRIMARIES, NEEDS_RECORDS = "several primaries", "needs records"
SKIPPED, UNDO = "skipped", "undo"
WITHOUT_CODES = (NOT_REPORTABLE, SEVERAL_PRIMARIES, NEEDS_RECORDS)

CONFLICT = "conflict"

_LONGEST_NAME = 80


@dataclass(frozen=True)
class Decision:
    """What a reviewer did. Part of the stored format: fields may be added only with a default."""

    action: str
    codes: Mapping[str, str] = field(default_factory=dict)
    note: str = ""
    blind: bool = False
    worksheet: str = ""  # the id of the one it came back on
    replaces: tuple[int, ...] = ()  # the entries that the reviewer saw and overruled
    undoes: int | None = None


@dataclass(frozen=True)
class Entry:
    id: int
    time: datetime
    reviewer: str
    model_sha256: str
    policy: str
    queue: str
    row: int
    decision: Decision


@dataclass(frozen=True)
class Outcome:
    """What a report's standing entries say together: ``CODED``, one of ``WITHOUT_CODES``, or ``CONFLICT``."""

    status: str
    codes: Mapping[str, str]

    @classmethod
    def of(cls, standing: Sequence[Entry]) -> "Outcome":
        decisions = [entry.decision for entry in standing]
        statuses = {decision.action if decision.action in WITHOUT_CODES else CODED for decision in decisions}
        stated = {pair for decision in decisions for pair in decision.codes.items()}
        if len(statuses) > 1 or len(dict(stated)) < len(stated):
            return cls(CONFLICT, {})
        return cls(statuses.pop(), dict(stated))


@dataclass(frozen=True)
class History:
    """One report's entries, oldest first."""

    entries: tuple[Entry, ...] = ()
    live: tuple[Entry, ...] = ()  # neither an undo nor undone
    standing: tuple[Entry, ...] = ()  # the live decisions that none has replaced
    outcome: Outcome | None = None

    @classmethod
    def of(cls, entries: tuple[Entry, ...]) -> "History":
        undone = {entry.decision.undoes for entry in entries}
        live = tuple(entry for entry in entries if entry.decision.action != UNDO and entry.id not in undone)
        replaced = {number for entry in live for number in entry.decision.replaces}
        standing = tuple(entry for entry in live if entry.decision.action != SKIPPED and entry.id not in replaced)
        return cls(entries, live, standing, Outcome.of(standing) if standing else None)


Histories = Mapping[int, History]
UNTOUCHED = History()

_DECISION = TypeAdapter(Decision)


class Log:
    """A batch's entries, whichever queue they were made in. Reads only what is new. Safe to share between threads."""

    def __init__(self, study: Path, batch: str) -> None:
        self._study, self._batch = study, batch
        self._lock = threading.Lock()
        self._histories: dict[int, History] = {}
        self._last = 0

    def histories(self) -> Histories:
        """By row id, as the log stands now."""
        query = "SELECT * FROM review_log WHERE id > ? AND batch = ? ORDER BY id"
        with self._lock, reading(self._study, SCHEMA) as database:
            if new := [_entry(found) for found in database.execute(query, [self._last, self._batch]).fetchall()]:
                histories = dict(self._histories)
                for entry in new:
                    histories[entry.row] = History.of((*histories.get(entry.row, UNTOUCHED).entries, entry))
                self._histories, self._last = histories, new[-1].id
            return self._histories


def reviewer_name(typed: str) -> str:
    name = " ".join(typed.split())
    if not 0 < len(name) <= _LONGEST_NAME:
        raise InputError(f"Give the reviewer's name or initials, in up to {_LONGEST_NAME} characters.")
    return name


def same_reviewer(one: str, other: str) -> bool:
    return one.casefold().split() == other.casefold().split()


def append(database: sqlite3.Connection, queue: Queue, row: int, reviewer: str, decision: Decision) -> None:
    provenance = (now().isoformat(), reviewer_name(reviewer), queue.model, queue.model_sha256, queue.policy)
    record = _DECISION.dump_json(decision).decode()
    database.execute(
        "INSERT INTO review_log VALUES (NULL, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)",
        [*provenance, queue.id, queue.batch, int(row), decision.action, record],
    )


def _entry(found: sqlite3.Row) -> Entry:
    copied = {name: found[name] for name in ("id", "reviewer", "model_sha256", "policy", "queue", "row")}
    return Entry(
        **copied, time=datetime.fromisoformat(found["time"]), decision=_DECISION.validate_json(found["record"])
    )
