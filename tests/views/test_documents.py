import re
from dataclasses import replace

import pandas as pd
import pytest
from lxml import html

from dac_core.explain.engines import explain_text
from dac_core.explain.explanation import Target
from dac_core.models.cnn.settings import PRESETS
from dac_core.models.tokens import split_words
from dac_core.store.manifest import TRAINING_BATCH
from dac_core.store.study import StudyFolder
from dac_core.triage.certification import Goal
from dac_core.triage.evaluation import performance
from dac_core.triage.outcomes import triage
from dac_core.triage.policy import HAND_MOVED, Policy
from dac_core.views.words import fraction
from dac_core.workflows.certify import calibrate
from dac_core.workflows.documents import FEWEST_PATIENTS_TO_SHARE, common_terms, report_document, study_document
from dac_core.workflows.explain import explain_study
from dac_core.workflows.predict import score_new
from dac_core.workflows.train import create_study
from dac_core.workflows.what_if import DecidedReport

RARE, COMMON, JUST_ENOUGH = "zyxwood", "quibbleton", "borderhampton"
TAG = '<img src="x">'


def shown(document):
    return " ".join(" ".join(html.fromstring(document).xpath("//body//text()[not(ancestor::script)]")).split())


@pytest.fixture(scope="module")
def planted(tmp_path_factory, demo_read):
    """Two made-up words drive abstention. Many held-out reports have the rare one, but one patient too few."""
    reports = demo_read.reports[demo_read.reports["split"] != "external"].sample(2000, random_state=0)
    reports["registry"] = TAG + reports["registry"]
    text = reports["text"].str.replace(r"(?i)synchronous", COMMON, regex=True)
    renamed = text.str.replace(r"(?i)metasta\w+", RARE, regex=True)
    reports["text"] = renamed.where(reports["split"].isin(["train", "test"]), text)
    test = reports["split"] == "test"
    few = reports.index[test & (renamed != text)]
    reports.loc[few, "patient_id"] = [f"few-{number % (FEWEST_PATIENTS_TO_SHARE - 1)}" for number in range(len(few))]
    reports.loc[reports[test].drop_duplicates("patient_id").index[:FEWEST_PATIENTS_TO_SHARE], "text"] += (
        f" {JUST_ENOUGH}"
    )
    settings = replace(PRESETS["quick"], embedding_width=32, filters=32, epochs=10)
    out = tmp_path_factory.mktemp("planted") / "registry"
    study = create_study(reports, out, tasks=["site"], preset="quick", settings=settings)
    explain_study(study, samples=1000)
    return study


@pytest.fixture(scope="module")
def without_text(planted):
    return study_document(planted, Policy.own(planted.tasks))


def test_a_word_is_counted_whole_and_in_patients(planted):
    reports_with_rare = planted.texts(TRAINING_BATCH, planted.explorable().reports.index.tolist()).str.contains(RARE)
    assert reports_with_rare.sum() > 2 * FEWEST_PATIENTS_TO_SHARE
    asked = [RARE, COMMON, JUST_ENOUGH, COMMON[:-1], f"{COMMON} {JUST_ENOUGH}"]
    assert common_terms(planted, asked) == {COMMON, JUST_ENOUGH}


def test_a_rare_word_is_withheld_even_when_masking_confirms_it(without_text):
    assert RARE not in without_text.lower()
    assert "Withheld as rare" in shown(without_text)
    assert COMMON in shown(without_text)


def test_the_file_has_no_id_and_no_passage(planted, without_text):
    reports = planted.reports()
    for key in ("report_id", "patient_id", "accession"):
        assert set(reports[key]).isdisjoint(re.findall(r"[\w-]+", without_text.split("<body>")[1]))

    def runs(text):
        words = split_words(text)
        return {tuple(words[start : start + 6]) for start in range(len(words) - 5)}

    in_file = runs(shown(without_text))
    assert all(in_file.isdisjoint(runs(text)) for text in planted.texts(TRAINING_BATCH, reports.index.tolist()))


def test_users_text_stays_text_and_real_data_is_not_called_synthetic(without_text):
    assert "Registry West" in without_text
    assert html.fromstring(without_text).xpath("//*[@src]") == []
    assert "Synthetic" not in shown(without_text)


