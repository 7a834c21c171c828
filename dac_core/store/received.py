"""The index of every report that was taken in.

A *family* is the reports that must be gathered into tumors together: a patient's, their versions, and any that a person
merged with them. So a change costs as much as its families, however many reports the study has.
"""

import json
from collections.abc import Collection, Iterable, Mapping
from dataclasses import replace
from typing import Any, Literal

from pydantic import TypeAdapter
from sqlalchemy import Connection, Row, Select, bindparam, func, or_, select

from dac_core.registry.log import histories_of
from dac_core.registry.received import Received
from dac_core.registry.versions import is_row_counter
from dac_core.reports.columns import ID_BY_POSITION
from dac_core.store.database import rows_among
from dac_core.store.reviews import ReviewStore
from dac_core.store.tables import received

_RECEIVED = TypeAdapter(Received)
_NO_TUMOR = 0


class ReceivedStore:
    def __init__(self, connection: Connection, reviews: ReviewStore) -> None:
        self._connection, self._reviews = connection, reviews

    def add(self, reports: Iterable[Received]) -> None:
        """Each joins the family of its patient."""
        reports = list(reports)
        patients = {one.patient_key for one in reports} - {""}
        families = self._lookup("patient_key", "family", patients)
        values = [
            {
                **{name: getattr(report, name) for name in ("row", "patient_key", "digest")},
                **_changeable(report),
                "family": families.setdefault(report.patient_key or report.row, report.row),
                "tumor": _NO_TUMOR,
                "report_id": report.name,
                "accession": report.cell("accession"),
                "versioned": _may_have_versions(report),
            }
            for report in reports
        ]
        if values:
            self._connection.execute(received.insert(), values)

    def update(self, reports: Iterable[Received]) -> None:
        self._update({report.row: _changeable(report) for report in reports})

    def put_in(self, column: Literal["tumor", "family"], numbers: Mapping[int, int]) -> None:
        self._update({row: {column: number} for row, number in numbers.items()})

    def join_families(self, rows: Collection[int]) -> None:
        if len(joined := self.families(rows)) > 1:
            self._connection.execute(received.update().where(received.c.family.in_(joined)).values(family=min(joined)))

    def families(self, rows: Collection[int]) -> set[int]:
        return set(self._lookup("row", "family", rows).values())

    def tumors(self, rows: Collection[int]) -> dict[int, int]:
        return self._lookup("row", "tumor", rows)

    def of_families(self, rows: Collection[int]) -> list[Received]:
        return [report for family in self.load("family", self.families(rows)).values() for report in family]

    def of_digests(self, digests: Collection[str]) -> list[Received]:
        return [report for copies in self.load("digest", digests).values() for report in copies]

    def load(self, column: str, values: Collection[object]) -> dict[int, list[Received]]:
        """The reports that have one of these values in a column, under it, oldest first, each with its history."""
        found = sorted(self._find(select(received), column, values), key=lambda one: one.row)
        histories = histories_of(self._reviews.entries([one.row for one in found]))
        grouped: dict[int, list[Received]] = {}
        for one in found:
            report = _RECEIVED.validate_python({**json.loads(one.record), "queue": self._reviews.queues[one.queue]})
            if one.row in histories:
                report = replace(report, history=histories[one.row])
            grouped.setdefault(getattr(one, column), []).append(report)
        return grouped

    def by_row(self, rows: Collection[int]) -> dict[int, Received]:
        return {row: report for row, [report] in self.load("row", rows).items()}

    def possible_versions(self, ids: Iterable[tuple[str, str]]) -> dict[int, Received]:
        """Those that share one of these pairs' report id or accession, or that of a report that does."""
        pairs, rows = list(ids), set[int]()
        wanted = {name: {pair[at] for pair in pairs} for at, name in enumerate(("report_id", "accession"))}
        query = select(*received.c["row", "report_id", "accession"]).filter_by(versioned=True)
        for _ in range(2):
            found = [one for name in wanted for one in self._find(query, name, wanted[name] - {""})]
            wanted = {name: {getattr(one, name) for one in found} - values for name, values in wanted.items()}
            rows.update(one.row for one in found)
        return self.by_row(rows)

    def search(self, typed: str) -> list[int]:
        """The tumors that have a report with this id, accession or patient id."""
        equal = (func.lower(received.c[name]) == func.lower(typed) for name in ("report_id", "accession"))
        patient = func.substr(func.lower(received.c.patient_key), 1, len(typed) + 1) == func.lower(f"{typed}\x1f")
        query = select(received.c.tumor).distinct().where(or_(*equal, patient))
        return sorted(self._connection.scalars(query))

    def remove(self, rows: Iterable[int]) -> None:
        for row in rows:
            self._connection.execute(received.delete().filter_by(row=row))

    def rows_in(self, rows: range) -> list[int]:
        return list(self._connection.scalars(select(received.c.row).where(received.c.row.between(rows[0], rows[-1]))))

    def count_in(self, rows: range) -> int:
        return self._connection.scalar(select(func.count()).where(received.c.row.between(rows[0], rows[-1]))) or 0

    def _find(self, query: Select[Any], column: str, values: Collection[object]) -> list[Row[Any]]:
        return rows_among(self._connection, query, received.c[column], values)

    def _lookup(self, by: str, column: str, values: Collection[object]) -> dict[Any, int]:
        return dict(map(tuple, self._find(select(*received.c[by, column]), by, values)))

    def _update(self, values: Mapping[int, Mapping[str, object]]) -> None:
        if values:
            statement = received.update().where(received.c.row == bindparam("wanted"))
            self._connection.execute(statement, [{"wanted": row, **cells} for row, cells in values.items()])


def _may_have_versions(report: Received) -> bool:
    """Else each night's first row would be looked at beside that of every other night."""
    is_told_apart = report.patient_key or report.cell("version_status") or not is_row_counter(report.name)
    return bool(is_told_apart) and not report.cell(ID_BY_POSITION)


def _changeable(report: Received) -> dict[str, object]:
    record = _RECEIVED.dump_json(report, exclude={"queue", "history"}, exclude_defaults=True).decode()
    return {"queue": report.queue.id, "audited": report.audited, "record": record}
