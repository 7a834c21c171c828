import os
import re
from urllib.parse import urlsplit

import openpyxl
import pandas as pd
import pytest
from playwright.sync_api import expect

from dac_core.store.study import StudyFolder
from dac_core.triage.certification import Goal
from dac_core.triage.outcomes import triage
from dac_core.workflows.certify import certify_study
from dac_core.workflows.intake import take_in_files
from dac_core.workflows.review import Review


@pytest.fixture
def held_reports(trained_study, tmp_path):
    """A file of reports that the model is unsure of, each of its own patient."""
    study = StudyFolder(trained_study)
    triaged = triage(study.explorable(), study.policies.find())
    rows = triaged.unsure.index[triaged.unsure["histology"] & ~triaged.held_by_rule_on(triaged.policy.tasks)][:12]
    texts = study.texts("training", rows.tolist()) + " Seen again."
    texts.to_frame("text").to_csv(path := tmp_path / "held.csv", index_label="report_id")
    os.utime(path, (0, 0))
    return path


def downloaded(page, button, path, named=""):
    with page.expect_download() as download:
        page.get_by_role("button", name=button).click()
    assert download.value.suggested_filename.endswith(named)
    download.value.save_as(path)
    return path


def field(page, name):
    return page.get_by_role("combobox", name=name, exact=True)


def type_code(page, name, typed, shown):
    field(page, name).fill(typed)
    field(page, name).press("Enter")
    expect(field(page, name)).to_have_value(shown)


def first_report(page):
    return page.locator(".st-key-review-reports strong").first


def decide(page, shortcut):
    """Gives the id of the first report of the tumor that was decided, once the next one is up."""
    heading = first_report(page)
    shown = heading.inner_text()
    page.keyboard.press(shortcut)
    expect(heading).not_to_have_text(shown)
    expect(page.get_by_test_id("stApp")).to_have_attribute("data-test-script-state", "notRunning")
    return shown.removeprefix("Report ")


def test_what_is_decided_before_and_across_a_restart_is_in_the_export(
    serving, page, study_copy, held_reports, tmp_path
):
    certify_study(StudyFolder(study_copy), Goal(("site", "histology"), accuracy=0.85))
    take_in_files(StudyFolder(study_copy), [held_reports], audit_share=1)
    with serving(study_copy) as url:
        page.goto(f"{url}/review")
        page.get_by_placeholder("Your name").fill("Desk 1")
        page.keyboard.press("Enter")
        expect(field(page, "Site")).to_be_visible()
        benign = decide(page, "Alt+n")
        page.get_by_role("textbox", name="Note").fill("=ask the lab")
        waiting = decide(page, "Alt+m")
        coded = first_report(page).inner_text().removeprefix("Report ")
        type_code(page, "Subsite", "c692", "C69.2")

    type_code(page, "Histology", "8720/2", "8720")
    type_code(page, "Laterality", "left", "2")
    page.keyboard.press("Control+Enter")
    expect(page.get_by_text("Not saved yet")).to_be_visible()

    with serving(study_copy, port=urlsplit(url).port):
        expect(page.get_by_text(f"Last: {coded},")).to_be_visible()
        page.get_by_role("tab", name="Worksheets").click()
        page.get_by_role("textbox", name="For whom").fill("Desk 2")
        page.get_by_role("spinbutton", name="How many").fill("6000")
        page.get_by_role("button", name="Make a worksheet").click()
        expect(page.get_by_text(re.compile("from 1 to 5,?000"))).to_be_visible()
        page.get_by_role("spinbutton", name="How many").fill("3")
        page.get_by_role("button", name="Make a worksheet").click()
        book = openpyxl.load_workbook(downloaded(page, "With patient text", tmp_path / "sheet.xlsx"))
        by_worksheet, book["Review"]["D2"] = book["Review"]["B2"].value, "Several primaries"
        book.save(tmp_path / "sheet.xlsx")
        page.locator("input[type=file]").set_input_files(tmp_path / "sheet.xlsx")
        expect(page.get_by_role("button", name="Remove sheet.xlsx")).to_be_visible()
        page.get_by_role("button", name="Import").click()
        expect(page.get_by_text("Recorded 1 decision.")).to_be_visible()

        page.get_by_role("tab", name="Export").click()
        as_csv = pd.read_csv(downloaded(page, "Reports, CSV", tmp_path / "final.csv"), dtype=str)
        with_text = downloaded(
            page, "Reports with patient text, CSV", tmp_path / "text.csv", named="-with-patient-text.csv"
        )
        assert list(pd.read_csv(with_text)) == [*as_csv, "text"]
        as_xlsx = pd.read_excel(
            downloaded(page, "Reports, Excel", tmp_path / "final.xlsx"), dtype=str, engine="openpyxl"
        )

    columns = ["review_status", "reviewed_by", "subsite", "behavior", "laterality", "subsite_source"]
    for table in (as_csv, as_xlsx):
        decided = table.dropna(subset="reviewed_by").set_index("report_id").fillna("")
        assert decided.loc[[coded, benign, waiting, by_worksheet], columns].T.to_dict("list") == {
            coded: ["reviewed", "Desk 1", "C69.2", "2", "2", "reviewed"],
            benign: ["not reportable", "Desk 1", *["not reportable"] * 3, "reviewed"],
            waiting: ["open: needs records", "Desk 1", "", "", "", ""],
            by_worksheet: ["open: several primaries", "Desk 2", "", "", "", ""],
        }
        assert decided.at[waiting, "review_note"].endswith("=ask the lab")
        assert table["policy"].str.endswith("-85").all()
        assert "open" in set(table["review_status"])


