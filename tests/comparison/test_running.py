import json
import os
import shutil
from dataclasses import replace

import pandas as pd
import pytest
from filelock import FileLock

from dac_core.errors import InputError, StudyError
from dac_core.models.cnn import training
from dac_core.models.contenders import CONTENDERS
from dac_core.store.comparisons import PLAN, ComparisonFolder
from dac_core.store.study import StudyFolder
from dac_core.triage.evaluation import performance
from dac_core.triage.outcomes import triage
from dac_core.triage.policy import Policy
from dac_core.views.comparison import abstention_rates
from dac_core.workflows import compare as running
from dac_core.workflows.compare import (
    alternatives_of,
    compare_study,
    cross_validation,
    open_folder,
    open_study_comparison,
    own_split,
    run_comparison,
)

TASKS = ["site", "laterality"]


@pytest.fixture
def out(tmp_path):
    return tmp_path / "comparison"


@pytest.fixture
def run(reports, toy, out):
    def ran(*, data=reports, tasks=TASKS, folds=3, seed=0, out=out, models=("svm",), settings=toy, **options):
        design = cross_validation(data, tasks, folds=folds, seed=seed)
        run_comparison(design, out, models=models, settings=settings, seed=seed, **options)
        return open_folder(out)

    return ran


@pytest.fixture
def csv(reports, tmp_path):
    reports.to_csv(tmp_path / "reports.csv", index=False)
    return tmp_path / "reports.csv"


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file() and path.suffix != ".lock"}


def test_each_network_trains_by_its_own_scheme_and_the_dac_by_that_of_the_settings(reports, toy, out, monkeypatch):
    asked, train = [], training.train_classifier

    def noting(*parts, settings, **options):
        asked.append((settings.scheme, settings.abstain))
        return train(*parts, settings=settings, **options)

    monkeypatch.setattr(training, "train_classifier", noting)
    run_comparison(
        own_split(reports, TASKS, seed=0), out, models=list(CONTENDERS), settings=replace(toy, scheme="single-task")
    )
    assert asked == [("multitask", False), ("single-task", True), ("single-task", False), ("coarse-to-fine", False)]
    assert list(open_folder(out).results("site", "test")) == list(CONTENDERS)


def test_a_class_that_training_lacks_counts_as_an_error(run, reports):
    reports.loc[:1, "site"] = "C73"
    result = run(models=["linear"]).results("site", "folds")["linear"]
    assert result.estimate("micro_f").value == pytest.approx(118 / 120)
    assert result.judged.index[~result.judged["correct"]].tolist() == [0, 1]


def test_each_folds_threshold_comes_from_its_tuning_reports_alone(folder):
    for fold, on_tuning in enumerate([0.9, 0.6, 0.7]):
        table = pd.read_parquet(file := ComparisonFolder(folder).scores_file("svm", fold))
        table["confidence1:site"] = table["tuning"].map({True: on_tuning, False: 0.7})
        table.loc[~table["tuning"], "class1:site"] = "C99"
        table.to_parquet(file)
    result = open_folder(folder).results("site", "folds")["svm"]
    assert set(result.judged["fold"]) == {0, 1, 2}
    assert result.rates["coverage"].count == (result.judged["fold"] > 0).sum()


def test_a_stopped_run_carries_on_and_ends_as_an_unbroken_one(run, out, tmp_path):
    def stop(stage, done, total):
        if stage == "Plain multitask network, fold 2 of 3":
            raise KeyboardInterrupt

    models, steps = ["svm", "multitask"], set()
    with pytest.raises(KeyboardInterrupt):
        run(models=models, progress=stop)
    assert list(open_folder(out).scores) == ["svm"]
    draft = out / "scores" / "multitask" / ".fold-2.parquet.0123abcd.tmp"
    draft.write_text("half")
    resumed = run(models=models, progress=lambda stage, done, total: steps.add(stage))
    assert steps == {f"Plain multitask network, fold {number} of 3" for number in (2, 3)}
    assert not draft.exists()
    unbroken = run(models=models, out=tmp_path / "unbroken")
    pd.testing.assert_frame_equal(resumed.scores["multitask"], unbroken.scores["multitask"])


def test_a_later_run_adds_its_models(run):
    run(models=["linear"])
    assert list(run(models=["svm"]).scores) == ["svm", "linear"]


def test_a_folder_of_other_data_or_settings_is_refused_and_left_alone(run, out, reports, toy):
    run()
    before = contents(out)
    for options, message in [
        ({"folds": 4}, "folds: 3, now 4"),
        ({"seed": 1}, "seed: 0, now 1"),
        ({"tasks": ["site"]}, "tasks: .*laterality.*, now .*site"),
        ({"settings": replace(toy, filters=9)}, "filters: 8, now 9"),
        ({"data": reports.assign(text=reports["text"] + " x")}, "other data"),
        ({"data": reports.replace({"site": {"C61": "C62"}})}, "other data"),
    ]:
        with pytest.raises(StudyError, match=message):
            run(**options)
    assert contents(out) == before


