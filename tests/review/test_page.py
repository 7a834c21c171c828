"""The review page without a browser."""

import json
from pathlib import Path
from uuid import uuid4

import pytest
from streamlit.testing.v1 import AppTest

from dac_core.dashboard.common.pieces import plain
from dac_core.workflows.review import Review, make_queue, queues_of

APP = Path(__file__).parents[2] / "app.py"


@pytest.fixture
def open_page(study, monkeypatch, app_around_pages):
    monkeypatch.setenv("DAC_STUDY", str(study.path))

    def open_page(**choices):
        app = AppTest.from_file(APP, default_timeout=120)
        app.query_params["show"] = "Review"
        app.switch_page("pages/explain.py").run()
        app.session_state["selection"] = {"reviewer": "A", **choices}
        return run(app.switch_page("pages/review.py"))

    return open_page


def run(thing):
    app = thing.run()
    assert not app.exception
    return app


def press(app, label):
    return run(next(button for button in app.button if button.label == label).click())


def go_to(app, review, row):
    return run(app.text_input("review-find").set_value(review.worklist.report_id(row)))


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


def test_a_queue_follows_the_saved_policy_and_not_the_sliders(study, open_page):
    app = open_page(score="margin", **{"at-site": "-15"})
    assert "uncertified" in " ".join(badge.value for badge in app.sidebar.markdown)
    press(app, "Make the queue")
    review = Review(study, *queues_of(study, "training"))
    assert (
        sum(item.kind == "held" for item in review.worklist.items.values())
        == (~review.worklist.decisions.auto_coded).sum()
    )
    assert review.queue.policy == "signed"


def test_a_blind_report_has_empty_fields_and_no_word_from_the_model(review, rows, open_page):
    app = go_to(open_page(), review, rows("held")[0])
    assert "Held because" in words(app)
    assert all(field["suggestions"] for field in form(app)["fields"])
    for row in (rows("audit")[0], rows("held", blind=True)[0]):
        go_to(app, review, row)
        assert ("Blind" in words(app), "Held" in words(app), len(app.main.get("button_group"))) == (True, False, 0)
        assert form(app)["codes"] == {}
        assert not any(field["suggestions"] or field["unsure"] for field in form(app)["fields"])
    assert "missing for" in form(send(app))["problem"]
    assert review.log_table().empty


def test_a_decision_made_meanwhile_is_kept_and_the_conflict_can_be_settled(review, rows, open_page):
    row = rows("held")[0]
    app = go_to(open_page(), review, row)
    review.record(row, "B", "coded", {"site": "C69", "histology": "8720"})
    assert "Another reviewer decided it differently" in words(send(app))

    app = open_page(show="Conflicts", reviewer="C")
    assert "disagree on site and histology" in app.warning[0].value
    send(app, **dict(form(app)["presets"])["Use B's codes"])
    assert "No two decisions disagree" in words(app)
    assert review.log_table().query("stands")[["reviewer", "site"]].to_numpy().tolist() == [["C", "C69"]]


def test_undo_returns_to_the_report_with_its_codes_and_its_note(review, rows, open_page):
    row = rows("held")[0]
    app = send(go_to(open_page(), review, row), site="", subsite="c692", note="see the addendum")
    press(app, "Undo")
    assert app.subheader[0].value == f"Report {plain(review.worklist.report_id(row))}"
    assert (form(app)["codes"]["site"], form(app)["note"]) == ("C69", "see the addendum")
    assert review.log_table()["action"].tolist() == ["undo", "corrected"]


def test_a_key_pressed_twice_decides_one_report(review, open_page):
    app = open_page()
    token = form(app)["token"]
    send(send(app, "not reportable"), "not reportable", token=token)
    assert len(review.log_table()) == 1


def test_the_last_decision_is_forgotten_with_its_queue(study, review, open_page):
    app = send(open_page(), "not reportable")
    assert "Last: " in words(app)
    make_queue(study, "training")
    assert "Last: " not in words(run(app))


def test_a_decision_is_saved_though_someone_has_made_a_new_queue_meanwhile(study, review, open_page):
    app = open_page()
    make_queue(study, "training")
    send(app, "not reportable")
    assert review.log_table()["action"].tolist() == ["not reportable"]


@pytest.mark.parametrize("typed", [150, -1])
def test_an_audit_share_that_cannot_be_is_refused_and_not_replaced(study, open_page, typed):
    app = open_page()
    app.main.number_input[0].set_value(typed)
    assert "100" in press(app, "Make the queue").error[0].value
    assert queues_of(study, "training") == []


@pytest.mark.parametrize(
    ("tab", "expected"),
    [
        ("Likely label errors", "is given as"),
        ("Set aside", "ask the lab"),
        ("Accuracy", "**0 of 1** audit reports"),
        ("Worksheets", "Hand some to a registrar"),
    ],
)
def test_each_tab_gives_its_answer(review, rows, open_page, tab, expected):
    review.record(rows("audit")[0], "B", "not reportable")
    review.record(rows("audit")[1], "B", "needs records", note="ask the lab")
    assert expected in words(open_page(show=tab))
