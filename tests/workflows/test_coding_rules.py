"""Coding rules and advice, as a study applies them."""

import json
import shlex
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit

from dac_core import open_study, read_reports
from dac_core.errors import InputError
from dac_core.reasons.advice import Advice
from dac_core.reasons.discovery import _directed_score
from dac_core.reports.coding_rules import CodingRule, check_rule, parse_rule
from dac_core.reports.names import CodeNames
from dac_core.store.study import StudyFolder
from dac_core.triage.certification import Forecast, Goal
from dac_core.triage.holds import Hold
from dac_core.triage.outcomes import triage
from dac_core.triage.policy import Policy
from dac_core.views.advice import advice_table
from dac_core.views.charts import to_svg
from dac_core.workflows import documents
from dac_core.workflows.batches import add_batch
from dac_core.workflows.certify import certify_study
from dac_core.workflows.explain import explain_study
from dac_core.workflows.what_if import similar_reports, training_index

LOBULAR = "FINAL DIAGNOSIS:\nLeft breast, lumpectomy: Invasive lobular carcinoma, grade 2. Margins are negative."
RULE = "C50:8520=8500"
CLASSES = {"site": ["C61"], "subsite": [], "histology": ["8140"], "grade": ["1"]}


@pytest.mark.parametrize(
    ("typed", "rule"),
    [
        (" c61 : 8550/3 = M-8140 ", CodingRule("C61", "histology", "8550", "8140")),
        ("C34:c341=C34.9", CodingRule("C34", "subsite", "C34.1", "C34.9")),
        ("C61:grade:G4=3", CodingRule("C61", "grade", "4", "3")),
    ],
)
def test_a_rule_is_read_as_it_is_typed_and_as_it_is_written(typed, rule):
    assert parse_rule(typed) == parse_rule(str(rule)) == rule
    check_rule(rule, (), CLASSES, CodeNames.load())


@pytest.mark.parametrize(
    ("typed", "said"),
    [
        ("8550=8140", "not a coding rule"),
        ("C61:8550", "which other code"),
        ("C61:8550=8499", "'8499' is not a code of histology"),
        ("C99:8550=8140", "'C99' is not a code of site"),
        ("C34:C34.1=C50.9", "lies outside C34"),
        ("C19:site:C19=C20", "can't change 'site'"),
        ("C25:8140=8480", "clashes"),
        ("C25:8500=8480", "clashes"),
        ("C25:8010=8140", "clashes"),
    ],
)
def test_a_faulty_rule_is_refused(typed, said):
    with pytest.raises(InputError, match=said):
        check_rule(parse_rule(typed), (parse_rule("C25:8140=8500"),), CLASSES, CodeNames.load())


@pytest.mark.parametrize("target", ["8500", "8521"])
def test_a_rule_applies_at_once_and_its_removal_restores_all(study_copy, dac, demo_read, target):
    texts = [LOBULAR, *demo_read.reports["text"].head(60)]
    before, stored = open_study(study_copy), (study_copy / "reports" / "training.parquet").read_bytes()
    table, shares = before.predict(texts), before.predict_proba(texts, "histology")
    assert ("8521" in shares, "coding_rules" in table) == (False, False)
    assert (
        f"count 8520 Invasive lobular carcinoma as {target}"
        in dac("rules", study_copy, "--add", f"C50:8520={target}")[1]
    )

    after, breast = open_study(study_copy), table["site_suggested"] == "C50"
    ruled, ruled_shares = after.predict(texts), after.predict_proba(texts, "histology")
    np.testing.assert_allclose(ruled_shares[target], shares.get(target, 0) + shares["8520"] * breast, atol=1e-6)
    real = ruled_shares.drop(columns="abstain")
    np.testing.assert_allclose(ruled["histology_confidence"], real.max(axis=1) / real.sum(axis=1), rtol=1e-5)
    assert (ruled["histology"][0], set(ruled["coding_rules"])) == (target, {f"C50:8520={target}"})
    assert ruled.drop(columns="coding_rules")[~breast].equals(table[~breast])
    explained = after.explain(LOBULAR, "histology", samples=500)
    assert (explained.output, explained.probability) == (target, pytest.approx(ruled_shares[target][0], abs=1e-4))

    study = StudyFolder(study_copy)
    scored = study.scored()
    for codes in (scored.labels, scored.scores.predicted, study.training_labels):
        assert "8520" not in set(codes["histology"][codes["site"] == "C50"])
    lobular = (study.reports()["histology"] == "8520").loc[scored.reports.index] & (scored.true_sites == "C50")
    assert triage(scored, study.policies.find()).raised(Hold.OTHER_HISTOLOGY)[lobular].mean() < 0.2
    assert (study_copy / "reports" / "training.parquet").read_bytes() == stored

    assert dac("rules", study_copy, "--remove", "C50:8520")[:2] == (0, "")
    assert open_study(study_copy).predict(texts).equals(table)
    assert [line.split()[-2] for line in dac("rules", study_copy, "--log")[1].splitlines()] == ["added", "removed"]
    assert dac("rules", study_copy, "--remove", "C50:8520")[0] == 1


