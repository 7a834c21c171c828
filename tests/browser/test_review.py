import re

import openpyxl
import pandas as pd
from playwright.sync_api import expect


def downloaded(page, button, path):
    with page.expect_download() as download:
        page.get_by_role("button", name=button).click()
    download.value.save_as(path)
    return path


def type_code(page, field, typed, shown):
    box = page.get_by_role("combobox", name=field)
    box.fill(typed)
    box.press("Enter")
    expect(box).to_have_value(re.compile(f"^{shown} "))


def decide(page, shortcut):
    """Gives the id of the report that was decided, once the next one is up."""
    heading = page.get_by_role("heading", name=re.compile("^Report "))
    shown = heading.inner_text()
    page.keyboard.press(shortcut)
    expect(heading).not_to_have_text(shown)
    expect(page.get_by_test_id("stApp")).to_have_attribute("data-test-script-state", "notRunning")
    return shown.removeprefix("Report ")


def test_certify_review_three_reports_restart_export_and_find_all_three(serving, page, study_copy, tmp_path):
    answer = page.locator(".st-key-answer")
    with serving(study_copy) as url:
        page.goto(f"{url}/thresholds?tab=Certify&accuracy=85")
        page.get_by_role("button", name=re.compile("Certify$")).click()
        expect(answer).to_contain_text("With 95% confidence, at least 85%")

        page.get_by_role("link", name="Review queue").click()
        page.get_by_role("button", name="Make the queue").click()
        page.get_by_placeholder("Your name").fill("Desk 1")
        page.keyboard.press("Enter")
        type_code(page, "Subsite", "c692", "C69.2")
        type_code(page, "Histology", "8720/2", "8720/2")
        type_code(page, "Laterality", "midline", "5")
        coded = decide(page, "Control+Enter")
        benign = decide(page, "Alt+n")
        page.get_by_role("textbox", name="Note").fill("=ask the lab")
        waiting = decide(page, "Alt+m")

    with serving(study_copy) as url:
        page.goto(f"{url}/review?show=Worksheets")
        page.get_by_role("textbox", name="For whom").fill("Desk 2")
        page.get_by_role("button", name="Make a worksheet").click()
        book = openpyxl.load_workbook(downloaded(page, "Download", tmp_path / "sheet.xlsx"))
        by_worksheet, book["Review"]["D2"] = book["Review"]["B2"].value, "Several primaries"
        book.save(tmp_path / "sheet.xlsx")
        page.locator("input[type=file]").set_input_files(tmp_path / "sheet.xlsx")
        expect(page.get_by_role("button", name="Remove sheet.xlsx")).to_be_visible()
        page.get_by_role("button", name="Import").click()
        expect(page.get_by_text("Recorded 1 decision.")).to_be_visible()

        page.get_by_role("tab", name="Export").click()
        as_csv = pd.read_csv(downloaded(page, "Export as CSV", tmp_path / "final.csv"), dtype=str)
        as_xlsx = pd.read_excel(
            downloaded(page, "Export as Excel", tmp_path / "final.xlsx"), dtype=str, engine="openpyxl"
        )

    columns = ["review_status", "reviewed_by", "subsite", "behavior", "laterality", "subsite_source"]
    for table in (as_csv, as_xlsx):
        decided = table.dropna(subset="reviewed_by").set_index("report_id").fillna("")
        assert decided[columns].T.to_dict("list") == {
            coded: ["reviewed", "Desk 1", "C69.2", "2", "5", "reviewed"],
            benign: ["not reportable", "Desk 1", *["not reportable"] * 3, "reviewed"],
            waiting: ["open: needs records", "Desk 1", "", "", "", ""],
            by_worksheet: ["open: several primaries", "Desk 2", "", "", "", ""],
        }
        assert decided.at[waiting, "review_note"].endswith("=ask the lab")
        assert table["policy"].str.endswith("-85").all()
        assert {"automatic", "open"} < set(table["review_status"])
