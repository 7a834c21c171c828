"""The review page without a browser."""

from pathlib import Path

import pytest
from streamlit.testing.v1 import AppTest

from dac_core.dashboard.common.pieces import plain
from dac_core.review.export import log_table
from dac_core.review.queues import queues_of
from dac_core.review.review import Review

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
    return run(app.text_input("review-find").set_value(review.key(row)))


def picker(app, title):
    return next(box for box in app.selectbox if title in box.label)


def words(app):
    return " ".join(element.value for element in (*app.main.markdown, *app.main.caption))


def test_a_queue_follows_the_saved_policy_and_not_the_sliders(study, open_page):
    app = open_page(score="margin", **{"at-site": "-15"})
    assert "uncertified" in " ".join(badge.value for badge in app.sidebar.markdown)
    press(app, "Make the queue")
    review = Review(study, *queues_of(study, "training"))
    assert sum(item.kind == "held" for item in review.items.values()) == (~review.decisions.auto_coded).sum()
    assert review.policy.name == "signed"


def test_a_blind_report_has_empty_pickers_and_no_word_from_the_model(review, rows, open_page):
    app = go_to(open_page(), review, rows("held")[0])
    assert "Held because" in words(app)
    assert len(app.main.get("button_group")) == len(review.study.tasks) + 1
    for row in (rows("audit")[0], rows("held", blind=True)[0]):
        go_to(app, review, row)
        assert ("Blind" in words(app), "Held" in words(app), len(app.main.get("button_group"))) == (True, False, 0)
        assert [box.value for box in app.main.selectbox if box.label.startswith("**")] == [None] * 6
    assert "missing for" in press(app, "Save codes").error[0].value
    assert log_table(review).empty


def test_a_decision_made_meanwhile_is_kept_and_the_conflict_can_be_settled(review, rows, open_page):
    row = rows("held")[0]
    app = go_to(open_page(), review, row)
    review.record(row, "B", "coded", {"site": "C69", "histology": "8720"})
    assert "Another reviewer decided it differently" in words(press(app, "Accept"))

    app = open_page(show="Conflicts", reviewer="C")
    assert "disagree on site and histology" in app.warning[0].value
    press(press(app, "Use these codes"), "Save codes")
    assert "No two decisions disagree" in words(app)
    assert log_table(review).query("stands")[["reviewer", "site"]].to_numpy().tolist() == [["C", "C69"]]


def test_undo_returns_to_the_report_with_the_codes_that_were_chosen(review, rows, open_page):
    row = rows("held")[0]
    app = go_to(open_page(), review, row)
    run(picker(app, "Subsite").select(review.study.names.label("subsite", "C69.2")))
    press(press(app, "Save codes"), "Undo")
    assert (app.subheader[0].value, picker(app, "Site").value[:3]) == (f"Report {plain(review.key(row))}", "C69")
    assert log_table(review)["action"].tolist() == ["undo", "corrected"]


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
