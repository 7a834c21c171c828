"""A study's SQLite file, which holds its policies and reviews."""

import sqlite3
from collections.abc import Callable, Collection, Iterator
from contextlib import AbstractContextManager, closing, contextmanager
from functools import lru_cache
from pathlib import Path
from typing import Any

from sqlalchemy import Column, Connection, NullPool, Row, Select, StaticPool, create_engine, exc

from dac_core.errors import StudyError
from dac_core.files import replacing
from dac_core.store.manifest import FORMAT_VERSION
from dac_core.store.migrations import upgrade

DATABASE = "study.sqlite"

Changing = Callable[[], AbstractContextManager[object]]  # ``StudyFolder.changing``

_SECONDS_TO_WAIT = 30
_VALUES_A_QUERY = 900  # Older builds of SQLite take 999.


class Database:
    """Safe to share between threads: each use has a connection of its own."""

    def __init__(self, study: Path, format_version: int, changing: Changing) -> None:
        self.path = study / DATABASE
        self._made_on_first_use = format_version == 1
        self._changing = changing
        self._reader = create_engine("sqlite://", creator=self._connect_to_read, poolclass=NullPool)
        self._writer = create_engine("sqlite://", creator=lambda: _connect(self.path), poolclass=NullPool)

    @contextmanager
    def reading(self) -> Iterator[Connection]:
        """A connection that changes nothing, so that a read-only study opens too. An older format reads as today's."""
        with self._plain_errors(), self._reader.connect() as connection:
            yield connection

    @contextmanager
    def writing(self) -> Iterator[Connection]:
        """One transaction, on disk when the block ends. Other writers wait their turn."""
        with self._changing(), self._transaction() as connection:
            yield connection

    def rehearsal(self, change: Callable[[Connection], None]) -> Callable[[], Connection]:
        """Make a change on a copy in memory, and give a way to read that copy."""
        with self._plain_errors(), closing(self._connect_to_read()) as stored:
            copy = _copy_of(stored)
        with create_engine("sqlite://", creator=lambda: copy, poolclass=StaticPool).begin() as connection:
            change(connection)
        return create_engine("sqlite://", creator=lambda: _copy_of(copy), poolclass=NullPool).connect

    def migrate(self) -> None:
        """Bring the file to today's format, or make it for a study that never had one."""
        if self._made_on_first_use and not self.path.exists():
            create_database(self.path.parent)
        with self._transaction() as connection:
            upgrade(connection)

    @contextmanager
    def _transaction(self) -> Iterator[Connection]:
        self._check_not_lost()
        with self._plain_errors(), self._writer.begin() as connection:
            connection.exec_driver_sql("BEGIN IMMEDIATE")
            yield connection

    def _connect_to_read(self) -> sqlite3.Connection:
        if self._made_on_first_use and not self.path.exists() and self.path.parent.exists():
            connection = _copy_of(_migrated(None))
        else:
            self._check_not_lost()
            connection = _connect(self.path)
            if _revision(connection) < FORMAT_VERSION:
                connection.close()
                if not self._made_on_first_use and not self.path.stat().st_size:
                    raise self._lost("empty")
                connection = _copy_of(_migrated(self.path, self.path.stat().st_mtime_ns))
        connection.execute("PRAGMA query_only = ON")
        return connection

    def _check_not_lost(self) -> None:
        if not self.path.parent.exists():
            raise StudyError(f"The study {self.path.parent} is gone. If it was moved, open it at its new place.")
        if not self.path.exists() or not self.path.stat().st_size:
            raise self._lost("empty" if self.path.exists() else "missing")

    def _lost(self, state: str) -> StudyError:
        return StudyError(
            f"{self.path} is {state}. It holds the study's certified policies and review decisions, so nothing is "
            "coded without it. Restore it from a backup, or train the study again."
        )

    @contextmanager
    def _plain_errors(self) -> Iterator[None]:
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


def create_database(study: Path) -> None:
    with replacing(study / DATABASE) as draft:
        connection = _connect(draft)
        _migrated(None).backup(connection)
        connection.close()


def _connect(path: Path | str) -> sqlite3.Connection:
    # Transactions are begun by hand, since the driver would leave changes to the schema outside them.
    return sqlite3.connect(path, timeout=_SECONDS_TO_WAIT, isolation_level=None, check_same_thread=False)


def _revision(connection: sqlite3.Connection) -> int:
    if not connection.execute("SELECT 1 FROM sqlite_master WHERE name = 'alembic_version'").fetchone():
        return 1
    return int(connection.execute("SELECT version_num FROM alembic_version").fetchone()[0])


def _copy_of(source: sqlite3.Connection) -> sqlite3.Connection:
    copy = _connect(":memory:")
    source.backup(copy)
    return copy


@lru_cache(maxsize=4)
def _migrated(path: Path | None, changed: int = 0) -> sqlite3.Connection:
    """A copy in memory of an older file, or of an empty one, in today's format."""
    with closing(_connect(path or ":memory:")) as stored:
        copy = _copy_of(stored)
    with create_engine("sqlite://", creator=lambda: copy, poolclass=StaticPool).begin() as connection:
        upgrade(connection)
    return copy
