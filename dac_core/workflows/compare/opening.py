"""Opening a comparison: that of a folder, or a study's models beside the alternatives that were trained for it."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from pathlib import Path

import numpy as np
import pandas as pd

from dac_core.models.contenders import STUDY_MODEL, in_order, study_model_key
from dac_core.progress import Progress, silent
from dac_core.reports.identity import linked_groups
from dac_core.selective.comparison import Comparison, FoldScores, count_classes
from dac_core.selective.standings import Standings, rare_classes
from dac_core.store.cache import cache_file
from dac_core.store.comparisons import ComparisonFolder, Plan
from dac_core.store.draw_cache import cached_resample
from dac_core.store.manifest import TRAINING_BATCH
from dac_core.store.study import StudyFolder
from dac_core.triage.scored import ScoredReports


@dataclass(frozen=True, eq=False)
class OpenComparison:
    tables: Comparison
    text: Callable[[int], str]
    cache: Path
    plan: Plan | None  # None for a study that has no alternatives yet
    _latest: dict[tuple[str, str], Standings] = field(default_factory=dict)

    @property
    def models(self) -> tuple[str, ...]:
        return tuple(self.tables.models)

    @property
    def unfinished(self) -> tuple[str, ...]:
        planned = in_order(self.plan.models) if self.plan else ()
        return tuple(model for model in planned if model not in (*self.models, STUDY_MODEL))

    def standings(self, task: str, split: str, accuracy: float | None = None) -> Standings:
        """By default at the target accuracy that the models were made for."""
        tables, accuracy = self.tables, self.tables.accuracy if accuracy is None else accuracy
        found = self._latest.get((task, split))
        if found is None or found.accuracy != accuracy:
            answers = {model: tables.answers(model, task, split, accuracy) for model in self.models}
            training = tables.training_reports(task, split)
            draws = cached_resample(self.cache, answers, tables.reports["patient_id"], rare_classes(training))
            found = self._latest[task, split] = Standings(task, tables.judged(task, split), training, answers, draws)
        return found

    def resample_ahead(self, progress: Progress = silent) -> None:
        """Fill the cache, so that the Models page need not wait."""
        views = [(task, split) for split, tasks in self.tables.splits.items() for task in tasks]
        for done, (task, split) in enumerate(views):
            progress("Working out the intervals", done, len(views))
            self.standings(task, split)
        progress("Working out the intervals", len(views), len(views))


def open_folder(path: Path) -> OpenComparison:
    folder = ComparisonFolder(path)
    return OpenComparison(folder.read(), folder.text, path / "cache", folder.plan())


def alternatives_of(study: StudyFolder) -> ComparisonFolder:
    return ComparisonFolder(study.path / "comparisons" / study.model.name)


def open_study_comparison(study: StudyFolder) -> OpenComparison:
    """The open model comes first, then the study's others, newest first. The calibration half stays unread."""
    own = {STUDY_MODEL: study}
    if len(study.manifest.models) > 1:
        others = [StudyFolder(study.path, one.name) for one in study.manifest.models if one.name != study.model.name]
        own = {study_model_key(one.model.name): one for one in (study, *reversed(others))}
    reports, folder = _judging_reports(study.explorable()), alternatives_of(study)
    alternatives: dict[str, FoldScores] = {}
    if folder.exists and folder.finished():
        stored = folder.read()
        reports = reports.loc[stored.reports.index]
        alternatives = {model: scores for model, scores in stored.models.items() if model != STUDY_MODEL}
    models = {key: _stored_scores(one.explorable().take(reports.index)) for key, one in own.items()} | alternatives
    abstaining = [key for key, one in own.items() if one.model.settings.get("abstain", True)]
    tables = Comparison(
        reports,
        study.tasks,
        models,
        count_classes(study.training_labels),
        study.model.settings["target_accuracy"],
        tuple(model for model in (*abstaining, "dac") if model in models),
    )
    return OpenComparison(
        tables,
        lambda row: str(study.texts(TRAINING_BATCH, [row]).iloc[0]),
        cache_file(study, "resamples"),
        folder.plan() if folder.exists else None,
    )


def _judging_reports(scored: ScoredReports) -> pd.DataFrame:
    # Equal texts get equal margins, which links them without reading every text.
    texts = pd.util.hash_pandas_object(scored.scores.margin.join(scored.reports["word_count"]), index=False)
    role = scored.reports["role"]
    return scored.labels.assign(
        report_id=scored.column("report_id"),
        registry=scored.column("registry"),
        patient_id=linked_groups(scored.reports.assign(text=texts.astype(str))),
        split=role.where(role != "tuning", ""),
    )


def _stored_scores(scored: ScoredReports) -> FoldScores:
    """Where no threshold would make the model answer, it abstains, as on the other pages."""
    scores = replace(scored.scores, margin=scored.scores.margin.where(scored.answerable, np.inf))
    return FoldScores(scores, pd.Series(0, index=scored.reports.index), scored.reports["role"] == "tuning")
