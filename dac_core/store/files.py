"""Writing files so that a reader, or a job that was killed, never leaves or meets half of one."""

import hashlib
import os
import time
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import pandas as pd

OWNER_ONLY_FOLDER = 0o700
OWNER_ONLY_FILE = 0o600

# Small enough that fetching one report's text reads little else.
_TEXTS_PER_GROUP = 512


def make_private_folder(folder: Path) -> None:
    if not folder.parent.exists():
        make_private_folder(folder.parent)
    folder.mkdir(mode=OWNER_ONLY_FOLDER, exist_ok=True)


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Give an owner-only file to write, and put it in place of ``path`` once it is whole."""
    draft = path.with_name(f".{path.name}.{uuid.uuid4().hex[:8]}.tmp")
    draft.touch(mode=OWNER_ONLY_FILE)
    try:
        yield draft
        with draft.open("r+b") as written:
            os.fsync(written.fileno())
        _replace(draft, path)
    finally:
        draft.unlink(missing_ok=True)


def _replace(draft: Path, path: Path) -> None:
    # Windows refuses to replace a file in the moment that a reader has it open.
    for _ in range(50):
        try:
            draft.replace(path)
        except PermissionError:
            time.sleep(0.05)
        else:
            return
    draft.replace(path)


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
