import pytest
from streamlit.testing.v1 import AppTest

from dac_core import read_reports
from dac_core.locations import APP_ROOT
from dac_core.store.study import StudyFolder
from dac_core.workflows.batches import add_batch

TABS = ("Explore", "Certify", "Where it fails", "Drift")


@pytest.fixture
def open_page(monkeypatch, study_copy, app_around_pages):
    monkeypatch.setenv("DAC_STUDY", str(study_copy))

    def opened(**choices):
        app = AppTest.from_file(str(APP_ROOT / "app.py"), default_timeout=60).run()
        app.session_state["selection"].update({name.replace("_", "-"): value for name, value in choices.items()})
        app.switch_page("pages/thresholds.py").run()
        assert not app.exception
        assert not app.error
        return app

    return opened


@pytest.fixture
def add(study_copy, demo_read, tmp_path):
    def added(columns):
        reports = demo_read.reports.query("split == 'external'")
        reports.assign(text=reports["text"] + " Signed out.")[columns].to_csv(tmp_path / "new.csv", index=False)
        return add_batch(StudyFolder(study_copy), read_reports(tmp_path / "new.csv"), title="Lakeside").name

    return added


def said(app):
    return " ".join(element.value for element in (*app.markdown, *app.warning)).replace("\\", "")


def click(app, label):
    next(button for button in app.button if button.label == label).click().run()
    assert not app.exception


@pytest.mark.parametrize("tab", TABS)
def test_an_unlabelled_batch_that_drifted_is_flagged_on_every_tab(open_page, add, tab):
    app = open_page(tab=tab, batch=add(["text"]))
    assert "may not carry over" in said(app)
    assert ("has labels for" in said(app)) == (tab in ("Explore", "Where it fails"))


def test_a_drifted_batch_leads_to_a_policy_of_its_own(open_page, add, study_copy):
    batch = add(["text", "site"])
    app = open_page(tab="Drift", batch=batch, accuracy="60")
    click(app, "Recalibrate on these reports")
    app.multiselect(key="choice-certify").set_value(["site"]).run()
    click(app, "Certify")
    saved = StudyFolder(study_copy).policies.saved()
    assert (saved.batches, saved.certificate.scope.registry) == ((batch,), "Lakeside")
    assert "reports from Lakeside have site right" in said(app)
    assert "may not carry over" not in said(app)


def test_a_slider_for_one_task_leaves_the_certified_policy_as_saved(open_page, study_copy):
    click(open_page(tab="Certify", certify="site", accuracy="85"), "Certify")
    saved = StudyFolder(study_copy).policies.saved()
    assert "At these certified thresholds" in said(open_page())
    assert "At these uncertified thresholds" in said(open_page(at_site="0.999"))
    assert StudyFolder(study_copy).policies.saved() == saved


def test_nonsense_in_the_url_falls_back_to_the_defaults(open_page):
    app = open_page(tab="Certify", accuracy="nan", confidence="sure", certify_for="nowhere", certify_on="lost")
    assert [number.value for number in app.number_input] == [95, 95]
