import io
import shutil

import pandas as pd
import pytest
from scipy.special import expit

import dac_core
from dac_core.errors import StudyError
from dac_core.locations import APP_ROOT, EXAMPLE_REPORTS
from dac_core.reasons.causes import catalogue
from dac_core.reasons.causes.shares import reason_shares, reasons_by
from dac_core.reasons.concepts import Concept
from dac_core.store.study import StudyFolder
from dac_core.triage.outcomes import triage
from dac_core.triage.policy import Policy
from dac_core.views.reasons import evidence_html
from dac_core.workflows.predict import score_new
from dac_core.workflows.reasons import ReasonFinder, TrialRunner, rows_needing_reasons
from data_samples.generator import causes

BREAST = (EXAMPLE_REPORTS / "breast.txt").read_text(encoding="utf-8")
REASON_OF_CAUSE = {
    causes.METASTASIS: "metastasis",
    causes.LYMPH_NODE: "lymph-node",
    causes.SEVERAL_SITES: "several-tumors",
}


@pytest.fixture(scope="module")
def study(trained_study, tmp_path_factory):
    return StudyFolder(shutil.copytree(trained_study, tmp_path_factory.mktemp("reasons") / "study"))


@pytest.fixture(scope="module")
def finder(study):
    return ReasonFinder(study)


@pytest.fixture(scope="module")
def own(study):
    return triage(study.explorable(), Policy.own(study.tasks))


def stored_reasons(finder, triaged, task, subject="abstained"):
    wanted = {task: rows_needing_reasons(triaged, task, subject)}
    return finder.of_stored("training", triaged, wanted, subject)[task]


@pytest.fixture(scope="module")
def site_reasons(finder, own):
    return stored_reasons(finder, own, "site")


def test_reasons_recover_the_cause_planted_in_each_report(site_reasons, own):
    demo = pd.read_csv(APP_ROOT / "data_samples" / "demo_reports.csv.gz", dtype=str).set_index("report_id")
    expected = own.scored.reports["report_id"][own.unsure["site"]].map(demo["planted"]).dropna().map(REASON_OF_CAUSE)
    agrees = site_reasons["reason"][expected.index] == expected
    assert agrees.groupby(expected).mean().min() > 0.85


def test_every_held_report_is_counted_once(site_reasons, own):
    assert own.abstained["site"].index[own.abstained["site"]].isin(site_reasons.index).all()
    assert set(site_reasons["reason"]) <= set(catalogue.REASONS)
    assert reason_shares(site_reasons)["reports"].sum() == len(site_reasons)
    cells = reasons_by(site_reasons, own.scored.true_sites).set_index(["group", "reason"])["reports"]
    lung = own.scored.true_sites[site_reasons.index] == "C34"
    assert cells["C34", "metastasis"] == (lung & (site_reasons["reason"] == "metastasis")).sum() > 0


def test_the_doubt_before_and_after_is_what_the_network_says_of_the_mended_text(study):
    clean = "Left breast, lumpectomy: invasive ductal carcinoma, grade 2. The margins are clear of the tumor."
    misread = clean.replace("breast", "brcast").replace("lumpectomy", "lumpectorny").replace("ductal", "duclal")
    margins = score_new(study, [pd.DataFrame({"text": [misread, clean]})]).scores.margin["site"]
    policy = Policy("sliders", ("site",), thresholds={"site": margins.mean()})
    triaged = triage(score_new(study, [pd.DataFrame({"text": [misread]})]), policy)
    found = ReasonFinder(study).of_texts(pd.Series([misread]), triaged, {"site": pd.Index([0])})["site"].iloc[0]
    assert (found["reason"], found["action"]) == ("damaged-text", "Ask the lab for text, not scans")
    assert [found["doubt_before"], found["doubt_after"]] == pytest.approx(expit(margins).tolist(), rel=1e-3)
    assert found["doubt_after"] < found["doubt_control"]
    assert misread[found["start"] : found["end"]] in ("brcast", "lumpectorny", "duclal")


def test_a_slip_that_changes_nothing_is_not_the_reason(study, finder):
    texts = pd.Series([f"{BREAST} The urcter is not included."])
    triaged = triage(score_new(study, [texts.to_frame("text")]), Policy("s", ("site",), thresholds={"site": -1e3}))
    assert finder.of_texts(texts, triaged, {"site": texts.index})["site"]["reason"][0] == "cautious"


def test_reasons_follow_a_slider_without_running_the_network_again(finder, own, site_reasons, monkeypatch):
    monkeypatch.setattr("dac_core.workflows.reasons.run_trials", None)
    looser = triage(own.scored, Policy("sliders", own.scored.tasks, thresholds={"site": 1.5}))
    moved = stored_reasons(ReasonFinder(finder.study), looser, "site")
    assert 0 < moved["doubt_before"].count() < site_reasons["doubt_before"].count()
    assert moved["doubt_before"].min() > expit(1.5)


