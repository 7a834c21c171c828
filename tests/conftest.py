import gc
import os
import shutil
import sys
from pathlib import Path

import pytest
from filelock import FileLock
from hypothesis import settings

ROOT = Path(__file__).parents[1]

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=50, database=None)
settings.load_profile("seeded")

# As the command does: spinning threads and frequent collections slow everything else.
os.environ.setdefault("OMP_WAIT_POLICY", "PASSIVE")
gc.set_threshold(50_000)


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
def made_once(tmp_path_factory):
    """``made_once(name, make)`` gives a study that one process of the run makes, and all of them share.

    With DAC_TEST_STUDIES set to a folder, the studies are kept there for the next run.
    """
    base = tmp_path_factory.getbasetemp()
    root = Path(os.environ.get("DAC_TEST_STUDIES") or (base.parent if "PYTEST_XDIST_WORKER" in os.environ else base))

    def study(name, make):
        path, whole = root / name / "synthetic", root / name / "whole"
        with FileLock(root / f"{name}.lock"):
            if not whole.exists():
                shutil.rmtree(path, ignore_errors=True)
                make(path)
                whole.touch()
        return path

    return study


@pytest.fixture(scope="session")
def trained_study(made_once, demo_read):
    """The path of the demo study, without explanations. Don't change it: ask for ``study_copy``."""

    def train(path):
        from dac_core.models.cnn.settings import PRESETS
        from dac_core.workflows.train import create_study

        options = {"tasks": demo_read.tasks, "preset": "quick", "settings": PRESETS["quick"], "synthetic": True}
        create_study(demo_read.reports, path, **options)

    return made_once("trained", train)


@pytest.fixture(scope="session")
def explained_study(made_once, trained_study):
    """The path of the demo study, explained at few samples. Copy it before changing it."""

    def explain(path):
        from dac_core.store.study import StudyFolder
        from dac_core.workflows.explain import explain_study

        explain_study(StudyFolder(shutil.copytree(trained_study, path)), samples=2000)

    return made_once("explained", explain)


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
