import pytest
from streamlit.testing.v1 import AppTest

from dac_core.jobs.job import Job, all_jobs
from dac_core.locations import APP_ROOT
from dac_core.workflows import worker
from dac_core.workflows.compare.designs import cross_validation
from dac_core.workflows.compare.running import run_comparison, study_comparison_path
from dac_core.workflows.train import create_study

TABS = {
    "Scores": "Micro F",
    "Coverage": "Aiming at 97% accuracy, coverage is",
    "Confusions": "mistake",
    "Rare classes": "had fewer than 50 training reports",
    "Does abstaining help?": "On site, this study's model",
}


@pytest.fixture
def study(reports, toy, tmp_path):
    return create_study(reports, tmp_path / "study", tasks=["site", "laterality"], preset="quick", settings=toy)


@pytest.fixture
def app(monkeypatch, study, tmp_path, app_around_pages):
    monkeypatch.setenv("DAC_HOME", str(tmp_path / "home"))
    monkeypatch.setenv("DAC_STUDY", str(study.path))
    monkeypatch.setattr(Job, "_spawn", lambda job: None)  # A test runs the worker itself.
    opened = AppTest.from_file(str(APP_ROOT / "app.py"), default_timeout=60).run()
    return opened.switch_page("pages/models.py").run()


def said(app, **choices):
    app.session_state["selection"].update(choices)
    assert not app.run().exception
    shown = (*app.markdown, *app.caption, *app.info, *app.warning, *app.error)
    return " ".join(element.value for element in shown).replace("\\", "")


def click(app, label):
    assert not next(button for button in app.button if button.label == label).click().run().exception


def test_the_button_runs_a_job_of_its_own_and_every_tab_then_answers(app, study):
    assert "has not been compared" in said(app)
    click(app, "Run the comparison")
    job = Job(study_comparison_path(study))
    assert "Training the alternatives" in said(app)
    assert (Job(study.path).status(), all_jobs()) == (None, [])
    worker.run(job)
    assert job.status().state == "done"
    for tab, words in TABS.items():
        assert words in said(app, look=tab)
    assert [box.key for box in app.checkbox] == ["compare-single-task", "compare-coarse-to-fine"]


def test_a_cancelled_job_can_be_started_again(app, study):
    click(app, "Run the comparison")
    job = Job(study_comparison_path(study))
    job.cancel()
    worker.run(job)
    assert "was cancelled" in said(app)
    click(app, "Run the comparison")
    assert job.active


def test_a_typed_folder_opens_and_a_cell_lists_its_reports(app, reports, toy, tmp_path):
    reports.loc[[0, 6], "site"] = "C34"
    design = cross_validation(reports, ["site"], folds=3, seed=0)
    run_comparison(design, tmp_path / "my folder", models=["svm", "linear"], settings=toy)
    app.text_input(key="comparison-folder").set_value(str(tmp_path))
    assert "There is no comparison in" in said(app)
    app.text_input(key="comparison-folder").set_value(f'"{tmp_path / "my folder"}"')
    assert "code **C34 Lung** as **C50 Breast**: 2 of" in said(app, look="Confusions", true="nonsense")
    assert app.dataframe[0].value["Report"].tolist() == ["r0", "r6"]
    assert "lacks one of the two" in said(app, look="Does abstaining help?")
    click(app, "Return to this study's comparison")
    assert "has not been compared" in said(app)
