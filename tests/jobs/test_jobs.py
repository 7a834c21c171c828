import subprocess
import sys
import time
from dataclasses import replace
from pathlib import Path

import pytest

from dac_core.errors import StudyError
from dac_core.jobs import job as jobs
from dac_core.jobs.job import Job, TrainingRequest, all_jobs
from dac_core.models.cnn import training
from dac_core.models.cnn.settings import PRESETS
from dac_core.reports.read import Read
from dac_core.store.explanations import ExplanationStore
from dac_core.store.study import StudyFolder
from dac_core.workflows import explain as explaining
from dac_core.workflows import worker
from dac_core.workflows.batches import add_batch

TOY = replace(PRESETS["quick"], embedding_width=8, filters=8, max_words=30, epochs=2, warmup_epochs=1)
TRAINING = TrainingRequest(preset="quick", settings=TOY, tasks=("site",), account=("Read for a test.",))


@pytest.fixture(autouse=True)
def home(tmp_path, monkeypatch):
    monkeypatch.setenv("DAC_HOME", str(tmp_path / "home"))


@pytest.fixture
def reports(demo_read):
    return demo_read.reports.head(24).assign(split=["train", "train", "validation", "test"] * 6)


@pytest.fixture
def job(tmp_path, monkeypatch):
    """A job that gets no process: a test runs its worker itself."""
    monkeypatch.setattr(Job, "_spawn", lambda job: None)
    return Job(tmp_path / "studies" / "new")


def explained(study, batch="training"):
    folder = StudyFolder(study)
    return len(folder.explanations(batch).samples_by_row()), len(folder.explorable(batch))


def wait_until(condition):
    deadline = time.monotonic() + 240
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.05)


def patient_files(folder):
    return list(folder.rglob("*.parquet"))


def after_each_stored_file(monkeypatch, action):
    add = ExplanationStore.add
    monkeypatch.setattr(explaining, "_FEWEST_REPORTS_PER_FILE", 4)
    monkeypatch.setattr(worker, "_SECONDS_BETWEEN_REPORTS", 0)
    monkeypatch.setattr(ExplanationStore, "add", lambda store, table: (add(store, table), action()))


def test_a_job_outlives_the_process_that_started_it(tmp_path, reports):
    reports.to_parquet(tmp_path / "given.parquet")
    server = (
        "import sys, pandas, pathlib; from dac_core.jobs.job import Job, TrainingRequest;"
        "training = TrainingRequest.model_validate_json(sys.argv[1]);"
        "Job(pathlib.Path('new')).start(training, pandas.read_parquet('given.parquet')); print(flush=True); input()"
    )
    command = [sys.executable, "-c", server, TRAINING.model_dump_json()]
    with subprocess.Popen(command, cwd=tmp_path, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as process:
        process.stdout.readline()
        process.kill()
    [job] = all_jobs()
    assert job.active
    wait_until(lambda: not job.active)
    assert job.status().state == "done", job.log_file.read_text(encoding="utf-8")
    done, wanted = explained(tmp_path / "new")
    assert done == wanted > 0
    assert StudyFolder(job.study).batch("training").account[0] == "Read for a test."
    assert patient_files(job.folder) == []


def test_a_killed_worker_shows_as_failed_leaves_no_text_and_can_be_started_again(job, tmp_path, reports):
    job.start(TRAINING.model_copy(update={"settings": replace(TOY, epochs=100_000)}), reports)
    with subprocess.Popen([sys.executable, "-m", "dac_core.workflows.worker", job.study]) as process:
        try:
            wait_until(lambda: job.status().stage == "Training" or not job.active)
            assert job.status().state == "running"
            assert len(list(job.study.parent.glob("*.tmp"))) == 1
        finally:
            process.kill()
    assert job.status().state == "failed"
    assert "stopped before it finished" in job.status().message
    assert list(job.study.parent.iterdir()) == patient_files(tmp_path) == []
    job.start(TRAINING, reports)
    assert job.active


def test_cancelled_training_leaves_nothing(job, tmp_path, reports, monkeypatch):
    train = training.train_classifier
    monkeypatch.setattr(training, "train_classifier", lambda *given, **more: (job.cancel(), train(*given, **more))[1])
    job.start(TRAINING, reports)
    worker.run(job)
    assert job.status().state == "cancelled"
    assert list(job.study.parent.iterdir()) == patient_files(tmp_path) == []


def test_cancelled_explaining_keeps_the_study_and_resumes_where_it_stopped(job, reports, monkeypatch):
    job.start(TRAINING, reports)
    with monkeypatch.context() as patch:
        after_each_stored_file(patch, job.cancel)
        worker.run(job)
    done, wanted = explained(job.study)
    assert job.status().state == "cancelled"
    assert 0 < done < wanted

    counts, explain = [], explaining.explain_study
    monkeypatch.setattr(explaining, "explain_study", lambda *a, **k: counts.append(explain(*a, **k)) or counts[-1])
    job.start()
    worker.run(job)
    assert job.status().state == "done"
    assert sum(counts) == wanted - done
    assert explained(job.study) == (wanted, wanted)


def test_a_batch_that_is_added_while_the_job_runs_is_explained_too(job, reports, demo_read, monkeypatch):
    waiting = [Read(demo_read.reports.tail(3), demo_read.tasks, demo_read.account)]
    after_each_stored_file(monkeypatch, lambda: waiting and add_batch(StudyFolder(job.study), waiting.pop(), title="B"))
    job.start(TRAINING, reports)
    worker.run(job)
    assert explained(job.study, "batch-1") == (3, 3)


def test_a_mistake_fails_the_job_with_its_message(job, tmp_path, reports):
    job.start(TRAINING, reports.assign(site=""))
    worker.run(job)
    assert job.status().state == "failed"
    assert "label for site" in job.status().message
    assert patient_files(tmp_path) == []


@pytest.mark.parametrize(("error", "message"), [(MemoryError, "out of memory"), (ZeroDivisionError, "log.txt")])
def test_a_fault_fails_the_job_in_plain_words(job, monkeypatch, error, message):
    def fail(*_):
        raise error

    monkeypatch.setattr(worker, "_work", fail)
    job.start()
    worker.run(job)
    assert job.status().state == "failed"
    assert message in job.status().message


def test_a_worker_that_never_comes_fails_and_does_nothing_if_it_comes_late(job, tmp_path, reports, monkeypatch):
    job.start(TRAINING, reports)
    monkeypatch.setattr(jobs, "SECONDS_TO_START", -1)
    failed = job.status()
    worker.run(job)
    assert failed.state == "failed"
    assert job.status() == failed
    assert patient_files(tmp_path) == []


def test_a_study_has_one_job_however_its_path_is_spelled(job, tmp_path, monkeypatch):
    job.start()
    monkeypatch.chdir(tmp_path)
    with pytest.raises(StudyError, match="already running"):
        Job(Path("home/../studies/new")).start()


def test_only_a_job_that_has_ended_is_forgotten(job):
    job.start()
    job.forget()
    assert all_jobs() == [job]
    job.cancel()
    worker.run(job)
    job.forget()
    assert (all_jobs(), job.status()) == ([], None)
