"""The tables of ``study.sqlite`` as they are now. A change here needs a revision in ``migrations/versions``.

A ``record`` is JSON, to which fields may be added with a default. Triggers keep the review's tables append-only, but
for the claims, which only say who has which report open.
"""

from collections.abc import Callable
from functools import cache
from typing import Any, TypeVar

from pydantic import TypeAdapter
from sqlalchemy import Boolean, Column, ColumnElement, Connection, Float, Index, Integer, MetaData, Table, Text, text

T = TypeVar("T")

metadata = MetaData()
_adapter: Callable[[Any], TypeAdapter[Any]] = cache(TypeAdapter)


def as_json(record: object) -> str:
    return _adapter(type(record)).dump_json(record).decode()


def add_record(connection: Connection, table: Table, record: object, **cells: object) -> int:
    return connection.execute(table.insert(), {"record": as_json(record), **cells}).lastrowid


def records_in(connection: Connection, table: Table, kind: type[T], *conditions: ColumnElement[bool]) -> dict[Any, T]:
    """By id, oldest first."""
    found = connection.execute(table.select().where(*conditions).order_by(text("rowid")))
    return {one.id: _adapter(kind).validate_json(one.record) for one in found}


def _of(kind: type, *names: str, index: bool = False) -> list[Column[Any]]:
    return [Column(name, kind, nullable=False, index=index) for name in names]


def _key(name: str = "id", kind: type = Integer) -> Column[Any]:
    return Column(name, kind, primary_key=True)


policies = Table("policies", metadata, _key("name", Text), *_of(Text, "record"))
policy_activations = Table("policy_activations", metadata, _key(), *_of(Text, "time", "model", "policy"))
certification_tries = Table("certification_tries", metadata, _key(), *_of(Text, "model_sha256", "record"))

review_queues = Table("review_queues", metadata, _key("id", Text), *_of(Text, "batch", "record"))
review_log = Table(
    "review_log",
    metadata,
    _key(),
    *_of(Text, "time", "reviewer", "model", "model_sha256", "policy", "queue", "batch", "action", "record"),
    *_of(Integer, "row", index=True),
)
review_worksheets = Table("review_worksheets", metadata, _key("id", Text), *_of(Text, "record"))
review_worksheet_returns = Table("review_worksheet_returns", metadata, _key(), *_of(Text, "worksheet", "record"))
review_claims = Table("review_claims", metadata, *_of(Integer, "row"), *_of(Text, "reviewer", "until"))

intakes = Table("intakes", metadata, _key(), *_of(Text, "batch", "record"))
intakes_taken_back = Table("intakes_taken_back", metadata, _key(), *_of(Text, "record"))  # under the intake's id
intake_files = Table(
    "intake_files", metadata, _key("stamp", Text), *_of(Integer, "intake", index=True), *_of(Integer, "reports")
)
_DELIVERY_KEY = _key("digest", Text), _key("intake"), _key("sent", Text), _key("file", Text)
deliveries = Table("deliveries", metadata, *_DELIVERY_KEY, sqlite_with_rowid=False)
received = Table(
    "received",
    metadata,
    _key("row"),
    *_of(Integer, "family", "tumor", index=True),
    *_of(Text, "patient_key", "report_id", "accession", "digest", index=True),
    *_of(Boolean, "versioned", "audited"),
    *_of(Text, "queue", "record"),
    Index("received_for_audit", "audited"),
)
tumors = Table(
    "tumors",
    metadata,
    _key(),
    *_of(Text, "patient_key", "name", "numbers", "status", "waits_in", "since", "shuffle", "skips", "records"),
    *_of(Float, "label_doubt"),
    Column("first_row", Integer, nullable=False, server_default="-1", index=True),
    Index("tumors_by_patient", "patient_key"),
    Index("tumors_by_doubt", "label_doubt"),
    Index("tumors_in_order", "waits_in", "since", "shuffle"),
    Index("tumors_by_status", "status"),
)
exports = Table("exports", metadata, _key(), *_of(Text, "record"))
exported = Table("exported", metadata, _key(), *_of(Integer, "export", index=True), *_of(Text, "tumor_key", "record"))
