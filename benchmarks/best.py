"""Presets beside the linear baseline, on the test and external splits: ``python -m benchmarks.best STUDY...``.

Give a study of each preset for each seed. The first study's preset is compared with the others.
"""

import sys
from collections.abc import Mapping, Sequence
from pathlib import Path

import numpy as np
import pandas as pd

from dac_core.model.baselines import train_baseline
from dac_core.selective.answers import Answers
from dac_core.selective.bootstrap import MEASURES, Measure, Resampled, resample
from dac_core.selective.scores import Scores, all_of
from dac_core.study.folder import StudyFolder
from dac_core.study.manifest import TRAINING_BATCH

TOGETHER = ("site", "behavior", "histology")
TARGET = 0.95
SPLITS = ("test", "external")
SHOWN: tuple[Measure, ...] = ("micro_f", "risk_area", "coverage", "retained_accuracy")  # micro-F is accuracy

Run = tuple[pd.DataFrame, dict[str, Scores]]  # one seed's reports, and each model's scores


def run(folders: Sequence[Path]) -> tuple[pd.DataFrame, pd.DataFrame]:
    """The comparison, and what each preset's own abstention does."""
    studies = [StudyFolder(folder) for folder in folders]
    seeds = sorted({study.model.seed for study in studies})
    runs = [_score([study for study in studies if study.model.seed == seed]) for seed in seeds]
    groups = [*((task,) for task in studies[0].tasks), TOGETHER]
    rows = [row for split in SPLITS for tasks in groups for row in _compare(runs, split, tasks)]
    return pd.DataFrame(rows), _own_abstention(studies)


def _score(studies: Sequence[StudyFolder]) -> Run:
    """The seed halves the validation split, so each seed gets its own baseline."""
    first = studies[0]
    reports = first.reports().assign(text=lambda table: first.texts(TRAINING_BATCH, table.index.tolist()))
    train, tuning = (reports[reports["role"] == role] for role in ("train", "tuning"))
    linear = train_baseline(train, tuning, name="linear", tasks=first.tasks, seed=first.model.seed)
    scores = {study.model.preset: study.scored().scores for study in studies}
    return reports, scores | {"linear": linear.score(reports.loc[reports["role"].isin(["tuning", *SPLITS]), "text"])}


def _compare(runs: Sequence[Run], split: str, tasks: Sequence[str]) -> list[dict[str, object]]:
    """A resample is the same patients for every model and seed, so an interval is of the mean over these seeds."""
    by_seed = [_resample(reports, scores, split, tasks) for reports, scores in runs]
    models = list(by_seed[0])
    mean = Resampled({model: np.mean([draws[model] for draws in by_seed], axis=0) for model in models}, {})
    rows = []
    for measure in SHOWN:
        row: dict[str, object] = {"split": split, "tasks": "+".join(tasks), "measure": measure}
        for model in models:
            values = pd.Series([draws[model][MEASURES.index(measure), 0] for draws in by_seed])
            row[model] = f"{values.mean():.4f} ± {values.std():.4f}"
        for other in models[1:]:
            row[f"less {other}"] = "{:+.4f} [{:+.4f}, {:+.4f}]".format(*mean.difference(models[0], other, measure))
        rows.append(row)
    return rows


def _resample(
    reports: pd.DataFrame, scores: Mapping[str, Scores], split: str, tasks: Sequence[str]
) -> Mapping[str, np.ndarray]:
    labelled = reports[all_of(reports[list(tasks)] != "", tasks)]
    judged, tuning = (labelled[labelled["role"] == role] for role in (split, "tuning"))
    answers = {}
    for model, given in scores.items():
        ours, theirs = _outcomes(judged, given, tasks), _outcomes(tuning, given, tasks)
        answers[model] = Answers(ours["truth"], ours["predicted"], ours["confidence"], ours["fold"], theirs, TARGET)
    return resample(answers, judged["patient_id"], tuning["patient_id"]).draws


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
