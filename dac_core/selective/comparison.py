"""Several models' scores on the same reports."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from dac_core.reports.sites import sites_of
from dac_core.selective.answers import Answers
from dac_core.selective.paired import changes
from dac_core.selective.rates import Rate
from dac_core.selective.scores import Scores

ALL_FOLDS = "folds"  # the split of every report that a cross-validation judges


@dataclass(frozen=True)
class FoldScores:
    """One model's scores, by row id. A report may tune in several folds, and is judged in one."""

    scores: Scores
    fold: pd.Series
    tuning: pd.Series


@dataclass(frozen=True, eq=False)
class Comparison:
    """``reports`` has ``report_id``, the tasks, a study's ``registry``, and these two columns, by row id:

    ``patient_id`` is a number that linked reports share. ``split`` is "test", "external" or ``ALL_FOLDS`` for the
    reports that are judged, and "" for those that only tune.
    """

    reports: pd.DataFrame
    tasks: tuple[str, ...]
    models: Mapping[str, FoldScores]
    class_sizes: pd.DataFrame  # as ``count_classes`` gives them
    accuracy: float  # the target that the models were made for
    abstaining: tuple[str, ...]  # the models that have a rule of their own

    @cached_property
    def splits(self) -> dict[str, tuple[str, ...]]:
        """The splits that are judged, each with the tasks that it has labels for."""
        labelled = (self.reports[list(self.tasks)] != "").groupby(self.reports["split"]).any()
        found = labelled.drop(index="", errors="ignore").sort_index(ascending=False)  # Test comes before external.
        return {str(split): tuple(flags.index[flags]) for split, flags in found.iterrows() if flags.any()}

    def judged(self, task: str, split: str) -> pd.DataFrame:
        return self.reports[(self.reports["split"] == split) & (self.reports[task] != "")]

    def training_reports(self, task: str, split: str) -> pd.Series:
        """How many each class had, of the classes that the judged reports have."""
        sizes = self.class_sizes[self.class_sizes["task"] == task].set_index("code")["training"]
        return sizes.reindex(sorted(self.judged(task, split)[task].unique()), fill_value=0)

    def answers(self, model: str, task: str, split: str, accuracy: float) -> Answers:
        table, labels = self._table(model, task), self.reports[task]
        tuning = table[table["tuning"]].join(labels.rename("truth"))
        tuning = tuning.assign(correct=tuning["predicted"] == tuning["truth"])[tuning["truth"] != ""]
        judged = table[~table["tuning"]].loc[self.judged(task, split).index]
        truth = labels.loc[judged.index]
        return Answers(truth, judged["predicted"], judged["confidence"], judged["fold"], tuning, accuracy)

    def outcomes(self, model: str, other: str, tasks: Sequence[str], split: str) -> pd.DataFrame:
        """For ``changes``: the judged reports' patient_id, site and registry, and whether each model is right.

        ``correct`` is the model's and ``before`` the other's. Right is right on all of the tasks that have a label.
        """
        reports = self.reports[self.reports["split"] == split]
        unlabelled = reports[list(tasks)] == ""
        right = {
            name: (self._correct[one].loc[reports.index, list(tasks)] | unlabelled).all(axis=1)
            for name, one in (("correct", model), ("before", other))
        }
        table = reports.filter(["patient_id", "registry"]).assign(site=sites_of(reports), **right)
        return table[~unlabelled.all(axis=1)]

    def accuracy_signs(self, model: str, other: str, split: str) -> dict[str, int]:
        """For each task, 1 where the model is clearly right more often than the other, -1 where less, and else 0."""
        if (key := (model, other, split)) not in self._signs:
            tasks = self.splits[split]
            self._signs[key] = {task: changes(self.outcomes(model, other, [task], split)).sign for task in tasks}
        return self._signs[key]

    @cached_property
    def _signs(self) -> dict[tuple[str, str, str], dict[str, int]]:
        return {}

    @cached_property
    def _correct(self) -> dict[str, pd.DataFrame]:
        judged = {model: given.scores.predicted[~given.tuning] for model, given in self.models.items()}
        return {model: codes == self.reports.loc[codes.index, codes.columns] for model, codes in judged.items()}

    def first_table_row(self, dac: str, plain: str, task: str, split: str) -> dict[str, Rate]:
        """The DAC under its own rule, beside a plain network: on all reports, the DAC's, and as many of its own."""
        own, other = (self.answers(model, task, split, self.accuracy) for model in (dac, plain))
        retained = (self._table(dac, task).query("not tuning")["margin"].loc[own.truth.index] <= 0).to_numpy()
        surest = np.argsort(-other.confidence.to_numpy(), kind="stable")[: retained.sum()]
        return {
            "accuracy": Rate.of(own.correct),
            "abstention": Rate.of(~retained),
            "retained_accuracy": Rate.of(own.correct[retained]),
            "plain_accuracy": Rate.of(other.correct),
            "plain_on_retained": Rate.of(other.correct[retained]),
            "plain_on_its_surest": Rate.of(other.correct[surest]),
        }

    def _table(self, model: str, task: str) -> pd.DataFrame:
        given = self.models[model]
        parts = {part: getattr(given.scores, part)[task] for part in ("predicted", "confidence", "margin")}
        return pd.DataFrame({**parts, "fold": given.fold, "tuning": given.tuning})


def count_classes(labels: pd.DataFrame, folds: int = 1) -> pd.DataFrame:
    """Task, code, and ``training``: its reports in the mean fold. ``labels`` has a column for each task."""
    counts = pd.concat({task: labels[task].value_counts().drop("", errors="ignore") for task in labels})
    return (counts / folds).rename_axis(["task", "code"]).rename("training").reset_index()
