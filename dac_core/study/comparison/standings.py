"""How the models of a comparison stand on one task, judged on one split."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from dac_core.selective.answers import Answers, class_scores
from dac_core.selective.bootstrap import MEASURES, Resampled, resample
from dac_core.selective.curves import coverage_curve
from dac_core.selective.rates import Rate
from dac_core.selective.scores import ScoredReports, Scores
from dac_core.study.comparison.contenders import PLAIN_NETWORK, STUDY_MODEL
from dac_core.study.comparison.folder import Comparison

RARE_BELOW = 50  # training reports; the second paper draws its line at the same number
_DACS = (STUDY_MODEL, "dac")


@dataclass(frozen=True)
class Standings:
    task: str
    accuracy: float  # the target, at which coverage is measured
    reports: pd.DataFrame  # those that are judged
    patients: pd.Series  # of those and of the tuning reports
    answers: Mapping[str, Answers]
    training: pd.Series  # the training reports of each true class

    @cached_property
    def rare(self) -> pd.Index:
        return self.training.index[self.training < RARE_BELOW]

    @cached_property
    def resampled(self) -> Resampled:
        tuning = next(iter(self.answers.values())).tuning.index
        return resample(self.answers, self.reports["patient_id"], self.patients.loc[tuning], rare=self.rare)

    @cached_property
    def classes(self) -> pd.DataFrame:
        """``class_scores`` of every model, with ``training``."""
        tables = {model: class_scores(given).assign(training=self.training) for model, given in self.answers.items()}
        return pd.concat(tables, names=["model"]).reset_index()

    @cached_property
    def curves(self) -> dict[str, pd.DataFrame]:
        """The folds of a cross-validation are pooled."""
        return {model: _curve(given) for model, given in self.answers.items()}

    def table(self, reference: str) -> pd.DataFrame:
        """A row for each model and measure, with its difference from the reference model."""
        rows = [
            (
                model,
                measure,
                *self.resampled.estimate(model, measure),
                *self.resampled.difference(model, reference, measure),
            )
            for model in self.answers
            for measure in MEASURES
        ]
        columns = ["model", "measure", "value", "low", "high", "difference", "difference_low", "difference_high"]
        table = pd.DataFrame(rows, columns=columns)
        return table.assign(reference=reference, task=self.task, reports=len(self.reports), target=self.accuracy)


def standings(
    comparison: Comparison, task: str, split: str, *, accuracy: float | None = None, models: Sequence[str] = ()
) -> Standings:
    """By default of all finished models, at the target accuracy of the comparison's settings."""
    accuracy = comparison.plan.settings["target_accuracy"] if accuracy is None else accuracy
    labels = comparison.reports[task]
    reports = comparison.reports[(comparison.reports["split"] == split) & (labels != "")]
    answers = {
        model: _answers(comparison.scores(model, task), labels, reports.index, accuracy)
        for model in models or comparison.models
    }
    training = comparison.class_sizes(task).reindex(sorted(reports[task].unique()), fill_value=0)
    return Standings(task, accuracy, reports, comparison.reports["patient_id"], answers, training)


def _answers(scores: pd.DataFrame, labels: pd.Series, rows: pd.Index, accuracy: float) -> Answers:
    tuning = scores[scores["tuning"]].join(labels.rename("truth")).query("truth != ''")
    tuning = tuning.assign(correct=tuning["predicted"] == tuning["truth"])
    judged = scores[~scores["tuning"]].loc[rows]
    return Answers(labels.loc[rows], judged["predicted"], judged["confidence"], judged["fold"], tuning, accuracy)


def _curve(answers: Answers) -> pd.DataFrame:
    confidence = answers.confidence.to_frame("code")
    scores = Scores(answers.predicted.to_frame("code"), confidence, margin=0 * confidence)
    scored = ScoredReports(answers.truth.to_frame("code").assign(unusable=""), scores, untrained=confidence < 0)
    return coverage_curve(scored, ["code"], "confidence")


def default_pair(models: Sequence[str]) -> tuple[str, str]:
    """The model that a user is likeliest to ask about, and the alternative to hold it against."""
    subject = next((name for name in (*_DACS, "coarse-to-fine") if name in models), models[-1])
    others = [name for name in ("linear", *models) if name in models and name != subject]
    return subject, others[0] if others else subject


def abstaining_model(comparison: Comparison) -> str | None:
    """The DAC of the first paper's Table 1, if the comparison has one."""
    abstains = {STUDY_MODEL: comparison.plan.settings.get("abstain", True), "dac": True}
    return next((name for name in _DACS if name in comparison.models and abstains[name]), None)


def first_table_row(comparison: Comparison, dac: str, task: str, split: str) -> dict[str, Rate]:
    """The DAC under its own rule, beside the plain network: on all reports, on the DAC's, and on as many of its own."""
    answers = standings(comparison, task, split, models=(dac, PLAIN_NETWORK)).answers
    own, plain = answers[dac], answers[PLAIN_NETWORK]
    retained = (comparison.scores(dac, task).query("not tuning")["margin"].loc[own.truth.index] <= 0).to_numpy()
    surest = np.argsort(-plain.confidence.to_numpy(), kind="stable")[: retained.sum()]
    return {
        "accuracy": Rate.of(own.correct),
        "abstention": Rate.of(~retained),
        "retained_accuracy": Rate.of(own.correct[retained]),
        "plain_accuracy": Rate.of(plain.correct),
        "plain_on_retained": Rate.of(plain.correct[retained]),
        "plain_on_its_surest": Rate.of(plain.correct[surest]),
    }
