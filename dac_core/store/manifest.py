"""``manifest.json``: what a study holds. Part of the stored format, so fields may be added only with a default."""

import json
from datetime import UTC, datetime
from pathlib import Path
from typing import TypeVar

from pydantic import BaseModel, ConfigDict, Field

from dac_core.errors import StudyError
from dac_core.files import write_text
from dac_core.models.record import ModelRecord

FORMAT_VERSION = 3
MANIFEST = "manifest.json"

TRAINING_BATCH = "training"
HELD_OUT_ROLES = ("tuning", "test", "external")
NEW_ROLE = "new"  # of every report that is added after training

Stored = TypeVar("Stored", bound=BaseModel)


def now() -> datetime:
    return datetime.now(UTC).replace(microsecond=0)


class _Record(BaseModel):
    model_config = ConfigDict(frozen=True)


class BatchRecord(_Record):
    """Row ids run on from batch to batch, so that one id names one report in the whole study."""

    name: str
    title: str
    first_row: int
    rows: int
    sha256: str
    account: tuple[str, ...]
    by_intake: bool = False  # Such a batch counts only once the database has its intake.
    created: datetime = Field(default_factory=now)


class Manifest(_Record):
    format_version: int = FORMAT_VERSION
    synthetic: bool = False
    active_model: str
    models: tuple[ModelRecord, ...]
    batches: tuple[BatchRecord, ...]
    removed_batches: tuple[BatchRecord, ...] = ()  # kept so that no name or row id is used again


def read_manifest(folder: Path) -> Manifest:
    path = folder / MANIFEST
    if not folder.exists():
        raise StudyError(f"There is no study at {folder}. If it was moved, give its new place.")
    if not path.is_file():
        raise StudyError(f"{folder} is not a study: it has no {MANIFEST}.")
    return read_versioned(path, Manifest, kind="study", newest=FORMAT_VERSION)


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
        raise StudyError(f"{path} is damaged, or is not the {schema.__name__.lower()} of a {kind}.") from error
