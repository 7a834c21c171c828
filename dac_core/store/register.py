"""The reports that were taken in, their tumors and their reviews, within one transaction."""

from collections.abc import Collection, Sequence

from sqlalchemy import Connection

from dac_core.registry.gathering import families_of
from dac_core.registry.log import MERGED, SPLIT, UNDO, NewEntry
from dac_core.store.exports import ExportStore
from dac_core.store.intakes import IntakeStore
from dac_core.store.received import ReceivedStore
from dac_core.store.reviews import ReviewStore
from dac_core.store.tumors import TumorStore


class Register:
    def __init__(self, connection: Connection) -> None:
        self.reviews = ReviewStore(connection)
        self.reports = ReceivedStore(connection, self.reviews)
        self.tumors = TumorStore(connection, self.reports)
        self.intakes = IntakeStore(connection)
        self.exports = ExportStore(connection)

    def log(self, *acts: Sequence[NewEntry]) -> None:
        """Add each act's entries to the log, and bring their tumors up to date."""
        for entries in acts:
            self.reviews.append(entries)
            if rows := [entry.row for entry in entries if entry.decision.action in (SPLIT, MERGED, UNDO)]:
                self.reports.put_in("family", families_of(self.reports.of_families(rows)))
        self.regather([entry.row for entries in acts for entry in entries])

    def in_hand(self, *, besides: str = "") -> set[int]:
        """The tumors that a reviewer has open, or that are out on a worksheet."""
        claimed = [row for holder, row in self.reviews.claims() if holder != besides]
        return set(self.reports.tumors([*claimed, *self.reviews.rows_out()]).values())

    def regather(self, rows: Collection[int]) -> None:
        self.tumors.regather(self.reports.families(rows))
