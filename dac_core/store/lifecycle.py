"""Putting a new study in its place, so that neither it nor the one that it replaces can be lost."""

import shutil
import uuid
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

from filelock import FileLock, Timeout
from sqlalchemy import inspect

from dac_core.errors import StudyError, WriteError
from dac_core.files import OWNER_ONLY_FILE, drafting, make_private_folder, move, replacing
from dac_core.store.database import DATABASE, Database, create_database, policies, review_log
from dac_core.store.manifest import MANIFEST, batches_of
from dac_core.store.migrations.opening import current_records
from dac_core.store.settings import CODE_NAMES, CODING_RULES, CONCEPTS, SCREEN, TERMS

_FOLDERS = ("models", "reports", "predictions", "explanations", "comparisons", "cache")
# These hold for any model, so they pass from a study to the one that replaces it.
_USERS_SETTINGS = (CODE_NAMES, CONCEPTS, SCREEN, TERMS, CODING_RULES)
_MADE_BY_A_STUDY = {MANIFEST, DATABASE, *_USERS_SETTINGS, *_FOLDERS}


def check_destination(out: Path, *, overwrite: bool) -> None:
    if not out.exists() or (out.is_dir() and not any(out.iterdir())):
        return
    if not (out / MANIFEST).is_file() or not (out / "models").is_dir():
        raise StudyError(f"{out} already exists and is not a study. Choose another name.")
    if not overwrite:
        raise StudyError(f"There is already a study at {out}. Choose another name, or replace it with --overwrite.")
    if others := sorted(path.name for path in out.glob("[!.]*") if path.name not in _MADE_BY_A_STUDY):
        raise StudyError(
            f"Replacing {out} would delete {', '.join(others[:5])}. Move that out, or choose another name."
        )
    if work := list(_peoples_work(out)):
        raise StudyError(
            f"Replacing {out} would delete {' and '.join(work)}. Choose another name, or give this study a new model "
            "with `dac retrain`."
        )
    with explaining_alone(out):
        pass


def _peoples_work(study: Path) -> Iterator[str]:
    """What belongs to this study's reports and model, and so can't pass to another."""
    if added := batches_of(study)[1:]:
        taken_in = any(batch.by_intake for batch in added)
        yield "the reports that it has taken in" if taken_in else "the reports that were added to it"
    if not (database := Database(study)).is_lost:
        with database.reading() as connection:
            for table, name in ((review_log, "its log of review decisions"), (policies, "its certified policies")):
                if inspect(connection).has_table(table.name) and connection.execute(table.select().limit(1)).first():
                    yield name


def _pass_on_settings(old: Path, new: Path) -> None:
    records = old
    with suppress(StudyError):  # A damaged study's settings are passed on as they are.
        records = current_records(old)
    for name in _USERS_SETTINGS:
        if source := next((folder / name for folder in (records, old) if (folder / name).exists()), None):
            with replacing(new / name) as draft:
                shutil.copyfile(source, draft)


@contextmanager
def explaining_alone(study: Path) -> Iterator[None]:
    with ExitStack() as stack:
        try:
            stack.enter_context(FileLock(study / ".explain.lock", mode=OWNER_ONLY_FILE, blocking=False))
        except Timeout:
            raise StudyError(f"Another job is already explaining {study}. Wait for it, or stop it.") from None
        yield


@contextmanager
def new_study(out: Path, *, overwrite: bool) -> Iterator[Path]:
    """A private folder to fill, which takes the place of ``out`` once it is whole."""
    out = out.resolve()
    make_private_folder(out.parent)
    with drafting(out) as draft:
        make_private_folder(draft)
        create_database(draft)
        yield draft
        try:
            check_destination(out, overwrite=overwrite)  # Much can happen in a training's time.
            _pass_on_settings(out, draft)
            old = _swap(draft, out)
        except (StudyError, WriteError) as error:
            raise StudyError(f"{error} {_keep_apart(draft, out)}".strip()) from error
    if old:
        shutil.rmtree(old, ignore_errors=True)
        if old.exists():
            raise StudyError(f"The new study is at {out}, but the old one could not be deleted. Delete {old}.")


def _swap(draft: Path, out: Path) -> Path | None:
    """The old study waits under a plain name, where nothing clears it away, until the new one is in place."""
    old = _beside(out, "old") if out.exists() else None
    try:
        if old:
            move(out, old)
        move(draft, out)
    except OSError as error:
        if old:
            with suppress(OSError):
                move(old, out)
        fate = f" The old one is whole, at {old if old.exists() else out}." if old else ""
        raise StudyError(f"Can't put the new study at {out}: {error.strerror or error}.{fate}") from error
    return old


def _keep_apart(draft: Path, out: Path) -> str:
    kept = _beside(out, "new")
    with suppress(OSError):
        try:
            move(draft, kept)
        except PermissionError:
            shutil.copytree(draft, kept)  # A scanner that blocks a rename still lets the files be read.
        return f"The new study was kept at {kept}."
    return ""


def _beside(out: Path, age: str) -> Path:
    return out.with_name(f"{out.name}-{age}-{uuid.uuid4().hex[:4]}")
