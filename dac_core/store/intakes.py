"""The log of intakes. Nothing is ever removed from it."""

from collections.abc import Mapping

from pydantic import TypeAdapter
from sqlalchemy import Connection, func, select

from dac_core.registry.nights import Intake, TakenBack
from dac_core.store.tables import intake_files, intakes, intakes_taken_back

_INTAKE, _TAKEN_BACK = TypeAdapter(Intake), TypeAdapter(TakenBack)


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
