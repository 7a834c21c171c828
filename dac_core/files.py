"""Writing files so that nobody ever meets half of one, and a kill leaves no patient text lying about for long."""

import hashlib
import os
import shutil
import time
import uuid
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import pandas as pd
from filelock import FileLock

from dac_core.errors import WriteError

OWNER_ONLY_FOLDER = 0o700
OWNER_ONLY_FILE = 0o600

_DRAFTS = ".*.dac-????????.tmp"
# Small enough that fetching one report's text reads little else.
_TEXTS_PER_GROUP = 512


def make_private_folder(folder: Path) -> None:
    if not folder.parent.exists():
        make_private_folder(folder.parent)
    folder.mkdir(mode=OWNER_ONLY_FOLDER, exist_ok=True)


@contextmanager
def drafting(path: Path) -> Iterator[Path]:
    """A hidden name beside ``path``, for a file or folder. Whatever still has that name afterwards is deleted.

    A draft's lock is held while it is in use, which is how the next run tells the ones that a kill left behind.
    """
    draft = path.with_name(f".{path.name}.dac-{uuid.uuid4().hex[:8]}.tmp")
    clear_abandoned_drafts(path.parent)
    try:
        with _owning(draft):
            yield draft
    except OSError as error:
        if isinstance(error, WriteError) or not str(error.filename or draft).startswith(str(draft)):
            raise
        raise WriteError(f"Can't write {path}: {error.strerror or error}.") from error


def clear_abandoned_drafts(folder: Path, pattern: str = _DRAFTS) -> None:
    for draft in list(folder.glob(pattern)):
        with suppress(OSError), _owning(draft):  # It is in use, or another user's.
            pass


@contextmanager
def _owning(draft: Path) -> Iterator[None]:
    lock = draft.with_name(f"{draft.name}.lock")
    with FileLock(lock, mode=OWNER_ONLY_FILE, blocking=False):
        try:
            yield
        finally:
            with suppress(OSError):
                shutil.rmtree(draft) if draft.is_dir() else draft.unlink()
            with suppress(OSError):  # Windows deletes it on release instead.
                lock.unlink()


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Give an owner-only file to write, and put it in place of ``path`` once it is whole."""
    with drafting(path) as draft:
        draft.touch(mode=OWNER_ONLY_FILE)
        yield draft
        with draft.open("r+b") as written:
            os.fsync(written.fileno())
        move(draft, path)


def move(source: Path, target: Path) -> None:
    """Windows refuses a rename for as long as a reader or a virus scanner has the file open, so try for a while."""
    for _ in range(50):
        with suppress(PermissionError):
            source.replace(target)
            return
        time.sleep(0.05)
    source.replace(target)


def write_text(path: Path, text: str) -> None:
    make_private_folder(path.parent)
    with replacing(path) as draft:
        draft.write_text(text, encoding="utf-8")


def write_table(path: Path, table: pd.DataFrame) -> None:
    make_private_folder(path.parent)
    group_rows = _TEXTS_PER_GROUP if "text" in table else None
    with replacing(path) as draft:
        table.to_parquet(draft, index=False, compression="zstd", row_group_size=group_rows, write_statistics=["row"])


def sha256(*paths: Path) -> str:
    digest = hashlib.sha256()
    for path in paths:
        with path.open("rb") as file:
            hashlib.file_digest(file, lambda: digest)
    return digest.hexdigest()
