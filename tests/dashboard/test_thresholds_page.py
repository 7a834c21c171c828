import json
import re

import pandas as pd
import pytest
from lxml import html
from streamlit.testing.v1 import AppTest

from dac_core import open_study, read_reports
from dac_core.dashboard.common import shell
from dac_core.locations import APP_ROOT
from dac_core.store.study import StudyFolder
from dac_core.triage.certification import Goal
from dac_core.views.guarantee import mix_caveat
from dac_core.workflows.batches import add_batch
from dac_core.workflows.certify import certify_study

TABS = ("Explore", "Certify", "Where it fails", "Drift")


@pytest.fixture
def open_page(monkeypatch, study_copy, app_around_pages):
    monkeypatch.setenv("DAC_STUDY", str(study_copy))

    def opened(page="thresholds", **choices):
        app = AppTest.from_file(str(APP_ROOT / "app.py"), default_timeout=60)
        app.session_state["selection"] = {name.replace("_", "-"): value for name, value in choices.items()}
        app.switch_page(f"pages/{page}.py").run()
        assert not app.exception
        assert not app.error
        return app

    return opened


@pytest.fixture
def add(study_copy, demo_read, tmp_path):
    def added(columns, count=None):
        reports = demo_read.reports.query("split == 'external'")[:count]
        reports.assign(text=reports["text"] + " Signed out.")[columns].to_csv(tmp_path / "new.csv", index=False)
        return add_batch(StudyFolder(study_copy), read_reports(tmp_path / "new.csv"), title="Lakeside").name

    return added


def said(app):
    return " ".join(element.value for element in (*app.markdown, *app.warning, *app.success)).replace("\\", "")


def click(app, label):
    next(button for button in app.button if button.label == label).click().run()
    assert not app.exception


@pytest.mark.parametrize("tab", TABS)
def test_an_unlabelled_batch_that_drifted_is_flagged_on_every_tab(open_page, add, tab):
    app = open_page(tab=tab, batch=add(["text"]))
    assert "may not carry over" in said(app)
    assert ("has labels for" in said(app)) == (tab in ("Explore", "Where it fails"))


def test_a_drifted_batch_leads_to_a_policy_of_its_own(open_page, add, study_copy):
    batch = add(["text", "site"])
    app = open_page(tab="Drift", batch=batch, accuracy="60")
    click(app, "Recalibrate on these reports")
    app.multiselect(key="choice-certify").set_value(["site"]).run()
    click(app, "Certify")
    click(app, "Certify 60% anyway")
    saved = StudyFolder(study_copy).policies.saved()
    assert (saved.batches, saved.certificate.scope.registry) == ((batch,), "Lakeside")
    assert "reports from Lakeside have site right" in said(app)
    assert "may not carry over" not in said(app)
    assert "can't be compared with themselves" in said(open_page(tab="Drift", batch=batch))


def test_a_slider_for_one_task_leaves_the_certified_policy_as_saved(open_page, study_copy):
    click(open_page(tab="Certify", certify="site", accuracy="85"), "Certify")
    saved = StudyFolder(study_copy).policies.saved()
    assert "At these certified thresholds" in said(open_page())
    assert "At these uncertified thresholds" in said(open_page(at_site="0.999"))
    assert StudyFolder(study_copy).policies.saved() == saved


def test_nonsense_in_the_url_falls_back_to_the_defaults(open_page):
    app = open_page(tab="Certify", accuracy="nan", confidence="sure", certify_for="nowhere", certify_on="lost")
    assert [number.value for number in app.number_input] == [95, 95]


def active(study):
    return StudyFolder(study).policies.active_name()


def test_a_share_typed_as_a_percentage_is_asked_about(open_page, study_copy):
    app = open_page(tab="Certify", certify="site", accuracy="0.85")
    click(app, "Certify")
    assert "allows 99.15% of the automatic codes to be wrong" in said(app)
    assert (active(study_copy), StudyFolder(study_copy).policies.distinct_tries()) == ("model", [])
    click(app, "I meant 85%")
    assert (active(study_copy), "Certified and saved" in said(app)) == ("site-85", True)
    StudyFolder(study_copy).policies.activate("model")
    assert "Certified and saved" not in said(app.run())


def test_settling_for_little_or_returning_to_it_is_asked_about(open_page, add, study_copy):
    few = add(["text", "site"], count=12)
    app = open_page(tab="Certify", certify="site", certify_on=few, certify_for="Lakeside")
    click(app, "Certify")
    click(app, next(button.label for button in app.button if button.label.startswith("Settle for")))
    assert ("Are you sure?" in said(app), active(study_copy)) == (True, "model")
    click(app, next(button.label for button in app.button if button.label.endswith("anyway")))
    weak = active(study_copy)
    app.selectbox(key="active-policy").set_value("model").run()
    app.selectbox(key="active-policy").set_value(weak).run()
    assert (weak != "model", "Are you sure?" in said(app), active(study_copy)) == (True, True, "model")


