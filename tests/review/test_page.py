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
    return run(app.text_input("review-find").set_value(report_id))


def form(app):
    """What the browser is given to draw the coding form."""
    return json.loads(app.get("bidi_component")[0].proto.json)


def send(app, action="coded", *, note="", token=None, **typed):
    """What the browser sends at a click on one of the form's buttons."""
    shown = form(app)
    sent = {"token": token or shown["token"], "action": action, "typed": shown["codes"] | typed, "note": note}
    app.session_state["review-form"] = {"submission": {"id": uuid4().hex, **sent}}
    return run(app)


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
        assert not any(field["suggestions"] or field["unsure"] for field in form(app)["fields"])
    assert "missing for" in form(send(app))["problem"]
    assert review.log_table().empty


def test_a_decision_made_meanwhile_is_kept_and_the_conflict_can_be_settled(review, tumors, open_page):
    shown = tumors("held")[0].shown
    app = go_to(open_page(review.study), shown.report_id)
    review.record(shown, "B", "coded", {"site": "C69", "histology": "8720"})
    assert "Another reviewer decided it differently" in words(send(app))

    app = open_page(review.study, show="Conflicts", reviewer="C")
    assert "disagree on site and histology" in app.warning[0].value
    send(app, **dict(form(app)["presets"])["Use B's codes"])
    assert "No two decisions disagree" in words(app)
    assert review.log_table().query("stands")[["reviewer", "site"]].to_numpy().tolist() == [["C", "C69"]]


def test_undo_returns_to_the_tumor_with_its_codes_and_its_note(review, tumors, open_page):
    tumor = tumors("held")[0]
    app = send(go_to(open_page(review.study), tumor.shown.report_id), site="", subsite="c692", note="see the addendum")
    press(app, "Undo")
    assert app.subheader[0].value.startswith(f"Tumor {plain(tumor.name)} ")
    assert (form(app)["codes"]["site"], form(app)["note"]) == ("C69", "see the addendum")
    assert review.log_table()["action"].tolist() == ["undo", "corrected"]


def test_a_key_pressed_twice_decides_one_tumor(review, open_page):
    app = open_page(review.study)
    token = form(app)["token"]
    send(send(app, "not reportable"), "not reportable", token=token)
    assert len(review.log_table()) == 1


def test_a_tumor_is_split_merged_and_given_a_second_primary_at_the_desk(study, night, exported, text_of, open_page):
    night(("A", "P", text_of("C50 8500")), ("B", "P", text_of("C50 8520")), ("C", "Q", text_of("C50 8500")))
    app = open_page(study)
    assert all(text in words(app) for text in ("disagree on histology", "Report A", "Report B"))
    app.checkbox[1].check()
    assert "The patient also has" in words(press(app, "Split them off"))
    run(next(field for field in app.text_input if "Merge" in field.label).set_value("C"))
    run(next(button for button in app.button if button.label.startswith("Merge with")).click())
    assert sorted(exported("--changed")) == [["A; C", "automatic", "8500"], ["B", "automatic", "8520"]]
    assert form(send(app, "another primary"))["codes"] == {}
    send(app, site="C34", histology="8070")
    assert exported("--changed") == [["A; C", "reviewed", "8500"], ["A; C", "reviewed", "8070"]]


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
    monkeypatch.setattr("dac_core.dashboard.intake.panels.explain_in_background", lambda _: None)
    night({"report_id": "A", "lab": "Lakeside", "text": text_of()})
    (inbox / "B.txt").write_text(text_of("C50 8500"))
    (inbox / "scan.pdf").write_bytes(b"%PDF-1.4")
    app = open_page(study, "intake")
    assert "Waiting for review: **1 tumor**" in words(app)
    app.text_input[-1].set_value(str(inbox))
    assert "1 new" in press(app, "Take in what is new").success[0].value
    assert "scan" in app.warning[0].value
    app.main.selectbox[0].select(2)
    assert "1 report removed" in press(app, "Take it back").success[0].value
    assert app.dataframe[0].value["Remark"][0].startswith("Taken back by A")
    assert exported() == [["A", "open", ""]]
    assert open_page(study, "intake", about="Labs").dataframe[0].value["Lab"].tolist() == ["Lakeside"]
