"""What a study keeps of its reviews: queues, the log of decisions, worksheets, and who has which tumor open."""

import secrets
from collections.abc import Collection, Iterator, Sequence
from dataclasses import replace
from datetime import datetime, timedelta
from functools import cached_property
from itertools import takewhile
from typing import Any

from pydantic import TypeAdapter
from sqlalchemy import Connection, Row, literal_column, select

from dac_core.registry.log import UNDO, Decision, Entry, NewEntry, same_reviewer
from dac_core.registry.received import Queue
from dac_core.registry.worksheets import Return, Worksheet
from dac_core.store.database import rows_among
from dac_core.store.manifest import now
from dac_core.store.tables import (
    received,
    review_claims,
    review_log,
    review_queues,
    review_worksheet_returns,
    review_worksheets,
)

_QUEUE, _DECISION = TypeAdapter(Queue), TypeAdapter(Decision)
_WORKSHEET, _RETURN = TypeAdapter(Worksheet), TypeAdapter(Return)
_CLAIM_LASTS = timedelta(minutes=30)


class ReviewStore:
    """Claims alone can change: all else is only added to."""

    def __init__(self, connection: Connection) -> None:
        self._connection = connection

    @cached_property
    def queues(self) -> dict[str, Queue]:
        """By id, oldest first."""
        query = select(*review_queues.c["id", "record"]).order_by(literal_column("rowid"))
        return {name: _QUEUE.validate_json(record) for name, record in self._connection.execute(query)}

    def add_queue(self, queue: Queue) -> None:
        self.queues[queue.id] = queue
        record = _QUEUE.dump_json(queue).decode()
        self._connection.execute(review_queues.insert().values(id=queue.id, batch=queue.batch, record=record))

    def append(self, entries: Sequence[NewEntry]) -> None:
        """The entries of one act, each under the model and policy that coded its report."""
        rows, act = [entry.row for entry in entries], secrets.token_hex(8)
        queues: dict[int, str] = dict(
            map(tuple, rows_among(self._connection, select(*received.c["row", "queue"]), received.c.row, rows))
        )
        for row, reviewer, decision in (entry for entry in entries if entry.row in queues):
            queue = self.queues[queues[row]]
            values = {name: getattr(queue, name) for name in ("model", "model_sha256", "policy", "batch")}
            values |= {"time": now().isoformat(), "queue": queue.id, "row": row, "reviewer": reviewer}
            record = _DECISION.dump_json(replace(decision, act=decision.act or act)).decode()
            self._connection.execute(review_log.insert(), {**values, "action": decision.action, "record": record})

    def entries(self, rows: Collection[int]) -> list[Entry]:
        """Those of some reports, each report's oldest first."""
        query = select(review_log).order_by(review_log.c.id)
        return [_entry(found) for found in rows_among(self._connection, query, review_log.c.row, rows)]

    def entry_ids(self) -> list[int]:
        """Newest first."""
        return list(self._connection.scalars(select(review_log.c.id).order_by(review_log.c.id.desc())))

    def entries_by_id(self, ids: Collection[int]) -> list[Entry]:
        """Newest first."""
        found = rows_among(self._connection, select(review_log), review_log.c.id, ids)
        return sorted(map(_entry, found), key=lambda entry: -entry.id)

    def last_at_desk(self, reviewer: str) -> Entry | None:
        """The reviewer's latest entry that isn't undone. A worksheet's are changed by importing it again."""
        undone: set[int | None] = set()
        for entry in self._latest_of(reviewer):
            if entry.decision.action == UNDO:
                undone.add(entry.decision.undoes)
            elif entry.id not in undone and not entry.decision.worksheet:
                return entry
        return None

    def entries_of_act(self, last: Entry) -> list[Entry]:
        """Those that one press of a button made, which lie together in the log."""
        query = select(review_log).where(review_log.c.id <= last.id).order_by(review_log.c.id.desc())
        with self._connection.execute(query) as found:
            before = list(takewhile(lambda entry: entry.act == last.act, map(_entry, found)))
        return before[::-1]

    def _latest_of(self, reviewer: str) -> Iterator[Entry]:
        names = self._connection.scalars(select(review_log.c.reviewer).distinct()).all()
        own = review_log.c.reviewer.in_([name for name in names if same_reviewer(name, reviewer)])
        still_there = select(received.c.row).filter_by(row=review_log.c.row).exists()
        with self._connection.execute(
            select(review_log).where(own, still_there).order_by(review_log.c.id.desc())
        ) as found:
            yield from map(_entry, found)

    def claims(self) -> list[tuple[str, int]]:
        """Who has a tumor open, with one of its reports; the latest first."""
        query = select(*review_claims.c["reviewer", "row"]).where(review_claims.c.until > now().isoformat())
        return list(map(tuple, self._connection.execute(query.order_by(literal_column("rowid").desc()))))

    def claim(self, reviewer: str, row: int) -> None:
        self.release(reviewer, [row])
        until = (now() + _CLAIM_LASTS).isoformat()
        self._connection.execute(review_claims.insert().values(reviewer=reviewer, row=row, until=until))

    def release(self, reviewer: str, rows: Collection[int]) -> None:
        """Lapsed claims go too."""
        own = (review_claims.c.reviewer == reviewer) & review_claims.c.row.in_(rows)
        self._connection.execute(review_claims.delete().where(own | (review_claims.c.until <= now().isoformat())))

    def add_worksheet(self, sheet: Worksheet) -> None:
        record = _WORKSHEET.dump_json(sheet).decode()
        self._connection.execute(review_worksheets.insert().values(id=sheet.id, record=record))

    def add_return(self, sheet: Worksheet, file_sha256: str = "") -> None:
        record = _RETURN.dump_json(Return(now(), file_sha256)).decode()
        self._connection.execute(review_worksheet_returns.insert().values(worksheet=sheet.id, record=record))

    def worksheets(self, *, only_out: bool = False) -> list[tuple[Worksheet, list[Return]]]:
        """Newest first, each with the times that it came back."""
        returns: dict[str, list[Return]] = {}
        for back in self._connection.execute(select(review_worksheet_returns).order_by("id")):
            returns.setdefault(back.worksheet, []).append(_RETURN.validate_json(back.record))
        query = select(review_worksheets).order_by(literal_column("rowid").desc())
        if only_out:
            query = query.where(review_worksheets.c.id.not_in(select(review_worksheet_returns.c.worksheet)))
        return [
            (_WORKSHEET.validate_json(one.record), returns.get(one.id, [])) for one in self._connection.execute(query)
        ]

    def rows_out(self) -> list[int]:
        return [row for sheet, _ in self.worksheets(only_out=True) for row in sheet.rows]


def _entry(found: Row[Any]) -> Entry:
    return Entry(
        **{name: getattr(found, name) for name in ("id", "reviewer", "model_sha256", "policy", "queue", "row")},
        time=datetime.fromisoformat(found.time),
        decision=_DECISION.validate_json(found.record),
    )
