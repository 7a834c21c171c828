"""Presets beside the linear baseline, on the test and external splits: ``python -m benchmarks.best STUDY...``.

Give a study of each preset for each seed, all of one file with a split column. The first study's preset is compared
with the others, and its reports train the baseline.
"""

import sys
from collections.abc import Mapping, Sequence
from pathlib import Path

import numpy as np
import pandas as pd

from dac_core.models.linear.baselines import train_baseline
from dac_core.selective.answers import Answers, Floats
from dac_core.selective.bootstrap import MEASURES, Measure, Resampled, resample
from dac_core.selective.scores import Scores, all_of
from dac_core.store.manifest import TRAINING_BATCH
from dac_core.store.study import StudyFolder

TOGETHER = ("site", "behavior", "histology")
TARGET = 0.95
SPLITS = ("test", "external")
SHOWN: tuple[Measure, ...] = ("micro_f", "risk_area", "coverage", "retained_accuracy")  # micro-F is accuracy

Run = tuple[pd.DataFrame, Scores]  # the reports, whose roles depend on the seed, and one model's scores


def run(folders: Sequence[Path]) -> tuple[pd.DataFrame, pd.DataFrame]:
    """The comparison, and what each preset's own abstention does."""
    studies = [StudyFolder(folder) for folder in folders]
    runs: dict[str, list[Run]] = {}
    for study in studies:
        runs.setdefault(study.model.preset, []).append((study.reports(), study.scored().scores))
    runs["linear"] = [_run_baseline(studies[0])]
    groups = [*((task,) for task in studies[0].tasks), TOGETHER]
    rows = [row for split in SPLITS for tasks in groups for row in _compare(runs, split, tasks)]
    return pd.DataFrame(rows), _own_abstention(studies)


def _run_baseline(study: StudyFolder) -> Run:
    reports = study.reports().assign(text=lambda table: study.texts(TRAINING_BATCH, table.index.tolist()))
    train, tuning = (reports[reports["role"] == role] for role in ("train", "tuning"))
    linear = train_baseline(train, tuning, name="linear", tasks=study.tasks, seed=study.model.seed)
    return reports, linear.score(reports.loc[reports["role"].isin(["tuning", *SPLITS]), "text"])


def _compare(runs: Mapping[str, Sequence[Run]], split: str, tasks: Sequence[str]) -> list[dict[str, object]]:
    """A resample is the same patients for every model and seed, so an interval is of the mean over these seeds."""
    draws = {model: np.array([_resample(*seed, split, tasks) for seed in seeds]) for model, seeds in runs.items()}
    models, mean = list(runs), Resampled({model: seeds.mean(axis=0) for model, seeds in draws.items()}, {})
    rows = []
    for measure in SHOWN:
        row: dict[str, object] = {"split": split, "tasks": "+".join(tasks), "measure": measure}
        for model in models:
            values = pd.Series(draws[model][:, MEASURES.index(measure), 0])
            row[model] = f"{values.mean():.4f}" + (f" ± {values.std():.4f}" if len(values) > 1 else "")
        for other in models[1:]:
            row[f"less {other}"] = "{:+.4f} [{:+.4f}, {:+.4f}]".format(*mean.difference(models[0], other, measure))
        rows.append(row)
    return rows


def _resample(reports: pd.DataFrame, scores: Scores, split: str, tasks: Sequence[str]) -> Floats:
    labelled = reports[all_of(reports[list(tasks)] != "", tasks)]
    judged, tuning = (labelled[labelled["role"] == role] for role in (split, "tuning"))
    ours, theirs = _outcomes(judged, scores, tasks), _outcomes(tuning, scores, tasks)
    answers = Answers(ours["truth"], ours["predicted"], ours["confidence"], ours["fold"], theirs, TARGET)
    return resample({"model": answers}, judged["patient_id"], tuning["patient_id"]).draws["model"]


def _outcomes(reports: pd.DataFrame, scores: Scores, tasks: Sequence[str]) -> pd.DataFrame:
    scores = scores.take(reports.index)
    truth, predicted = (codes[list(tasks)].agg("+".join, axis=1) for codes in (reports, scores.predicted))
    confidence = scores.joint("confidence", tasks)
    return pd.DataFrame(
        {"truth": truth, "predicted": predicted, "confidence": confidence, "correct": truth == predicted, "fold": 0}
    )


def _own_abstention(studies: Sequence[StudyFolder]) -> pd.DataFrame:
    rows = []
    for study in studies:
        for split in SPLITS:
            scored = study.scored(roles=[split])
            abstention = (scored.scores.margin > 0).where(scored.labelled).mean()
            accuracy = scored.correct.where(scored.labelled & (scored.scores.margin <= 0)).mean()
            rates = pd.DataFrame({"abstention": abstention, "retained_accuracy": accuracy}, dtype=float)
            rows.append(rates.rename_axis("task").reset_index().assign(split=split, preset=study.model.preset))
    return pd.concat(rows).pivot_table(index=["split", "task"], columns="preset", sort=False).round(3)


if __name__ == "__main__":
    comparison, own = run([Path(argument) for argument in sys.argv[1:]])
    print(comparison.to_string(index=False), own.to_string(), sep="\n\n")
