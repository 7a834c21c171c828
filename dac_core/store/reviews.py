"""What a study keeps of its reviews: queues, the log of decisions, worksheets, and who has which report open."""

from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import asdict
from datetime import datetime, timedelta

from pydantic import TypeAdapter
from sqlalchemy import Connection, literal_column, select

from dac_core.review.log import Decision, Entry, NewEntry
from dac_core.review.queues import Item, Queue
from dac_core.review.worksheets import Return, Worksheet
from dac_core.store.manifest import now
from dac_core.store.study import StudyFolder
from dac_core.store.tables import (
    review_claims,
    review_items,
    review_log,
    review_queues,
    review_worksheet_returns,
    review_worksheets,
)

_QUEUE, _DECISION = TypeAdapter(Queue), TypeAdapter(Decision)
_WORKSHEET, _RETURN = TypeAdapter(Worksheet), TypeAdapter(Return)


class ReviewStore:
    """One transaction on the review's tables. Claims alone can change: all else is only added to."""

    def __init__(self, connection: Connection) -> None:
        self._connection = connection

    def add_queue(self, queue: Queue, lists: Mapping[str, Iterable[Item]]) -> None:
        record = _QUEUE.dump_json(queue).decode()
        self._connection.execute(review_queues.insert().values(id=queue.id, batch=queue.batch, record=record))
        if items := [{"queue": queue.id, "list": name, **asdict(item)} for name in lists for item in lists[name]]:
            self._connection.execute(review_items.insert(), items)

    def queues(self) -> list[Queue]:
        """Newest first."""
        query = select(review_queues.c.record).order_by(literal_column("rowid").desc())
        return [_QUEUE.validate_json(record) for record in self._connection.scalars(query)]

    def items(self, queue: Queue, list_name: str) -> dict[int, Item]:
        """By row id, in the list's order."""
        query = select(review_items.c["row", "kind", "blind", "reason"]).filter_by(queue=queue.id, list=list_name)
        found = self._connection.execute(query.order_by(review_items.c.id))
        return {row: Item(row, kind, bool(blind), reason) for row, kind, blind, reason in found}

    def append(self, queue: Queue, entries: Iterable[NewEntry]) -> None:
        provenance = {name: getattr(queue, name) for name in ("model", "model_sha256", "policy", "batch")}
        statement = review_log.insert().values(time=now().isoformat(), queue=queue.id, **provenance)
        for row, reviewer, decision in entries:
            values = {"row": int(row), "reviewer": reviewer, "action": decision.action}
            self._connection.execute(statement, {**values, "record": _DECISION.dump_json(decision).decode()})

    def entries(self, batch: str, *, after: int = 0) -> list[Entry]:
        """Those of a batch with an id above ``after``, whichever queue they were made in. Oldest first."""
        query = select(review_log).where(review_log.c.id > after).filter_by(batch=batch).order_by(review_log.c.id)
        return [
            Entry(
                **{name: found[name] for name in ("id", "reviewer", "model_sha256", "policy", "queue", "row")},
                time=datetime.fromisoformat(found["time"]),
                decision=_DECISION.validate_json(found["record"]),
            )
            for found in self._connection.execute(query).mappings()
        ]

    def claims(self, queue: Queue) -> dict[str, int]:
        """The row that each reviewer has open."""
        query = select(review_claims).filter_by(queue=queue.id).where(review_claims.c.until > now().isoformat())
        return {claim.reviewer: claim.row for claim in self._connection.execute(query)}

    def claim(self, queue: Queue, reviewer: str, row: int | None, *, lasting: timedelta) -> None:
        """A reviewer has one claim at most. None gives it up."""
        whose = {"queue": queue.id, "reviewer": reviewer}
        self._connection.execute(review_claims.delete().filter_by(**whose))
        if row is not None:
            until = (now() + lasting).isoformat()
            self._connection.execute(review_claims.insert().values(**whose, row=row, until=until))

    def add_worksheet(self, sheet: Worksheet) -> None:
        record = _WORKSHEET.dump_json(sheet).decode()
        self._connection.execute(review_worksheets.insert().values(id=sheet.id, queue=sheet.queue, record=record))

    def add_return(self, sheet: Worksheet, file_sha256: str = "") -> None:
        record = _RETURN.dump_json(Return(now(), file_sha256)).decode()
        self._connection.execute(review_worksheet_returns.insert().values(worksheet=sheet.id, record=record))

    def worksheets(self, batch: str | None = None) -> dict[Worksheet, list[Return]]:
        """Those of every queue, or of every queue of a batch. Newest first, each with the times that it came back."""
        sheets, returns = review_worksheets, review_worksheet_returns
        query = select(sheets.c.record, returns.c.record).outerjoin(returns, returns.c.worksheet == sheets.c.id)
        if batch is not None:
            query = query.where(sheets.c.queue.in_(select(review_queues.c.id).filter_by(batch=batch)))
        found: dict[Worksheet, list[Return]] = {}
        newest_first = literal_column(f"{sheets.name}.rowid").desc()
        for sheet, back in self._connection.execute(query.order_by(newest_first, returns.c.id)):
            found.setdefault(_WORKSHEET.validate_json(sheet), []).extend([_RETURN.validate_json(back)] if back else [])
        return found


@contextmanager
def reading_reviews(study: StudyFolder) -> Iterator[ReviewStore]:
    with study.database.reading() as connection:
        yield ReviewStore(connection)


@contextmanager
def writing_reviews(study: StudyFolder) -> Iterator[ReviewStore]:
    """Other writers wait, so what the block reads stays true until it ends."""
    with study.database.writing() as connection:
        yield ReviewStore(connection)
