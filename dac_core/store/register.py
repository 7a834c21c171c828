"""The reports that were taken in, their tumors and their reviews, and the logs of intakes and of exports."""

import json
from collections import Counter
from collections.abc import Collection, Container, Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import cast

import pandas as pd
from sqlalchemy import Connection, func, select

from dac_core.registry.gathering import families_of
from dac_core.registry.log import MERGED, SPLIT, UNDO, NewEntry
from dac_core.registry.naaccr import ABSTRACT, Record
from dac_core.registry.nights import Intake, TakenBack
from dac_core.registry.tumors import FINISHED
from dac_core.reports.columns import REVIEW_STATUS
from dac_core.store.database import (
    add_record,
    deliveries,
    exported,
    exports,
    intake_files,
    intakes,
    intakes_taken_back,
    records_in,
    rows_among,
)
from dac_core.store.reviews import ReviewStore
from dac_core.store.tumors import ReceivedStore, TumorStore

_STANDS = deliveries.c.intake.not_in(select(intakes_taken_back.c.id))


@dataclass(frozen=True)
class WrittenFile:
    path: str  # blank for a download
    sha256: str
    holds_changes: bool


@dataclass(frozen=True)
class LoggedExport:
    """Part of the stored format, as is ``WrittenFile``: fields may be added only with a default."""

    time: datetime
    ending: str  # of its file
    only_changed: bool
    records: int
    recalled: int = 0  # tumors in the list beside an XML file
    moves_mark: bool = True  # whether the next export of changes leaves out what this one held
    record_type: str = ABSTRACT
    files: tuple[WrittenFile, ...] = ()


class ExportStore:
    """An export of changes keeps all its records, and any other those that differ from the exports before it."""

    def __init__(self, connection: Connection) -> None:
        self._connection = connection

    def add(self, export: LoggedExport, kept: Mapping[str, Record]) -> int:
        number = add_record(self._connection, exports, export)
        if kept:
            values = [{"export": number, "tumor_key": key, "record": json.dumps(one)} for key, one in kept.items()]
            self._connection.execute(exported.insert(), values)
        return number

    def all(self) -> dict[int, LoggedExport]:
        return records_in(self._connection, exports, LoggedExport)

    def last_said(self, numbers: Container[int]) -> dict[str, Record]:
        """The last record that some exports keep of each tumor, by its key."""
        query = select(*exported.c["export", "tumor_key", "record"]).order_by(exported.c.id)
        latest = {key: record for number, key, record in self._connection.execute(query) if number in numbers}
        return {key: json.loads(record) for key, record in latest.items()}

    def ever_finished(self, numbers: Container[int]) -> set[str]:
        """The keys of the tumors that any of some exports gave as finished."""
        finished = func.json_extract(exported.c.record, f"$.{REVIEW_STATUS}").in_(FINISHED)
        found = self._connection.execute(select(*exported.c["export", "tumor_key"]).where(finished))
        return {key for number, key in found if number in numbers}


class IntakeStore:
    """With the reports that each intake delivered. One that is taken back stays in the log."""

    def __init__(self, connection: Connection) -> None:
        self._connection = connection

    def add(self, intake: Intake, files: Mapping[str, int], delivered: pd.DataFrame) -> int:
        """``files`` are the stamps of those that it read whole, with their numbers of reports."""
        number = add_record(self._connection, intakes, intake, batch=intake.batch)
        if files:
            values = [{"stamp": stamp, "intake": number, "reports": reports} for stamp, reports in files.items()]
            self._connection.execute(intake_files.insert(), values)
        if len(delivered):
            records = delivered.drop_duplicates().assign(intake=number).to_dict("records")
            self._connection.execute(deliveries.insert(), cast(list[dict[str, object]], records))
        return number

    def all(self) -> dict[int, Intake]:
        return records_in(self._connection, intakes, Intake)

    def next_number(self) -> int:
        return (self._connection.scalar(select(func.max(intakes.c.id))) or 0) + 1

    def deliveries(self, digests: Collection[str]) -> pd.DataFrame:
        """Those of some reports, each with its ``intake`` and whether that ``stands``."""
        found = rows_among(self._connection, select(deliveries, _STANDS), deliveries.c.digest, digests)
        table = pd.DataFrame(found, columns=[*deliveries.c.keys(), "stands"])
        return table.astype({"digest": str, "sent": str, "file": str, "stands": bool})

    def standing_deliveries(self, digests: Collection[str]) -> pd.DataFrame:
        return self.deliveries(digests).query("stands")

    def delivered_by(self, number: int) -> set[str]:
        return set(self._connection.scalars(select(deliveries.c.digest).filter_by(intake=number)))

    def removable(self) -> dict[int, int]:
        """For each intake that stands, how many reports no other has brought."""
        first, last = func.min(deliveries.c.intake), func.max(deliveries.c.intake)
        own = select(first).where(_STANDS).group_by(deliveries.c.digest).having(first == last)
        return Counter(self._connection.scalars(own))

    def batches(self) -> set[str]:
        return set(self._connection.scalars(select(intakes.c.batch))) - {""}

    def files(self) -> dict[str, int]:
        return dict(map(tuple, self._connection.execute(select(*intake_files.c["stamp", "reports"]))))

    def taken_back(self) -> dict[int, TakenBack]:
        return records_in(self._connection, intakes_taken_back, TakenBack)

    def take_back(self, number: int, taken_back: TakenBack) -> None:
        add_record(self._connection, intakes_taken_back, taken_back, id=number)


class Register:
    """All of them, within one transaction."""

    def __init__(self, connection: Connection) -> None:
        self.connection = connection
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
