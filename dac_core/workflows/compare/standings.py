"""How the models of a comparison stand on one task, judged on one split."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from dac_core.models.contenders import PLAIN_NETWORK, STUDY_MODEL
from dac_core.progress import Progress, silent
from dac_core.selective.answers import Answers, Floats, class_scores
from dac_core.selective.bootstrap import MEASURES, Resampled, rates_of, resample
from dac_core.selective.curves import coverage_curve
from dac_core.selective.rates import Rate
from dac_core.selective.scores import ScoredReports, Scores
from dac_core.store.comparisons import Comparison
from dac_core.store.draw_cache import draws_file, keep_draws, read_draws

RARE_BELOW = 50  # training reports; the second paper draws its line at the same number
_DACS = (STUDY_MODEL, "dac")


@dataclass(frozen=True)
class Standings:
    """Each part is worked out when it is first asked for."""

    comparison: Comparison
    task: str
    split: str
    accuracy: float  # the target, at which coverage is measured
    models: tuple[str, ...]

    @cached_property
    def reports(self) -> pd.DataFrame:
        """Those that are judged."""
        reports = self.comparison.reports
        return reports[(reports["split"] == self.split) & (reports[self.task] != "")]

    @cached_property
    def answers(self) -> dict[str, Answers]:
        labels, rows = self.comparison.reports[self.task], self.reports.index
        return {
            model: _answers(self.comparison.scores(model, self.task), labels, rows, self.accuracy)
            for model in self.models
        }

    @cached_property
    def training(self) -> pd.Series:
        """The training reports of each true class."""
        return self.comparison.class_sizes(self.task).reindex(sorted(self.reports[self.task].unique()), fill_value=0)

    @cached_property
    def rare(self) -> pd.Index:
        return self.training.index[self.training < RARE_BELOW]

    @cached_property
    def draws(self) -> dict[str, Floats]:
        """As in ``Resampled``. Those that are cached need no look at the reports."""
        files = {name: draws_file(self.comparison, name, self.task, self.split, self.accuracy) for name in self.models}
        draws = {model: kept for model, file in files.items() if (kept := read_draws(file)) is not None}
        if lacking := {model: self.answers[model] for model in self.models if model not in draws}:
            patients = self.comparison.reports["patient_id"]
            tuning = patients.loc[next(iter(lacking.values())).tuning.index]
            draws |= resample(lacking, self.reports["patient_id"], tuning, rare=self.rare).draws
            for model in lacking:
                keep_draws(files[model], draws[model])
        return draws

    @cached_property
    def resampled(self) -> Resampled:
        return Resampled(self.draws, {model: rates_of(given) for model, given in self.answers.items()})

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
    return Standings(comparison, task, split, accuracy, tuple(models or comparison.models))


def resample_ahead(comparison: Comparison, progress: Progress = silent) -> None:
    """Fill the cache, so that the Models page need not wait."""
    views = [(task, split) for split, tasks in comparison.splits.items() for task in tasks]
    for done, (task, split) in enumerate(views):
        progress("Resampling patients", done, len(views))
        _ = standings(comparison, task, split).draws
    progress("Resampling patients", len(views), len(views))


def _answers(scores: pd.DataFrame, labels: pd.Series, rows: pd.Index, accuracy: float) -> Answers:
    tuning = scores[scores["tuning"]].join(labels.rename("truth"))
    tuning = tuning.assign(correct=tuning["predicted"] == tuning["truth"])[tuning["truth"] != ""]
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