def test_what_is_typed_is_what_is_saved_however_it_is_sent(dashboard, page, study_copy, held_reports):
    study = StudyFolder(study_copy)
    take_in_files(study, [held_reports])
    review = Review(StudyFolder(study_copy))
    page.goto(f"{dashboard(study_copy)}/review?reviewer=A")
    expect(page.locator(".dac-reason").first).to_contain_text("Held for")
    heading, keyboard = first_report(page), page.keyboard

    saved = []

    def saved_by(send):
        shown = heading.inner_text().removeprefix("Report ")
        send()
        expect(page.get_by_text(f"Last: {shown},")).to_be_visible()
        expect(page.locator(".form")).not_to_have_attribute("aria-busy", "true")
        saved.append(shown)
        return review.log_table().set_index("report_id").loc[shown]

    def type_through(texts):
        for text in texts:
            keyboard.type(text)
            keyboard.press("Tab")
        keyboard.press("Enter")

    def tab_to_the_button():
        type_through([""] * (len(study.tasks) - study.tasks.index("histology") + 1))

    accept = page.get_by_role("button", name="Ctrl+Enter")
    for send in (accept.click, lambda: keyboard.press("Control+Enter"), tab_to_the_button):
        type_code(page, "Subsite", "C18.7", "C18.7")
        type_code(page, "Laterality", "0", "0")
        field(page, "Histology").click()
        keyboard.type("8481")
        assert saved_by(send)["histology"] == "8481"

    # From the first field to the button without a pause, by code and by name.
    typed = {"site": "prost", "subsite": "c619", "histology": "8480/2", "laterality": "not p", "grade": "G II"}
    expect(page.locator(".form input:focus")).to_be_visible()
    field(page, "Site").focus()
    entry = saved_by(lambda: type_through([*(typed.get(task, "") for task in study.tasks), "a note"]))
    assert entry[[*typed, "behavior", "entry_note"]].tolist() == ["C61", "C61.9", "8480", "0", "2", "2", "a note"]

    # A code that can't be read stops the save and stays on screen, also over a change of tab.
    type_code(page, "Subsite", "C18.7", "C18.7")
    field(page, "Histology").fill("848")
    keyboard.press("Control+Enter")
    expect(page.get_by_text("Not saved. '848' is not a histology code.")).to_be_visible()
    page.get_by_role("tab", name="Accuracy").click()
    expect(page.get_by_text("No report has been drawn")).to_be_visible()
    page.get_by_role("tab", name="Review").click()
    expect(field(page, "Histology")).to_have_value("848")
    assert review.counts("status")["reviewed"] == 4

    keyboard.press("Alt+z")
    expect(page.get_by_role("textbox", name="Note")).to_have_value("a note")
    page.get_by_placeholder("Report, patient or tumor id").fill(saved[0])
    keyboard.press("Enter")
    expect(heading).to_have_text(f"Report {saved[0]}")


def test_the_desk_works_by_keyboard_on_a_small_screen(dashboard, page, study_copy, held_reports):
    take_in_files(StudyFolder(study_copy), [held_reports])
    review, keyboard = Review(StudyFolder(study_copy)), page.keyboard
    cursor = page.locator(".form input:focus")
    page.set_viewport_size({"width": 1280, "height": 640})
    page.goto(f"{dashboard(study_copy)}/review?reviewer=A")
    expect(cursor).to_be_visible()
    first = first_report(page).inner_text().removeprefix("Report ")
    other = next(one.shown.report_id for one in review.tumors(review.listed("queue")) if one.shown.report_id != first)

    # Ctrl+Enter in the Find box decides nothing.
    keyboard.press("Alt+i")
    keyboard.type(other)
    keyboard.press("Control+Enter")
    expect(first_report(page)).to_have_text(f"Report {other}")
    assert review.log_table().empty

    # A digit takes a suggestion, unless it begins a code.
    second = review.suggestions(review.find(other)[0])["site"][1][0]
    expect(cursor).to_be_visible()
    field(page, "Site").focus()
    keyboard.press("2")
    expect(field(page, "Site")).to_have_value(second)
    keyboard.press("Tab")
    keyboard.type("18.7")
    keyboard.press("Tab")
    keyboard.type("8499/3")
    keyboard.press("Tab")
    keyboard.type("0")

    # A merge keeps what was typed.
    keyboard.press("Alt+x")
    merge_with = page.get_by_placeholder("Its report or patient id")
    expect(merge_with).to_be_visible()
    for _ in range(3):
        if not merge_with.evaluate("input => input === document.activeElement"):
            keyboard.press("Tab")
    keyboard.type(first)
    keyboard.press("Enter")
    expect(page.get_by_role("button", name="Merge with")).to_be_visible()
    keyboard.press("Tab")
    keyboard.press("Enter")
    expect(page.get_by_text("Last: merged")).to_be_visible()
    expect(page.get_by_role("dialog")).to_have_count(0)
    expect(field(page, "Histology")).to_have_value("8499")

    # The keys work at once after a look at another tab, and the next tumor's fields are in view.
    for tab in ("Log", "Review"):
        page.get_by_role("tab", name=tab, exact=True).click()
        expect(page.locator(".form")).to_have_count(int(tab == "Review"))
    keyboard.press("Control+Enter")
    expect(page.get_by_text("Histology 8499 is not in the list")).to_be_visible()
    page.get_by_role("link", name="Next:").scroll_into_view_if_needed()
    decide(page, "Alt+y")
    expect(cursor).to_be_visible()
    expect(field(page, "Site")).to_be_in_viewport()
    expect(field(page, "Grade")).to_be_in_viewport()
    assert review.log_table().loc[0, ["site", "subsite", "histology"]].tolist() == ["C18", "C18.7", "8499"]
