"""What a study keeps of its reviews: queues, the log of decisions, worksheets, and who has which tumor open."""

import secrets
from collections.abc import Collection, Sequence
from dataclasses import replace
from datetime import datetime, timedelta
from functools import cached_property
from itertools import chain, groupby
from typing import Any

from pydantic import TypeAdapter
from sqlalchemy import Connection, Row, literal_column, select

from dac_core.registry.log import UNDO, Decision, Entry, NewEntry
from dac_core.registry.received import Queue
from dac_core.registry.worksheets import Return, Worksheet
from dac_core.store.database import (
    add_record,
    received,
    records_in,
    review_claims,
    review_log,
    review_queues,
    rows_among,
)
from dac_core.store.database import review_worksheet_returns as returns
from dac_core.store.database import review_worksheets as worksheets
from dac_core.store.manifest import now

_DECISION = TypeAdapter(Decision)
_CLAIM_LASTS = timedelta(minutes=30)


class ReviewStore:
    """Claims alone can change: all else is only added to."""

    def __init__(self, connection: Connection) -> None:
        self._connection = connection

    @cached_property
    def queues(self) -> dict[str, Queue]:
        return records_in(self._connection, review_queues, Queue)

    def add_queue(self, queue: Queue) -> None:
        self.queues[queue.id] = queue
        add_record(self._connection, review_queues, queue, id=queue.id, batch=queue.batch)

    def append(self, entries: Sequence[NewEntry]) -> None:
        """The entries of one act, each under the model and policy that coded its report."""
        rows, act = [entry.row for entry in entries], secrets.token_hex(8)
        found = rows_among(self._connection, select(*received.c["row", "queue"]), received.c.row, rows)
        queues = {one.row: self.queues[one.queue] for one in found}
        for row, reviewer, decision in (entry for entry in entries if entry.row in queues):
            cells = {name: getattr(queues[row], name) for name in ("model", "model_sha256", "policy", "batch")}
            cells |= {"time": now().isoformat(), "queue": queues[row].id, "row": row, "reviewer": reviewer}
            record = replace(decision, act=decision.act or act)
            add_record(self._connection, review_log, record, action=decision.action, **cells)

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

    def last_act_at_desk(self, reviewer: str) -> list[Entry]:
        """The entries of the reviewer's latest that isn't undone. A worksheet's are changed by importing it again."""
        names = self._connection.scalars(select(review_log.c.reviewer).distinct()).all()
        own = review_log.c.reviewer.in_([name for name in names if name.casefold() == reviewer.casefold()])
        still_there = select(received.c.row).filter_by(row=review_log.c.row).exists()
        query = select(review_log).where(own, still_there).order_by(review_log.c.id.desc())
        undone: set[int | None] = set()
        with self._connection.execute(query) as found:
            for last in (entries := map(_entry, found)):
                if last.decision.action == UNDO:
                    undone.add(last.decision.undoes)
                elif last.id not in undone and not last.decision.worksheet:
                    _, of_one_act = next(groupby(chain([last], entries), key=lambda entry: entry.act))
                    return list(of_one_act)[::-1]
        return []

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
        add_record(self._connection, worksheets, sheet, id=sheet.id)

    def add_return(self, sheet: Worksheet, file_sha256: str = "") -> None:
        add_record(self._connection, returns, Return(now(), file_sha256), worksheet=sheet.id)

    def worksheets(self) -> list[tuple[Worksheet, list[Return]]]:
        """Newest first, each with the times that it came back."""
        return [
            (sheet, list(records_in(self._connection, returns, Return, returns.c.worksheet == name).values()))
            for name, sheet in reversed(records_in(self._connection, worksheets, Worksheet).items())
        ]

    def rows_out(self) -> list[int]:
        out = records_in(self._connection, worksheets, Worksheet, worksheets.c.id.not_in(select(returns.c.worksheet)))
        return [row for sheet in out.values() for row in sheet.rows]


def _entry(found: Row[Any]) -> Entry:
    return Entry(
        **{name: getattr(found, name) for name in ("id", "reviewer", "model_sha256", "policy", "queue", "row")},
        time=datetime.fromisoformat(found.time),
        decision=_DECISION.validate_json(found.record),
    )
