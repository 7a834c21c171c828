"""The diagnosis rules, as a study applies them."""

import io
import shutil
from dataclasses import replace

import pandas as pd
import pytest
from lxml import html

from dac_core import open_study
from dac_core.diagnosis import summary
from dac_core.diagnosis.summary import summarize
from dac_core.errors import WriteError
from dac_core.models.cnn.settings import PRESETS
from dac_core.store import cache, settings
from dac_core.store.study import StudyFolder
from dac_core.triage import checks
from dac_core.triage.checks import text_holds
from dac_core.triage.holds import MEANINGS, Hold
from dac_core.triage.outcomes import triage
from dac_core.triage.policy import Policy
from dac_core.views.outcomes import stated_codes, stated_html
from dac_core.workflows.predict import score_new
from dac_core.workflows.reasons import ReasonFinder
from dac_core.workflows.train import create_study

DUCTAL = "FINAL DIAGNOSIS:\nLeft breast, lumpectomy: Invasive ductal carcinoma, grade 2. Margins are negative."
BENIGN = "FINAL DIAGNOSIS:\nLeft breast, core biopsy: Fibroadenoma. Negative for carcinoma."
IN_SITU = "FINAL DIAGNOSIS:\nLeft breast, lumpectomy: Ductal carcinoma in situ, grade 2."
HELD = {
    "may not be reportable": "FINAL DIAGNOSIS:\nLeft breast, biopsy: Atypical cells, cannot exclude ductal carcinoma.",
    "several tumors": f"{DUCTAL}\nSigmoid colon, biopsy: Invasive adenocarcinoma arising in the colon.",
    "an addendum changes the diagnosis": f"{DUCTAL}\nADDENDUM:\nDiagnosis revised to invasive lobular carcinoma.",
    "an addendum lies past the word limit": DUCTAL + " The tissue is submitted." * 500 + "\nADDENDUM:\nER is positive.",
}
OWN_TERM = "FINAL DIAGNOSIS:\nLeft breast, core biopsy: Zyxwood lesion. Negative for carcinoma."
TOY = replace(PRESETS["quick"], embedding_width=16, filters=16, epochs=4, warmup_epochs=1)


@pytest.fixture
def predict(dac, tmp_path):
    def predicted(study, texts, *options, **columns):
        pd.DataFrame({"text": texts, **columns}).to_csv(tmp_path / "new.csv", index=False)
        status, out, said = dac("predict", study, tmp_path / "new.csv", *options)
        assert status == 0
        return pd.read_csv(io.StringIO(out), keep_default_na=False), said

    return predicted


def test_the_rules_hold_under_every_policy(study_copy, predict):
    study = open_study(study_copy)
    study.certify("site", 0.85)
    unsure = [task for task in study.tasks if study.predict_proba(DUCTAL, task).iloc[0].idxmax() == "abstain"]
    for policy, held_by_doubt in {
        "site-85": "",
        "model": f"abstained on {', '.join(unsure)}" if unsure else "",
    }.items():
        table, said = predict(study_copy, [DUCTAL, BENIGN, *HELD.values()], "--policy", policy)
        assert table["reportable"].tolist() == ["yes", "no", "unsure", "yes", "yes", "yes"]
        assert not table["auto_coded"][1:].any()
        assert table["held_reason"][0] == held_by_doubt
        assert table["auto_coded"][0] == (held_by_doubt == "")
        assert table["held_reason"][1] == "set aside as not reportable"
        assert [rule for rule, reason in zip(HELD, table["held_reason"][2:], strict=True) if rule not in reason] == []
        assert ("Set aside as not reportable: 1." in said, "Warning" in said) == (True, False)


def test_only_a_final_and_wholly_read_report_is_coded_or_set_aside(study_copy):
    study = open_study(study_copy)
    study.certify("site", 0.85)
    reports = pd.DataFrame({"text": [DUCTAL, DUCTAL, BENIGN, BENIGN], "status": ["final", *["preliminary"] * 2, ""]})
    table = study.predict(reports.assign(unreadable=["", "", "", "page 2 is a scan"]))
    assert table["status"].tolist() == ["final", "preliminary", "preliminary", "final"]
    assert table["reportable"].tolist() == ["yes", "yes", "no", "unsure"]
    assert table["held_reason"][[0, 1, 3]].tolist() == ["", "the report is preliminary", "page 2 is a scan"]
    assert "the report is preliminary" in table["held_reason"][2]


