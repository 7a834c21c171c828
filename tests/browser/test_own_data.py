import re

import pandas as pd
import pytest
from playwright.sync_api import expect

from dac_core.jobs.job import all_jobs
from dac_core.store.study import StudyFolder


@pytest.fixture
def home(tmp_path, monkeypatch):
    """Jobs outlive the server, so a test that fails must stop them itself."""
    monkeypatch.setenv("DAC_HOME", str(tmp_path / "home"))
    yield tmp_path / "home"
    for job in all_jobs():
        job.cancel()


def settle(page):
    expect(page.get_by_test_id("stApp")).to_have_attribute("data-test-script-state", "notRunning")


def test_an_upload_becomes_a_study_with_an_explained_report_and_a_new_batch(
    serving, page, home, tmp_path, trained_study, demo_read
):
    reports = demo_read.reports.rename(columns={"text": "Befund", "subsite": "primarySite"})
    reports.head(100)[["report_id", "primarySite", "Befund"]].to_csv(tmp_path / "export.csv", sep=";", index=False)
    batch = demo_read.reports.tail(3)[["report_id", "text"]]
    batch.to_excel(tmp_path / "June.xlsx", index=False)

    with serving(trained_study, home=home) as url:
        page.goto(f"{url}/data")
        page.locator(".st-key-train-files input").set_input_files(tmp_path / "export.csv")
        expect(page.get_by_text("Which column holds the reports?")).to_be_visible()
        settle(page)
        page.get_by_role("combobox", name="Report text").click()
        page.get_by_role("option", name="Befund").click()
        page.keyboard.press("Escape")
        expect(page.get_by_text("Read 100 reports from 1 file.")).to_be_visible()
        expect(page.get_by_text("too few reports for a dependable model")).to_be_visible()
        page.get_by_text("Quick", exact=True).click()
        page.get_by_label("Study name").fill("My registry")
        page.get_by_role("button", name=re.compile("Train$")).click()
        expect(page.get_by_text("You can close this tab")).to_be_visible()

        page.goto(f"{url}/data")  # A new session, which knows nothing of the upload.
        page.get_by_role("button", name="Open this study").click()
        expect(page.get_by_role("heading", name="Overview")).to_be_visible()
        page.get_by_role("link", name="Report explorer").click()
        expect(page.locator(".dac-report mark").first).to_be_visible()
        expect(page).to_have_url(re.compile(r"study=My\+registry"))  # Set when the page has been drawn.

        page.get_by_role("link", name="Data").click()
        page.get_by_role("tab", name="Add a batch").click()
        page.locator(".st-key-batch-files input").set_input_files(tmp_path / "June.xlsx")
        page.get_by_role("button", name="Add 3 reports").click()
        expect(page.get_by_text(re.compile("Added June.xlsx.*3 new.*held"))).to_be_visible()
        expect(page.get_by_role("button", name="Cancel")).to_have_count(0)
        settle(page)
        with page.expect_download() as download:
            page.get_by_role("button", name="Download the predictions").click()
        predictions = pd.read_csv(download.value.path(), dtype=str)

    study = StudyFolder(home / "studies" / "My registry")
    assert (study.tasks, study.model.preset) == (("site", "subsite"), "quick")
    assert predictions["report_id"].tolist() == batch["report_id"].tolist()
    assert set(predictions["site_suggested"]) <= set(study.model.classes["site"])
    for name in ("training", "batch-1"):
        assert len(study.explanations(name).samples_by_row()) == len(study.explorable(name))
