"""Filling a comparison's folder, or carrying on where an earlier run stopped."""

import hashlib
import json
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
from filelock import FileLock, Timeout

from dac_core.errors import StudyError
from dac_core.files import (
    OWNER_ONLY_FILE,
    OWNER_ONLY_FOLDER,
    make_private_folder,
    sha256,
    write_table,
    write_text,
)
from dac_core.models.cnn.settings import Settings
from dac_core.models.contenders import CONTENDERS, STUDY_MODEL, check_models, in_order
from dac_core.progress import Progress, silent
from dac_core.selective.scores import Scores
from dac_core.store.comparisons import (
    CLASSES,
    PLAN,
    REPORTS,
    Comparison,
    Plan,
    scores_file,
    write_scores,
)
from dac_core.store.manifest import TRAINING_BATCH
from dac_core.store.study import StudyFolder, reports_file
from dac_core.workflows.compare.designs import Design, by_role
from dac_core.workflows.compare.standings import resample_ahead

_LOCK = ".comparison.lock"


def study_comparison_path(study: StudyFolder) -> Path:
    return study.path / "comparisons" / study.model.name


def compare_study(study: StudyFolder, models: Sequence[str], *, progress: Progress = silent) -> Comparison:
    """Compare the study's model with others that get the same reports, settings and seed."""
    file = reports_file(study.path, TRAINING_BATCH)
    reports = pd.read_parquet(file, filters=[("role", "!=", "calibration")]).set_index("row")
    settings, notes = Settings(**study.model.settings), []
    if settings.embeddings is not None:
        notes.append("A study keeps no copy of its embeddings file, so the other networks start without it.")
    comparison = run_comparison(
        by_role(reports, study.tasks, notes),
        study_comparison_path(study),
        models=models,
        settings=replace(settings, embeddings=None),
        seed=study.model.seed,
        study=study,
        progress=progress,
    )
    resample_ahead(comparison, progress)
    return comparison


def run_comparison(
    design: Design,
    out: Path,
    *,
    models: Sequence[str],
    settings: Settings,
    seed: int = 0,
    account: Sequence[str] = (),
    study: StudyFolder | None = None,
    progress: Progress = silent,
) -> Comparison:
    """Train what ``out`` doesn't hold yet. Models that an earlier run finished there stay in the comparison."""
    # Torch takes seconds to import, and a page needs this file only for a path.
    from dac_core.workflows.compare.fitting import check_coarse_stage, fit_and_score

    check_models(models)
    check_destination(out)
    if "coarse-to-fine" in models:
        check_coarse_stage(design)
    plan = Plan(
        data_sha256=_data_hash(design, settings),
        tasks=design.tasks,
        folds=len(design.folds),
        seed=seed,
        settings=json.loads(json.dumps(settings.as_record())),
        models=in_order([*models, *([STUDY_MODEL] if study else [])]),
        study_model_sha256=study.model.sha256 if study else None,
        account=(*account, *design.notes),
    )
    with _holding(out):
        _prepare(out, plan, design)
        if study:
            fold = design.folds[0]
            write_scores(scores_file(out, STUDY_MODEL, 0), _stored_scores(study, fold.tuning, fold.judged), fold.tuning)
        for model in in_order(models):
            for number, fold in enumerate(design.folds):
                if not (file := scores_file(out, model, number)).exists():
                    steps = _fold_progress(progress, CONTENDERS[model].title, number, plan.folds)
                    write_scores(file, fit_and_score(model, design, fold, settings, seed, steps), fold.tuning)
            if plan.folds > 1:
                progress(_folds_stage(CONTENDERS[model].title), plan.folds, plan.folds)
    return Comparison(out)


def check_destination(out: Path) -> None:
    if not out.exists() or (out / PLAN).is_file():
        return
    # A run that was killed at its very start leaves only its lock and a draft of the plan.
    if not out.is_dir() or not all(path.name.startswith(".comparison.") for path in out.iterdir()):
        raise StudyError(f"{out} already exists and is not a comparison. Choose another name.")


@contextmanager
def _holding(out: Path) -> Iterator[None]:
    make_private_folder(out)
    with ExitStack() as stack:
        try:
            stack.enter_context(FileLock(out / _LOCK, mode=OWNER_ONLY_FILE).acquire(blocking=False))
        except Timeout:
            raise StudyError(f"Another comparison is running in {out}. Wait for it, or choose another name.") from None
        yield


def _prepare(out: Path, plan: Plan, design: Design) -> None:
    if (out / PLAN).exists():
        earlier = Comparison(out)
        _check_same(out, earlier.plan, plan)
        plan = earlier.plan.model_copy(update={"models": in_order([*earlier.models, *plan.models])})
    out.chmod(OWNER_ONLY_FOLDER)
    for draft in [*out.glob(".*.tmp"), *out.glob("scores/*/.*.tmp")]:
        draft.unlink()
    write_text(out / PLAN, plan.model_dump_json(indent=1))
    scored = np.unique(np.concatenate([rows for fold in design.folds for rows in (fold.tuning, fold.judged)]))
    write_table(out / REPORTS, design.reports.loc[scored].assign(row=scored))
    write_table(out / CLASSES, design.class_sizes())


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
        raise StudyError(f"{out} was made from other data. Choose another folder.")


def _data_hash(design: Design, settings: Settings) -> str:
    digest = hashlib.sha256(pd.util.hash_pandas_object(design.reports, categorize=False).to_numpy().tobytes())
    for fold in design.folds:
        digest.update(json.dumps([rows.tolist() for rows in fold]).encode())
    if settings.embeddings is not None:
        digest.update(sha256(Path(settings.embeddings)).encode())
    return digest.hexdigest()


def _stored_scores(study: StudyFolder, tuning: pd.Index, judged: pd.Index) -> Scores:
    """Where no threshold would make the model answer, it abstains, as on the other pages."""
    scored = study.explorable().take(tuning.append(judged))
    return replace(scored.scores, margin=scored.scores.margin.where(scored.answerable, np.inf))


def _folds_stage(title: str) -> str:
    return f"{title}, folds done"


def _fold_progress(progress: Progress, title: str, number: int, folds: int) -> Progress:
    """Folds make the measure of progress; a lone fold shows its own steps."""
    if folds > 1:
        return lambda stage, done, total, /: progress(_folds_stage(title), number, folds)
    return lambda stage, done, total, /: progress(f"{title}, {stage[:1].lower()}{stage[1:]}", done, total)
