import shutil
from pathlib import Path

import pandas as pd
import pytest

import dac_core
from dac_core.models.unproven import unproven_tasks
from dac_core.selective.scores import Scores
from dac_core.store.study import StudyFolder


def held(right, wrong, abstained=0, *, classes=None, **settings):
    classes = classes or {"site": ("3", "4")}
    predicted = pd.DataFrame(dict.fromkeys(classes, ["3"] * right + ["4"] * (wrong + abstained)))
    margin = pd.DataFrame(dict.fromkeys(classes, [-1.0] * (right + wrong) + [1.0] * abstained))
    labels = predicted.replace("4", "3")
    return list(
        unproven_tasks(Scores(predicted, margin, margin), labels, classes, {"target_accuracy": 0.97} | settings)
    )


@pytest.mark.parametrize(("right", "wrong", "abstained"), [(0, 0, 0), (9, 0, 50), (9, 1, 0), (700, 300, 0)])
def test_too_few_or_too_wrong_answers_hold_a_task(right, wrong, abstained):
    assert held(right, wrong, abstained) == ["site"]


def test_answers_near_the_aim_hold_nothing():
    assert held(10, 0) == held(90, 10, 100) == held(700, 300, target_accuracy=0.8) == held(1, 9, abstain=False) == []


def test_a_task_of_one_code_is_held_unless_it_says_that_all_tumors_are_malignant():
    assert held(500, 0, classes={"site": ("3",), "behavior": ("3",)}) == ["site"]


def test_the_demo_holds_no_task(trained_study):
    assert StudyFolder(trained_study).model.unproven_tasks == {}


def test_a_model_of_a_hundred_reports_codes_nothing_and_says_why(dac, demo_read, tmp_path):
    reports = demo_read.reports[["text", "site", "histology"]]
    reports[:100].to_csv(tmp_path / "few.csv", index=False)
    reports[["text"]][100:400].to_csv(tmp_path / "new.csv", index=False)
    status, out, error = dac("train", tmp_path / "few.csv", "--out", tmp_path / "study", "--preset", "quick")
    assert status == 0
    assert "will hold every report" in " ".join((out + error).split())
    assert dac("predict", tmp_path / "study", tmp_path / "new.csv", "--out", tmp_path / "codes.csv")[0] == 0
    codes = pd.read_csv(tmp_path / "codes.csv")
    assert not codes["auto_coded"].any()
    assert codes["held_reason"].str.contains("tuning reports can't show that site is near its aim of 97%").mean() > 0.95


def test_a_released_study_is_judged_by_its_stored_scores_and_keeps_its_certified_policy(tmp_path):
    path = shutil.copytree(Path(__file__).parents[1] / "store" / "formats" / "1", tmp_path / "study")
    folder = StudyFolder(path)
    texts = folder.texts("training", folder.explorable().reports.index.tolist())
    own, certified = (dac_core.open_study(path).predict(texts, policy=policy) for policy in ("model", "signed"))
    assert own["held_reason"].str.contains(r"laterality is near its aim .* \(7 of 9 answers right\)").all()
    assert certified["auto_coded"].any()
