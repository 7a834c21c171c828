"""How the models of a comparison stand on one task, judged on one split."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from dac_core.selective.answers import Answers, class_scores, loosest_threshold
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
    answers: Mapping[str, Answers]
    training: pd.Series  # the training reports of each true class

    @cached_property
    def rare(self) -> pd.Index:
        return self.training.index[self.training < RARE_BELOW]

    @cached_property
    def resampled(self) -> Resampled:
        return resample(self.answers, self.reports["patient_id"], rare=self.rare)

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
        return pd.DataFrame(
            {
                "task": self.task,
                "reports": len(self.reports),
                "model": model,
                "measure": measure,
                **self.resampled.estimate(model, measure)._asdict(),
                "reference": reference,
                **dict(
                    zip(
                        ("difference", "difference_low", "difference_high"),
                        self.resampled.difference(model, reference, measure),
                        strict=True,
                    )
                ),
            }
            for model in self.answers
            for measure in MEASURES
        )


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
    return Standings(task, accuracy, reports, answers, training)


def _answers(scores: pd.DataFrame, labels: pd.Series, rows: pd.Index, accuracy: float) -> Answers:
    """Each fold has its own threshold, from its own tuning reports."""
    tuning = scores[scores["tuning"]].join(labels.rename("truth")).query("truth != ''")
    thresholds = {
        fold: loosest_threshold(
            part["confidence"].to_numpy(), (part["predicted"] == part["truth"]).to_numpy(), accuracy
        )
        for fold, part in tuning.groupby("fold")
    }
    judged = scores[~scores["tuning"]].loc[rows]
    retained = judged["confidence"] >= judged["fold"].map(thresholds).astype(float).fillna(np.inf)
    return Answers(labels.loc[rows], judged["predicted"], judged["confidence"], retained)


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
