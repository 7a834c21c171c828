import os
import shutil
import sys
from pathlib import Path

import pytest
from hypothesis import settings

ROOT = Path(__file__).parents[1]

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=50, database=None)
settings.load_profile("seeded")

# As the command does: spinning threads slow everything else on a small machine.
os.environ.setdefault("OMP_WAIT_POLICY", "PASSIVE")


@pytest.fixture(scope="session")
def unavailable():
    """Skips on a user's machine; in CI nothing may be missing."""
    return pytest.fail if os.environ.get("CI") else pytest.skip


@pytest.fixture(scope="session")
def shared(unavailable):
    folder = ROOT.parent / "shared"
    if not (folder / "tcga").is_dir():
        unavailable("needs the reference data in ../shared")
    return folder


@pytest.fixture(scope="session", autouse=True)
def private_home(tmp_path_factory):
    """Tests never see or change the user's own studies."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("DAC_HOME", str(tmp_path_factory.mktemp("home")))
        patch.delenv("DAC_STUDY", raising=False)
        yield


@pytest.fixture(scope="session")
def demo_read():
    from dac_core import read_reports

    return read_reports(ROOT / "data_samples" / "demo_reports.csv.gz")


@pytest.fixture(scope="session")
def trained_study(tmp_path_factory, demo_read):
    """The path of the demo study, without explanations. Don't change it: ask for ``study_copy``."""
    from dac_core.model.settings import PRESETS
    from dac_core.study.building import create_study

    out = tmp_path_factory.mktemp("trained") / "synthetic"
    options = {"tasks": demo_read.tasks, "preset": "quick", "settings": PRESETS["quick"], "synthetic": True}
    return create_study(demo_read.reports, out, **options).path


@pytest.fixture(scope="session")
def explained_study(tmp_path_factory, trained_study):
    """The path of the demo study, explained at few samples. Copy it before changing it."""
    from dac_core.study.explaining import explain_study
    from dac_core.study.folder import StudyFolder

    path = shutil.copytree(trained_study, tmp_path_factory.mktemp("explained") / "synthetic")
    explain_study(StudyFolder(path), samples=2000)
    return path


@pytest.fixture
def study_copy(tmp_path, trained_study):
    return shutil.copytree(trained_study, tmp_path / "study")


@pytest.fixture
def dac(monkeypatch, capfd):
    """Runs the command in this process, and gives its status, standard output and standard error."""
    from dac_core.cli.main import main

    def run(*arguments):
        capfd.readouterr()
        monkeypatch.setattr(sys, "argv", ["dac", *map(str, arguments)])
        with pytest.raises(SystemExit) as stopped:
            main()
        sys.stdout.flush()
        return stopped.value.code or 0, *capfd.readouterr()

    return run


@pytest.fixture
def app_around_pages(monkeypatch):
    """A server runs app.py around each page once it has seen st.navigation. AppTest would forget that on every run."""
    from streamlit.runtime.pages_manager import PagesManager
    from streamlit.testing.v1 import app_test

    monkeypatch.setattr(PagesManager, "uses_pages_directory", False)
    monkeypatch.setattr(app_test, "PagesManager", type("Remembering", (PagesManager,), {}))
