"""The log of exports. Nothing is ever removed from it."""

import json
from collections.abc import Container, Mapping
from dataclasses import dataclass
from datetime import datetime

from sqlalchemy import Connection, func, select

from dac_core.registry.naaccr import ABSTRACT, Record
from dac_core.registry.tumors import FINISHED
from dac_core.reports.columns import REVIEW_STATUS
from dac_core.store.database import add_record, exported, exports, records_in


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
