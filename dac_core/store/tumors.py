"""The index of every report that was taken in, and of the tumors that they make.

A *family* is the reports that must be gathered into tumors together: a patient's, their versions, and any that a person
merged with them. So a change costs as much as its families, however many reports the study has.
"""

import hashlib
import json
from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from datetime import datetime
from typing import Any, Literal

from pydantic import TypeAdapter
from sqlalchemy import Connection, Row, Select, bindparam, case, func, or_, select

from dac_core.registry.export import tumor_records
from dac_core.registry.gathering import gather, record_numbers
from dac_core.registry.log import histories_of
from dac_core.registry.naaccr import Record
from dac_core.registry.received import Received
from dac_core.registry.tumors import FINISHED, LABEL_DOUBTS, Moved, Tumor
from dac_core.registry.versions import is_row_counter
from dac_core.reports.columns import ID_BY_POSITION
from dac_core.store.database import received, rows_among, tumors
from dac_core.store.reviews import ReviewStore

_RECEIVED = TypeAdapter(Received)
_NO_TUMOR = 0
_FAMILIES_AT_ONCE = 2000
# A tumor that was merged away keeps its row, so that an undo finds its id and numbers, and no other tumor takes them.
_RETIRED = {"name": "", "status": "", "waits_in": "", "label_doubt": 0, "records": "[]"}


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


