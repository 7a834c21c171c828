import shutil

import pytest
from streamlit.testing.v1 import AppTest

from dac_core.dashboard.reasons import focus
from dac_core.locations import APP_ROOT
from dac_core.store.study import StudyFolder
from dac_core.workflows.reasons import ReasonFinder, prepare_reasons


@pytest.fixture
def overview(monkeypatch, app_around_pages):
    def opened(study):
        monkeypatch.setenv("DAC_STUDY", str(study))
        app = AppTest.from_file(str(APP_ROOT / "app.py"), default_timeout=120).run()
        focus._READER.submit(int).result()
        assert not app.exception
        return app

    return opened


@pytest.fixture(scope="module")
def tested(tmp_path_factory, explained_study):
    study = shutil.copytree(explained_study, tmp_path_factory.mktemp("tested") / "study")
    prepare_reasons(StudyFolder(study))
    return study


@pytest.fixture
def prepared(tmp_path, tested):
    return shutil.copytree(tested, tmp_path / "study")


def refuse(*_):
    raise MemoryError


def reasons_page(app):
    app.switch_page("pages/reasons.py").run()
    assert not app.exception
    return " ".join(element.value for element in app.markdown)


def test_the_reasons_page_finds_its_reasons_ready(overview, prepared, monkeypatch):
    app = overview(prepared)
    monkeypatch.setattr(ReasonFinder, "of_stored", refuse)
    assert "commonest reasons are" in reasons_page(app)


def test_a_failure_in_reading_ahead_leaves_the_work_to_the_page(overview, prepared, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(ReasonFinder, "of_stored", refuse)
        app = overview(prepared)
    assert "commonest reasons are" in reasons_page(app)


def test_merely_opening_a_study_tests_no_report(overview, study_copy):
    for trials in study_copy.glob("cache/trials-*"):
        trials.unlink()
    overview(study_copy)
    assert not list(study_copy.glob("cache/trials-*"))
