import json
import re
import shutil

import pytest
from streamlit.testing.v1 import AppTest

from dac_core import open_study, read_reports
from dac_core.dashboard.reasons import focus, reasons_panel
from dac_core.locations import APP_ROOT, EXAMPLE_REPORTS
from dac_core.reasons import advice
from dac_core.reasons.concepts import Concept
from dac_core.reports.coding_rules import parse_rule
from dac_core.store import cache
from dac_core.store.study import StudyFolder
from dac_core.views.flows import UNTESTED
from dac_core.workflows import reasons
from dac_core.workflows.batches import add_batch


@pytest.fixture(scope="module")
def study(explained_study, tmp_path_factory):
    return shutil.copytree(explained_study, tmp_path_factory.mktemp("views") / "study")


@pytest.fixture
def open_page(monkeypatch, study, app_around_pages):
    def opened(page="reasons", at=study, **choices):
        monkeypatch.setenv("DAC_STUDY", str(at))
        app = AppTest.from_file(str(APP_ROOT / "app.py"), default_timeout=120)
        app.session_state["selection"] = dict(choices)
        app.switch_page(f"pages/{page}.py").run()
        assert not app.exception
        assert not app.error
        return app

    return opened


def said(app):
    elements = (*app.markdown, *app.info, *app.caption, *app.subheader)
    return " ".join(element.value for element in elements).replace("\\", "")


@pytest.mark.parametrize(
    ("choices", "sentence"),
    [
        ({}, "What to do:"),
        ({"task": "site"}, "The commonest reasons are"),
        ({"task": "site", "view": "labs"}, "By lab, the share runs from"),
        ({"task": "histology", "view": "disagreements"}, "widest disagreement"),
        ({"task": "grade", "view": "disagreements"}, "doesn't give grade"),
        ({"task": "histology", "view": "label"}, "is coded already"),
        ({"task": "histology", "subject": "wrong"}, "is wrong in"),
        ({"task": "site", "site": "C50", "view": "keywords", "at-site": "15"}, "least confident"),
    ],
)
def test_each_view_says_its_answer(open_page, choices, sentence):
    assert sentence in said(open_page(**choices))


def test_a_reason_lists_exactly_its_reports_also_from_a_bookmark(open_page):
    app = open_page(task="site", site="C34")
    count = int(re.search(r"Metastasis: (\d+)", said(app))[1])
    assert f"{count} reports** found" in said(app.button("list-metastasis").click().run())
    bookmarked = said(open_page("reports", task="site", site="C34", outcome="abstained", reason="metastasis"))
    assert f"{count} reports** found" in bookmarked


def test_uncoded_reports_get_reasons_by_the_models_site_and_a_list_to_label(open_page, study, tmp_path):
    copy = shutil.copytree(study, tmp_path / "study")
    rows = "\n".join(
        f"R{number},Left eye enucleation with retinoblastoma of {number} cm. The margins of the specimen are free"
        for number in range(3)
    )
    (tmp_path / "new.csv").write_text(f"report_id,text\n{rows}", encoding="utf-8")
    batch = add_batch(StudyFolder(copy), read_reports(tmp_path / "new.csv"), title="New").name
    app = open_page(at=copy, batch=batch, task="histology", view="label")
    assert "9510 Retinoblastoma" in said(app)
    assert app.dataframe[0].value["Report"].tolist() == ["R0", "R1", "R2"]


def test_a_large_view_counts_a_random_part_and_says_so(open_page, study, tmp_path, monkeypatch):
    monkeypatch.setattr(reasons, "MOST_TESTED_FOR_A_VIEW", 20)
    copy = shutil.copytree(study, tmp_path / "study", ignore=shutil.ignore_patterns("trials-*"))
    assert "counted in a random 20 of the" in said(open_page(at=copy, task="site"))


def test_an_added_keyword_keeps_no_other_sites_word(open_page):
    app = open_page(task="site", site="C34", view="keywords")
    box = app.text_input("choice-keywords")
    app = box.set_value(f"{box.value} necro").run().switch_page("pages/reasons.py")
    app = app.selectbox("choice-site").set_value("C50").run()
    first, *_, last = app.text_input("choice-keywords").value.split()
    assert (first, last, "lung" in app.text_input("choice-keywords").value) == ("breast", "necro", False)


def test_a_report_is_found_by_its_id_whatever_the_filters_and_the_id_stays_out_of_the_address(open_page, study):
    report_id = StudyFolder(study).explorable().reports["report_id"].iloc[-1]
    app = open_page("reports", site="C50", words="zzz", id=f" {report_id.lower()} ")
    assert app.header[0].value.replace("\\", "") == f"Report {report_id}"
    assert report_id.lower() not in str(app.query_params).lower()


