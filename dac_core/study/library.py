"""The studies that this user has opened or made."""

import json
from pathlib import Path

from dac_core.locations import home
from dac_core.study.files import write_text
from dac_core.study.manifest import MANIFEST


def studies_folder() -> Path:
    return home() / "studies"


def demo_path() -> Path:
    return studies_folder() / "demo"


def is_study(path: Path) -> bool:
    return (path / MANIFEST).is_file()


def known_studies() -> list[Path]:
    """The last one used comes first. The demo is listed even before it is built."""
    found = [path for path in (*_recent(), *sorted(studies_folder().glob("[!.]*"))) if is_study(path)]
    return list(dict.fromkeys([*found, demo_path()]))


def note_use(study: Path) -> None:
    recent = dict.fromkeys([study.absolute(), *filter(is_study, _recent())])
    write_text(home() / "recent.json", json.dumps([str(path) for path in recent], indent=1))


def _recent() -> list[Path]:
    file = home() / "recent.json"
    return [Path(path) for path in json.loads(file.read_bytes())] if file.exists() else []
