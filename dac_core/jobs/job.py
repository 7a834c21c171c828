"""Training, explaining and comparing in a process of their own, which outlives the page that asked for them."""

import hashlib
import os
import shutil
import subprocess
import sys
import threading
import time
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

import pandas as pd
from filelock import FileLock, Timeout
from pydantic import BaseModel, ValidationError

from dac_core.errors import StudyError
from dac_core.files import OWNER_ONLY_FILE, clear_abandoned_drafts, make_private_folder, write_table, write_text
from dac_core.locations import home
from dac_core.models.cnn.settings import Settings

SECONDS_TO_START = 60
_KILLED = "The job was stopped before it finished. The computer may have been shut down, or run out of memory."


class TrainingRequest(BaseModel):
    """The options of ``create_study``."""

    preset: str
    settings: Settings
    tasks: tuple[str, ...]
    account: tuple[str, ...]
    columns: dict[str, tuple[str, ...]] = {}
    seed: int = 0
    synthetic: bool = False
    keep_automatic: bool = False


class ComparisonRequest(BaseModel):
    """The options of ``compare_study``."""

    study: Path
    study_model: str
    models: tuple[str, ...]


class RetrainingRequest(BaseModel):
    """The options of ``retrain``."""

    study: Path
    name: str
    preset: str | None = None


class JobRequest(BaseModel):
    study: Path
    beside: ComparisonRequest | RetrainingRequest | None = None  # with it, the job does nothing else
    training: TrainingRequest | None = None  # without it, the job only explains


class Status(BaseModel):
    state: Literal["starting", "running", "done", "cancelled", "failed"]
    stage: str = "Starting"
    done: int = 0
    total: int = 0
    seconds_left: float | None = None
    message: str = ""

    @property
    def active(self) -> bool:
        return self.state in ("starting", "running")


@dataclass(frozen=True)
class Job:
    """The one job of a study. Its worker holds a lock while it lives, so a killed job shows as failed."""

    study: Path

    @property
    def name(self) -> str:
        """The same however the study's path is spelled."""
        return hashlib.sha256(os.fsencode(os.path.normcase(self.study.resolve()))).hexdigest()[:16]

    @property
    def folder(self) -> Path:
        return home() / "jobs" / self.name

    @property
    def reports_file(self) -> Path:
        return self.folder / "reports.parquet"

    @property
    def log_file(self) -> Path:
        return self.folder / "log.txt"

    @property
    def _cancel_file(self) -> Path:
        return self.folder / "cancel"

    @property
    def _status_file(self) -> Path:
        return self.folder / "status.json"

    def worker_lock(self) -> FileLock:
        return FileLock(self.folder.with_suffix(".worker.lock"), mode=OWNER_ONLY_FILE)

    def _start_lock(self) -> FileLock:
        make_private_folder(self.folder.parent)
        return FileLock(self.folder.with_suffix(".start.lock"), mode=OWNER_ONLY_FILE)

    def start(self, training: TrainingRequest | None = None, reports: pd.DataFrame | None = None) -> None:
        """Train on ``reports`` if asked to, then explain whatever is left to explain."""
        self._start(JobRequest(study=self.study.absolute(), training=training), reports)

    def start_beside(self, work: ComparisonRequest | RetrainingRequest) -> None:
        """For a job named by the folder that it fills, so that it can run beside the study's own job."""
        self._start(JobRequest(study=self.study.absolute(), beside=work), None)

    def _start(self, request: JobRequest, reports: pd.DataFrame | None) -> None:
        with self._start_lock():
            if self.active:
                raise StudyError(f"A job is already running for {self.study.name}. Wait for it, or cancel it.")
            self._cancel_file.unlink(missing_ok=True)
            write_text(self.folder / "request.json", request.model_dump_json())
            if reports is not None:
                write_table(self.reports_file, reports)
            self.report(Status(state="starting"))
            self._spawn()

    def _spawn(self) -> None:
        flags = 0
        if sys.platform == "win32":
            flags = subprocess.CREATE_NEW_PROCESS_GROUP | subprocess.CREATE_NO_WINDOW
        with self.log_file.open("wb") as log:
            worker = subprocess.Popen(
                [sys.executable, "-m", "dac_core.workflows.worker", str(self.study.absolute())],
                cwd=Path(__file__).parents[2],  # so that a checkout that isn't installed is found too
                env={"OMP_WAIT_POLICY": "PASSIVE", **os.environ, "DAC_HOME": str(home())},
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
                start_new_session=True,
                creationflags=flags,
            )
        threading.Thread(target=worker.wait, daemon=True).start()  # or it would linger as a zombie

    def request(self) -> JobRequest:
        return JobRequest.model_validate_json((self.folder / "request.json").read_bytes())

    def report(self, status: Status) -> None:
        write_text(self._status_file, status.model_dump_json())

    def cancel(self) -> None:
        """The worker stops at its next step. Explanations that it has stored are kept."""
        with suppress(FileNotFoundError):
            self._cancel_file.touch()

    @property
    def cancelling(self) -> bool:
        return self._cancel_file.exists()

    def forget(self) -> None:
        """Remove the record of a job that has ended. The study stays."""
        with self._start_lock():
            if not self.active:
                shutil.rmtree(self.folder, ignore_errors=True)

    @property
    def active(self) -> bool:
        status = self.status()
        return status is not None and status.active

    def status(self) -> Status | None:
        """None if the study has no job."""
        status = self.last_reported()
        if status is None or not status.active:
            return status
        with suppress(Timeout), self.worker_lock().acquire(blocking=False):
            status = self.last_reported()  # The worker may have ended in between.
            if status and status.active and not self._may_yet_start(status):
                self._remove_leftovers()
                status = Status(state="failed", message=_KILLED)
                self.report(status)
        return status

    def last_reported(self) -> Status | None:
        """What was last written, whether or not the worker still lives."""
        try:
            return Status.model_validate_json(self._status_file.read_bytes())
        except (FileNotFoundError, ValidationError):
            return None

    def _may_yet_start(self, status: Status) -> bool:
        return status.state == "starting" and time.time() - self._status_file.stat().st_mtime < SECONDS_TO_START

    def _remove_leftovers(self) -> None:
        """A killed worker leaves patient text behind: its input, and the draft of the study."""
        if self.request().training is None:
            return
        self.reports_file.unlink(missing_ok=True)
        clear_abandoned_drafts(self.study.resolve().parent)


def all_jobs() -> list[Job]:
    """Those that train or explain, newest first."""
    found = []
    for file in (home() / "jobs").glob("*/request.json"):
        with suppress(FileNotFoundError, ValidationError):  # Just forgotten, or of another version.
            request = JobRequest.model_validate_json(file.read_bytes())
            if request.beside is None:
                found.append((file.stat().st_mtime_ns, request.study))
    return [Job(study) for _, study in sorted(found, reverse=True)]


def clear_killed_jobs() -> None:
    """Asking for a killed job's status removes the patient text that it left."""
    for job in all_jobs():
        job.status()
