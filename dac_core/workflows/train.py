"""Planning a training, and making a study of the model and its labelled reports."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

import pandas as pd

from dac_core.errors import InputError
from dac_core.models.cnn.settings import Settings
from dac_core.models.scoring import score_reports
from dac_core.models.tokens import count_words
from dac_core.progress import Progress, silent
from dac_core.reports.columns import ColumnChoices, as_headers
from dac_core.reports.identity import key_numbers, patient_keys, text_keys
from dac_core.reports.training_set import prepare_reports, training_warnings
from dac_core.selective.sequence import fewest_reports
from dac_core.store.batches import truncation_lines, write_predictions, write_reports
from dac_core.store.lifecycle import check_destination, new_study
from dac_core.store.manifest import TRAINING_BATCH, Manifest, write_manifest
from dac_core.store.study import StudyFolder, write_model
from dac_core.store.word_index import word_index

_USUAL_ACCURACY = _USUAL_CONFIDENCE = 0.95


@dataclass(frozen=True)
class TrainingPlan:
    """``reports`` have their roles, and only the labels that training would use."""

    reports: pd.DataFrame
    tasks: tuple[str, ...]
    notes: tuple[str, ...]  # on the split, and on the labels that are left out

    def having_role(self, role: str) -> pd.Series:
        """Flags, since a selection of rows would copy their text."""
        return (self.reports["role"] == role) & (self.reports["text"] != "")

    def check(self) -> None:
        """Refuse what can't be trained at all."""
        if not self.tasks:
            raise InputError(
                "The reports have no labels to learn from. Add a column such as site or histology, name one with "
                "--tasks, or join a file of labels with --labels."
            )
        for role, use in (("train", "train"), ("tuning", "tune")):
            if not self.having_role(role).any():
                raise InputError(f"No report is left to {use} on. {self._why_too_few()}")
        labels = self.reports[list(self.tasks)][self.having_role("train")]
        if unlabelled := [task for task in self.tasks if (labels[task] == "").all()]:
            raise InputError(f"No training report has a label for {', '.join(unlabelled)}. Choose tasks with --tasks.")

    def warnings(self) -> list[str]:
        too_few = self._calibration_patients() < fewest_reports(_USUAL_ACCURACY, _USUAL_CONFIDENCE)
        return [*training_warnings(self.reports, self.tasks), *([self.certifiable()] if too_few else [])]

    def certifiable(self) -> str:
        patients, needed = self._calibration_patients(), fewest_reports(_USUAL_ACCURACY, _USUAL_CONFIDENCE)
        if not patients:
            return f"No labelled patient is left to certify a threshold on, and 95% accuracy needs at least {needed}."
        best = int((1 - _USUAL_CONFIDENCE) ** (1 / patients) * 1000) / 10
        return (
            f"Labelled patients kept for calibration: {patients:,}. Even without one error, they can certify at most "
            f"{best:g}% accuracy; 95% needs at least {needed}."
        )

    def _calibration_patients(self) -> int:
        labelled = self.having_role("calibration") & (self.reports[list(self.tasks)] != "").any(axis=1)
        return len(set(key_numbers(patient_keys(self.reports)[labelled])))

    def _why_too_few(self) -> str:
        readable = self.reports[self.reports["text"] != ""]
        texts, patients = text_keys(readable["text"]).nunique(), len(set(key_numbers(patient_keys(readable))))
        if texts < len(readable) and texts <= patients:
            return (
                f"Different texts among the {len(readable):,} reports: {texts:,}. Reports with the same text stay "
                "together, so check that the right column was read as the text."
            )
        if patients < len(readable) / 2:
            return f"Different patients among the {len(readable):,} reports: {patients:,}. Check the patient ids."
        split = ", or check the split column" if "split" in readable and (readable["split"] != "").any() else ""
        return f"{self.notes[0]} Add reports of more patients{split}."


def plan_training(
    reports: pd.DataFrame, tasks: Sequence[str], *, seed: int = 0, keep_automatic: bool = False
) -> TrainingPlan:
    prepared, notes = prepare_reports(reports, tasks, seed=seed, keep_automatic=keep_automatic)
    return TrainingPlan(prepared, tuple(tasks), tuple(notes))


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
    from dac_core.models.cnn.training import describe_model, train_classifier  # Torch takes seconds to import.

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
