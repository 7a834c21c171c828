import re
import shutil

import pytest
from playwright.sync_api import expect


@pytest.fixture(scope="module")
def url(serving, explained_study, tmp_path_factory):
    with serving(shutil.copytree(explained_study, tmp_path_factory.mktemp("reasons") / "synthetic")) as address:
        yield address


def test_a_cell_of_the_heat_map_leads_to_its_statistics_and_its_reports(page, url):
    page.goto(f"{url}/reasons")
    number = page.locator('.st-key-reasons-map text[aria-label*="reason: Metastasis"][aria-label*="C50 Breast"]')
    count = number.text_content()
    number.click()
    expect(page.get_by_role("heading", name=f"Metastasis: {count} of")).to_be_visible()
    expect(page.locator(".dac-report mark").first).to_contain_text(re.compile("metast|primary|unknown", re.IGNORECASE))
    expect(page.get_by_role("row", name=re.compile("^metastatic "))).to_contain_text("*")
    page.get_by_role("button", name=f"List {count} reports").click()
    expect(page.locator(".st-key-answer")).to_contain_text(f"{count} reports found")


def test_a_discovered_word_leads_to_its_reports(page, url):
    page.goto(f"{url}/reasons?task=site&view=discover")
    expect(page.locator(".st-key-answer")).to_contain_text("“metastatic”")
    page.locator('.st-key-effects-for path[aria-label*="term: metastatic;"]').click()
    expect(page.get_by_role("textbox", name="Words")).to_have_value("metastatic")


def test_an_edited_reason_regroups_the_reports(page, url):
    page.goto(f"{url}/reasons?task=site")
    page.get_by_role("button", name="Edit the reasons").click()
    page.get_by_role("dialog").locator(".dvn-scroller").dblclick(position={"x": 90, "y": 88})
    page.locator(".gdg-input").fill("Nodes <b>")
    page.keyboard.press("Enter")
    expect(page.get_by_role("dialog").locator("td", has_text="Nodes <b>")).to_be_attached()
    page.wait_for_timeout(500)  # the grid sends an edit after a pause
    page.get_by_role("button", name="Save").click()
    expect(page.locator(".st-key-answer")).to_contain_text(re.compile("Nodes <.?b>"))
