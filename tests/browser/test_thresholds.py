import re

from playwright.sync_api import expect

from dac_core.store.study import StudyFolder


def test_certify_move_the_slider_return_and_see_where_it_fails(serving, page, study_copy):
    answer, sidebar = page.locator(".st-key-answer"), page.get_by_test_id("stSidebar")
    with serving(study_copy) as url:
        page.goto(f"{url}/thresholds?accuracy=99.9")
        page.get_by_role("tab", name="Certify").click()
        page.get_by_role("button", name=re.compile("Certify$")).click()
        expect(page.get_by_text("subsite, histology, laterality and behavior is out of reach")).to_be_visible()
        assert StudyFolder(study_copy).policies.active_name() == "model"

        page.get_by_role("button", name="Settle for").click()
        expect(answer).to_contain_text("With 95% confidence, at least")
        expect(page.get_by_text("2 different goals have been tried")).to_be_visible()
        expect(page.get_by_text("Review hours saved")).to_be_visible()
        assert StudyFolder(study_copy).policies.active_name().startswith("subsite+histology")

        page.get_by_role("tab", name="Explore").click()
        expect(answer).to_contain_text("At these certified thresholds")
        certified = answer.inner_text()
        page.get_by_role("slider").first.press("Home")
        expect(answer).to_contain_text("At these uncertified thresholds")
        expect(sidebar).to_contain_text("uncertified")
        sidebar.get_by_role("button", name="Return to the saved policy").click()
        expect(answer).to_have_text(certified)

        page.get_by_role("tab", name="Where it fails").click()
        expect(answer).to_contain_text(re.compile(r"Abstention falls hardest on C\d\d \w+"))
        expect(page.get_by_text("95% interval", exact=True)).to_be_visible()

        page.get_by_role("tab", name="Drift").click()
        expect(answer).to_contain_text("the guarantee may not carry over")