def test_a_policy_and_its_figures_name_their_rules(study_copy, dac, tmp_path):
    open_study(study_copy).certify(["site", "histology"], 0.8)
    assert "still passes its test" in dac("rules", study_copy, "--add", RULE)[2]
    status, out, said = dac("calibrate", study_copy, "--again")
    assert (status, RULE in out, "The forecast was" in said, "2 different" in said) == (0, True, True, True)
    assert StudyFolder(study_copy).policies.saved().certificate.rules == (parse_rule(RULE),)
    assert json.loads(dac("evaluate", study_copy, "--json")[1])["coding_rules"] == [RULE]
    assert "does not mean a better model" in " ".join(dac("evaluate", study_copy)[1].split())
    assert set(open_study(study_copy).evaluate()["coding_rules"]) == {RULE}


def test_a_meeting_report_names_the_rules_without_a_certified_policy_too(study_copy, dac, tmp_path, monkeypatch):
    monkeypatch.setattr(documents, "_findings", lambda *_, **__: documents.reasons_section([], pd.Series()))
    dac("rules", study_copy, "--add", RULE)
    assert dac("report", study_copy, "--out", tmp_path / "meeting.html")[0] == 0
    assert f"Under the coding rules {RULE}" in (tmp_path / "meeting.html").read_text(encoding="utf-8")


def test_a_stored_explanation_counts_only_under_its_own_rules(study_copy, dac):
    def explained():
        return set(StudyFolder(study_copy).explanations().samples_by_row().index)

    explain_study(StudyFolder(study_copy), samples=200, limit=20)
    every = explained()
    dac("rules", study_copy, "--add", "C50:8500=8521")
    study = StudyFolder(study_copy)
    breast = every & set(study.explorable().predicted_sites.loc[lambda sites: sites == "C50"].index)
    assert explained() == every - breast != every
    assert explain_study(study, samples=200, limit=20) == len(breast)
    assert "8521" in {study.explanations().get(row, "histology", "class").output for row in breast}
    dac("rules", study_copy, "--remove", "C50:8500")
    assert explained() == every
    assert "8521" not in {
        StudyFolder(study_copy).explanations().get(row, "histology", "class").output for row in breast
    }


def test_advice_spends_no_try_and_its_commands_give_what_it_forecast(study_copy, dac):
    study = open_study(study_copy)
    study.certify(["site", "histology"], 0.9)
    advice = json.loads(dac("advise", study_copy, "--json")[1])["advice"]
    assert advice == study.advice().to_dict("records")
    assert "out of reach" in dac("advise", study_copy, "--coverage", 0.999)[2]
    assert len(StudyFolder(study_copy).policies.distinct_tries()) == 1
    best = advice[0]
    assert best["action"] == "Drop histology from the policy"
    assert f"The forecast was {best['forecast']:.0%}" in dac(*best["command"].split()[1:])[2]
    assert StudyFolder(study_copy).policies.find().tasks == ("site",)


def test_a_coverage_is_certified_at_its_best_accuracy_and_held_reports_get_short_lists(study_copy, dac, demo_read):
    assert dac("calibrate", study_copy, "--tasks", "site,histology", "--coverage", 0.5)[0] == 0
    saved = StudyFolder(study_copy).policies.saved()
    assert saved.certificate.evidence.coverage.value >= 0.5
    status, _, said = dac("calibrate", study_copy, "--again", "--coverage", 0.99)
    assert (status, "rules hold" in said) == (1, True)
    table = open_study(study_copy).predict(demo_read.reports.query("split == 'test'").head(150))
    lists = table["laterality_shortlist"][table["laterality_shortlist"] != ""].str.split("; ")
    assert len(lists) > 20
    assert not table["auto_coded"][lists.index].any()
    assert lists.str[0].tolist() == table["laterality_suggested"][lists.index].tolist()


