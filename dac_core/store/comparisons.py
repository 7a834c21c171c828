"""A comparison on disk: its plan, the reports that tune and judge, and each model's scores in each fold."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path
from typing import Any

import pandas as pd
from filelock import FileLock, Timeout
from pydantic import BaseModel, ConfigDict, Field

from dac_core.errors import StudyError
from dac_core.files import (
    OWNER_ONLY_FILE,
    OWNER_ONLY_FOLDER,
    clear_abandoned_drafts,
    make_private_folder,
    write_table,
    write_text,
)
from dac_core.models.contenders import STUDY_MODEL, in_order
from dac_core.models.scoring import score_column
from dac_core.selective.comparison import Comparison, FoldScores
from dac_core.selective.scores import Scores
from dac_core.store.manifest import now, read_versioned

FORMAT_VERSION = 1
PLAN, _REPORTS, _CLASSES, _LOCK = "comparison.json", "reports.parquet", "classes.parquet", ".comparison.lock"
_SCORE_PARTS = ("class1", "confidence1", "margin")


class Plan(BaseModel):
    """Part of the stored format, so fields may be added only with a default."""

    model_config = ConfigDict(frozen=True)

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
        files = sorted([*self.path.glob(PLAN), *self.path.glob("scores/*/*.parquet")])
        return tuple(file.stat().st_mtime_ns for file in files)

    def plan(self) -> Plan:
        if not self.exists:
            raise StudyError(f"There is no comparison in {self.path}. Make one with `dac compare FILE --out FOLDER`.")
        return read_versioned(self.path / PLAN, Plan, kind="comparison", newest=FORMAT_VERSION)

    def scores_file(self, model: str, fold: int) -> Path:
        return self.path / "scores" / model / f"fold-{fold + 1}.parquet"

    def finished(self) -> dict[str, list[Path]]:
        """The files of each model that has all its folds."""
        plan = self.plan()
        files = {name: [self.scores_file(name, fold) for fold in range(plan.folds)] for name in in_order(plan.models)}
        return {name: paths for name, paths in files.items() if all(map(Path.exists, paths))}

    def read(self) -> Comparison:
        plan = self.plan()
        if not (models := {name: _read_scores(files, plan) for name, files in self.finished().items()}):
            raise StudyError(f"The comparison in {self.path} has no results yet. If it has stopped, run it again.")
        columns = ["row", "report_id", "patient_id", "split", *plan.tasks]
        reports = _read(self.path / _REPORTS, columns=columns).set_index("row")
        dacs = (STUDY_MODEL, "dac") if plan.settings.get("abstain", True) else ("dac",)
        abstaining = tuple(model for model in dacs if model in models)
        accuracy = plan.settings["target_accuracy"]
        return Comparison(reports, plan.tasks, models, _read(self.path / _CLASSES), accuracy, abstaining)

    def text(self, row: int) -> str:
        return str(_read(self.path / _REPORTS, columns=["text"], filters=[("row", "=", row)])["text"].iloc[0])

    def check_writable(self) -> None:
        if not self.path.exists() or self.exists:
            return
        # A run that was killed at its very start leaves only its lock and a draft of the plan.
        if not self.path.is_dir() or not all(path.name.startswith(".comparison.") for path in self.path.iterdir()):
            raise StudyError(f"{self.path} already exists and is not a comparison. Choose another name.")

    @contextmanager
    def held(self) -> Iterator[None]:
        """Stands around all writing."""
        make_private_folder(self.path)
        with ExitStack() as stack:
            try:
                stack.enter_context(FileLock(self.path / _LOCK, mode=OWNER_ONLY_FILE).acquire(blocking=False))
            except Timeout:
                message = f"Another comparison is running in {self.path}. Wait for it, or choose another name."
                raise StudyError(message) from None
            yield

    def begin(self, plan: Plan, reports: pd.DataFrame, class_sizes: pd.DataFrame) -> None:
        self.path.chmod(OWNER_ONLY_FOLDER)
        clear_abandoned_drafts(self.path, "**/.*.tmp")
        write_text(self.path / PLAN, plan.model_dump_json(indent=1))
        write_table(self.path / _REPORTS, reports.assign(row=reports.index))
        write_table(self.path / _CLASSES, class_sizes)

    def write_scores(self, model: str, fold: int, scores: Scores, tuning: pd.Index) -> None:
        parts = zip(_SCORE_PARTS, (scores.predicted, scores.confidence, scores.margin), strict=True)
        table = pd.DataFrame(
            {score_column(task, part): values[task] for part, values in parts for task in scores.tasks}
        )
        write_table(self.scores_file(model, fold), table.assign(row=table.index, tuning=table.index.isin(tuning)))


def _read_scores(files: list[Path], plan: Plan) -> FoldScores:
    columns = {part: [score_column(task, part) for task in plan.tasks] for part in _SCORE_PARTS}
    wanted = ["row", "tuning", *(name for names in columns.values() for name in names)]
    table = pd.concat(_read(file, columns=wanted).assign(fold=fold) for fold, file in enumerate(files)).set_index("row")
    scores = Scores(*(table[names].set_axis(list(plan.tasks), axis=1) for names in columns.values()))
    return FoldScores(scores, table["fold"], table["tuning"])


def _read(path: Path, **options: Any) -> pd.DataFrame:
    try:
        return pd.read_parquet(path, **options)
    except (OSError, ValueError, KeyError) as error:
        advice = "Delete that file, and run the comparison again."
        raise StudyError(f"The comparison is damaged: {path} is missing or can't be read. {advice}") from error
