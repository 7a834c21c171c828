import re

from playwright.sync_api import expect


def test_run_a_comparison_and_follow_a_cell_to_the_words_of_a_report(serving, page, study_copy):
    answer = page.locator(".st-key-answer")
    with serving(study_copy) as url:
        page.goto(f"{url}/models?task=histology")
        page.get_by_text("Linear model.").click()
        page.get_by_text("Plain multitask network.").click()
        page.get_by_role("button", name="Run the comparison").click()
        expect(answer).to_contain_text("the SVM on 400 terms")

        page.get_by_role("tab", name="Confusions").click()
        cell = page.locator(".st-key-confusion .mark-rect path").first
        true = re.search(r"True code: (\d+)", cell.get_attribute("aria-label"))[1]
        cell.click(position={"x": 3, "y": 3})
        expect(page).to_have_url(re.compile(f"true={true}&coded="))
        page.get_by_role("button", name="See which words drove").click()
        expect(page.get_by_role("heading", name="Report explorer")).to_be_visible()
        expect(page).to_have_url(re.compile(r"report=\d+"))
