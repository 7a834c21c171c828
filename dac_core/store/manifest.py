"""``manifest.json``: what a study holds. Part of the stored format, so fields may be added only with a default."""

import json
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager
from datetime import UTC, datetime
from pathlib import Path
from typing import TypeVar

from filelock import FileLock
from pydantic import BaseModel, Field

from dac_core.errors import StudyError, WriteError
from dac_core.files import OWNER_ONLY_FILE, write_text
from dac_core.models.record import ModelRecord

FORMAT_VERSION = 3
MANIFEST = "manifest.json"

TRAINING_BATCH = "training"
HELD_OUT_ROLES = ("tuning", "test", "external")
NEW_ROLE = "new"  # of every report that is added after training

Stored = TypeVar("Stored", bound=BaseModel)
Changing = Callable[[], AbstractContextManager[object]]  # stands around every change to a study


def now() -> datetime:
    return datetime.now(UTC).replace(microsecond=0)


class BatchRecord(BaseModel, frozen=True):
    """Row ids run on from batch to batch, so that one id names one report in the whole study."""

    name: str
    title: str
    first_row: int
    rows: int
    sha256: str
    account: tuple[str, ...]
    by_intake: bool = False  # Such a batch counts only once the database has its intake.
    created: datetime = Field(default_factory=now)
    removed_rows: int = 0  # that were taken back, and that ``rows`` no longer counts

    @property
    def row_ids(self) -> range:
        return range(self.first_row, self.first_row + self.rows + self.removed_rows)


class Manifest(BaseModel, frozen=True):
    format_version: int = FORMAT_VERSION
    synthetic: bool = False
    active_model: str
    models: tuple[ModelRecord, ...]
    batches: tuple[BatchRecord, ...]
    removed_batches: tuple[BatchRecord, ...] = ()  # kept so that no name or row id is used again
    columns: dict[str, tuple[str, ...]] = {}  # the headers that the user named for training, under our names


class _Outline(BaseModel):
    """What can be read of a manifest before it is migrated."""

    format_version: int
    batches: tuple[BatchRecord, ...]


def format_of(folder: Path) -> int:
    return _read(folder, _Outline).format_version


def batches_of(folder: Path) -> tuple[BatchRecord, ...]:
    return _read(folder, _Outline).batches


def read_manifest(folder: Path) -> Manifest:
    return _read(folder, Manifest)


def _read(folder: Path, schema: type[Stored]) -> Stored:
    path = folder / MANIFEST
    if not folder.exists():
        raise StudyError(f"There is no study at {folder}. If it was moved, give its new place.")
    if not path.is_file():
        raise StudyError(f"{folder} is not a study: it has no {MANIFEST}.")
    return read_versioned(path, schema, kind="study", newest=FORMAT_VERSION)


@contextmanager
def locked(study: Path) -> Iterator[None]:
    """Holds off all other changes to the study. It can be nested."""
    with ExitStack() as stack:
        try:
            stack.enter_context(FileLock(study / ".manifest.lock", mode=OWNER_ONLY_FILE, is_singleton=True))
        except OSError as error:
            raise WriteError(f"Can't change the study {study}: {error.strerror}.") from error
        yield


def write_manifest(folder: Path, manifest: Manifest) -> None:
    write_text(folder / MANIFEST, manifest.model_dump_json(indent=1))


def read_versioned(path: Path, schema: type[Stored], *, kind: str, newest: int) -> Stored:
    """The file that describes a folder. A newer format is refused before its fields are looked at."""
    try:
        stored = json.loads(path.read_bytes())
        if stored["format_version"] > newest:
            raise StudyError(
                f"{path.parent} was made by a newer DAC Explorer ({kind} format {stored['format_version']}; this one "
                f"reads up to {newest}). Upgrade to open it."
            )
        return schema.model_validate(stored)
    except (ValueError, KeyError, TypeError) as error:
        raise StudyError(f"{path} is damaged, or is not the {path.stem} of a {kind}.") from error
