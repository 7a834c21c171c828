"""Makes the tiny study of today's format from that of the last one. Run it once, just before a release.

What a new format stores for the first time should be added here, and checked in ``test_formats.py``.
"""

import shutil
import subprocess
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

from dac_core.reports.coding_rules import parse_rule
from dac_core.store.manifest import FORMAT_VERSION
from dac_core.store.study import StudyFolder
from dac_core.triage.certification import Goal
from dac_core.workflows.certify import certify_study, change_rules

FORMATS = Path(__file__).parent
NIGHT = "report_id,patient_id,specimen_date,text\nN30,P30,2026-03-14,Right breast: invasive ductal carcinoma.\n"


def make_study(out: Path) -> None:
    with TemporaryDirectory() as scratch:
        study = StudyFolder(shutil.copytree(FORMATS / str(FORMAT_VERSION - 1), Path(scratch) / "study"))
        study = change_rules(study, add=[parse_rule("C50:laterality:1=2")])
        certify_study(study, Goal(("site", "laterality"), 0.2, without_sites=("C34",)), name="ruled")
        study.policies.activate("signed")
        (night := Path(scratch) / "night.csv").write_text(NIGHT, encoding="utf-8")
        subprocess.run([sys.executable, "-m", "dac_core", "intake", study.path, night], check=True)
        shutil.copytree(study.path, out, ignore=shutil.ignore_patterns(".*", "cache"))


if __name__ == "__main__":
    if (released := FORMATS / str(FORMAT_VERSION)).exists():
        sys.exit(f"{released} is there already, and a released study is never made again.")
    make_study(released)
