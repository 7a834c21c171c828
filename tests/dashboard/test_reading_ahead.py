import shutil

import pytest
from streamlit.testing.v1 import AppTest

from dac_core.dashboard.reasons import reading_ahead
from dac_core.locations import APP_ROOT
from dac_core.store.explanations import ExplanationStore


@pytest.fixture
def overview(monkeypatch, tmp_path, explained_study, app_around_pages):
    monkeypatch.setenv("DAC_STUDY", str(shutil.copytree(explained_study, tmp_path / "study")))

    def opened():
        app = AppTest.from_file(str(APP_ROOT / "app.py"), default_timeout=60).run()
        reading_ahead._READER.submit(int).result()
        assert not app.exception
        return app

    return opened


def refuse(*_):
    raise MemoryError


@pytest.mark.parametrize("view", ["map", "reason"])
def test_the_reasons_page_finds_its_words_read(overview, monkeypatch, view):
    app = overview()
    monkeypatch.setattr(ExplanationStore, "top_words", refuse)
    app.session_state["selection"]["view"] = view
    app.switch_page("pages/reasons.py").run()
    assert not app.exception
    assert any("The model abstains on" in element.value for element in app.markdown)


def test_a_failure_in_reading_ahead_leaves_the_work_to_the_page(overview, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(ExplanationStore, "top_words", refuse)
        app = overview()
    app.switch_page("pages/reasons.py").run()
    assert not app.exception
    assert any("commonest reasons are" in element.value for element in app.markdown)
