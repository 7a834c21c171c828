import re

from playwright.sync_api import expect

from dac_core.store.study import StudyFolder


def test_certify_move_the_slider_return_and_see_where_it_fails(dashboard, page, study_copy):
    answer, sidebar = page.locator(".st-key-answer"), page.get_by_test_id("stSidebar")
    certify, policies = page.get_by_role("button", name=re.compile("Certify$")), StudyFolder(study_copy).policies
    page.goto(f"{dashboard(study_copy)}/thresholds?accuracy=80")
    page.get_by_role("tab", name="Certify").click()
    target = page.get_by_role("spinbutton", name="Target accuracy")
    for typed in ("100", ""):
        target.fill(typed)
        certify.click()
        expect(page.get_by_text("enter a number from 0.1 to 99.99")).to_be_visible()
    target.fill("99.9")
    certify.click()
    expect(page.get_by_text("subsite, histology, laterality and behavior is out of reach")).to_be_visible()
    assert (policies.active_name(), [tried.goal.accuracy for tried in policies.distinct_tries()]) == ("model", [0.999])

    page.get_by_role("button", name="Settle for").click()
    expect(answer).to_contain_text("With 95% confidence, at least")
    expect(page.get_by_text("2 different goals have been tried")).to_be_visible()
    expect(page.get_by_text("Review hours saved")).to_be_visible()
    assert policies.active_name().startswith("subsite+histology")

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
    with page.expect_download() as download:
        page.locator(".st-key-chart-groups").get_by_role("button", name="SVG").first.click()
    assert "Right when answered</text>" in download.value.path().read_text(encoding="utf-8")

    page.get_by_role("tab", name="Drift").click()
    expect(answer).to_contain_text("the guarantee may not carry over")
    expect(page).to_have_url(re.compile("tab=Drift"))
    page.go_back()
    expect(answer).to_contain_text("Abstention falls hardest")


def test_a_meeting_report_with_patient_text_has_its_own_button_and_name(dashboard, page, trained_study):
    def made(what):
        page.get_by_role("button", name=f"Make {what}").click()
        with page.expect_download() as download:
            page.get_by_role("button", name=f"Download {what}").click()
        document = download.value.path().read_text(encoding="utf-8")
        return download.value.suggested_filename, "This file holds passages" in document

    page.goto(dashboard(trained_study))
    page.get_by_role("button", name="Report for a meeting").click()
    assert made("it with patient text") == ("synthetic-report-with-patient-text.html", True)
    assert made("the report") == ("synthetic-report.html", False)
    page.get_by_role("link", name="Thresholds").click()  # Anything may change meanwhile, such as the reasons.
    expect(page.get_by_role("tab", name="Certify")).to_be_visible()
    page.get_by_role("link", name="Overview").click()
    page.get_by_role("button", name="Report for a meeting").click()
    expect(page.get_by_role("button", name="Make the report")).to_be_visible()
