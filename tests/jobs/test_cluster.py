"""A real scheduler and two worker processes, on loopback."""

import json
import shutil
import socket
import subprocess
import sys
import time
from types import SimpleNamespace

import pandas as pd
import pyarrow.parquet as pq
import pytest
from distributed import Client, get_task_stream

from dac_core.jobs import runners
from dac_core.locations import DEMO_REPORTS
from dac_core.store.study import StudyFolder
from dac_core.workflows.explain import explain_study

LOOPBACK = ["--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"]


def start(module, *arguments):
    return subprocess.Popen([sys.executable, "-m", module, *map(str, arguments)])


def wait_until(condition):
    deadline = time.monotonic() + 120
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.02)


@pytest.fixture(scope="module")
def cluster(tmp_path_factory):
    folder = tmp_path_factory.mktemp("cluster")
    contact = folder / "scheduler.json"
    scheduler = start("distributed.cli.dask_scheduler", *LOOPBACK, "--port", 0, "--scheduler-file", contact)
    options = ["--scheduler-file", contact, "--nthreads", 1, "--no-nanny", "--local-directory", folder]
    workers = [start("distributed.cli.dask_worker", *LOOPBACK, *options) for _ in range(2)]
    try:
        with Client(scheduler_file=contact, timeout=120, set_as_default=False) as client:
            client.wait_for_workers(2, timeout=120)
        yield SimpleNamespace(address=json.loads(contact.read_text())["address"], workers=workers)
    finally:
        for process in (*workers, scheduler):
            process.kill()
            process.wait()


def stored(path):
    files = StudyFolder(path).explanations("training").files()
    return pq.read_table(files).sort_by([(key, "ascending") for key in ("row", "task", "kind")]).to_pandas()


def test_predictions_on_a_cluster_equal_local_ones(dac, trained_study, cluster, monkeypatch, tmp_path):
    monkeypatch.setattr("dac_core.reports.read._CHUNK_REPORTS", 100)
    pd.read_csv(DEMO_REPORTS, dtype=str, nrows=350).to_csv(tmp_path / "part.csv", index=False)
    files = [tmp_path / "part.csv"] * 2
    status, remote, _ = dac("predict", trained_study, *files, "--scheduler", cluster.address)
    assert status == 0
    assert remote.splitlines() == dac("predict", trained_study, *files)[1].splitlines()


def test_an_intake_on_a_cluster_equals_a_local_one(dac, study_copy, tmp_path, cluster):
    local = shutil.copytree(study_copy, tmp_path / "local")
    texts = pd.read_csv(DEMO_REPORTS, usecols=["text"], nrows=60) + " Seen again."
    texts.to_csv(night := tmp_path / "night.csv", index=False)
    with Client(cluster.address, set_as_default=False) as client, get_task_stream(client) as tasks:
        assert dac("intake", study_copy, night, "--scheduler", cluster.address)[0] == 0
    assert tasks.data
    assert dac("intake", local, night)[0] == 0
    remote, expected = (StudyFolder(path) for path in (study_copy, local))
    scores = remote.score_table(remote.manifest.batches[-1].name)
    assert len(scores) == 60
    pd.testing.assert_frame_equal(scores, expected.score_table(expected.manifest.batches[-1].name))


def test_killing_a_worker_and_then_the_client_loses_and_repeats_nothing(study_copy, tmp_path, cluster):
    local = shutil.copytree(study_copy, tmp_path / "local")
    store = StudyFolder(study_copy).explanations("training")
    options = {"samples": 500, "limit": 224}
    with start(
        "dac_core", "explain", study_copy, "--samples=500", "--limit=224", "--scheduler", cluster.address
    ) as job:
        try:
            wait_until(store.files)
            cluster.workers[0].kill()
            wait_until(lambda: len(store.files()) >= 3)
        finally:
            job.kill()
    assert 0 < explain_study(StudyFolder(study_copy), scheduler=cluster.address, **options) <= 224 - 3 * 32
    explain_study(StudyFolder(local), **options)
    pd.testing.assert_frame_equal(stored(study_copy), stored(local))


def test_a_scheduler_that_does_not_answer_is_named(dac, study_copy, monkeypatch):
    monkeypatch.setattr(runners, "_SECONDS_TO_CONNECT", 1)
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        status, _, messages = dac("explain", study_copy, "--scheduler", f"tcp://127.0.0.1:{deaf.getsockname()[1]}")
    assert status == 1
    assert "No Dask scheduler answers" in messages