def test_searched_words_stay_out_of_the_address(open_page):
    app = open_page("reports", site="C50", words="metast", bar="abstained for metast", keywords="metast")
    assert app.text_input("choice-words").value == "metast"
    assert ("C50" in str(app.query_params), "metast" in str(app.query_params)) == (True, False)


def test_the_list_is_sorted_whole(open_page, study):
    shown = open_page("reports", task="site", **{"report-order": "Confidence"}).dataframe[0].value["Confidence"]
    assert shown.tolist() == StudyFolder(study).explorable().scores.confidence["site"].nsmallest(50).tolist()


def test_a_named_reason_shows_among_the_others(open_page, study, tmp_path):
    copy = StudyFolder(shutil.copytree(study, tmp_path / "study"))
    copy.concepts.save([Concept("Short", shorter_than=60)], edited_from=())
    assert "Short: " in said(open_page(at=copy.path, task="histology"))


def tiles(app):
    """The treemap's reports, by site and reason."""
    [tree] = json.loads(app.get("plotly_chart")[0].proto.spec)["data"]
    return {tuple(pick): count for pick, count in zip(tree["customdata"], tree["values"], strict=True) if pick[1]}


def test_the_treemap_holds_every_held_report_once_and_a_tile_lists_its_own(open_page):
    app = open_page(task="site")
    counts = tiles(app)
    assert f"**{sum(counts.values()):,} of" in said(app)
    listed = open_page("reports", task="site", site="C50", outcome="abstained", reason="metastasis")
    assert f"**{counts['C50', 'metastasis']} reports** found" in said(listed)


@pytest.mark.parametrize("can_keep", [True, False])
def test_the_page_is_drawn_before_any_report_is_tested_and_fills_in(open_page, study, tmp_path, monkeypatch, can_keep):
    copy = shutil.copytree(study, tmp_path / "study", ignore=shutil.ignore_patterns("trials-*"))
    whole, drawn, draw = tiles(open_page(task="behavior")), [], reasons_panel.reasons_treemap
    monkeypatch.setattr(focus, "_FIRST_PORTION", sum(whole.values()) // 2)
    monkeypatch.setattr(reasons_panel, "reasons_treemap", lambda *given: drawn.append(given[0]) or draw(*given))
    if not can_keep:
        monkeypatch.setattr(cache, "write_table", lambda *_: None)
    assert tiles(open_page(at=copy, task="behavior")) == whole
    untested = [(reasons == UNTESTED).sum() for reasons in drawn]
    assert (untested[0], untested[-1], len(untested) > 2) == (sum(whole.values()), 0, True)


def test_a_benign_report_is_set_aside_and_nothing_else(open_page):
    app = open_page("explain")
    app.text_area("pasted").set_value("Left breast, core biopsy: Fibroadenoma. Negative for malignancy.").run()
    shown = said(app) + " ".join(part.proto.body for part in app.get("html"))
    assert ("Set aside as not" in shown, "Held for" in shown, "Malignant" in shown) == (True, False, False)


def test_the_panel_names_its_report_among_several_uploads(open_page):
    app = open_page("explain", source="upload")
    files = [(path.name, path.read_bytes(), "text/plain") for path in sorted(EXAMPLE_REPORTS.glob("*.txt"))[:2]]
    app.file_uploader("uploader").set_value(files).run()
    next(button for button in app.button if button.label == "Next").click().run()
    assert app.header[0].value.replace("\\", "") == f"Report {app.dataframe[0].value['Report'].iloc[1]}"


def test_a_click_on_advice_adds_its_rule_and_shows_the_forecast_beside_the_result(open_page, study_copy, monkeypatch):
    rule = parse_rule("C50:8520=8500")
    wording = ("C50", "8520")
    monkeypatch.setattr(reasons, "propose_rules", lambda before: {rule: wording} if before.codes(wording) else {})
    monkeypatch.setattr(advice, "_LEAST_GAIN", -1)
    open_study(study_copy).certify(["site", "histology"], 0.85)
    app = open_page(at=study_copy, task="histology", view="disagreements")
    [button] = [one for one in app.button if one.label == "Do it" and str(rule) in one.key]
    assert not button.click().run().exception
    result = app.success[0].value.replace("\\", "")
    assert re.search(r"Added the rule C50.*8520=8500.*It codes \d+% .* The forecast was \d+%", result)
    assert StudyFolder(study_copy).policies.saved().certificate.rules == (rule,)
    assert "Rule in force" in said(app)
    assert str(rule) in open_page(at=study_copy).get("plotly_chart")[0].proto.spec
