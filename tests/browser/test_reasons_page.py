import re
import shutil

import pytest
from playwright.sync_api import expect

from dac_core.locations import EXAMPLE_REPORTS
from dac_core.reasons.concepts import Concept
from dac_core.store.study import StudyFolder


@pytest.fixture(scope="module")
def study(explained_study, tmp_path_factory):
    return shutil.copytree(explained_study, tmp_path_factory.mktemp("reasons") / "synthetic")


@pytest.fixture
def visit(page, dashboard, study):
    def opened(name, choices):
        page.goto(f"{dashboard(study)}/{name}?{choices}")

    return opened


def answer(page):
    return page.locator(".st-key-answer")


def test_the_flow_and_the_treemap_lead_to_their_reports(page, visit):
    visit("", "")
    node = page.locator(".sankey-node", has_text="Held for review")
    count = re.search(r": ([\d,]+)", node.text_content())[1]
    node.locator("rect").first.click()
    expect(answer(page)).to_contain_text(f"{count} reports found")
    visit("reasons", "task=site")
    expect(answer(page)).to_contain_text("commonest reasons")
    tile = page.locator(".slice", has_text="Metastasis").first
    count = re.search(r"\d+", tile.text_content())[0]
    tile.click()
    expect(answer(page)).to_contain_text(f"{count} reports found")
    expect(page.locator(".dac-reason")).to_contain_text("Metastasis")
    page.go_back()
    expect(page.get_by_role("heading", name=f"Metastasis: {count}")).to_be_visible()


def test_a_clicked_bar_lists_its_reports_with_the_word_marked_and_one_back_returns(page, visit):
    visit("reasons", "task=site&site=C50&view=keywords")
    bar = page.locator('.st-key-keywords-abstained path[aria-label*="word: metast; side: for"]')
    count = re.search(r"; reports: (\d+)", bar.get_attribute("aria-label"))[1]
    bar.click()
    expect(answer(page)).to_contain_text(f"{count} reports found")
    expect(page.locator(".st-key-report-text .sought").first).to_contain_text(re.compile("metast", re.IGNORECASE))
    expect(page).to_have_url(re.compile("reports.*outcome=abstained"))
    assert "metast" not in page.url
    assert "\u2060" not in page.get_by_role("heading", name=re.compile("^Report R")).inner_text()
    page.go_back()
    expect(bar).to_be_visible()


def test_a_discovered_phrase_leads_to_the_reports_that_have_it(page, visit):
    visit("reasons", "task=site&view=discover")
    page.locator('.st-key-effects-for path[aria-label*="term: lymph node;"]').click()
    expect(page.get_by_role("textbox", name="Words")).to_have_value('"lymph node"')
    expect(page.locator(".dac-passage").first).to_contain_text(re.compile("lymph node", re.IGNORECASE))


def test_uploads_and_an_edit_outlast_a_look_elsewhere(page, visit):
    visit("explain", "source=upload")
    page.locator("input[type=file]").set_input_files(EXAMPLE_REPORTS / "breast.txt")
    page.get_by_role("radio", name="Edit the text").click()
    typed = "Left lung, lobectomy: :smile: a -> b www.example.invalid"
    page.get_by_label("Edited text").fill(typed)
    page.get_by_role("radio", name="Mask words").click()
    expect(page.get_by_text("Words to mask")).to_be_visible()
    page.get_by_role("radio", name="Paste").click()
    expect(page.get_by_label("Report text")).to_be_visible()
    page.get_by_role("radio", name="Upload").click()
    page.get_by_role("radio", name="Edit the text").click()
    expect(page.get_by_label("Edited text")).to_have_value(typed)


def test_an_edit_of_the_reasons_outlasts_someone_elses_save_and_a_reset_asks_first(page, visit, study):
    concepts, name = StudyFolder(study).concepts, "<b> :smile: a -> www.b.invalid"
    concepts.save([Concept("Mine", ("lymph", "node"))], edited_from=())
    visit("reasons", "task=site")
    page.get_by_role("button", name="Edit the reasons").click()
    dialog = page.get_by_role("dialog")
    dialog.locator(".dvn-scroller").dblclick(position={"x": 90, "y": 52})
    page.locator(".gdg-input").fill(name)
    page.keyboard.press("Enter")
    expect(dialog.locator("td", has_text=name)).to_be_attached()
    page.wait_for_timeout(500)  # the grid sends an edit after a pause
    expect(page.locator("[data-test-script-state=notRunning]")).to_be_attached()
    concepts.save([Concept("Theirs", ("frozen",))], edited_from=concepts.load())
    page.get_by_role("button", name="Save", exact=True).click()
    expect(dialog).to_contain_text("Someone else has saved")
    page.get_by_role("button", name="Replace theirs with mine").click()
    expect(answer(page)).to_contain_text(name)
    expect(answer(page).get_by_role("link")).to_have_count(0)
    page.get_by_role("button", name="Edit the reasons").click()
    page.get_by_role("button", name="Return to the built-in reasons").click()
    assert [concept.name for concept in concepts.load()] == [name]
    page.get_by_role("button", name="Delete them for everyone").click()
    expect(answer(page)).to_contain_text("Lymph-node specimen")
