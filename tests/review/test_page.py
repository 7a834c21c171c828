"""The review and intake pages without a browser."""

import json
import shutil
from pathlib import Path
from uuid import uuid4

import pytest
from streamlit.testing.v1 import AppTest

from dac_core.dashboard.common.pieces import plain
from dac_core.reports.files import as_upload
from dac_core.store.study import StudyFolder
from dac_core.triage.outcomes import triage
from dac_core.workflows.batches import add_batch
from dac_core.workflows.read import read_reports
from dac_core.workflows.review import Review

APP = Path(__file__).parents[2] / "app.py"


@pytest.fixture
def open_page(monkeypatch, app_around_pages):
    def open_page(study, page="review", **choices):
        monkeypatch.setenv("DAC_STUDY", str(study.path))
        app = AppTest.from_file(APP, default_timeout=120)
        app.query_params["show"] = "Review"
        app.switch_page("pages/explain.py").run()
        app.session_state["selection"] = {"reviewer": "A", **choices}
        return run(app.switch_page(f"pages/{page}.py"))

    return open_page


@pytest.fixture
def added(study, pool):
    return add_batch(study, read_reports(as_upload(pool[["report_id", "text"]].head(30))), title="New").name


def run(thing):
    app = thing.run()
    assert not app.exception
    return app


def press(app, label):
    return run(next(button for button in app.button if button.label == label).click())


def go_to(app, report_id):
    app.text_input("review-find").set_value(report_id)
    return run(next(button for button in app.button if button.label.startswith("Find")).click())


def form(app):
    """What the browser is given to draw the coding form."""
    return json.loads(app.get("bidi_component")[-1].proto.json)


def submission(app, action="coded", *, note="", confirmed=False, **typed):
    """What the browser sends at a click on one of the form's buttons."""
    shown = form(app)
    sent = {"action": action, "typed": shown["codes"] | typed, "note": note, "confirmed": confirmed}
    return {"id": uuid4().hex, "screen": shown["screen"], **sent}


def deliver(app, sent):
    app.session_state["review-mailbox"] = {"submission": sent}
    return run(app)


def send(app, *action, **contents):
    return deliver(app, submission(app, *action, **contents))


def field(app, task):
    return next(one for one in form(app)["fields"] if one["task"] == task)


def row_on(app):
    return form(app)["screen"]["shown"]["rows"][0]


def words(app):
    return " ".join(element.value for element in (*app.main.markdown, *app.main.caption, *app.main.info))


def test_a_queue_follows_the_saved_policy_and_not_the_sliders(study, added, open_page):
    app = open_page(study, batch=added, score="margin", **{"at-site": "-15"})
    assert "uncertified" in " ".join(badge.value for badge in app.sidebar.markdown)
    press(app, "Make the queue")
    review = Review(StudyFolder(study.path))
    reports = [report for tumor in review.tumors(review.listed("queue")) for report in tumor.reports]
    automatic = triage(review.study.scored(added), study.policies.find()).auto_coded
    assert sorted(report.row for report in reports if report.held) == automatic.index[~automatic].tolist()


def test_likely_label_errors_of_the_held_out_reports_need_no_queue(study, open_page):
    triaged = triage(study.explorable(), study.policies.find())
    scored = triaged.scored
    doubted = scored.labelled & ~scored.correct & triaged.answering & (scored.scores.confidence >= 0.9)
    app = open_page(study, show="Likely label errors")
    assert f"**{doubted.any(axis=1).sum():,} held-out reports**" in words(app)
    assert set(app.dataframe[0].value["Report"]) <= set(scored.reports["report_id"][doubted.any(axis=1)])


def test_a_blind_tumor_has_empty_fields_and_no_word_from_the_model(review, tumors, open_page):
    app = go_to(open_page(review.study), tumors("held")[0].shown.report_id)
    assert "Held because" in words(app)
    assert all(field["suggestions"] for field in form(app)["fields"])
    for tumor in (tumors("audit")[0], tumors("decoy")[0]):
        go_to(app, tumor.shown.report_id)
        assert ("Blind" in words(app), "Held" in words(app), len(app.main.selectbox)) == (True, False, 0)
        assert (form(app)["codes"], form(app)["presets"]) == ({}, [])
        assert not any(field["suggestions"] or field["remark"] not in ("", "optional") for field in form(app)["fields"])
    assert "missing for" in form(send(app))["problem"]
    assert review.log_table().empty


