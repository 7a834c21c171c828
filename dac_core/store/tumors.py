"""Each tumor's id, its place in the queue and its records. All but the ids follows from its reports and the log."""

import hashlib
import json
from collections import Counter
from collections.abc import Collection, Iterator, Sequence
from datetime import datetime
from typing import Any

from sqlalchemy import Connection, Select, case, func, select

from dac_core.registry.export import tumor_records
from dac_core.registry.gathering import gather, record_numbers
from dac_core.registry.naaccr import Record
from dac_core.registry.received import Received
from dac_core.registry.tumors import FINISHED, LABEL_DOUBTS, Moved, Tumor
from dac_core.store.database import rows_among
from dac_core.store.received import ReceivedStore
from dac_core.store.tables import received, tumors

_FAMILIES_AT_ONCE = 2000
# A tumor that was merged away keeps its row, so that an undo finds its id and numbers, and no other tumor takes them.
_RETIRED = {"name": "", "status": "", "waits_in": "", "label_doubt": 0, "records": "[]"}


class TumorStore:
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
