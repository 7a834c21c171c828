"""The log of decisions, and what it adds up to for each report. Nothing is ever changed: an undo is a new entry."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from datetime import datetime
from typing import NamedTuple

from dac_core.errors import InputError
from dac_core.reports.codes import NOT_REPORTABLE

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


class NewEntry(NamedTuple):
    row: int
    reviewer: str
    decision: Decision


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

    def as_new(self) -> NewEntry:
        """What the reviewer said, apart from its place in the log."""
        return NewEntry(self.row, self.reviewer, replace(self.decision, replaces=()))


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


Histories = Mapping[int, History]  # by row id
UNTOUCHED = History()


def extended(histories: Histories, entries: Iterable[Entry]) -> Histories:
    longer = dict(histories)
    for entry in entries:
        longer[entry.row] = History.of((*longer.get(entry.row, UNTOUCHED).entries, entry))
    return longer


def newest_first(histories: Histories) -> list[Entry]:
    return sorted((entry for history in histories.values() for entry in history.entries), key=lambda entry: -entry.id)


def entry_to_undo(histories: Histories, queue: str, reviewer: str) -> Entry | None:
    """The reviewer's latest at the desk. A worksheet's entries are changed by importing it again."""
    live = (entry for history in histories.values() for entry in history.live)
    at_desk = (entry for entry in live if entry.queue == queue and not entry.decision.worksheet)
    latest_first = sorted(at_desk, key=lambda entry: -entry.id)
    return next((entry for entry in latest_first if same_reviewer(entry.reviewer, reviewer)), None)


def reviewer_name(typed: str) -> str:
    name = " ".join(typed.split())
    if not 0 < len(name) <= _LONGEST_NAME:
        raise InputError(f"Give the reviewer's name or initials, in up to {_LONGEST_NAME} characters.")
    return name


def same_reviewer(one: str, other: str) -> bool:
    return one.casefold().split() == other.casefold().split()
