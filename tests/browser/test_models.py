import re

from playwright.sync_api import expect

from dac_core.store.study import StudyFolder
from dac_core.workflows.compare import alternatives_of


def test_run_a_comparison_leave_a_folder_for_good_and_follow_a_cell_to_a_report(dashboard, page, study_copy):
    answer, showing = page.locator(".st-key-answer"), page.get_by_text("Showing the folder")
    page.goto(f"{dashboard(study_copy)}/models?task=histology")
    page.get_by_text("Linear model.").click()
    page.get_by_text("Plain multitask network.").click()
    page.get_by_role("button", name="Run the comparison").click()
    expect(answer).to_contain_text("the SVM on 400 terms")

    page.get_by_role("button", name="Open a comparison").click()
    page.get_by_placeholder("Type or paste its path").fill(str(alternatives_of(StudyFolder(study_copy)).path))
    page.keyboard.press("Enter")
    expect(showing).to_be_visible()
    page.keyboard.press("Escape")
    page.get_by_role("button", name="Return to this study's comparison").click()
    expect(answer).to_contain_text(re.compile("[Mm]odel quick"))

    page.get_by_role("tab", name="Confusions").click()
    cell = page.locator(".st-key-confusion .mark-rect path").first
    true = re.search(r"True code: (\d+)", cell.get_attribute("aria-label"))[1]
    expect(showing).to_have_count(0)
    cell.click(position={"x": 3, "y": 3})
    expect(page).to_have_url(re.compile(f"cell={true}"))
    page.get_by_role("button", name="See which words drove").click()
    expect(page.get_by_role("heading", name="Report explorer")).to_be_visible()
    expect(page).to_have_url(re.compile(r"report=\d+"))
