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
                families = self.reports.load("family", self.reports.families(rows)).values()
                self.reports.put_in_families(families_of(report for family in families for report in family))
        self.regather([entry.row for entries in acts for entry in entries])

    def regather(self, rows: Collection[int]) -> None:
        self.tumors.regather(self.reports.families(rows))
