"""Filling a comparison's folder, or carrying on where an earlier run stopped."""

import hashlib
import json
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd

from dac_core.errors import StudyError
from dac_core.files import sha256
from dac_core.models.cnn.settings import Settings
from dac_core.models.contenders import CONTENDERS, check_models, in_order
from dac_core.progress import Progress, silent
from dac_core.store.comparisons import ComparisonFolder, Plan
from dac_core.store.study import StudyFolder
from dac_core.workflows.compare.designs import Design, by_role
from dac_core.workflows.compare.fitting import check_coarse_stage, fit_and_score
from dac_core.workflows.compare.opening import alternatives_of, open_study_comparison


def compare_study(study: StudyFolder, models: Sequence[str], *, progress: Progress = silent) -> None:
    """Train alternatives to the study's model, with the same reports, settings and seed."""
    reports = _reports_of(study)
    settings, notes = Settings(**study.model.settings), []
    if settings.embeddings is not None:
        notes.append("A study keeps no copy of its embeddings file, so the other networks start without it.")
    run_comparison(
        by_role(reports, study.tasks, notes),
        alternatives_of(study).path,
        models=models,
        settings=replace(settings, embeddings=None),
        seed=study.model.seed,
        study_model_sha256=study.model.sha256,
        progress=progress,
    )
    open_study_comparison(study).resample_ahead(progress)


def _reports_of(study: StudyFolder) -> pd.DataFrame:
    """Those that trained, tuned and judge its model. A batch that was taken back since has no texts to give."""
    reports = study.reports_with_text(filters=[("role", "!=", "calibration")])
    if not study.model.retraining_account:
        return reports
    labels, later = study.training_labels, study.later_training
    labels = labels[(labels != "").any(axis=1)]
    added = [study.reports_with_text(one.name) for one in study.manifest.batches if one.name in set(later["batch"])]
    known = pd.concat([reports, *added]).fillna("")
    trained = known[known.index.isin(labels.index)].assign(
        role="train", **{task: labels[task] for task in labels.columns}
    )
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
    folder = ComparisonFolder(out)
    check_models(models)
    folder.check_writable()
    if "coarse-to-fine" in models:
        check_coarse_stage(design)
    plan = Plan(
        data_sha256=_data_hash(design, settings),
        tasks=design.tasks,
        folds=len(design.folds),
        seed=seed,
        settings=json.loads(json.dumps(settings.as_record())),
        models=in_order(models),
        study_model_sha256=study_model_sha256,
        account=(*account, *design.notes),
    )
    with folder.held():
        if folder.exists:
            plan = _carried_on(out, folder.plan(), plan)
        scored = np.unique(np.concatenate([rows for fold in design.folds for rows in (fold.tuning, fold.judged)]))
        folder.begin(plan, design.reports.loc[scored], design.class_sizes())
        for model in in_order(models):
            for number, fold in enumerate(design.folds):
                if not folder.scores_file(model, number).exists():
                    steps = _fold_progress(progress, CONTENDERS[model].title, number, plan.folds)
                    scores = fit_and_score(model, design, fold, settings, seed, steps)
                    folder.write_scores(model, number, scores, fold.tuning)
            if plan.folds > 1:
                progress(_folds_stage(CONTENDERS[model].title), plan.folds, plan.folds)


def _carried_on(out: Path, earlier: Plan, plan: Plan) -> Plan:
    """The earlier plan with the new one's models, if the two are of one comparison."""
    # A study's model fixes its reports and settings, whatever version of the program began the comparison.
    if plan.study_model_sha256 is None or plan.study_model_sha256 != earlier.study_model_sha256:
        _check_same(out, earlier, plan)
    return earlier.model_copy(update={"models": in_order([*earlier.models, *plan.models])})


def _check_same(out: Path, earlier: Plan, plan: Plan) -> None:
    # A setting that an older version lacked had its default.
    before = json.loads(json.dumps(Settings().as_record())) | earlier.settings
    pairs = {
        "tasks": (", ".join(earlier.tasks), ", ".join(plan.tasks)),
        "folds": tuple("the data's own split" if one.folds == 1 else one.folds for one in (earlier, plan)),
        "seed": (earlier.seed, plan.seed),
        **{name: (before[name], value) for name, value in plan.settings.items()},
    }
    changes = [f"{name}: {then}, now {asked}" for name, (then, asked) in pairs.items() if then != asked]
    if changes:
        raise StudyError(f"{out} was made with other settings ({'; '.join(changes)}). Choose another folder.")
    if (earlier.data_sha256, earlier.study_model_sha256) != (plan.data_sha256, plan.study_model_sha256):
        raise StudyError(
            f"{out} was made from other data, or by an older DAC Explorer that read or split it differently. It still "
            "opens on the Models page. For this run, choose another folder."
        )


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


def _folds_stage(title: str) -> str:
    return f"{title}, folds done"


def _fold_progress(progress: Progress, title: str, number: int, folds: int) -> Progress:
    """Folds make the measure of progress; a lone fold shows its own steps."""
    if folds > 1:
        return lambda stage, done, total, /: progress(_folds_stage(title), number, folds)
    return lambda stage, done, total, /: progress(f"{title}, {stage[:1].lower()}{stage[1:]}", done, total)
