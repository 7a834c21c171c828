import shutil

import pandas as pd
import pytest
from streamlit.testing.v1 import AppTest

from dac_core.dashboard.models import retraining_job
from dac_core.jobs.job import Job, all_jobs
from dac_core.locations import APP_ROOT
from dac_core.store.comparisons import ComparisonFolder
from dac_core.store.study import StudyFolder
from dac_core.workflows import worker
from dac_core.workflows.compare import alternatives_of
from dac_core.workflows.library import note_use

TABS = {
    "Scores": "micro F",
    "Fixed and broken": "paired test",
    "Confusions": "most mistakes",
    "Does abstaining help?": "Table 1",
}


@pytest.fixture
def study(made_study, tmp_path):
    return StudyFolder(shutil.copytree(made_study, tmp_path / "study"))


@pytest.fixture
def app(monkeypatch, study, tmp_path, app_around_pages):
    monkeypatch.setenv("DAC_HOME", str(tmp_path / "home"))
    monkeypatch.setenv("DAC_STUDY", str(study.path))
    monkeypatch.setattr(Job, "_spawn", lambda job: None)  # A test runs the worker itself.
    opened = AppTest.from_file(str(APP_ROOT / "app.py"), default_timeout=60)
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
    job = Job(alternatives_of(study).path)
    assert "Training the alternatives" in said(app)
    assert (Job(study.path).status(), all_jobs()) == (None, [])
    worker.run(job)
    assert job.status().state == "done"
    for tab, words in TABS.items():
        assert words in said(app, look=tab)
    assert [box.label.split()[0] for box in app.checkbox] == ["**Single-task", "**Coarse-to-fine"]


def test_a_cancelled_job_can_be_started_again(app, study):
    click(app, "Run the comparison")
    job = Job(alternatives_of(study).path)
    job.cancel()
    worker.run(job)
    assert "was cancelled" in said(app)
    click(app, "Run the comparison")
    assert job.active


def open_typed(app, path):
    next(field for field in app.text_input if "dac compare" in field.label).set_value(str(path))
    click(app, "Open")


def test_the_headline_names_a_clear_winner_also_when_the_chosen_pair_is_close(app, folder):
    plan = folder / "comparison.json"
    plan.write_text(plan.read_text().replace('"svm",', '"svm", "multitask",'))
    shutil.copytree(folder / "scores" / "linear", folder / "scores" / "multitask")
    for model in ("svm", "linear"):
        for fold in range(3):
            file = ComparisonFolder(folder).scores_file(model, fold)
            pd.read_parquet(file).assign(**{"class1:site": "C50"}).to_parquet(file)
    open_typed(app, folder)
    headline = "Linear model is right **less** often than the plain multitask network on site."
    assert headline in said(app, model="linear", against="svm")


def test_a_typed_folder_opens_and_a_cell_lists_its_reports(app, folder, tmp_path):
    open_typed(app, tmp_path)
    assert "There is no comparison in" in " ".join(error.value for error in app.error)
    open_typed(app, f'"{folder}"')
    said(app, look="Confusions", cell="nonsense")
    assert app.main.selectbox[-1].options[0] == "C34 Lung, coded as C50 Breast (2)"
    assert app.dataframe[0].value["Report"].tolist() == ["r0", "r6"]
    assert "needs the plain multitask network" in said(app, look="Does abstaining help?")
    click(app, "Return to this study's comparison")
    assert "has not been compared" in said(app)


def test_a_model_is_retrained_in_the_background_and_switched_to(app, study, folder, trained_study, monkeypatch):
    open_typed(app, folder)
    assert "codes with **model quick**" in said(app, part="change")
    click(app, "Count the labels first")
    assert any("no new labels" in line.value for line in app.markdown)
    click(app, "Train it")
    assert "Training the new model" in said(app)
    worker.run(retraining_job(study))
    assert "would follow its own rule" in said(app)
    click(app, "See what it fixes and breaks")
    assert "in place of model quick, model v2 fixes **0** and breaks **0**" in said(app)
    said(app, part="change")
    note_use(study.path)
    monkeypatch.setenv("DAC_STUDY", str(trained_study))  # As if the dashboard had been started on another study.
    click(app, "Code with model v2")
    assert "codes with **model v2**" in said(app)
    click(app, "Add labelled reports first")
    assert app.session_state["choice-data"] == "Add a batch"


def test_an_opened_folder_does_not_outlive_its_study(app, folder, trained_study):
    note_use(trained_study)
    open_typed(app, folder)
    assert "Showing the folder" in said(app)
    app.sidebar.selectbox("study-picker").set_value(trained_study.name)
    assert "Showing the folder" not in said(app)


def test_a_compared_report_opens_as_itself_though_an_added_batch_was_chosen(two_models, monkeypatch, app_around_pages):
    monkeypatch.setenv("DAC_STUDY", str(two_models))
    app = AppTest.from_file(str(APP_ROOT / "app.py"), default_timeout=60).switch_page("pages/models.py").run()
    said(app, batch=StudyFolder(two_models).manifest.batches[-1].name, look="Confusions")
    report_id = app.dataframe[0].value["Report"].iloc[0]
    click(app, "See which words drove the active model")
    assert app.header[0].value.replace("\\", "") == f"Report {report_id}"


def test_a_candidate_is_tried_on_recent_nights(two_models, monkeypatch, app_around_pages):
    monkeypatch.setenv("DAC_STUDY", str(two_models))
    app = AppTest.from_file(str(APP_ROOT / "app.py"), default_timeout=60).switch_page("pages/models.py").run()
    said(app, part="change")
    app.toggle[0].set_value(True)
    assert "Of 60 reports in the latest batch, model v2 would code" in said(app)
