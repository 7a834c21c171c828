"""A comparison on disk: its plan, the reports that tune and judge, and each model's scores in each fold."""

from contextlib import AbstractContextManager
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path
from typing import Any

import pandas as pd
from filelock import FileLock, Timeout
from pydantic import BaseModel, Field

from dac_core import files
from dac_core.errors import StudyError
from dac_core.models.contenders import CONTENDERS
from dac_core.models.scoring import score_column
from dac_core.selective.scores import Scores
from dac_core.store.manifest import now, read_versioned

FORMAT_VERSION = 1
PLAN, _REPORTS, _CLASSES, _LOCK = "comparison.json", "reports.parquet", "classes.parquet", ".comparison.lock"
SCORE_PARTS = {"predicted": "class1", "confidence": "confidence1", "margin": "margin"}  # as ``score_column`` has them


class Plan(BaseModel, frozen=True):
    """Part of the stored format, so fields may be added only with a default."""

    format_version: int = FORMAT_VERSION
    data_sha256: str
    tasks: tuple[str, ...]
    folds: int  # 1 for the data's own split
    seed: int
    settings: dict[str, Any]  # of the networks
    models: tuple[str, ...]
    study_model_sha256: str | None = None
    account: tuple[str, ...] = ()
    created: datetime = Field(default_factory=now)


@dataclass(frozen=True)
class ComparisonFolder:
    path: Path

    @property
    def exists(self) -> bool:
        return (self.path / PLAN).is_file()

    @property
    def stamp(self) -> tuple[int, ...]:
        """Changes when a fold is added."""
        return tuple(sorted(file.stat().st_mtime_ns for file in self.path.glob("scores/*/*.parquet")))

    def plan(self) -> Plan:
        if not self.exists:
            raise StudyError(f"There is no comparison in {self.path}. Make one with `dac compare FILE --out FOLDER`.")
        return read_versioned(self.path / PLAN, Plan, kind="comparison", newest=FORMAT_VERSION)

    def scores_file(self, model: str, fold: int) -> Path:
        return self.path / "scores" / model / f"fold-{fold + 1}.parquet"

    def scores(self) -> dict[str, pd.DataFrame]:
        """The ``score_table`` of each model that has all its folds. A report may tune in several."""
        folds = range(self.plan().folds)
        return {
            model: pd.concat(_read(self.scores_file(model, fold)).assign(fold=fold) for fold in folds).set_index("row")
            for model in CONTENDERS
            if all(self.scores_file(model, fold).exists() for fold in folds)
        }

    def reports(self) -> pd.DataFrame:
        columns = ["row", "report_id", "patient_id", "split", *self.plan().tasks]
        return _read(self.path / _REPORTS, columns=columns).set_index("row")

    def class_sizes(self) -> pd.DataFrame:
        return _read(self.path / _CLASSES)

    def text(self, row: int) -> str:
        return str(_read(self.path / _REPORTS, columns=["text"], filters=[("row", "=", row)])["text"].iloc[0])

    def check_writable(self) -> None:
        if not self.path.exists() or self.exists:
            return
        # A run that was killed at its very start leaves only its lock and a draft of the plan.
        if not self.path.is_dir() or not all(path.name.startswith(".comparison.") for path in self.path.iterdir()):
            raise StudyError(f"{self.path} already exists and is not a comparison. Choose another name.")

    def lock(self) -> AbstractContextManager[Any]:
        """Stands around all writing."""
        files.make_private_folder(self.path)
        try:
            return FileLock(self.path / _LOCK, mode=files.OWNER_ONLY_FILE).acquire(blocking=False)
        except Timeout:
            raise StudyError(f"Another comparison is running in {self.path}. Wait for it to end.") from None

    def begin(self, plan: Plan, reports: pd.DataFrame, class_sizes: pd.DataFrame) -> None:
        self.path.chmod(files.OWNER_ONLY_FOLDER)
        files.clear_abandoned_drafts(self.path, "**/.*.tmp")
        files.write_text(self.path / PLAN, plan.model_dump_json(indent=1))
        files.write_table(self.path / _REPORTS, reports.assign(row=reports.index))
        files.write_table(self.path / _CLASSES, class_sizes)

    def write_scores(self, model: str, fold: int, scores: Scores, tuning: pd.Index) -> None:
        files.write_table(self.scores_file(model, fold), score_table(scores, tuning).reset_index(names="row"))


def score_table(scores: Scores, tuning: pd.Index) -> pd.DataFrame:
    """By row id: each task's ``SCORE_PARTS``, and whether the report is one of those that tune."""
    parts = [(task, name, part) for name, part in SCORE_PARTS.items() for task in scores.tasks]
    table = pd.DataFrame({score_column(task, part): getattr(scores, name)[task] for task, name, part in parts})
    return table.assign(tuning=table.index.isin(tuning))


def _read(path: Path, **options: Any) -> pd.DataFrame:
    try:
        return pd.read_parquet(path, **options)
    except (OSError, ValueError, KeyError) as error:
        advice = "Delete that file, and run the comparison again."
        raise StudyError(f"The comparison is damaged: {path} is missing or can't be read. {advice}") from error