def test_a_decision_made_meanwhile_is_kept_and_the_conflict_can_be_settled(review, tumors, open_page):
    shown = tumors("held")[0].shown
    app = go_to(open_page(review.study), shown.report_id)
    review.record(shown, "B", "coded", {"site": "C69", "histology": "8720", "behavior": "3"})
    codes = {"site": "C44", "subsite": "", "histology": "8720", "laterality": "2", "behavior": "", "grade": ""}
    assert "Another reviewer decided it differently" in words(send(app, **codes))

    app = open_page(review.study, show="Conflicts", reviewer="C")
    assert "disagree on site." in app.warning[0].value
    assert form(app)["codes"] == {"histology": "8720", "behavior": "3", "laterality": "2"}
    assert (field(app, "site")["suggestions"], field(app, "site")["inQuestion"]) == ([["C69", "B"], ["C44", "A"]], True)
    send(app, **dict(form(app)["presets"])["Use B's codes"])
    assert "No two decisions disagree" in words(app)
    assert review.log_table().query("stands")[["reviewer", "site"]].to_numpy().tolist() == [["C", "C69"]]


def test_undo_returns_to_the_tumor_with_its_codes_and_its_note(review, tumors, open_page):
    tumor = tumors("held")[0]
    app = send(
        go_to(open_page(review.study), tumor.shown.report_id),
        site="",
        subsite="c692",
        laterality="1",
        note="see the addendum",
    )
    press(app, "Undo")
    assert app.subheader[0].value.startswith(f"Tumor {plain(tumor.name)} ")
    assert (form(app)["codes"]["site"], form(app)["note"]) == ("C69", "see the addendum")
    assert review.log_table()["action"].tolist() == ["undo", "corrected"]


def test_a_submission_is_saved_once_whichever_session_gets_it(review, tumors, open_page):
    tumor = tumors("held")[3]
    sent = submission(go_to(open_page(review.study), tumor.shown.report_id), site="", subsite="C18.7", laterality="0")
    for _ in range(2):
        deliver(deliver(open_page(review.study, reviewer=""), sent), sent)
    entries = review.log_table()[["report_id", "reviewer", "subsite"]].to_numpy().tolist()
    assert entries == [[tumor.shown.report_id, "A", "C18.7"]]


def test_a_submission_that_a_new_session_refuses_comes_back_with_its_tumor_and_typing(review, tumors, open_page):
    tumor = tumors("held")[3]
    sent = submission(go_to(open_page(review.study), tumor.shown.report_id), histology="848", note="ask")
    shown = form(deliver(open_page(review.study), sent))
    assert (shown["screen"], shown["typed"], shown["note"]) == (sent["screen"], sent["typed"], "ask")
    assert shown["problem"] == "Not saved. '848' is not a histology code."


def test_a_submission_never_reaches_another_study(review, study, night, text_of, open_page):
    night(("A", "P", text_of()))
    sent = submission(open_page(review.study), "not reportable")
    assert "is of another study" in words(deliver(open_page(study), sent))
    assert Review(study).log_table().empty


def test_an_unlisted_histology_is_saved_only_once_it_is_confirmed(review, open_page):
    codes = {"site": "C50", "subsite": "C50.9", "histology": "8499/3", "behavior": "", "laterality": "1"}
    app = send(open_page(review.study), **codes)
    assert ("8499 is not in the list" in form(app)["problem"], form(app)["unconfirmed"]) == (True, "coded")
    send(app, confirmed=True, **codes | {"laterality": "0"})
    assert ("can't be right for C50.9" in form(app)["problem"], form(app)["unconfirmed"]) == (True, "")
    assert review.log_table().empty
    send(app, confirmed=True, **codes)
    assert review.log_table()["histology"].tolist() == ["8499"]


def test_a_tumor_stays_with_its_reviewer_over_other_lists_an_undo_and_a_new_session(review, tumors, open_page):
    disputed = tumors("held")[-1].shown
    review.record(disputed, "X", "not reportable")
    review.record(disputed, "Y", "needs records")
    app = open_page(review.study)
    first, second = row_on(app), row_on(send(app, "not reportable"))
    for tab in ("Conflicts", "Review"):
        app.session_state["selection"]["show"] = tab
        run(app)
    assert row_on(press(app, "Undo")) == first
    assert review.take_next("B", "queue").reports[0].row not in (first, second)
    assert form(open_page(review.study))["screen"] == form(app)["screen"]
    assert row_on(send(app, "not reportable")) == second
    assert "also open with a" in words(go_to(open_page(review.study, reviewer="B"), review.tumor_of(second).name))


@pytest.mark.parametrize(("patient", "status"), [("P", "cancelled"), ("Q", "corrected")])
def test_a_tumor_whose_report_is_gone_is_withdrawn_by_default(
    study, night, exported, text_of, open_page, patient, status
):
    report = {"report_id": "A", "patient_id": "P", "text": text_of("C50 8500"), "report_status": "final"}
    night(report)
    send(go_to(open_page(study), "A"), laterality="1")
    night(report | {"patient_id": patient, "report_status": status, "text": f"{report['text']} Checked."})
    app = open_page(study)
    assert (form(app)["actions"][0][1:], form(app)["codes"]) == (["withdrawn", "Ctrl+Enter"], {})
    assert sum("dac-report" in piece.proto.body for piece in app.main.get("html")) == 2
    assert ("of patient Q" in words(app)) == (patient == "Q")
    send(app, "withdrawn")
    records = exported(columns=("patient_id", "review_status"))
    assert [one for one in records if one[1] != "withdrawn"] == [["Q", "automatic"]] * (patient == "Q")


