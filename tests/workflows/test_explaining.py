import subprocess
import sys
import time

import pandas as pd
import pyarrow.parquet as pq
import pytest

import dac_core
from dac_core.errors import StudyError
from dac_core.explain.explanation import Target
from dac_core.store.explanations import KINDS
from dac_core.store.study import StudyFolder
from dac_core.workflows.explain import explain_again, explain_study, fair_order


def test_every_held_out_report_is_explained_as_the_interface_would(explained_study):
    study = StudyFolder(explained_study)
    store = study.explanations()
    scored = study.explorable()
    assert store.samples_by_row().sort_index().to_dict() == dict.fromkeys(scored.reports.index, 2000)
    row = scored.reports.index[7]
    text = study.texts("training", [row]).iloc[0]
    for kind, output in zip(KINDS, (scored.scores.predicted.at[row, "grade"], "abstain", "confidence"), strict=True):
        stored = store.get(row, "grade", kind)
        fresh = dac_core.open_study(explained_study).explain(text, "grade", output, samples=2000)
        assert (stored.output, stored.samples) == (output, 2000)
        pd.testing.assert_frame_equal(stored.words.head(10), fresh.words.head(10), check_dtype=False, atol=1e-5)


def test_a_part_of_the_job_is_a_fair_sample(trained_study):
    roles = StudyFolder(trained_study).explorable().reports.sort_values("role")["role"]
    first = roles.loc[fair_order(roles.index)[:400]]
    assert first.value_counts(normalize=True).to_dict() == pytest.approx(
        roles.value_counts(normalize=True).to_dict(), abs=0.06
    )


def test_a_killed_job_resumes_and_repeats_nothing(study_copy):
    study = StudyFolder(study_copy)
    store = study.explanations()
    command = [sys.executable, "-m", "dac_core", "explain", study_copy, "--samples", "500", "--limit", "200"]
    with subprocess.Popen(command) as job:
        while not store.files() and job.poll() is None:
            time.sleep(0.02)
        job.kill()
    before = len(store.samples_by_row())
    assert 0 < before < 200
    assert explain_study(study, samples=500, limit=200) == 200 - before
    assert sum(pq.read_metadata(path).num_rows for path in store.files()) == 200 * 6 * 3
    assert explain_study(study, samples=500, limit=200) == 0


def test_more_samples_take_the_place_of_fewer(study_copy):
    study = StudyFolder(study_copy)
    store = study.explanations()
    explain_study(study, samples=200, limit=4)
    explain_study(study, samples=400, limit=2)
    assert explain_study(study, limit=4) == 0
    assert sorted(store.samples_by_row()) == [200, 200, 400, 400]
    assert store.top_words("site", "abstain").groupby("row").size().max() == 40


def test_the_top_words_of_many_files_are_those_of_each_reports_best_explanation(study_copy):
    study = StudyFolder(study_copy)
    store = study.explanations()
    for samples, limit in ((200, 5), (400, 2), (200, 9)):
        explain_study(study, samples=samples, limit=limit)
    words = store.top_words("site", "confidence")
    assert sorted(words["row"].unique()) == sorted(store.samples_by_row().index)
    for row, own in words.groupby("row"):
        stored = store.get(row, "site", "confidence").columns
        assert own["word"].tolist() == [word.lower() for word in stored["word"]]
        assert all((own[name] == stored[name]).all() for name in ("start", "end", "weight", "stable"))


def test_a_report_is_explained_only_as_well_as_its_poorest_output(study_copy):
    study = StudyFolder(study_copy)
    store = study.explanations()
    done, begun = fair_order(study.explorable().reports.index)[:2]
    explain_study(study, samples=200, limit=1)
    whole = store.files()[0]
    for row in (done, begun):
        explain_again(study, "training", row, Target("grade", "confidence"), samples=400)
    assert store.samples_by_row().to_dict() == {done: 200}
    assert [store.get(done, task, "confidence").samples for task in ("grade", "site")] == [400, 200]
    assert store.get(begun, "site", "confidence") is None
    whole.unlink()
    assert store.samples_by_row().empty
    assert store.get(done, "site", "confidence") is None


def test_an_unexplained_study_has_no_top_words(study_copy):
    words = StudyFolder(study_copy).explanations().top_words("site", "class")
    assert (len(words), words["word"].dtype) == (0, "category")


@pytest.mark.parametrize("damage", [lambda data: data[: len(data) // 2], lambda data: bytes(4000) + data[4000:]])
def test_a_damaged_file_is_reported(study_copy, damage):
    study = StudyFolder(study_copy)
    store = study.explanations()
    explain_study(study, samples=200, limit=2)
    file = store.files()[0]
    file.write_bytes(damage(file.read_bytes()))
    with pytest.raises(StudyError, match="Delete it, and explain again"):
        [store.top_words(task, kind) for task in study.tasks for kind in KINDS]


def test_two_jobs_do_not_explain_one_study(study_copy):
    study = StudyFolder(study_copy)
    with pytest.raises(StudyError, match="Another job"):
        explain_study(study, limit=1, progress=lambda *_: explain_study(study, limit=1))