def test_reports_tested_a_portion_at_a_time_fare_as_they_do_together(study_copy):
    study = StudyFolder(study_copy)
    rows = study.explorable().reports.sample(60, random_state=0).index.sort_values()
    together = TrialRunner(study).of_stored("training", rows, ())
    runner = TrialRunner(study)
    runner.file("training").unlink()
    portions = [runner.of_stored("training", rows[start : start + 20], ()) for start in (0, 20, 40)]
    assert "unfamiliar-wording" in set(together["reason"])
    pd.testing.assert_frame_equal(pd.concat(portions, ignore_index=True), together)


def test_a_wrong_answer_that_an_edit_puts_right_says_so(finder, own):
    wrong = stored_reasons(
        finder, triage(own.scored, Policy("all", ("grade",), thresholds={"site": 1e9})), "site", "wrong"
    )
    righted = wrong[wrong["evidence"].str.contains("gives the registry's code")]
    assert "several-tumors" in set(righted["reason"])
    assert not own.scored.correct["site"][wrong.index].any()


def test_python_gives_a_row_a_text_and_keeps_nothing_of_them(study):
    opened = dac_core.open_study(study.path)
    two = "A. Breast, biopsy: ductal carcinoma.\nB. Left kidney, biopsy: clear cell renal cell carcinoma. Zyxwood"
    texts = [BREAST, "", two, "Skin of the back, excision: seborrheic keratosis. No malignancy is seen."]
    table = opened.reasons(texts, task="site")
    assert table["reason"].tolist() == ["", "not-stated", "several-tumors", "not-reportable"]
    assert table[["evidence", "action"]].ne("").to_numpy().tolist() == [[False] * 2, *[[True] * 2] * 3]
    assert table.loc[2, "evidence"] == opened.reasons(two)["evidence"][0]
    cached = [pd.read_parquet(file).to_string() for file in study.path.glob("cache/trials-*")]
    assert "zyxwood" not in " ".join(cached).lower()
    with pytest.raises(dac_core.DacError, match="no task"):
        opened.reasons(texts, task="stage")


def test_the_command_lists_the_held_reports_of_the_study_or_of_files(study, site_reasons, dac, tmp_path):
    status, out, said = dac("reasons", study.path, "--task", "site")
    table = pd.read_csv(io.StringIO(out), encoding="utf-8-sig")
    assert (status, table["reason"].tolist()) == (0, site_reasons["reason"].tolist())
    assert f"{len(site_reasons):,} of" in said
    files = [EXAMPLE_REPORTS / "breast.txt", EXAMPLE_REPORTS / "metastasis.txt"]
    assert dac("reasons", study.path, *files, "--out", tmp_path / "why.csv")[0] == 0
    table = pd.read_csv(tmp_path / "why.csv").set_index("task")
    assert (table.at["site", "reason"], table.at["site", "action"]) == ("metastasis", "Find the primary")
    assert dac("reasons", study.path, tmp_path / "why.csv", "--out", tmp_path / "why.csv")[0] == 1


def test_a_named_reason_takes_the_reports_whose_doubt_rests_on_its_words(study, own, site_reasons, tmp_path):
    study = StudyFolder(shutil.copytree(study.path, tmp_path / "study"))
    named = (Concept("Spread", ("metast*", "unknown", "primary", "origin")), Concept("Post", ("courier",)))
    study.concepts.save(named, edited_from=())
    reasons = stored_reasons(ReasonFinder(study), own, "site")["reason"]
    assert (reasons[site_reasons["reason"] == "metastasis"] == "Spread").mean() > 0.9
    assert study.texts("training", reasons.index.tolist()).str.contains("courier").sum() > 10
    assert "Post" not in set(reasons)
    study.concepts.path.write_text("{", encoding="utf-8")
    with pytest.raises(StudyError, match="Delete it"):
        study.concepts.load()
    study.concepts.reset()
    assert study.concepts.load() == ()


def test_by_default_the_command_gives_reasons_for_the_policys_items_alone(dac, study_copy):
    assert dac("calibrate", study_copy, "--accuracy", "0.9", "--tasks", "site")[0] == 0
    file = EXAMPLE_REPORTS / "metastasis.txt"
    tables = [
        pd.read_csv(io.StringIO(dac("reasons", study_copy, file, *more)[1])) for more in ([], ["--task", "grade"])
    ]
    assert [table["task"].tolist() for table in tables] == [["site"], ["grade"]]


def test_evidence_and_its_passage_stay_text():
    reason = pd.Series({"evidence": "<i>", "start": 9, "end": 13, "doubt_before": None})
    shown = evidence_html(reason, "<1 mm <b>node</b>")
    assert '&lt;1 mm &lt;b&gt;<u class="sought">node</u>&lt;/b&gt;' in shown
    assert "<i>" not in shown