def test_a_benign_report_of_a_tumor_does_not_hold_its_others(study_copy):
    study, colon = (
        open_study(study_copy),
        "FINAL DIAGNOSIS:\nSigmoid colon, polypectomy: Hyperplastic polyp of the colon.",
    )
    study.certify("site", 0.85)
    table = study.predict(pd.DataFrame({"text": [DUCTAL, colon], "patient_id": "1", "tumor_id": "1"}))
    assert (table["site"].nunique(), table["auto_coded"].tolist()) == (2, [True, False])


def test_reports_that_are_set_aside_are_no_drift(trained_study, demo_read, predict):
    texts = demo_read.reports.query("split == 'test'")["text"].head(150)
    assert "drift" not in predict(trained_study, [*texts, *[BENIGN] * 150])[1]


def test_certification_counts_the_rules_in(study_copy, dac):
    dac("screen", study_copy, "--off")
    before = open_study(study_copy).certify("site", 0.85, name="before")
    assert "are on, since they fit" in dac("screen", study_copy, "--auto")[1]
    after, study = open_study(study_copy).certify("site", 0.85), StudyFolder(study_copy)
    triaged = triage(study.scored(roles=["calibration"]), study.policies.find())
    evidence = after.certificate.evidence
    assert triaged.auto_coded.loc[list(evidence.rows)].sum() == evidence.coded != before.certificate.evidence.coded
    assert study.policies.retested(after) == evidence
    assert len(study.policies.distinct_tries()) == 2


def test_a_certificate_survives_a_change_of_the_readers_code(study_copy, predict, monkeypatch):
    open_study(study_copy).certify("site", 0.85)
    monkeypatch.setattr(settings, "fingerprint", lambda terms: "refactored")
    table, said = predict(study_copy, [DUCTAL])
    assert (table["auto_coded"][0], "Warning" in said) == (True, False)


def test_a_policy_whose_test_fails_after_a_change_codes_nothing(study_copy, dac, predict, monkeypatch):
    def stricter(stated, codes, max_words):
        """As a later release might be. It leaves too few calibration reports coded to show the accuracy."""
        return text_holds(stated, codes, max_words) | {Hold.AMENDED: pd.Series(stated.index > 0)}

    open_study(study_copy).certify("site", 0.85)
    with monkeypatch.context() as patch:
        patch.setattr(checks, "text_holds", stricter)
        assert "its test now fails" in dac("screen", study_copy)[2]
        table, said = predict(study_copy, [DUCTAL])
    assert (table["auto_coded"][0], "codes nothing" in said) == (False, True)
    assert table["held_reason"][0] == "the policy's guarantee no longer holds"
    assert table["uncertified_fields"][0].startswith("site, ")
    assert predict(study_copy, [DUCTAL])[0]["auto_coded"][0]


def test_a_registrys_terms_count_from_then_on(study_copy, dac, predict, tmp_path):
    terms = tmp_path / "ours.csv"
    open_study(study_copy).certify("site", 0.85)
    assert predict(study_copy, [OWN_TERM])[0]["reportable"][0] != "yes"
    terms.write_text("term,code\nZyxwood lesion,8500/3\n")
    assert "own terms: 1." in dac("screen", study_copy, "--terms", terms)[1]
    terms.write_text("term,code\nZyxwood lesion,cancer\n")
    status, _, said = dac("screen", study_copy, "--terms", terms)
    assert (status, "ours.csv" in said) == (1, True)
    table, said = predict(study_copy, [OWN_TERM])
    assert (table["reportable"][0], "Warning" in said) == ("yes", False)
    assert dac("screen", study_copy, "--no-terms")[2].count("Warning") == 0


def test_training_leaves_no_diagnosis_for_the_advice_to_wait_for(demo_read, tmp_path, monkeypatch):
    brief = replace(PRESETS["quick"], epochs=1, warmup_epochs=0)
    create_study(demo_read.reports[:300], tmp_path / "study", tasks=demo_read.tasks, preset="quick", settings=brief)
    monkeypatch.setattr(settings, "summarize_in_parallel", lambda *_, **__: pytest.fail("A report was still unread."))
    study = StudyFolder(tmp_path / "study")
    assert len(ReasonFinder(study).precedents("histology").reports) == (study.reports()["role"] == "train").sum() > 0