def test_a_folder_of_something_else_or_in_use_is_refused(run, out, csv):
    for taken in (csv, csv.parent):
        with pytest.raises(StudyError, match="not a comparison"):
            run(out=taken)
    run()
    with FileLock(out / ".comparison.lock"), pytest.raises(StudyError, match="Another comparison is running"):
        run()


def test_coarse_to_fine_without_complete_reports_is_refused_before_any_work(run, out, reports):
    reports.loc[:59, "site"], reports.loc[60:, "laterality"] = "", ""
    with pytest.raises(InputError, match="label for every task"):
        run(models=["svm", "coarse-to-fine"])
    assert not out.exists()


def test_the_folder_is_private_and_holds_only_json_and_parquet(run, out):
    out.mkdir(mode=0o755)
    run()
    assert {path.suffix for path in contents(out)} == {".json", ".parquet"}
    assert os.name == "nt" or not any(path.stat().st_mode & 0o077 for path in [out, *out.rglob("*")])


def test_a_newer_or_damaged_folder_says_so_and_names_the_file(folder):
    ComparisonFolder(folder).scores_file("svm", 0).write_text("half")
    with pytest.raises(StudyError, match=r"damaged: .*svm.fold-1\.parquet"):
        open_folder(folder)
    for text, message in [('{"format_version": 2}', "newer DAC Explorer"), ("[", "comparison.json is damaged")]:
        (folder / PLAN).write_text(text)
        with pytest.raises(StudyError, match=message):
            open_folder(folder)


def test_a_studys_comparison_agrees_with_its_overview_and_leaves_calibration_out(study_copy, toy, monkeypatch):
    study, seen, fit = StudyFolder(study_copy), set(), running.train_on_fold

    def cheaply(model, design, fold, settings, seed, progress):
        seen.update(design.reports.index)
        return fit(model, design, fold, replace(toy, max_words=40), seed, progress)

    monkeypatch.setattr(running, "train_on_fold", cheaply)
    compare_study(study, ["multitask"])
    comparison = open_study_comparison(study)
    roles = study.reports()["role"]
    assert seen == set(roles.index[roles != "calibration"])
    assert set(roles[comparison.reports.index]) == {"tuning", "test", "external"}
    for task in ("histology", "grade"):
        triaged = triage(study.scored(roles=["test"]), Policy.own(study.tasks))
        overview, (own, plain) = performance(triaged, [task]), comparison.results(task, "test").values()
        accuracy, abstention, retained, _, plain_on_retained, surest = abstention_rates(
            own.judged, plain.judged
        ).values()
        assert (accuracy, abstention, retained) == (overview.accuracy, overview.abstention, overview.retained_accuracy)
        kept = triaged.scored.labels[task][triaged.answered([task]) & triaged.scored.labelled[task]]
        assert plain_on_retained.count == (plain.judged["predicted"][kept.index] == kept).sum()
        assert plain_on_retained.total == surest.total == len(kept)


def test_models_can_be_added_to_a_studys_comparison_that_another_version_began(made_study, tmp_path):
    study = StudyFolder(shutil.copytree(made_study, tmp_path / "study"))
    compare_study(study, ["svm"])
    plan = alternatives_of(study).plan().model_copy(update={"data_sha256": "other", "models": ("study", "svm")})
    (alternatives_of(study).path / PLAN).write_text(plan.model_dump_json())
    compare_study(study, ["linear"])
    assert list(open_study_comparison(study).scores) == ["study:quick", "svm", "linear"]


def test_the_command_makes_ten_folds_and_prints_a_table_for_each_task(dac, csv, out):
    status, printed, said = dac("compare", csv, "--out", out, "--models", "svm")
    assert (status, ComparisonFolder(out).plan().folds) == (0, 10)
    assert "SVM on 400 terms, fold 10 of 10" in said
    assert all(f"Cross-validation: {task}, 120 reports" in printed for task in TASKS)


def test_the_command_writes_json_for_the_own_split(dac, csv, out):
    options = ("--own-split", "--models", "svm, Linear", "--tasks", "site", "--json")
    rows = json.loads(dac("compare", csv, "--out", out, *options)[1])["splits"]["test"]
    accuracy = {row["model"]: (row["value"], row["difference"]) for row in rows if row["measure"] == "micro_f"}
    assert accuracy == {"svm": (1, 0), "linear": (1, 0)}
    assert {row["task"] for row in rows} == {"site"}


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--models", "bert"], "no model 'bert'"),
        (["--models", ","], "No model is chosen"),
        (["--folds", "0"], "from 2 to 100"),
        (["--folds", "3", "--own-split"], "not both"),
        (["--accuracy", "97"], "at most 1"),
    ],
)
def test_a_mistake_gets_a_message_and_makes_no_folder(dac, csv, out, options, message):
    status, printed, said = dac("compare", csv, "--out", out, *options)
    assert (status, printed, out.exists()) == (1, "", False)
    assert message in said
