import json
import shutil
from dataclasses import replace
from pathlib import Path

import pandas as pd
import pytest

import dac_core
from dac_core.registry.log import CODED
from dac_core.reports.coding_rules import parse_rule
from dac_core.store.batches import predictions_file
from dac_core.store.entering import queue_batch
from dac_core.store.study import StudyFolder
from dac_core.triage.certification import Goal
from dac_core.triage.evaluation import performance
from dac_core.triage.outcomes import triage
from dac_core.workflows import retrain as retraining
from dac_core.workflows.batches import add_batch, count_learnt_from
from dac_core.workflows.certify import calibrate, calibration_reports, certify_study, change_rules
from dac_core.workflows.compare import compare_study, open_study_comparison
from dac_core.workflows.retrain import recent_nights
from dac_core.workflows.review import Review

GOAL = Goal(("site",), accuracy=0.6)


def add(path, reports, tmp_path):
    reports.to_csv(file := tmp_path / "more.csv", index=False)
    return add_batch(StudyFolder(path), dac_core.read_reports(file), title="More").name


def state(path):
    study = StudyFolder(path)
    return study.model.name, study.policies.active_name()


def test_the_candidate_learns_a_new_code_and_changes_nothing_until_it_is_promoted(two_models, thyroid):
    assert state(two_models) == ("quick", "site-60")
    assert "C73" in StudyFolder(two_models, "v2").model.classes["site"]
    assert set(dac_core.open_study(two_models).predict(thyroid)["model"]) == {"quick"}
    retraining.promote(StudyFolder(two_models), "v2")
    table = dac_core.open_study(two_models).predict(thyroid)
    assert (set(table["model"]), table["site_suggested"].mode()[0]) == ({"v2"}, "C73")


def test_promoting_certifies_the_same_goal_and_the_way_back_restores_the_policy(dac, two_models):
    status, printed, _ = dac("promote", two_models, "v2")
    saved = StudyFolder(two_models).policies.saved()
    assert (status, state(two_models), saved.certificate.goal) == (0, ("v2", "site-60-2"), GOAL)
    assert saved.model_sha256 == StudyFolder(two_models, "v2").model.sha256
    assert "at least 60%" in printed
    assert dac("promote", two_models, "quick")[0] == 0
    assert state(two_models) == ("quick", "site-60")


def test_a_candidates_policy_that_is_void_is_certified_anew(two_models):
    candidate = StudyFolder(two_models, "v2")
    sound = calibrate(candidate, GOAL)
    candidate.policies.save(replace(sound, scope=replace(sound.scope, sites=())), name="void")
    assert retraining.promote(candidate, "v2").certificate == sound


def test_recent_nights_are_judged_under_the_coding_rules(two_models, new_patients, tmp_path):
    batch, goal = add(two_models, new_patients("n", 3), tmp_path), Goal(("site", "laterality"), 0.5)
    study = change_rules(StudyFolder(two_models), add=[parse_rule("C50:laterality:1=2")])
    certify_study(study, goal)
    right = performance(triage(study.scored(batch), study.policies.find()), goal.tasks).retained_accuracy
    night = recent_nights(study, study).iloc[0]
    assert night["checked_and_coded"] - night["coded_wrongly"] == right.count > 40


def test_a_candidate_that_cannot_keep_the_promise_is_refused(dac, two_models):
    file = predictions_file(two_models, "v2", "training")
    pd.read_parquet(file).assign(**{"class1:site": "C73"}).to_parquet(file)
    status, _, said = dac("promote", two_models, "v2")
    assert (status, state(two_models)) == (1, ("quick", "site-60"))
    assert "can't keep the active policy's promise" in said


def test_a_kill_before_the_last_write_leaves_the_old_model_with_its_policy(two_models, monkeypatch):
    def killed(*_):
        raise KeyboardInterrupt

    with monkeypatch.context() as patch:
        patch.setattr(retraining, "write_manifest", killed)
        with pytest.raises(KeyboardInterrupt):
            retraining.promote(StudyFolder(two_models), "v2")
    assert state(two_models) == ("quick", "site-60")
    retraining.promote(StudyFolder(two_models), "v2")
    assert state(two_models) == ("v2", "site-60-2")


def test_nothing_certifies_or_measures_a_model_on_what_one_has_learnt(two_models, thyroid, tmp_path):
    again = add(
        two_models, thyroid.assign(report_id="again" + thyroid["report_id"], text=thyroid["text"] + " x"), tmp_path
    )
    for name in ("quick", "v2"):
        study = StudyFolder(two_models, name)
        assert set(calibration_reports(study, batches=["batch-1", again]).reports["role"]) == {"calibration"}
    assert not study.scored("batch-1").labelled.any(axis=None)
    assert count_learnt_from(study, thyroid) == len(thyroid)


def test_reports_that_certified_a_policy_or_are_marked_for_testing_never_train(two_models, new_patients, tmp_path):
    certifying = add(two_models, new_patients("c", 3), tmp_path)
    certify_study(StudyFolder(two_models), GOAL, batches=[certifying])
    add(two_models, new_patients("t", 4).assign(split="test"), tmp_path)
    add(two_models, pd.concat([new_patients(name, seed) for seed, name in enumerate("ctn", start=5)]), tmp_path)
    learnt = retraining.gather_lessons(StudyFolder(two_models)).reports
    assert set(learnt["patient_id"].str[0]) == set("pyn")
    assert retraining.promote(StudyFolder(two_models), "v2").batches == (certifying,)


