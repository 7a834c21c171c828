"""Training and explaining in a process of their own, which outlives the page that asked for them."""

import hashlib
import shutil
import subprocess
import sys
import time
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

import pandas as pd
from filelock import FileLock, Timeout
from pydantic import BaseModel

from dac_core.errors import StudyError
from dac_core.locations import home
from dac_core.model.settings import Settings
from dac_core.study.files import OWNER_ONLY_FILE, make_private_folder, write_table, write_text

_SECONDS_TO_START = 30


class TrainingRequest(BaseModel):
    preset: str
    settings: Settings
    tasks: tuple[str, ...]
    account: tuple[str, ...]
    seed: int = 0
    synthetic: bool = False


class Request(BaseModel):
    study: Path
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
    def folder(self) -> Path:
        return home() / "jobs" / hashlib.sha256(bytes(self.study.absolute())).hexdigest()[:16]

    @property
    def reports_file(self) -> Path:
        return self.folder / "reports.parquet"

    @property
    def cancel_file(self) -> Path:
        return self.folder / "cancel"

    def worker_lock(self) -> FileLock:
        return FileLock(self.folder.with_suffix(".worker.lock"), mode=OWNER_ONLY_FILE)

    def start(self, training: TrainingRequest | None = None, reports: pd.DataFrame | None = None) -> None:
        """Train on ``reports`` if asked to, then explain whatever is left to explain."""
        make_private_folder(self.folder.parent)
        with FileLock(self.folder.with_suffix(".start.lock"), mode=OWNER_ONLY_FILE):
            if self.active:
                raise StudyError(f"A job is already running for {self.study.name}. Wait for it, or cancel it.")
            shutil.rmtree(self.folder, ignore_errors=True)
            write_text(self.folder / "request.json", Request(study=self.study, training=training).model_dump_json())
            if reports is not None:
                write_table(self.reports_file, reports)
            self.report(Status(state="starting"))
            self._spawn()

    def _spawn(self) -> None:
        if sys.platform == "win32":
            flags = subprocess.CREATE_NEW_PROCESS_GROUP | subprocess.CREATE_NO_WINDOW
        else:
            flags = 0
        with (self.folder / "log.txt").open("wb") as log:
            subprocess.Popen(
                [sys.executable, "-m", "dac_core.study.worker", str(self.study.absolute())],
                cwd=Path(__file__).parents[2],  # so that a checkout that isn't installed is found too
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
                start_new_session=True,
                creationflags=flags,
            )

    def request(self) -> Request:
        return Request.model_validate_json((self.folder / "request.json").read_bytes())

    def report(self, status: Status) -> None:
        write_text(self.folder / "status.json", status.model_dump_json())

    def cancel(self) -> None:
        self.cancel_file.touch()

    @property
    def active(self) -> bool:
        status = self.status()
        return status is not None and status.active

    def status(self) -> Status | None:
        """None if the study never had a job."""
        file = self.folder / "status.json"
        if not file.exists():
            return None
        lock = self.worker_lock()
        try:
            lock.acquire(blocking=False)
        except Timeout:
            return Status.model_validate_json(file.read_bytes())
        try:
            status = Status.model_validate_json(file.read_bytes())
            starting = status.state == "starting" and time.time() - file.stat().st_mtime < _SECONDS_TO_START
        finally:
            lock.release()
        if status.active and not starting:
            self.reports_file.unlink(missing_ok=True)
            return Status(state="failed", message="The job was stopped before it finished.")
        return status


def all_jobs() -> list[Job]:
    """Newest first."""
    requests = sorted((home() / "jobs").glob("*/request.json"), key=lambda file: -file.stat().st_mtime)
    return [Job(Request.model_validate_json(file.read_bytes()).study) for file in requests]