@pytest.mark.parametrize("writable", [True, False])
def test_each_stored_report_is_read_once_and_only_when_needed(study_copy, monkeypatch, writable):
    def refuse(*_):
        raise WriteError("read-only")

    read = []
    monkeypatch.setattr(
        settings, "summarize_in_parallel", lambda texts, terms: read.extend(texts.index) or summarize(texts)
    )
    shutil.rmtree(study_copy / "cache" / "diagnoses", ignore_errors=True)
    if not writable:
        monkeypatch.setattr(cache, "write_table", refuse)
    study = StudyFolder(study_copy)
    external = study.scored(roles=["external"])
    rows = external.reports.index
    assert read == []
    for part in (rows[:20], rows[10:30][::-1]):
        assert external.take(part).stated.equals(summarize(study.texts("training", part.tolist())))
    assert sorted(read) == list(rows[:30])
    StudyFolder(study_copy).diagnoses.summaries("training", rows[:30])
    assert len(read) == (30 if writable else 60)


def test_several_processes_read_as_one_does(monkeypatch):
    texts = pd.Series([DUCTAL, BENIGN, ""] * 100, index=range(300, 0, -1))
    monkeypatch.setattr(summary, "_WORTH_THE_START", 0)
    monkeypatch.setattr(summary, "_WORTH_SENDING", 0)
    assert summary.summarize_in_parallel(texts).equals(summarize(texts))


def test_a_study_of_other_tasks_is_not_screened_and_keeps_its_own_columns(demo_read, tmp_path, dac):
    reports = demo_read.reports.head(300)
    reports = reports[["report_id", "text"]].assign(reportable=reports["site"], status=reports["laterality"])
    study = create_study(reports, tmp_path / "own", tasks=["reportable", "status"], preset="quick", settings=TOY)
    row = open_study(study.path).predict(BENIGN).iloc[0]
    assert (row["reportable_suggested"][0], row["report_reportable"], row["report_status"]) == ("C", "", "final")
    assert "switched on, though they do not fit" in dac("screen", study.path, "--on")[1]
    assert open_study(study.path).predict(BENIGN)["report_reportable"][0] == "no"


def answering(study, texts, *, margins=-1.0, **codes):
    """The texts as the study reads them, with these codes in place of the model's."""
    scored = score_new(study, [pd.DataFrame({"text": texts})])
    margin = scored.scores.margin.assign(**dict.fromkeys(study.tasks, -1.0)).assign(**dict.fromkeys(codes, margins))
    return replace(
        scored, scores=replace(scored.scores, predicted=scored.scores.predicted.assign(**codes), margin=margin)
    )


def test_a_contradicted_code_holds_the_report_unless_nobody_would_use_it(trained_study):
    scored = answering(StudyFolder(trained_study), [IN_SITU] * 2, behavior="3", margins=[-1.0, 1.0])
    held = "the text states another behavior"
    assert triage(scored, Policy("", ("site",))).held_reason.tolist() == [held, ""]
    assert triage(scored, Policy("", ("behavior",), thresholds={"behavior": 9})).held_reason.tolist() == [held, held]


def test_a_code_that_only_lessons_taught_is_held_unless_the_text_states_it(trained_study):
    scored = answering(StudyFolder(trained_study), [DUCTAL] * 3, site="C50", histology=["8500", "8507", "8522"])
    scored = replace(scored, real_codes={"histology": ("C50 8522", "C34 8507")})
    policy = Policy("", ("site", "histology"))
    assert triage(scored, policy).held_reason.tolist() == ["", MEANINGS[Hold.ONLY_FROM_LESSONS].title, ""]
    assert triage(replace(scored, screen=None), policy).auto_coded.tolist() == [False, False, True]
    assert triage(scored, Policy("", ("site",))).auto_coded.all()


def test_a_learnt_class_is_still_coded_and_a_dispute_is_never_set_aside(trained_study):
    study = StudyFolder(trained_study)
    scored = answering(
        study, [BENIGN] * 2, **{task: ["not reportable", study.model.classes[task][0]] for task in study.tasks}
    )
    scored = replace(scored, screen=replace(scored.screen, model_screens_too=True))
    triaged = triage(scored, Policy("", ("site",)))
    assert scored.reportable.tolist() == ["no", "unsure"]
    assert (triaged.auto_coded.tolist(), triaged.set_aside.tolist()) == ([True, False], [False, False])


def test_the_text_is_shown_beside_the_model_with_its_code_as_a_suggestion(trained_study):
    study = StudyFolder(trained_study)
    scored = answering(study, [DUCTAL, IN_SITU], behavior="3")
    page = html.fromstring(stated_html(triage(scored, study.policies.find()), 1, study.names))
    assert stated_codes(scored, 1).items() >= {"site": "C50", "histology": "8500", "behavior": "2"}.items()
    assert "The text states behavior 2" in page.text_content()
    stated, said = (cell.text_content() for cell in page.xpath("//tr[th='Behavior']/td"))
    assert (stated[0], stated.endswith("a suggestion"), said[0]) == ("2", True, "3")