class TumorStore:
    """Each tumor's id, place in the queue and records. All but the ids follows from its reports and the log."""

    def __init__(self, connection: Connection, reports: ReceivedStore) -> None:
        self._connection, self._reports = connection, reports

    def regather(self, families: Collection[int], *, emptied: Collection[int] = ()) -> None:
        """After any change to these families' reports or decisions. ``emptied`` are tumors that have lost reports."""
        ordered = sorted(families)
        for start in range(0, len(ordered), _FAMILIES_AT_ONCE):
            self._regather(list(self._reports.load("family", ordered[start : start + _FAMILIES_AT_ONCE]).values()))
        if emptied:
            self._retire(set(emptied) - set(self._reports.load("tumor", emptied)))
            has_reports = select(received.c.row).filter_by(patient_key=tumors.c.patient_key).exists()
            self._connection.execute(tumors.delete().where(tumors.c.status == "", ~has_reports))

    def load(self, ids: Sequence[int]) -> list[Tumor]:
        """Those that still exist, in the order asked for."""
        names, reports = self._names(ids), self._reports.load("tumor", ids)
        return [Tumor(one, names[one], reports[one], self._moved(reports[one])) for one in ids if one in reports]

    def of_rows(self, rows: Collection[int]) -> list[Tumor]:
        return self.load(sorted(set(self._reports.tumors(rows).values())))

    def named(self, name: str) -> list[int]:
        return list(self._connection.scalars(select(tumors.c.id).where(func.lower(tumors.c.name) == func.lower(name))))

    def with_status(self, *statuses: str) -> list[int]:
        """All, if no status is given."""
        wanted = tumors.c.status.in_(statuses) if statuses else tumors.c.status != ""
        return list(self._connection.scalars(select(tumors.c.id).where(wanted)))

    def listed(self, name: str) -> list[int]:
        """A list's tumors: the oldest night first, and each night's in random order."""
        return list(self._connection.scalars(self._listing(name, tumors.c.id)))

    def next_in(self, name: str, reviewer: str, *, besides: Collection[int]) -> int | None:
        """What the reviewer has skipped comes after all the others."""
        skipped = []
        with self._connection.execute(self._listing(name, tumors.c.id, tumors.c.skips)) as found:
            for number, skips in (one for one in found if one.id not in besides):
                if not (skip := json.loads(skips).get(reviewer)):
                    return int(number)
                skipped.append((skip, number))
        return int(min(skipped)[1]) if skipped else None

    def counts(self, column: str) -> Counter[str]:
        """By "waits_in" or "status". Finished tumors count as in an export, where each further primary has a record."""
        size = case((tumors.c.status.in_(FINISHED), func.json_array_length(tumors.c.records)), else_=1)
        query = select(tumors.c[column], func.sum(size) if column == "status" else func.count()).group_by(column)
        return Counter({value: number for value, number in self._connection.execute(query) if value})

    def waiting_since(self, name: str) -> dict[datetime, int]:
        query = select(tumors.c.since, func.count()).where(tumors.c.waits_in == name).group_by("since")
        return {datetime.fromisoformat(since): number for since, number in self._connection.execute(query)}

    def records(self) -> Iterator[Record]:
        for records in self._connection.scalars(select(tumors.c.records)):
            yield from json.loads(records)

    def _listing(self, name: str, *columns: Any) -> Select[*tuple[Any, ...]]:
        if name == LABEL_DOUBTS:
            return select(*columns).where(tumors.c.label_doubt > 0).order_by(tumors.c.label_doubt.desc())
        return select(*columns).where(tumors.c.waits_in == name).order_by(tumors.c.since, tumors.c.shuffle)

    def _names(self, ids: Collection[int]) -> dict[int, str]:
        return dict(map(tuple, rows_among(self._connection, select(*tumors.c["id", "name"]), tumors.c.id, ids)))

    def _moved(self, reports: Sequence[Received]) -> list[Moved]:
        lacking = {one.version_key for one in reports} - {one.version_key for one in reports if one.current} - {""}
        if not lacking:
            return []
        family = self._reports.of_families([reports[0].row])
        found = {one.row: one for one in family if one.current and one.version_key in lacking}
        homes = self._reports.tumors(found)
        names = self._names(set(homes.values()))
        return [Moved(report, names[homes[row]]) for row, report in found.items()]

    def _regather(self, families: list[list[Received]]) -> None:
        former = self._reports.tumors([report.row for family in families for report in family])
        had = {row: [tumor] for row, tumor in former.items() if tumor}
        retired = select(*tumors.c["first_row", "id"]).filter_by(status="")
        for one in rows_among(self._connection, retired, tumors.c.first_row, had):
            had[one.first_row].append(one.id)
        gathered = gather(families, had, self._exists)
        numbers = record_numbers(gathered, self._numbers_given(gathered))
        self._retire({ids[0] for ids in had.values()} - set(numbers))
        if rows := [self._as_row(tumor, numbers[tumor.id]) for tumor in gathered]:
            self._connection.execute(tumors.insert().prefix_with("OR REPLACE"), rows)
        placed = {report.row: tumor.id for tumor in gathered for report in tumor.reports}
        self._reports.put_in("tumor", {row: tumor for row, tumor in placed.items() if former.get(row) != tumor})

    def _exists(self, number: int) -> bool:
        return bool(self._connection.exec_driver_sql("SELECT 1 FROM tumors WHERE id = ?", (number,)).first())

    def _numbers_given(self, gathered: Sequence[Tumor]) -> dict[int, tuple[str, list[int]]]:
        query = select(*tumors.c["id", "patient_key", "numbers"])
        found = rows_among(self._connection, query, tumors.c.id, [tumor.id for tumor in gathered])
        found += rows_among(self._connection, query, tumors.c.patient_key, {one.patient_key for one in gathered} - {""})
        return {one.id: (one.patient_key, json.loads(one.numbers)) for one in found}

    def _retire(self, ids: Collection[int]) -> None:
        for number in ids:
            self._connection.execute(tumors.update().filter_by(id=number).values(_RETIRED))

    def _as_row(self, tumor: Tumor, numbers: list[int]) -> dict[str, object]:
        seed = tumor.reports[-1].queue.seed
        return {
            "id": tumor.id,
            "patient_key": tumor.patient_key,
            "first_row": tumor.reports[0].row,
            "name": tumor.name,
            "numbers": json.dumps(numbers),
            "status": tumor.status,
            "waits_in": tumor.waits_in,
            "since": tumor.waits_since.isoformat(),
            "shuffle": hashlib.blake2b(f"{seed} {tumor.id}".encode(), digest_size=4).hexdigest(),
            "label_doubt": tumor.label_doubt,
            "skips": json.dumps(tumor.skips),
            "records": json.dumps(tumor_records(tumor, numbers)),
        }
