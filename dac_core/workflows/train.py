"""Training a model on labelled reports, and making a study of the two."""

from collections.abc import Callable, Sequence
from pathlib import Path

import pandas as pd

from dac_core.models.cnn.settings import Settings
from dac_core.models.cnn.training import describe_model, train_classifier
from dac_core.models.scoring import score_reports
from dac_core.models.tokens import count_words
from dac_core.progress import Progress, silent
from dac_core.reports.columns import ColumnChoices, as_headers
from dac_core.store.batches import truncation_lines, write_predictions, write_reports
from dac_core.store.lifecycle import check_destination, new_study
from dac_core.store.manifest import TRAINING_BATCH, Manifest, write_manifest
from dac_core.store.study import StudyFolder, write_model
from dac_core.store.word_index import word_index
from dac_core.workflows.training_plan import TrainingPlan, plan_training


def create_study(
    reports: pd.DataFrame,
    out: Path,
    *,
    tasks: Sequence[str],
    account: Sequence[str] = (),
    columns: ColumnChoices | None = None,
    preset: str,
    settings: Settings,
    seed: int = 0,
    overwrite: bool = False,
    synthetic: bool = False,
    keep_automatic: bool = False,
    before_training: Callable[[TrainingPlan], object] = lambda plan: None,
    progress: Progress = silent,
) -> StudyFolder:
    """The study appears at ``out`` only once it is whole.

    ``account`` says how the reports were read, and ``columns`` which headers the user named for that.
    """
    check_destination(out, overwrite=overwrite)
    plan = plan_training(reports, tasks, seed=seed, keep_automatic=keep_automatic)
    plan.check()
    before_training(plan)
    reports, train, tuning = plan.reports, plan.having_role("train"), plan.having_role("tuning")
    with new_study(out, overwrite=overwrite) as draft:
        trained = train_classifier(
            reports[train], reports[tuning], tasks=tasks, settings=settings, seed=seed, progress=progress
        )
        truncated = truncation_lines(pd.Series(count_words(reports["text"])), settings.max_words)
        account = [*account, *truncated, *plan.notes, *trained.notes]
        batch = write_reports(draft, TRAINING_BATCH, reports, title="Held-out reports", account=account)
        sha256 = write_model(draft, preset, trained.classifier, trained.history)
        model = describe_model(
            trained,
            reports[train],
            name=preset,
            preset=preset,
            settings=settings,
            seed=seed,
            sha256=sha256,
            data_sha256=batch.sha256,
        )
        table = score_reports(trained.classifier, model, reports[reports["role"] != "train"], progress)
        write_predictions(draft, model, TRAINING_BATCH, table)
        named = {name: as_headers(choice) for name, choice in (columns or {}).items()}
        write_manifest(
            draft,
            Manifest(synthetic=synthetic, active_model=model.name, models=(model,), batches=(batch,), columns=named),
        )
        study = StudyFolder(draft)
        word_index(study, TRAINING_BATCH, progress)
        study.diagnoses.read_ahead(TRAINING_BATCH, progress)
    return StudyFolder(out)
