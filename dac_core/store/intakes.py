"""The log of intakes and of exports. Nothing is ever removed from either."""

import json
from collections.abc import Mapping
from dataclasses import dataclass
from datetime import datetime

from pydantic import TypeAdapter
from sqlalchemy import Connection, func, select

from dac_core.registry.naaccr import Record
from dac_core.registry.nights import Intake, TakenBack
from dac_core.store.tables import exported, exports, intake_files, intakes, intakes_taken_back


@dataclass(frozen=True)
class Export:
    """Part of the stored format: fields may be added only with a default."""

    time: datetime
    ending: str  # of its file
    only_changed: bool
    records: int
    recalled: int = 0  # tumors in the list beside an XML file


_INTAKE, _TAKEN_BACK, _EXPORT = TypeAdapter(Intake), TypeAdapter(TakenBack), TypeAdapter(Export)


class IntakeStore:
    def __init__(self, connection: Connection) -> None:
        self._connection = connection

    def add(self, intake: Intake, files: Mapping[str, int]) -> int:
        """``files`` are the stamps of those that it read whole, with their numbers of reports."""
        statement = intakes.insert().values(batch=intake.batch, record=_INTAKE.dump_json(intake).decode())
        number = self._connection.execute(statement).lastrowid
        if files:
            values = [{"stamp": stamp, "intake": number, "reports": reports} for stamp, reports in files.items()]
            self._connection.execute(intake_files.insert(), values)
        return number

    def all(self) -> dict[int, Intake]:
        """By number, oldest first."""
        return {
            one.id: _INTAKE.validate_json(one.record)
            for one in self._connection.execute(select(intakes).order_by("id"))
        }

    def next_number(self) -> int:
        return (self._connection.scalar(select(func.max(intakes.c.id))) or 0) + 1

    def batches_taken_back(self) -> set[str]:
        return set(
            self._connection.scalars(select(intakes.c.batch).where(intakes.c.id.in_(select(intakes_taken_back.c.id))))
        )

    def batches(self) -> set[str]:
        return set(self._connection.scalars(select(intakes.c.batch))) - {""}

    def files(self) -> dict[str, int]:
        return dict(map(tuple, self._connection.execute(select(*intake_files.c["stamp", "reports"]))))

    def taken_back(self) -> dict[int, TakenBack]:
        return {
            one.id: _TAKEN_BACK.validate_json(one.record)
            for one in self._connection.execute(select(intakes_taken_back))
        }

    def take_back(self, number: int, taken_back: TakenBack) -> None:
        record = _TAKEN_BACK.dump_json(taken_back).decode()
        self._connection.execute(intakes_taken_back.insert().values(id=number, record=record))
        self._connection.execute(intake_files.delete().filter_by(intake=number))


class ExportStore:
    """An export keeps only the records that differ from those before it."""

    def __init__(self, connection: Connection) -> None:
        self._connection = connection

    def add(self, export: Export, changed: Mapping[str, Record]) -> int:
        number = self._connection.execute(exports.insert().values(record=_EXPORT.dump_json(export).decode())).lastrowid
        if changed:
            values = [{"export": number, "tumor_key": key, "record": json.dumps(one)} for key, one in changed.items()]
            self._connection.execute(exported.insert(), values)
        return number

    def all(self) -> dict[int, Export]:
        """By number, oldest first."""
        return {
            one.id: _EXPORT.validate_json(one.record)
            for one in self._connection.execute(select(exports).order_by("id"))
        }

    def told(self, up_to: int) -> dict[str, Record]:
        """The last that the exports up to this one said of each tumor."""
        query = select(*exported.c["tumor_key", "record"]).where(exported.c.export <= up_to).order_by(exported.c.id)
        latest = dict(map(tuple, self._connection.execute(query)))
        return {key: json.loads(record) for key, record in latest.items()}