def test_a_study_that_stays_open_follows_what_is_changed_elsewhere(study_copy, dac):
    study = open_study(study_copy)
    assert study.predict(LOBULAR)["histology_suggested"][0] == "8520"
    dac("rules", study_copy, "--add", RULE, "--add", "C70:9530=9531")
    assert study.predict(LOBULAR)["histology_suggested"][0] == "8500"
    assert "coding_rules" in study.predict([])
    chart = study.coverage_chart()
    assert RULE in to_svg(chart)
    assert "Another note" in to_svg(chart, note="Another note")
    dac("screen", study_copy, "--off")
    assert study.predict(LOBULAR)["reportable"][0] == ""
    assert "rule" not in set(study.advice()["kind"])
    folder = StudyFolder(study_copy)
    assert set(similar_reports(folder, training_index(folder), LOBULAR)["histology"]) == {"8500"}


def test_a_new_policy_is_not_void_for_the_reports_that_its_test_passed_over(study_copy, tmp_path):
    study = StudyFolder(study_copy)
    stored = study.reports_with_text().drop_duplicates("patient_id")
    new = stored[stored["role"] == "test"].head(80)[["report_id", "text", "site"]].reset_index(drop=True)
    new = new.assign(patient_id=[f"new {number}" for number in range(80)], tumor_id="1", text=new["text"] + " Signed.")
    # The study has met these texts, so they can't count, but their codes contradict the others of their tumors.
    met = new.assign(report_id=new["report_id"] + "b", text=stored["text"][stored["role"] == "train"].head(80).tolist())
    pd.concat([new, met]).to_csv(tmp_path / "more.csv", index=False)
    batch = add_batch(study, read_reports(tmp_path / "more.csv"), title="More").name
    saved = certify_study(study.reopen(), Goal(("site",), 0.9), batches=[batch]).result
    assert saved.batches == (batch,)
    assert study.reopen().policies.retested(saved) == saved.certificate.evidence


def test_advice_for_one_labs_policy_is_forecast_on_that_labs_reports(study_copy, dac):
    labs = StudyFolder(study_copy).scored(roles=["tuning"]).column("registry").value_counts()
    said = dac("calibrate", study_copy, "--tasks", "site", "--accuracy", 0.85, "--registry", labs.index[0])[2]
    assert "The forecast was" in said
    assert f"of the {labs.iloc[0]:,} tuning reports" in dac("advise", study_copy)[1]


def test_an_advised_command_keeps_names_whole():
    lab, forecast = 'St Mary\'s "East" $HOME', Forecast(Goal(("site", "histology")), 1, 0.5, 1, None)
    advice = [Advice("leave-out-lab", lab, forecast, 0.1), Advice("drop-item", "grade", forecast, 0.1)]
    commands = advice_table(advice, CodeNames.load(), "my study", is_certified=False)["command"]
    start = ["dac", "calibrate", "my study", "--tasks", "site,histology"]
    assert list(map(shlex.split, commands)) == [[*start, "--without-lab", lab], start]


def test_masking_measures_the_doubt_that_the_rules_leave(study_copy, dac):
    dac("rules", study_copy, "--add", "C50:8520=8521", "--add", "C50:8500=8521")
    study = StudyFolder(study_copy)
    scored = study.explorable()
    rows = scored.reports.index[scored.predicted_sites == "C50"][:40]
    triaged = triage(scored, Policy("", ("histology",), "confidence", joint_threshold=0.9))
    ids = study.classifier.vocabulary.encode(study.texts("training", rows.tolist()).tolist()).ids
    doubt, _ = _directed_score(study.classifier, triaged, "histology", "for", rows, ids)
    np.testing.assert_allclose(expit(-doubt), scored.scores.confidence["histology"][rows], rtol=1e-4)


def test_a_void_policy_promises_nothing_and_its_advice_is_to_certify_again(study_copy, dac):
    policies = StudyFolder(study_copy).policies
    certificate = open_study(study_copy).certify(["site", "histology"], 0.85).certificate
    policies.save(replace(certificate, scope=replace(certificate.scope, sites=())), name="void")
    _, out, said = dac("calibrate", study_copy, "--use", "void")
    assert (out, "codes nothing" in said) == ("", True)
    assert "certify" in set(open_study(study_copy).advice()["kind"])


def test_a_report_that_is_set_aside_has_a_reason_but_does_not_count_as_held(study_copy, dac, tmp_path):
    (tmp_path / "benign.txt").write_text("FINAL DIAGNOSIS:\nLeft breast, biopsy: Fibroadenoma. No carcinoma is seen.")
    _, out, said = dac("reasons", study_copy, tmp_path / "benign.txt", "--task", "site")
    assert ("not-reportable" in out, "set aside" in out, "0 of 1 reports" in said) == (True, True, True)
