"""A study's SQLite file, which holds its policies and reviews."""

import sqlite3
from collections.abc import Collection, Iterator
from contextlib import closing, contextmanager, nullcontext
from functools import partial
from pathlib import Path
from typing import Any

from sqlalchemy import Column, Connection, Engine, NullPool, Row, Select, create_engine, exc

from dac_core.errors import StudyError
from dac_core.files import replacing
from dac_core.store.manifest import Changing
from dac_core.store.migrations import upgrade_database

DATABASE = "study.sqlite"

_SECONDS_TO_WAIT = 30
_VALUES_A_QUERY = 900  # Older builds of SQLite take 999.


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
