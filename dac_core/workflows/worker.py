"""The process behind a background job: ``python -m dac_core.workflows.worker STUDY``."""

import sys
import time
import traceback
from pathlib import Path

import pandas as pd

from dac_core.errors import DacError
from dac_core.jobs.job import ComparisonRequest, Job, Status, TrainingRequest
from dac_core.progress import Pace, Progress
from dac_core.store.study import StudyFolder

_SECONDS_BETWEEN_REPORTS = 0.3


class _Cancelled(Exception):
    pass


def _status_writer(job: Job) -> Progress:
    """Progress that goes to the job's status file, and raises once the job is cancelled."""
    pace, last_stage, last_written = Pace(), "", 0.0

    def progress(stage: str, done: int, total: int, /) -> None:
        nonlocal last_stage, last_written
        left, now = pace.seconds_left(stage, done, total), time.monotonic()
        if stage == last_stage and now - last_written < _SECONDS_BETWEEN_REPORTS:
            return
        if job.cancelling:
            raise _Cancelled
        job.report(Status(state="running", stage=stage, done=done, total=total, seconds_left=left))
        last_stage, last_written = stage, now

    return progress


def run(job: Job) -> None:
    with job.worker_lock():
        status = job.last_reported()
        if status is None or status.state != "starting":
            return  # It took so long to start that it was given up.
        outcome = _outcome(job)
        # Before the last word, after which a new job may put its own reports there.
        job.reports_file.unlink(missing_ok=True)
        job.report(outcome)


def _outcome(job: Job) -> Status:
    try:
        _work(job, _status_writer(job))
    except _Cancelled:
        return Status(state="cancelled")
    except (DacError, OSError) as error:
        return Status(state="failed", message=str(error))
    except MemoryError:
        return Status(state="failed", message="The computer ran out of memory. Try the quick preset, or fewer reports.")
    except Exception:
        traceback.print_exc()
        return Status(state="failed", message=f"An unexpected error. Its details are in {job.log_file}.")
    return Status(state="done")


def _work(job: Job, progress: Progress) -> None:
    progress("Starting", 0, 0)
    # Torch takes seconds to import, and until the lock is held a slow start would look like a dead job.
    from dac_core.workflows.compare import compare_study
    from dac_core.workflows.explain import explain_study
    from dac_core.workflows.retrain import gather_lessons, retrain

    request = job.request()
    if isinstance(beside := request.beside, ComparisonRequest):
        compare_study(StudyFolder(beside.study, beside.study_model), beside.models, progress=progress)
    elif beside:
        study = StudyFolder(beside.study)
        retrain(study, beside.name, gather_lessons(study), preset=beside.preset, progress=progress)
    else:
        if request.training:
            _train(job, request.training, progress)
        # A batch may be added while this runs.
        while explain_study(StudyFolder(job.study), progress=progress):
            pass


def _train(job: Job, training: TrainingRequest, progress: Progress) -> None:
    from dac_core.workflows.train import create_study

    reports = pd.read_parquet(job.reports_file)
    job.reports_file.unlink()
    create_study(reports, job.study, progress=progress, **dict(training))


if __name__ == "__main__":
    run(Job(Path(sys.argv[1])))
