"""A study's SQLite file, which holds its policies and reviews."""

import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path

from dac_core.errors import StudyError
from dac_core.files import OWNER_ONLY_FILE

DATABASE = "study.sqlite"


@contextmanager
def reading(study: Path, schema: str) -> Iterator[sqlite3.Connection]:
    """A connection that changes nothing, so that a read-only study opens too.

    ``schema`` creates the caller's tables, each ``IF NOT EXISTS``. Tables that the file lacks read as empty.
    """
    path = study / DATABASE
    with _plain_errors(path), closing(sqlite3.connect(":memory:", uri=True, timeout=30)) as connection:
        connection.row_factory = sqlite3.Row
        if path.exists():
            connection.execute("ATTACH ? AS stored", [str(path)])
        connection.execute("ATTACH ':memory:' AS blank")
        with closing(sqlite3.connect(":memory:")) as blank:
            blank.executescript(schema)
            connection.deserialize(blank.serialize(), name="blank")
        connection.execute("PRAGMA query_only = ON")
        yield connection


@contextmanager
def writing(study: Path, schema: str) -> Iterator[sqlite3.Connection]:
    """One transaction, on disk when the block ends. Other writers wait their turn."""
    path = study / DATABASE
    if not path.exists():
        path.touch(mode=OWNER_ONLY_FILE)
    with _plain_errors(path), closing(sqlite3.connect(path, timeout=30, isolation_level=None)) as connection:
        connection.row_factory = sqlite3.Row
        connection.executescript(f"BEGIN IMMEDIATE; {schema};")
        with connection:
            yield connection


@contextmanager
def _plain_errors(path: Path) -> Iterator[None]:
    try:
        yield
    except (sqlite3.IntegrityError, sqlite3.ProgrammingError):
        raise  # These are faults of the program, not of the file.
    except sqlite3.DatabaseError as error:
        raise StudyError(f"Can't use {path}: {error}. It may be read-only, in use or damaged.") from error
