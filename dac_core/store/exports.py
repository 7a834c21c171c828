"""The log of exports. Nothing is ever removed from it."""

import json
from collections.abc import Mapping
from dataclasses import dataclass
from datetime import datetime

from pydantic import TypeAdapter
from sqlalchemy import Connection, select

from dac_core.registry.naaccr import Record
from dac_core.store.tables import exported, exports


@dataclass(frozen=True)
class Export:
    """Part of the stored format: fields may be added only with a default."""

    time: datetime
    ending: str  # of its file
    only_changed: bool
    records: int
    recalled: int = 0  # tumors in the list beside an XML file


_EXPORT = TypeAdapter(Export)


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

    def last_exported(self, up_to: int) -> dict[str, Record]:
        """The last that the exports up to this one said of each tumor."""
        query = select(*exported.c["tumor_key", "record"]).where(exported.c.export <= up_to).order_by(exported.c.id)
        latest = dict(map(tuple, self._connection.execute(query)))
        return {key: json.loads(record) for key, record in latest.items()}
