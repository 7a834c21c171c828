"""A study of every released format still opens, whole. The stored studies are synthetic, and never regenerated."""

import shutil
from pathlib import Path

import pytest

import dac_core
from dac_core.store.manifest import FORMAT_VERSION
from dac_core.store.study import StudyFolder
from dac_core.store.word_index import containing
from dac_core.workflows.review import Review

FORMATS = Path(__file__).parent / "formats"


@pytest.fixture(params=range(1, FORMAT_VERSION + 1))
def study(request, tmp_path):
    shutil.copytree(FORMATS / str(request.param), tmp_path / "study")
    return StudyFolder(tmp_path / "study")


def test_its_model_still_gives_the_stored_scores(study):
    stored = study.explorable().scores
    table = dac_core.open_study(study.path).predict(study.texts("training", stored.predicted.index.tolist()))
    assert len(table) == 64
    for task in ("site", "laterality"):
        assert table[f"{task}_suggested"].tolist() == stored.predicted[task].tolist()
        assert table[f"{task}_confidence"].tolist() == pytest.approx(stored.confidence[task].tolist(), abs=1e-5)


def test_its_reports_history_and_explanations_are_there(study):
    assert [len(study.reports(batch.name)) for batch in study.manifest.batches[:2]] == [160, 5]
    assert study.history["epoch"].max() == 8
    store = study.explanations("batch-1")
    row = store.samples_by_row().index[0]
    words, text = store.get(row, "site", "abstain").words, study.texts("batch-1", [row]).iloc[0]
    assert len(words) == 40
    assert [text[start:end] for start, end in words[["start", "end"]].to_numpy()] == words["word"].tolist()


def test_its_reports_can_be_searched(study):
    found = containing(study, "training", ["breast"])["breast"]
    assert found.any()
    assert found.tolist() == study.texts("training", found.index.tolist()).str.contains(r"(?i)\bbreast").tolist()


def test_its_policy_reviews_and_concepts_are_there(study):
    policy = study.policies.find()
    assert (policy.name, policy.tasks, policy.joint_threshold) == (
        "signed",
        ("site",),
        pytest.approx(-5.0629, abs=1e-4),
    )
    assert sum(tried.goal.tasks == ("site",) for tried in study.policies.distinct_tries()) == len(study.manifest.models)
    reviewed = Review(study).report_table().query("site_source == 'reviewed'")
    assert reviewed[["report_id", "site", "reviewed_by"]].to_numpy().tolist() == [["breast", "C50", "Reviewer A"]]
    assert study.concepts.load() == ()  # It had only the word lists that were once built in.


@pytest.mark.parametrize("study", range(2, FORMAT_VERSION + 1), indirect=True)
def test_its_intakes_versions_terms_and_second_model_are_there(study, dac, tmp_path):
    [tumor] = Review(study).find("P1")
    assert [(report.name, report.status) for report in tumor.reports] == [("N1", "superseded"), ("N1", "final")]
    assert "own terms: 1" in dac("screen", study.path)[1]
    assert dac("export", study.path, "--out", tmp_path / "again.csv", "--again", 1)[0] == 0
    assert (tmp_path / "again.csv").read_text(encoding="utf-8").count("\n") == 1 + 8
    assert dac("promote", study.path, "second")[0] == 0
    assert set(dac_core.open_study(study.path).predict(["Left breast: ductal carcinoma"])["model"]) == {"second"}


@pytest.mark.parametrize("study", range(3, FORMAT_VERSION + 1), indirect=True)
def test_its_coding_rules_and_specimen_dates_are_there(study):
    ruled = study.policies.saved("ruled").certificate
    assert list(map(str, study.rules)) == list(map(str, ruled.rules)) == ["C50:laterality:1=2"]
    assert ruled.goal.without_sites == ("C34",)
    [tumor] = Review(study).find("P30")
    assert [(report.specimen_date, report.queue.rules) for report in tumor.reports] == [("2026-03-14", study.rules)]
