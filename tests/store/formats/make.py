"""Makes the tiny study of today's format from that of the last one. Run it once, just before a release.

What a new format stores for the first time should be added here, and checked in ``test_formats.py``.
"""

import shutil
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

from dac_core.store.manifest import FORMAT_VERSION
from dac_core.store.study import StudyFolder

FORMATS = Path(__file__).parent


def make_study(out: Path) -> None:
    with TemporaryDirectory() as scratch:
        study = StudyFolder(shutil.copytree(FORMATS / str(FORMAT_VERSION - 1), Path(scratch) / "study"))
        shutil.copytree(study.path, out, ignore=shutil.ignore_patterns(".*", "cache"))


if __name__ == "__main__":
    if (released := FORMATS / str(FORMAT_VERSION)).exists():
        sys.exit(f"{released} is there already, and a released study is never made again.")
    make_study(released)
