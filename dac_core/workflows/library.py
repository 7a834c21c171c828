"""The studies that this user has opened or made."""

import itertools
import os
import re
import unicodedata
from pathlib import Path

from pydantic import TypeAdapter, ValidationError

from dac_core.errors import InputError
from dac_core.files import write_text
from dac_core.jobs.job import all_jobs
from dac_core.locations import home
from dac_core.store.manifest import MANIFEST

LONGEST_NAME = 50  # Windows allows a whole path 260 characters.
_NOT_IN_A_NAME = re.compile(r"[^\w .()+-]")
_WINDOWS_DEVICE = re.compile(r"(con|prn|aux|nul|(com|lpt)[\d¹²³]) *(\..*)?", re.IGNORECASE)
_PATHS = TypeAdapter(list[Path])


def studies_folder() -> Path:
    return home() / "studies"


def demo_path() -> Path:
    return studies_folder() / "demo"


def is_study(path: Path) -> bool:
    return os.path.isfile(path / MANIFEST)  # noqa: PTH113 - Path.is_file raises on a folder that may not be entered


def known_studies() -> list[Path]:
    """The last one used comes first. The demo is listed even before it is built."""
    found = [path for path in (*recently_used(), *sorted(studies_folder().glob("[!.]*"))) if is_study(path)]
    return list(dict.fromkeys([*found, demo_path()]))


def note_use(study: Path) -> None:
    # A study that is missing stays listed here: its drive may be back tomorrow.
    recent = list(dict.fromkeys([study.absolute(), *recently_used()]))
    write_text(home() / "recent.json", _PATHS.dump_json(recent, indent=1).decode())


def recently_used() -> list[Path]:
    try:
        return _PATHS.validate_json((home() / "recent.json").read_bytes())
    except (FileNotFoundError, ValidationError):
        return []


def new_study_path(typed: str) -> Path:
    """Where a study of this name would lie. The name must be free, and fit for a folder on every system."""
    name = unicodedata.normalize("NFC", typed).strip()
    if not name:
        raise InputError("Give the study a name.")
    if len(name) > LONGEST_NAME:
        raise InputError(f"A study's name may have up to {LONGEST_NAME} characters.")
    if unfit := _NOT_IN_A_NAME.search(name):
        raise InputError(f"A study's name can't hold {unfit[0]!r}. Use letters, digits, spaces and - _ . + ( ).")
    if name.startswith(".") or name.endswith("."):
        raise InputError("A study's name can't start or end with a full stop.")
    if _WINDOWS_DEVICE.fullmatch(name):
        raise InputError(f"Windows keeps the name '{name}' for itself. Choose another.")
    if name.casefold() in _taken_names():
        raise InputError(f"There is already a study called '{name}'. Choose another name.")
    return studies_folder() / name


def suggest_name(file_name: str) -> str:
    """A free name for the study of a file."""
    stem = _NOT_IN_A_NAME.sub("-", unicodedata.normalize("NFC", file_name).partition(".")[0])
    stem = stem[: LONGEST_NAME - 5].strip()
    if not stem or _WINDOWS_DEVICE.fullmatch(stem):
        stem = "study"
    taken = _taken_names()
    names = itertools.chain([stem], (f"{stem}-{number}" for number in itertools.count(2)))
    return next(name for name in names if name.casefold() not in taken)


def _taken_names() -> set[str]:
    """Without case, as Windows and macOS compare them. A study that is still in training has no folder yet."""
    in_training = [job.study for job in all_jobs() if job.active]
    return {path.name.casefold() for path in (*studies_folder().glob("*"), *in_training, demo_path())}
