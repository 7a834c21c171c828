"""Opening a comparison: that of a folder, or a study's models beside the alternatives that were trained for it."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path

import numpy as np
import pandas as pd

from dac_core.errors import StudyError
from dac_core.models.contenders import OWN
from dac_core.models.scoring import score_column
from dac_core.reports.coding_rules import Rules, recode
from dac_core.reports.identity import linked_groups
from dac_core.reports.sites import sites_of
from dac_core.selective.bootstrap import ModelResult
from dac_core.store.comparisons import SCORE_PARTS, ComparisonFolder, score_table
from dac_core.store.manifest import TRAINING_BATCH
from dac_core.store.study import StudyFolder
from dac_core.views.comparison import RARE_BELOW
from dac_core.workflows.compare.designs import count_classes


@dataclass(frozen=True, eq=False)
class Comparison:
    """Several models' scores on the same reports, by row id."""

    reports: pd.DataFrame  # as in a ``Design``, less the text; a study's also have their ``registry``
    tasks: tuple[str, ...]
    scores: Mapping[str, pd.DataFrame]  # each model's ``score_table``, with ``fold``
    class_sizes: pd.DataFrame
    target: float  # the accuracy that the models were made for
    text: Callable[[int], str]
    _results: dict[tuple[str, str], dict[str, ModelResult]] = field(default_factory=dict)

    @cached_property
    def splits(self) -> dict[str, tuple[str, ...]]:
        """The splits that are judged, each with the tasks that it has labels for."""
        labelled = (self.reports[list(self.tasks)] != "").groupby(self.reports["split"]).any()
        found = labelled.drop(index="", errors="ignore").sort_index(ascending=False)  # Test comes before external.
        return {str(split): tuple(flags.index[flags]) for split, flags in found.iterrows() if flags.any()}

    def results(self, task: str, split: str) -> dict[str, ModelResult]:
        if (task, split) not in self._results:
            self._results[task, split] = {model: self._result(model, task, split) for model in self.scores}
        return self._results[task, split]

    def _result(self, model: str, task: str, split: str) -> ModelResult:
        names = {score_column(task, part): name for name, part in SCORE_PARTS.items()}
        reports = self.reports[["report_id", "patient_id", "split"]].assign(truth=self.reports[task])
        rows = self.scores[model][[*names, "fold", "tuning"]].rename(columns=names).join(reports)
        rows = rows.assign(correct=rows["predicted"] == rows["truth"])[rows["truth"] != ""]
        judged = rows[~rows["tuning"] & (rows["split"] == split)].sort_index()
        common = self.class_sizes[(self.class_sizes["task"] == task) & (self.class_sizes["training"] >= RARE_BELOW)]
        return ModelResult(judged, rows[rows["tuning"]], self.target, set(judged["truth"]) - set(common["code"]))

    def paired(self, model: str, other: str, tasks: Sequence[str], split: str) -> pd.DataFrame:
        """The judged reports' patient_id, site and registry, and whether each model is right on all labelled tasks.

        ``correct`` is the model's and ``before`` the other's, as ``changes`` takes them.
        """
        flags = {
            name: pd.concat([self.results(task, split)[one].judged["correct"] for task in tasks]).groupby(level=0).all()
            for name, one in (("correct", model), ("before", other))
        }
        reports: pd.DataFrame = self.reports.loc[flags["correct"].index]
        return reports.filter(["patient_id", "registry"]).assign(site=sites_of(reports), **flags)


def open_folder(path: Path) -> Comparison:
    folder = ComparisonFolder(path)
    plan, scores = folder.plan(), folder.scores()
    if not scores:
        raise StudyError(f"The comparison in {path} has no results yet. If it has stopped, run it again.")
    target = plan.settings["target_accuracy"]
    return Comparison(folder.reports(), plan.tasks, scores, folder.class_sizes(), target, folder.text)


def alternatives_of(study: StudyFolder) -> ComparisonFolder:
    return ComparisonFolder(study.path / "comparisons" / study.model.name)


def open_study_comparison(study: StudyFolder) -> Comparison:
    """The open model comes first, then the study's others, newest first. The calibration half stays unread."""
    scored, folder = study.explorable(), alternatives_of(study)
    # Equal texts get equal margins, which links them without reading every text.
    texts = pd.util.hash_pandas_object(scored.scores.margin.join(scored.reports["word_count"]), index=False)
    tunes = scored.reports["role"] == "tuning"
    reports = scored.labels.assign(
        report_id=scored.column("report_id"),
        registry=scored.column("registry"),
        patient_id=linked_groups(scored.reports.assign(text=texts.astype(str))),
        split=scored.reports["role"].mask(tunes, ""),
    )
    if alternatives := folder.scores() if folder.exists else {}:
        reports = reports.loc[folder.reports().index]
        alternatives = {name: _recoded(table, study.rules, sites_of(reports)) for name, table in alternatives.items()}
    others = [one for one in study.each_model() if one.model.name != study.model.name]
    scores = {}
    for model in (study, *reversed(others)):
        own = model.explorable().take(reports.index)
        margin = own.scores.margin.where(own.answerable, np.inf)  # It abstains where no threshold would make it answer.
        table = score_table(replace(own.scores, margin=margin), tunes.index[tunes])
        scores[OWN + model.model.name] = table.assign(fold=0)
    return Comparison(
        reports,
        study.tasks,
        scores | alternatives,
        count_classes(study.training_labels),
        study.model.settings["target_accuracy"],
        lambda row: str(study.texts(TRAINING_BATCH, [row]).iloc[0]),
    )


def _recoded(table: pd.DataFrame, rules: Rules, sites: pd.Series) -> pd.DataFrame:
    """Only an alternative's best code was kept, so the rules apply to that, at the report's true site."""
    columns = {score_column(rule.task, SCORE_PARTS["predicted"]): rule.task for rule in rules}
    recoded = recode(table.rename(columns=columns), rules, sites.reindex(table.index))
    return recoded.set_axis(table.columns, axis=1)