def test_a_later_batch_is_scored_for_the_other_model_once_and_checks_both(two_models, new_patients, tmp_path):
    night = new_patients("n", 3, thyroid=True)
    file = predictions_file(two_models, "v2", batch := add(two_models, night, tmp_path))
    assert not file.exists()
    nights = recent_nights(StudyFolder(two_models), StudyFolder(two_models, "v2"))
    right = (pd.read_parquet(file)["class1:site"] == "C73").sum()
    assert right > len(night) / 2
    assert nights[["learnt_from", "checked", "fixed", "broken"]].to_numpy().tolist() == [
        [0, 60, right, 0],
        [60, 0, 0, 0],
    ]
    (two_models / "models" / "v2" / "weights.safetensors").unlink()
    assert len(StudyFolder(two_models, "v2").scored(batch)) == len(night)


def test_the_command_counts_what_the_candidate_fixes_and_breaks_by_site_and_lab(dac, two_models):
    test = StudyFolder(two_models).reports().query("role == 'test'")
    lung = test.index[test["site"] == "C34"]
    for name, wrong in (("quick", test.index.difference(lung)[:2]), ("v2", lung)):
        table = pd.read_parquet(file := predictions_file(two_models, name, "training")).set_index("row")
        table.loc[test.index, "class1:site"] = test["site"].mask(test.index.isin(wrong), "C99")
        table.reset_index().to_parquet(file)
    found = json.loads(dac("models", two_models, "--json")[1])
    assert [(model["model"], model["active"]) for model in found["models"]] == [("quick", True), ("v2", False)]
    tables = found["candidate"]["splits"]["test"]
    assert [tables["by_task"][0][key] for key in ("task", "fixed", "broken")] == ["site", 2, len(lung)]
    assert [tables["by_site"][0][key] for key in ("site", "fixed", "broken")] == ["C34", 0, len(lung)]
    assert tables["by_task"][0]["p"] < 0.05
    assert sum(lab["broken"] for lab in tables["by_registry"]) == len(lung)
    status, printed, _ = dac("models", two_models)
    assert status == 0
    assert all(words in printed for words in ("model v2 against model quick", "C34 Lung", "Recent nights"))


def test_alternatives_to_a_retrained_model_learn_what_it_learnt(two_models):
    compare_study(study := StudyFolder(two_models, "v2"), ["svm"])
    assert list(open_study_comparison(study).scores) == ["study:v2", "study:quick", "svm"]
    classes = pd.read_parquet(two_models / "comparisons" / "v2" / "classes.parquet").set_index("code")["training"]
    assert classes["C73"] == 60


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["retrain", "--name", "V2"], "already has a model"),
        (["retrain", "--name", "../up"], "can't be called"),
        (["retrain", "--name", "nul"], "can't be called"),
        (["retrain", "--name", "v3", "--preset", "huge"], "no preset"),
        (["promote", "v3"], "It has: quick, v2"),
        (["models", "--candidate", "quick"], "is the active one"),
        (["models", "--tasks", "grade"], "no data item 'grade'"),
    ],
)
def test_a_mistake_gets_a_message_and_changes_nothing(dac, two_models, arguments, message):
    before = (two_models / "manifest.json").read_bytes()
    status, printed, said = dac(arguments[0], two_models, *arguments[1:])
    assert (status, printed, (two_models / "manifest.json").read_bytes()) == (1, "", before)
    assert message in said


def test_a_study_of_the_first_format_changes_its_model_and_back(dac, tmp_path):
    path = shutil.copytree(Path(__file__).parents[1] / "store" / "formats" / "1", tmp_path / "study")
    before = state(path)
    (path / "models" / "next").mkdir()
    (path / "models" / "next" / "left-by-a-kill.json").touch()
    assert dac("retrain", path, "--name", "next")[0] == 0
    assert not (path / "models" / "next" / "left-by-a-kill.json").exists()
    assert dac("models", path)[0] == dac("promote", path, "next")[0] == 0
    assert state(path)[0] == "next"
    assert dac("promote", path, before[0])[0] == 0
    assert state(path) == before


def test_a_reviewers_code_is_learnt_unless_the_patient_is_held_out(two_models, new_patients, tmp_path):
    tested = StudyFolder(two_models).reports().query("role == 'test'")[["patient_id", "registry"]].iloc[0]
    night = new_patients("n", 3).drop(columns=["site", "laterality"]).assign(registry="North")[::2][:3]
    night.loc[0, tested.index] = tested
    batch = add(
        two_models,
        night.assign(text=night["text"].str.replace(r"(breast|lung|prostate)", "colon", regex=True)),
        tmp_path,
    )
    study = StudyFolder(two_models)
    queue_batch(study, batch, audit_share=1)
    review = Review(study)
    for row in study.reports(batch).index[:2]:
        review.record(review.tumor_of(row).shown, "A", CODED, {"site": "C18", "laterality": "0"})
    learnt = retraining.gather_lessons(study).reports.query("batch == @batch")
    assert learnt[["report_id", "site"]].to_numpy().tolist() == [["nr2", "C18"]]
