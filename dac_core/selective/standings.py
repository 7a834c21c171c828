"""How several models stand on one task, judged on the same reports."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property

import pandas as pd

from dac_core.selective.answers import Answers, Floats, class_scores
from dac_core.selective.bootstrap import METRICS, Estimate, Metric, estimate_of, rates_of
from dac_core.selective.curves import accuracy_curve
from dac_core.selective.paired import changes
from dac_core.selective.rates import Rate

RARE_BELOW = 50  # training reports; the second paper draws its line at the same number


def rare_classes(training: pd.Series) -> pd.Index:
    return training.index[training < RARE_BELOW]


@dataclass(frozen=True)
class Standings:
    task: str
    reports: pd.DataFrame  # those that are judged, as in a ``Comparison``
    training: pd.Series  # the training reports of each true class
    answers: Mapping[str, Answers]
    draws: Mapping[str, Floats]  # as ``resample`` gives them

    @property
    def accuracy(self) -> float:
        """The target, at which coverage is measured."""
        return next(iter(self.answers.values())).accuracy

    @cached_property
    def rare(self) -> pd.Index:
        return rare_classes(self.training)

    @cached_property
    def rates(self) -> dict[str, dict[Metric, Rate]]:
        return {model: rates_of(given) for model, given in self.answers.items()}

    def estimate(self, model: str, metric: Metric) -> Estimate:
        value, low, high = estimate_of(self.draws[model], metric, lowest=0)
        rate = self.rates[model].get(metric)
        if rate and rate.total:
            # Every resample of five right answers is all right, which would pass for certainty.
            low, high = min(rate.interval[0], low), max(rate.interval[1], high)
        return Estimate(value, low, high)

    def difference(self, model: str, other: str, metric: Metric) -> Estimate:
        """Paired: each resample is the same patients for both, also where they were drawn in separate calls."""
        return estimate_of(self.draws[model] - self.draws[other], metric, lowest=-1)

    def advantage(self, model: str, other: str, metric: Metric = "micro_f") -> int:
        """1 for clearly better, -1 for clearly worse, and else 0. Accuracy has an exact test, which decides."""
        if metric == "micro_f":
            return changes(
                self.reports.assign(correct=self.answers[model].correct, before=self.answers[other].correct)
            ).sign
        return self.difference(model, other, metric).sign * (-1 if metric == "risk_area" else 1)

    @cached_property
    def classes(self) -> pd.DataFrame:
        """``class_scores`` of every model, with ``training``."""
        tables = {model: class_scores(given).assign(training=self.training) for model, given in self.answers.items()}
        return pd.concat(tables, names=["model"]).reset_index()

    @cached_property
    def curves(self) -> dict[str, pd.DataFrame]:
        """The folds of a cross-validation are pooled."""
        return {model: accuracy_curve(one.confidence.to_numpy(), one.correct) for model, one in self.answers.items()}

    def table(self, reference: str) -> pd.DataFrame:
        """A row for each model and metric, with its difference from the reference model."""
        rows = [
            (model, metric, *self.estimate(model, metric), *self.difference(model, reference, metric))
            for model in self.answers
            for metric in METRICS
        ]
        columns = ["model", "measure", "value", "low", "high", "difference", "difference_low", "difference_high"]
        table = pd.DataFrame(rows, columns=columns)
        return table.assign(reference=reference, task=self.task, reports=len(self.reports), target=self.accuracy)
