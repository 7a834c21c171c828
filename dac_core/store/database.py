"""A study's SQLite file, and its tables as they are now. A change to one needs a revision in ``migrations/versions``.

A ``record`` is JSON, to which fields may be added with a default. Triggers keep the review's tables append-only, but
for the claims, which only say who has which report open.
"""

import sqlite3
from collections.abc import Callable, Collection, Iterator
from contextlib import closing, contextmanager, nullcontext
from functools import cache, partial
from pathlib import Path
from typing import Any, TypeVar

from pydantic import TypeAdapter
from sqlalchemy import (
    Boolean,
    Column,
    ColumnElement,
    Connection,
    Engine,
    Float,
    Index,
    Integer,
    MetaData,
    NullPool,
    Row,
    Select,
    Table,
    Text,
    create_engine,
    exc,
    text,
)

from dac_core.errors import StudyError
from dac_core.files import replacing
from dac_core.store.manifest import Changing
from dac_core.store.migrations import upgrade_database

DATABASE = "study.sqlite"

_SECONDS_TO_WAIT = 30
_VALUES_A_QUERY = 900  # Older builds of SQLite take 999.
T = TypeVar("T")

metadata = MetaData()
_adapter: Callable[[Any], TypeAdapter[Any]] = cache(TypeAdapter)


class Database:
    """Safe to share between threads: each use has a connection of its own."""

    def __init__(self, folder: Path, changing: Changing = nullcontext) -> None:
        self.path = folder / DATABASE
        self._changing = changing
        self._engine = _engine(self.path)

    @property
    def is_lost(self) -> bool:
        return not self.path.exists() or not self.path.stat().st_size

    @contextmanager
    def reading(self) -> Iterator[Connection]:
        """A connection that changes nothing, so that a read-only study opens too."""
        with self._using(), self._engine.connect() as connection:
            connection.exec_driver_sql("PRAGMA query_only = ON")
            yield connection

    @contextmanager
    def writing(self) -> Iterator[Connection]:
        """One transaction, on disk when the block ends. Other writers wait their turn."""
        with self._changing(), self._using(), self._engine.begin() as connection:
            connection.exec_driver_sql("BEGIN IMMEDIATE")
            yield connection

    def compact(self) -> None:
        """Write the file anew, since its free pages hold what was deleted or changed."""
        with self._changing(), self._using(), closing(_connect(self.path)) as connection:
            connection.execute("VACUUM")

    def copy_to(self, path: Path) -> None:
        with self._using(), closing(_connect(self.path)) as stored, closing(_connect(path)) as copy:
            stored.backup(copy)

    @contextmanager
    def _using(self) -> Iterator[None]:
        if not self.path.parent.exists():
            raise StudyError(f"The study {self.path.parent} is gone. If it was moved, open it at its new place.")
        if self.is_lost:
            raise StudyError(
                f"{self.path} is {'empty' if self.path.exists() else 'missing'}. It holds the study's certified "
                "policies and review decisions, so nothing is coded without it. Restore it from a backup, or train "
                "the study again."
            )
        try:
            yield
        except (exc.IntegrityError, exc.ProgrammingError):
            raise  # These are faults of the program, not of the file.
        except (exc.DatabaseError, sqlite3.DatabaseError) as error:
            cause = getattr(error, "orig", error)
            raise StudyError(f"Can't use {self.path}: {cause}. It may be read-only, in use or damaged.") from error


def rows_among(
    connection: Connection, query: Select[Any], column: Column[Any], values: Collection[Any]
) -> list[Row[Any]]:
    """The query's rows that have one of any number of values in a column."""
    listed = list(values)
    parts = (listed[start : start + _VALUES_A_QUERY] for start in range(0, len(listed), _VALUES_A_QUERY))
    return [row for part in parts for row in connection.execute(query.where(column.in_(part)))]


def create_database(folder: Path, *, holding: Database | None = None) -> None:
    """One in today's format: empty, or with all that another holds."""
    with replacing(folder / DATABASE) as draft:
        if holding:
            holding.copy_to(draft)
        with _engine(draft).begin() as connection:
            connection.exec_driver_sql("BEGIN")
            upgrade_database(connection)


def _engine(path: Path) -> Engine:
    return create_engine("sqlite://", creator=partial(_connect, path), poolclass=NullPool)


def _connect(path: Path) -> sqlite3.Connection:
    # Transactions are begun by hand, since the driver would leave changes to the schema outside them.
    return sqlite3.connect(path, timeout=_SECONDS_TO_WAIT, isolation_level=None, check_same_thread=False)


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