def test_text_comes_only_when_asked_for_and_the_file_says_so(planted, dac, tmp_path):
    status, _, said = dac("report", planted.path, "--out", tmp_path / "full.html", "--include-text")
    text = shown((tmp_path / "full.html").read_text(encoding="utf-8"))
    assert (status, "patient data" in said) == (0, True)
    assert f"“{RARE}”" in text
    assert "This file holds passages of reports" in text
    assert not set(planted.reports()["report_id"]).isdisjoint(text.split())


def test_a_certified_policy_comes_with_its_evidence(study_copy, dac, tmp_path):
    study = StudyFolder(study_copy)
    saved = study.policies.save(calibrate(study, Goal(("site",), 0.9, 0.95)))
    assert dac("report", study_copy, "--out", tmp_path / "meeting.html")[0] == 0
    text = shown((tmp_path / "meeting.html").read_text(encoding="utf-8"))
    on_test = performance(triage(study.scored(roles=["test"]), study.policies.find(saved.name)), ["site"])
    assert fraction(on_test.retained_accuracy) in text
    assert f"It coded {fraction(saved.certificate.evidence.coverage)} calibration reports" in text
    for part in ("at least 90% of", "Synthetic demo data", "Table 1.", "Table 2.", "No report is explained yet"):
        assert part in text
    moved = replace(study.policies.find(saved.name), name=HAND_MOVED, joint_threshold=0.123, certified=False)
    text = shown(study_document(study, moved))
    assert ("Not certified." in text, "site 0.123" in text, "at least 90% of" in text) == (True, True, False)


def test_the_file_keeps_a_pooled_policys_caveat_and_the_small_groups(study_copy, demo_read, dac, tmp_path):
    reports = demo_read.reports.query("split == 'external'").head(30)
    reports.assign(text=reports["text"] + " Again.", patient_id="").to_csv(tmp_path / "more.csv", index=False)
    assert dac("calibrate", study_copy, tmp_path / "more.csv", "--tasks", "site", "--accuracy", "0.85")[0] == 0
    study = StudyFolder(study_copy)
    held_out = study.explorable().reports
    held_out.loc[held_out.index[:3], "year"] = ["1990", "1991", "1991"]
    text = shown(study_document(study, study.policies.find()))
    assert "the promise is for a mix of the two" in text
    assert "2 small groups together" in text


@pytest.mark.parametrize(("name", "message"), [("report.pdf", "must end in .html"), ("no/report.html", "not exist")])
def test_a_wrong_place_for_the_file_is_refused(trained_study, dac, tmp_path, name, message):
    status, _, said = dac("report", trained_study, "--out", tmp_path / name)
    assert (status, message in said, list(tmp_path.iterdir())) == (1, True, [])


def test_one_report_exports_with_its_text_as_typed(trained_study):
    study, text = StudyFolder(trained_study), f"Left breast: {TAG} invasive ductal carcinoma & {{{{ 7 * 7 }}}} é"
    scored = score_new(study, [pd.DataFrame({"report_id": [TAG], "text": [text]}, dtype=str)])
    case = DecidedReport(study, triage(scored, Policy.own(study.tasks)), 0, text)
    (explanation,) = explain_text(study.classifier, text, [Target("site", "C50")], samples=1000)
    page = html.fromstring(report_document(case, explanation))
    assert page.find_class("dac-report")[0].text_content() == text
    assert page.xpath("//*[@src] | //script") == []
    assert "breast" in page.xpath("//mark/text()")
    assert "breast" in page.xpath("//svg//text/text()")
    assert "holds the report's full text" in page.text_content()


def test_a_study_without_sites_patients_or_a_test_split_still_reports(demo_read, tmp_path):
    reports = demo_read.reports.head(400)
    reports = reports[["report_id", "text"]].assign(kind=reports["histology"], split=["train", "tuning"] * 200)
    settings = replace(PRESETS["quick"], embedding_width=16, filters=8, epochs=2, warmup_epochs=1)
    study = create_study(reports, tmp_path / "bare", tasks=["kind"], preset="quick", settings=settings)
    explain_study(study, samples=500, limit=40)
    text = shown(study_document(study, Policy(HAND_MOVED, ("kind",), "confidence", {"kind": 0.999})))
    for part in ("its accuracy is unknown", "not two such groups", "40 of the", "abstains on 200 of 200"):
        assert part in text
