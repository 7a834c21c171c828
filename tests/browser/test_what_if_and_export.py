import shutil

from playwright.sync_api import expect


def downloaded(page, button, path):
    with page.expect_download() as download:
        page.get_by_role("button", name=button).click()
    download.value.save_as(path)
    return path


def test_what_if_keeps_nothing_and_exports_open_offline(explained_study, dashboard, page, browser, tmp_path):
    study = shutil.copytree(explained_study, tmp_path / "study")
    page.goto(f"{dashboard(study)}/reports?task=site&outcome=abstained")
    page.get_by_role("button", name="Rerun with 100,000 samples").click()
    expect(page.get_by_text("From 100,000 samples")).to_be_visible()

    files = set(study.rglob("*.*"))
    page.get_by_role("link", name="Explain a report").click()
    page.get_by_role("button", name="Metastasis").click()
    page.get_by_role("radio", name="What would make it answer?").click()
    expect(page.get_by_text("makes the model answer site")).to_be_visible()
    expect(page.locator(".st-key-what-if-after del").first).to_be_visible()

    page.get_by_role("radio", name="Edit the text").click()
    page.get_by_label("Edited text").fill("Left breast, lumpectomy: invasive ductal carcinoma, grade 2. Zyxwood")
    page.get_by_role("button", name="Compare").click()
    expect(page.locator(".st-key-what-if-after")).to_contain_text("Zyxwood")
    expect(page.get_by_role("table").last.get_by_role("row", name="Site").first).to_contain_text("C50 Breast")
    report = downloaded(page, "Export with its text", tmp_path / "report.html")
    assert set(study.rglob("*.*")) == files
    assert "zyxwood" not in page.url.lower()

    page.get_by_role("link", name="Overview").click()
    page.get_by_role("button", name="Report for a meeting").click()
    page.get_by_role("button", name="Make the report").click()
    meeting = downloaded(page, "Download the report", tmp_path / "meeting.html")

    with browser.browser.new_context(offline=True) as context:
        tab, requests, complaints = context.new_page(), [], []
        tab.on("request", lambda request: requests.append(request.url))
        tab.on("console", lambda message: complaints.append(message.text) if message.type == "error" else None)
        tab.goto(report.as_uri())
        expect(tab.locator("mark").first).to_be_visible()
        tab.goto(meeting.as_uri())
        expect(tab.locator("svg.marks").first).to_contain_text("Coded automatically")
        expect(tab.locator("svg.marks").nth(1).locator(".mark-line path")).to_have_count(2)
        assert (requests, complaints) == ([report.as_uri(), meeting.as_uri()], [])
