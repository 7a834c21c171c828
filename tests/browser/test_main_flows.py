import re

import pytest
from playwright.sync_api import expect

from dac_core.locations import EXAMPLE_REPORTS


@pytest.fixture
def url(dashboard, explained_study):
    return dashboard(explained_study)


def answer(page):
    return page.locator(".st-key-answer")


def test_upload_a_report_and_see_it_explained_as_typed(page, url, explained_study, tmp_path):
    typed = "Margin <1 mm. <b>bold</b> <img src=http://127.0.0.1:9/x> **stars** :red[red] $x$"
    upload = tmp_path / "mine.txt"
    upload.write_text(f"{(EXAMPLE_REPORTS / 'breast.txt').read_text(encoding='utf-8')}\n{typed}", encoding="utf-8")
    files_before = sorted(explained_study.rglob("*"))
    page.goto(f"{url}/explain?source=upload")
    page.locator("input[type=file]").set_input_files(upload)
    expect(page.get_by_role("row", name=re.compile("^Site"))).to_contain_text("C50 Breast")
    expect(page.get_by_text("100,000 samples;")).to_be_visible()
    expect(page.locator(".dac-report")).to_contain_text(typed)
    expect(page.locator(".dac-report mark").first).to_be_visible()
    assert sorted(explained_study.rglob("*")) == files_before


def test_text_that_is_no_report_gets_a_reason_and_no_codes(page, url):
    page.goto(f"{url}/explain")
    explain = page.get_by_role("button", name="Explain", exact=True)
    explain.click()
    expect(page.get_by_text("The box is empty")).to_be_visible()
    for text, reason in [("carcinoma", "too little text"), ("Bring apples, pears and cheese today", "does not read")]:
        page.get_by_role("textbox", name="Report text").fill(text)
        explain.click()
        expect(page.get_by_role("heading", name=reason)).to_be_visible()
    expect(page.get_by_role("table")).to_have_count(0)


def test_the_analysis_follows_a_slider_until_it_is_put_back(page, url):
    def abstained():
        page.get_by_role("link", name="Report explorer").click()
        expect(answer(page)).to_contain_text("found")
        return int(re.match(r"[\d,]+", answer(page).inner_text())[0].replace(",", ""))

    page.goto(f"{url}/reports?task=site&outcome=abstained")
    before = abstained()
    page.get_by_role("link", name="Thresholds").click()
    page.get_by_role("group", name="Site", exact=True).get_by_role("slider").press("PageDown")
    expect(page.get_by_test_id("stSidebar")).to_contain_text("uncertified")
    assert abstained() > before
    page.get_by_test_id("stSidebar").get_by_role("button", name="Return to the saved policy").click()
    expect(answer(page)).to_contain_text(f"{before:,} reports found")