def test_a_short_list_is_offered_or_filled_in_but_never_on_a_blind_tumor(review, tumors, open_page, monkeypatch):
    lists = {"site": ["C73"], "histology": ["8260", "8340"]}
    monkeypatch.setattr("dac_core.workflows.review.shortlists", lambda _, task: [lists.get(task, [])])
    app = go_to(open_page(review.study), tumors("held")[0].shown.report_id)
    assert form(app)["codes"]["site"] == "C73"
    assert [code for code, _ in field(app, "histology")["suggestions"][:2]] == ["8260", "8340"]
    assert [one["task"] for one in form(app)["fields"] if one["inQuestion"]] == ["histology"]
    go_to(app, tumors("decoy")[0].shown.report_id)
    assert (form(app)["codes"], field(app, "histology")["suggestions"]) == ({}, [])


def test_the_cards_show_each_reports_side_and_a_tumor_can_be_given_a_second_primary(study, night, exported, open_page):
    text = "FINAL DIAGNOSIS: {} breast, lumpectomy: invasive ductal carcinoma."
    night(("A", "P", text.format("Left")), ("B", "P", text.format("Right")))
    app = open_page(study)
    assert all(said in words(app) for said in ("Report A", "Report B", "laterality 2 Left", "laterality 1 Right"))
    assert "laterality" not in form(app)["codes"]
    breast = {"site": "C50", "subsite": "C50.9", "histology": "8500"}
    assert form(send(app, "another primary", **breast, laterality="2"))["codes"] == {}
    send(app, **breast, laterality="1")
    assert exported(columns=("report_ids", "laterality")) == [["A; B", "2"], ["A; B", "1"]]


@pytest.mark.parametrize("typed", [150, -1])
def test_an_audit_share_that_cannot_be_is_refused_and_not_replaced(study, added, open_page, typed):
    app = open_page(study, batch=added)
    app.main.number_input[0].set_value(typed)
    assert "100" in press(app, "Make the queue").error[0].value
    assert not Review(study).counts()


def test_each_tab_gives_its_answer(review, tumors, open_page):
    review.record(tumors("audit")[0].shown, "B", "not reportable")
    review.record(tumors("audit")[1].shown, "B", "needs records", note="ask the lab")
    expected = {
        "Likely label errors": "is given as",
        "Set aside": "ask the lab",
        "Accuracy": "**0 of 1** audit reports",
        "Worksheets": "Hand some to a registrar",
        "Log": "Every decision",
        "Export": "Finished: ",
    }
    app = open_page(review.study)
    for tab, said in expected.items():
        app.session_state["selection"]["show"] = tab
        assert said in words(run(app))
    assert "Export 1 has" in press(app, "Make an export").success[0].value


def test_a_study_of_format_1_shows_its_queue(open_page, tmp_path):
    path = shutil.copytree(Path(__file__).parents[1] / "store" / "formats" / "1", tmp_path / "study")
    app = open_page(StudyFolder(path), show="Log", reviewer="")
    assert "Reviewer A" in app.dataframe[0].value["reviewer"].tolist()
    assert open_page(StudyFolder(path), "intake").dataframe[0].value["New"].tolist() == [5]


def test_the_intake_page_takes_in_warns_and_takes_back(study, night, inbox, exported, text_of, open_page, monkeypatch):
    monkeypatch.setattr("dac_core.dashboard.intake.explain_in_background", lambda _: None)
    night({"report_id": "A", "lab": "Lakeside", "text": text_of()})
    (inbox / "B.txt").write_text(text_of("C50 8500"))
    (inbox / "scan.pdf").write_bytes(b"%PDF-1.4")
    app = open_page(study, "intake")
    assert "Waiting for review: **1 tumor**" in words(app)
    app.text_input[-1].set_value(str(inbox))
    assert "1 new" in press(app, "Take in what is new").warning[0].value
    assert ("scan" in app.warning[1].value, len(app.success)) == (True, 0)
    assert app.main.selectbox[0].options[0].endswith("removes 1 report")
    app.main.selectbox[0].select(2)
    assert "1 report removed" in press(app, "Take it back").success[0].value
    assert app.dataframe[0].value["Remark"][0].startswith("Taken back by A")
    assert exported() == [["A", "open", ""]]
    assert open_page(study, "intake", about="Labs").dataframe[0].value["Lab"].tolist() == ["Lakeside"]