def test_a_slider_moves_only_its_own_tasks_figures_and_a_stricter_one_codes_no_more(open_page, study_copy):
    def figures(**sliders):
        app = open_page(**sliders)
        (table,) = (part.proto.body for part in app.get("html") if "At these thresholds" in part.proto.body)
        rows = {row[0].text: row.text_content() for row in html.fromstring(table).xpath("//tbody/tr")}
        return int(re.search(r"\((\S+) of", said(app))[1].replace(",", "")), rows

    click(open_page(tab="Certify", certify="site|histology", accuracy="85", certify_score="confidence"), "Certify")
    (before, saved), (after, moved) = figures(), figures(at_histology="0.99")
    assert after < before
    assert [task for task in saved if saved[task] != moved[task]] == ["Histology"]


def test_the_overview_tells_what_predict_codes(open_page, study_copy, demo_read):
    tested = StudyFolder(study_copy).scored(roles=["test"]).reports["report_id"]
    table = open_study(study_copy).predict(demo_read.reports[demo_read.reports["report_id"].isin(tested)])
    headline = f"**{table['auto_coded'].mean():.1%}** of the test reports are coded automatically"
    assert headline in open_page("overview").main.caption[1].value


def test_the_worst_group_is_never_the_small_ones_together(open_page):
    assert re.search(r"lowest on \*\*\d{4} ", said(open_page(tab="Where it fails", by="histology", worst="accuracy")))


def test_switching_the_rules_off_repeats_the_policys_test(open_page, study_copy):
    open_study(study_copy).certify("site", 0.85)
    app = open_page(tab="Diagnosis rules")
    assert "The diagnosis rules are on" in said(app)
    app.radio[0].set_value("off")
    click(app, "Save for this study")
    assert "rules are switched off" in said(app)
    assert any("the test still passes" in part.proto.body for part in open_page(tab="Certify").get("html"))


def test_a_change_holds_though_the_browser_sends_it_with_an_older_address(open_page):
    app = open_page(tab="Certify", accuracy="80")
    app.query_params = {"accuracy": "70"}
    app.number_input(key="choice-confidence").set_value(90).run()
    assert [app.number_input(key=f"choice-{name}").value for name in ("accuracy", "confidence")] == [80, 90]


def test_a_bookmarked_slider_counts_only_under_its_own_policy(open_page, study_copy):
    bookmark = dict(open_page(at_site="0.9").query_params)
    open_study(study_copy).certify("site", 0.85)
    for address in (bookmark, {"at-site": "22"}):
        app = AppTest.from_file(str(APP_ROOT / "app.py"), default_timeout=60)
        app.query_params = address
        assert "At these certified thresholds" in said(app.switch_page("pages/thresholds.py").run())


def test_recalibrating_keeps_the_whole_goal_and_owns_up_to_its_reports(open_page, add, study_copy):
    batch = add(["text", "site"])
    open_study(study_copy).certify("site", 0.81, 0.9)
    app = open_page(tab="Drift", batch=batch)
    click(app, "Recalibrate on these reports")
    click(app, "Certify")
    saved = StudyFolder(study_copy).policies.saved()
    goal = saved.certificate.goal
    assert (goal.tasks, goal.accuracy, goal.confidence, goal.registry) == (("site",), 0.81, 0.9, "Lakeside")
    assert f"{len(saved.certificate.evidence.rows):,} of these reports certified" in said(open_page(batch=batch))
    assert "of these reports certified" not in said(open_page())


def test_each_band_of_the_flow_lists_its_reports(open_page, study_copy):
    open_study(study_copy).certify(["site", "histology"], 0.85)
    overview = open_page("overview")
    assert "have site and histology right" in said(overview)
    [flow] = json.loads(overview.get("plotly_chart")[0].proto.spec)["data"]
    bands = dict(zip(flow["link"]["customdata"], flow["link"]["value"], strict=True))
    out_of = pd.Series(flow["link"]["value"]).groupby(flow["link"]["source"]).sum().tolist()
    assert out_of == [len(StudyFolder(study_copy).scored(roles=["test"])), bands["held"]]
    for went in ("coded", list(bands)[-1]):
        assert f"**{bands[went]:,} report" in said(open_page("reports", went=went))


def test_the_demo_is_certified_once(open_page, study_copy, monkeypatch):
    monkeypatch.setattr(shell, "demo_path", lambda: study_copy)
    assert "have site, histology and behavior right" in said(open_page("overview"))
    assert StudyFolder(study_copy).policies.find().certified
    StudyFolder(study_copy).policies.activate("model")
    open_page("overview")
    assert active(study_copy) == "model"


def test_a_new_study_is_one_click_from_a_policy_and_looking_spends_no_try(open_page, study_copy):
    app, policies = open_page("overview"), StudyFolder(study_copy).policies
    promised = re.search(r"would have (.+) right", said(app))[1]
    assert ("Nothing is certified yet" in said(app), policies.distinct_tries()) == (True, [])
    click(app, next(button.label for button in app.main.button if button.label.startswith("Certify")))
    assert (policies.find().certified, len(policies.distinct_tries())) == (True, 1)
    assert (f"have {promised} right" in said(app), "Nothing is certified" in said(app)) == (True, False)


def test_a_batch_that_certifying_left_out_is_not_called_pooled(study_copy, demo_read, tmp_path):
    demo_read.reports.query("split == 'train'").head(20)[["text", "site"]].to_csv(tmp_path / "old.csv", index=False)
    batch = add_batch(StudyFolder(study_copy), read_reports(tmp_path / "old.csv"), title="Known").name
    assert mix_caveat(certify_study(StudyFolder(study_copy), Goal(("site",), 0.85), batches=[batch]).result) == ""
