"""Migrating a study once, when it is opened.

Only a study's records change: its manifest, its database and its reasons. They are copied, and migrated in the copy,
so a failure leaves the study as it was. The manifest is moved back first, and that one rename commits the migration.
After it, older releases refuse the study, and whoever opens it next moves back what a kill left in the copy.
"""

import atexit
import json
import os
import shutil
import tempfile
from contextlib import ExitStack, suppress
from functools import cache
from pathlib import Path

from dac_core.errors import StudyError, WriteError
from dac_core.files import drafting, move, replacing, write_text
from dac_core.store.database import DATABASE, Database, create_database
from dac_core.store.manifest import FORMAT_VERSION, MANIFEST, format_of, locked
from dac_core.store.migrations import upgrade_files
from dac_core.store.settings import CONCEPTS

_RECORDS = (MANIFEST, DATABASE, CONCEPTS)


def current_records(study: Path) -> Path:
    """The folder with the study's records in today's format: the study itself, or a private copy if it is read-only."""
    if _oldest_part(study) == FORMAT_VERSION and not _staged(study, FORMAT_VERSION).exists():
        return study
    records = [study / name for name in _RECORDS if (study / name).exists()]
    if all(map(_is_writable, [study, *records])):
        with suppress(WriteError), locked(study):  # Permissions don't tell of every refusal, nor of a full disk.
            _migrate(study)
            return study
    return _private_copy(study, tuple(record.stat().st_mtime_ns for record in records))


def _oldest_part(study: Path) -> int:
    """The manifest's format, or the database's if that was restored from an older backup."""
    version = format_of(study)
    with suppress(StudyError):  # A lost database is named when it is used.
        version = min(version, _revision(Database(study)))
    return version


def _revision(database: Database) -> int:
    with database.reading() as connection:
        return int(connection.exec_driver_sql("SELECT version_num FROM alembic_version").scalar_one())


def _migrate(study: Path) -> None:
    staged = _staged(study, FORMAT_VERSION)
    try:
        _move_back(_staged(study, format_of(study)), study)
        if _oldest_part(study) < FORMAT_VERSION:  # Another process may have done it meanwhile.
            shutil.rmtree(staged, ignore_errors=True)
            with drafting(staged) as draft:
                _migrate_into(draft, study)
                move(draft, staged)
            _move_back(staged, study)
    except OSError as error:
        raise WriteError(f"Can't migrate the study {study}: {error.strerror or error}.") from error


@cache
def _private_copy(study: Path, changed: tuple[int, ...]) -> Path:
    """It ends with the process. One that a kill left behind is deleted when the next is made."""
    until_exit = ExitStack()
    atexit.register(until_exit.close)
    copy = until_exit.enter_context(drafting(Path(tempfile.gettempdir()) / "dac-study"))
    _migrate_into(copy, study)
    return copy


def _migrate_into(copy: Path, study: Path) -> None:
    staged = _staged(study, format_of(study))
    source = {name: staged if (staged / name).exists() else study for name in _RECORDS}
    manifest, database = json.loads((source[MANIFEST] / MANIFEST).read_bytes()), Database(source[DATABASE])
    write_text(copy / MANIFEST, json.dumps(manifest | {"format_version": FORMAT_VERSION}))
    if (source[CONCEPTS] / CONCEPTS).exists():
        with replacing(copy / CONCEPTS) as draft:
            shutil.copyfile(source[CONCEPTS] / CONCEPTS, draft)
    # Format 1 made its database on first use, and kept no revision in it.
    version = 1 if manifest["format_version"] == 1 else min(manifest["format_version"], _revision(database))
    create_database(copy, holding=None if version == 1 and database.is_lost else database)
    upgrade_files(study, copy, version)
    Database(copy).compact()


def _staged(study: Path, version: int) -> Path:
    """Its files count once the study's manifest has that version."""
    return study / f".format-{version}"


def _move_back(staged: Path, study: Path) -> None:
    for name in _RECORDS:
        if (staged / name).exists():
            with suppress(OSError):  # Those who could read the study still can.
                shutil.copymode(study / name, staged / name)
            move(staged / name, study / name)
    shutil.rmtree(staged, ignore_errors=True)


def _is_writable(path: Path) -> bool:
    """An administrator may write anywhere, but a study that was made read-only is meant to stay as it is."""
    return os.access(path, os.W_OK) and bool(path.stat().st_mode & 0o222)
