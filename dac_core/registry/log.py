"""The log of decisions, and what it adds up to for each report. Nothing is ever changed: an undo is a new entry."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import datetime
from typing import NamedTuple

from dac_core.errors import InputError
from dac_core.registry.primaries import Codes
from dac_core.reports.codes import NOT_REPORTABLE

# Actions. A tumor that is coded blind can't be said to be accepted or corrected, and is just CODED.
CODED, ACCEPTED, CORRECTED = "coded", "accepted", "corrected"
SEVERAL_PRIMARIES, NEEDS_RECORDS = "several primaries", "needs records"
SKIPPED, UNDO, SPLIT, MERGED = "skipped", "undo", "split", "merged"
WITHDRAWN = "withdrawn"  # the tumor is no longer on record: its reports were cancelled, or are another patient's
WITHOUT_CODES = (NOT_REPORTABLE, SEVERAL_PRIMARIES, NEEDS_RECORDS, WITHDRAWN)

CONFLICT = "conflict"

_LONGEST_NAME = 80


@dataclass(frozen=True)
class Decision:
    """What a reviewer did to a tumor. It is logged for each of the tumor's reports.

    Part of the stored format: fields may be added only with a default.
    """

    action: str
    codes: Mapping[str, str] = field(default_factory=dict)
    note: str = ""
    blind: bool = False
    worksheet: str = ""  # the id of the one it came back on
    replaces: tuple[int, ...] = ()  # the entries that the reviewer saw and overruled
    undoes: int | None = None
    # The tumor's current reports; after a split or merge, all of them. None: the entry's own report alone.
    rows: tuple[int, ...] | None = None
    further: tuple[Codes, ...] = ()  # of other primaries that the same reports state
    act: str = ""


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

    @property
    def act(self) -> str:
        """Shared by the entries that one press of a button made."""
        return self.decision.act or str(self.id)


@dataclass(frozen=True)
class Conclusion:
    """What one or more decisions say together."""

    status: str  # CODED, CONFLICT or one of WITHOUT_CODES
    codes: Codes = field(default_factory=dict)
    further: tuple[Codes, ...] = ()


def conclusion_of(entries: Iterable[Entry]) -> Conclusion | None:
    """Decisions agree if no task has two codes: one of them may give more tasks than another."""
    decisions = [entry.decision for entry in entries]
    if not decisions:
        return None
    said = [(one.action if one.action in WITHOUT_CODES else CODED, one.further) for one in decisions]
    pairs = list(dict.fromkeys(pair for one in decisions for pair in one.codes.items()))
    if len(dict(pairs)) < len(pairs) or any(one != said[0] for one in said):
        return Conclusion(CONFLICT)
    status, further = said[0]
    return Conclusion(status, dict(pairs), further)


@dataclass(frozen=True)
class History:
    """One report's entries, oldest first."""

    entries: tuple[Entry, ...] = ()
    live: tuple[Entry, ...] = ()  # neither an undo nor undone
    in_force: tuple[Entry, ...] = ()  # the live decisions that none has replaced

    @classmethod
    def of(cls, entries: Sequence[Entry]) -> "History":
        # A worksheet takes its own earlier answers back with a skip.
        undone = {number for entry in entries if entry.decision.action == SKIPPED for number in entry.decision.replaces}
        undone.update(entry.decision.undoes or 0 for entry in entries)
        live = tuple(entry for entry in entries if entry.decision.action != UNDO and entry.id not in undone)
        replaced = {number for entry in live for number in entry.decision.replaces}
        deciding = (entry for entry in live if entry.decision.action not in (SKIPPED, SPLIT, MERGED))
        return cls(tuple(entries), live, tuple(entry for entry in deciding if entry.id not in replaced))

    @property
    def decided_on(self) -> set[int]:
        """The current reports that those who decided had before them."""
        before_each = ((one.row,) if one.decision.rows is None else one.decision.rows for one in self.in_force)
        return {row for rows in before_each for row in rows}

    @property
    def acts(self) -> set[str]:
        """Reports that share one of these were decided together."""
        return {entry.act for entry in self.in_force}

    @property
    def placed_with(self) -> frozenset[int]:
        """The reports that the last split or merge made one tumor of."""
        moves = [entry.decision.rows for entry in self.live if entry.decision.action in (SPLIT, MERGED)]
        return frozenset(moves[-1] or () if moves else ())


def histories_of(entries: Iterable[Entry]) -> dict[int, History]:
    """By row id."""
    by_row: dict[int, list[Entry]] = {}
    for entry in entries:
        by_row.setdefault(entry.row, []).append(entry)
    return {row: History.of(its_entries) for row, its_entries in by_row.items()}


def once_each(entries: Sequence[Entry]) -> list[Entry]:
    """One entry for each decision, of those that it has for the tumor's reports."""
    return list({entry.act: entry for entry in entries}.values())


def reviewer_name(typed: str) -> str:
    name = " ".join(typed.split())
    if not 0 < len(name) <= _LONGEST_NAME:
        raise InputError(f"Give the reviewer's name or initials, in up to {_LONGEST_NAME} characters.")
    return name
