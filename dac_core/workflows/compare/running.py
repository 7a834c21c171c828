"""Filling a comparison's folder, or carrying on where an earlier run stopped."""

import hashlib
import json
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import cast

import numpy as np
import pandas as pd

from dac_core.errors import InputError, StudyError
from dac_core.files import sha256
from dac_core.models.cnn.settings import Scheme, Settings
from dac_core.models.contenders import CONTENDERS, check_models
from dac_core.models.linear import train_baseline
from dac_core.models.protocol import Model, score_texts
from dac_core.progress import Progress, silent
from dac_core.store.comparisons import ComparisonFolder, Plan
from dac_core.store.study import StudyFolder
from dac_core.workflows.compare.designs import Design, Fold, by_role, count_classes
from dac_core.workflows.compare.opening import alternatives_of


def compare_study(study: StudyFolder, models: Sequence[str], *, progress: Progress = silent) -> None:
    """Train alternatives to the study's model, with the same reports, settings and seed."""
    settings = Settings(**study.model.settings)
    notes = ["A study keeps no copy of its embeddings file, so the other networks start without it."]
    run_comparison(
        by_role(_reports_of(study), study.tasks, notes if settings.embeddings else ()),
        alternatives_of(study).path,
        models=models,
        settings=replace(settings, embeddings=None),
        seed=study.model.seed,
        study_model_sha256=study.model.sha256,
        progress=progress,
    )


def _reports_of(study: StudyFolder) -> pd.DataFrame:
    """Those that trained, tuned and judge its model. A batch that was taken back since has no texts to give."""
    reports = study.reports_with_text(filters=[("role", "!=", "calibration")])
    if not study.model.retraining_account:
        return reports
    labels, later = study.training_labels, study.later_training
    labels = labels[(labels != "").any(axis=1)]
    added = [study.reports_with_text(one.name) for one in study.manifest.batches if one.name in set(later["batch"])]
    known = pd.concat([reports, *added]).fillna("")
    trained = known[known.index.isin(labels.index)].assign(role="train", **dict(labels))
    return pd.concat([trained, reports[reports["role"] != "train"]]).fillna("")


def run_comparison(
    design: Design,
    out: Path,
    *,
    models: Sequence[str],
    settings: Settings,
    seed: int = 0,
    account: Sequence[str] = (),
    study_model_sha256: str | None = None,
    progress: Progress = silent,
) -> None:
    """Train what ``out`` doesn't hold yet. Models that an earlier run finished there stay in the comparison."""
    folder, labels = ComparisonFolder(out), design.reports[list(design.tasks)]
    check_models(models)
    folder.check_writable()
    if "coarse-to-fine" in models:
        _check_coarse_stage(labels, design.folds)
    plan = Plan(
        data_sha256=_data_hash(design, settings),
        tasks=design.tasks,
        folds=len(design.folds),
        seed=seed,
        settings=json.loads(json.dumps(settings.as_record())),
        models=tuple(model for model in CONTENDERS if model in models),
        study_model_sha256=study_model_sha256,
        account=(*account, *design.notes),
    )
    scored = np.unique(np.concatenate([rows for fold in design.folds for rows in (fold.tuning, fold.judged)]))
    class_sizes = count_classes(labels.loc[np.concatenate([fold.train for fold in design.folds])], plan.folds)
    with folder.lock():
        folder.begin(_resumed(folder, plan) if folder.exists else plan, design.reports.loc[scored], class_sizes)
        for model in plan.models:
            for number, fold in enumerate(design.folds):
                if not folder.scores_file(model, number).exists():
                    steps = _under(f"{CONTENDERS[model][0]}, fold {number + 1} of {plan.folds}", progress)
                    fitted = train_on_fold(model, design, fold, settings, seed, steps)
                    scores = score_texts(fitted, design.reports["text"].loc[fold.tuning.append(fold.judged)])
                    folder.write_scores(model, number, scores, fold.tuning)


def _under(title: str, progress: Progress) -> Progress:
    return lambda stage, done, total, /: progress(title, done, total)


def train_on_fold(name: str, design: Design, fold: Fold, settings: Settings, seed: int, progress: Progress) -> Model:
    train, tuning, tasks = design.reports.loc[fold.train], design.reports.loc[fold.tuning], design.tasks
    if name in ("svm", "linear"):
        return train_baseline(name, train, tuning, tasks, seed, progress)
    from dac_core.models.cnn.training import train_classifier  # Torch takes seconds to import.

    settings = replace(settings, scheme=settings.scheme if name == "dac" else cast(Scheme, name), abstain=name == "dac")
    return train_classifier(train, tuning, tasks=tasks, settings=settings, seed=seed, progress=progress).classifier


def _check_coarse_stage(labels: pd.DataFrame, folds: Sequence[Fold]) -> None:
    from dac_core.models.cnn.training import FEWEST_COMPLETE_REPORTS

    fewest = min(int((labels.loc[fold.train] != "").all(axis=1).sum()) for fold in folds)
    if fewest < FEWEST_COMPLETE_REPORTS:
        raise InputError(
            f"Coarse-to-fine training starts on the reports that have a label for every task. It needs "
            f"{FEWEST_COMPLETE_REPORTS} to train on, and there are {fewest}. Compare other models, or fewer tasks."
        )


def _resumed(folder: ComparisonFolder, plan: Plan) -> Plan:
    """The folder's plan with the new one's models, if the two are of one comparison."""
    earlier = folder.plan()
    # A study's model fixes its reports and settings, whatever version of the program began the comparison.
    if plan.study_model_sha256 is None or plan.study_model_sha256 != earlier.study_model_sha256:
        then, now = ({**one.model_dump(include={"tasks", "folds", "seed"}), **one.settings} for one in (earlier, plan))
        changes = [f"{name}: {then[name]}, now {now[name]}" for name in now if then.get(name, now[name]) != now[name]]
        if changes or (earlier.data_sha256, earlier.study_model_sha256) != (plan.data_sha256, plan.study_model_sha256):
            other = f"with other settings ({'; '.join(changes)})" if changes else "from other data"
            raise StudyError(f"{folder.path} was made {other}. For this run, choose another folder.")
    return earlier.model_copy(update={"models": tuple(dict.fromkeys((*earlier.models, *plan.models)))})


def _data_hash(design: Design, settings: Settings) -> str:
    digest = hashlib.sha256()
    for first in range(0, len(design.reports), 10_000):  # Hashing makes a copy of each text.
        part = design.reports.iloc[first : first + 10_000]
        digest.update(pd.util.hash_pandas_object(part, categorize=False).to_numpy().tobytes())
    for fold in design.folds:
        digest.update(json.dumps([rows.tolist() for rows in fold]).encode())
    if settings.embeddings is not None:
        digest.update(sha256(Path(settings.embeddings)).encode())
    return digest.hexdigest()
