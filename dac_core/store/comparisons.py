"""A comparison on disk: its plan, the reports that tune and judge, and each model's scores in each fold."""

from datetime import datetime
from functools import cached_property
from pathlib import Path
from typing import Any

import pandas as pd
from pydantic import BaseModel, ConfigDict, Field

from dac_core.errors import StudyError
from dac_core.files import sha256, write_table
from dac_core.models.contenders import in_order
from dac_core.models.scoring import score_column
from dac_core.selective.scores import Scores
from dac_core.store.manifest import now, read_versioned

FORMAT_VERSION = 1
PLAN, REPORTS, CLASSES = "comparison.json", "reports.parquet", "classes.parquet"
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


def read_plan(folder: Path) -> Plan:
    path = folder / PLAN
    if not path.is_file():
        raise StudyError(f"There is no comparison in {folder}. Make one with `dac compare FILE --out FOLDER`.")
    return read_versioned(path, Plan, kind="comparison", newest=FORMAT_VERSION)


def scores_file(folder: Path, model: str, fold: int) -> Path:
    return folder / "scores" / model / f"fold-{fold + 1}.parquet"


def write_scores(path: Path, scores: Scores, tuning: pd.Index) -> None:
    parts = zip(_SCORE_PARTS, (scores.predicted, scores.confidence, scores.margin), strict=True)
    table = pd.DataFrame({score_column(task, part): values[task] for part, values in parts for task in scores.tasks})
    write_table(path, table.assign(row=table.index, tuning=table.index.isin(tuning)))


class Comparison:
    """The models that were finished when it was opened. Tables are indexed by row id."""

    def __init__(self, path: Path | str) -> None:
        self.path = Path(path).expanduser().absolute()
        self.plan = read_plan(self.path)
        self.models = tuple(model for model in in_order(self.plan.models) if all(map(Path.exists, self._files(model))))
        self._scores: dict[str, pd.DataFrame] = {}
        self._hashes: dict[str, str] = {}

    def _files(self, model: str) -> list[Path]:
        return [scores_file(self.path, model, fold) for fold in range(self.plan.folds)]

    def scores_sha256(self, model: str) -> str:
        if model not in self._hashes:
            self._hashes[model] = sha256(*self._files(model))
        return self._hashes[model]

    @property
    def unfinished(self) -> tuple[str, ...]:
        return tuple(model for model in in_order(self.plan.models) if model not in self.models)

    @cached_property
    def reports(self) -> pd.DataFrame:
        """As in a ``Design``, without the text."""
        return _read(self.path / REPORTS, columns=["row", "report_id", "patient_id", "split", *self.plan.tasks])

    @cached_property
    def splits(self) -> dict[str, tuple[str, ...]]:
        """The splits that are judged, each with the tasks that it has labels for."""
        labelled = (self.reports[list(self.plan.tasks)] != "").groupby(self.reports["split"]).any()
        found = labelled.drop(index="", errors="ignore").sort_index(ascending=False)  # Test comes before external.
        return {str(split): tuple(flags.index[flags]) for split, flags in found.iterrows() if flags.any()}

    def text(self, row: int) -> str:
        return str(_read(self.path / REPORTS, columns=["row", "text"], filters=[("row", "=", row)])["text"].iloc[0])

    def class_sizes(self, task: str) -> pd.Series:
        """The training reports of each class, in the mean fold."""
        return _read(self.path / CLASSES, index="code", filters=[("task", "=", task)])["training"]

    def scores(self, model: str, task: str) -> pd.DataFrame:
        """Predicted, confidence, margin, fold and tuning. A report may tune in several folds, and is judged in one."""
        if model not in self._scores:
            files = enumerate(self._files(model))
            self._scores[model] = pd.concat(_read(file).assign(fold=fold) for fold, file in files)
        columns = [*(score_column(task, part) for part in _SCORE_PARTS), "fold", "tuning"]
        return self._scores[model][columns].set_axis(["predicted", "confidence", "margin", "fold", "tuning"], axis=1)


def _read(path: Path, index: str = "row", **options: Any) -> pd.DataFrame:
    try:
        table: pd.DataFrame = pd.read_parquet(path, **options).set_index(index)
    except (OSError, ValueError, KeyError) as error:
        raise StudyError(f"The comparison is damaged: {path} is missing or can't be read.") from error
    return table
