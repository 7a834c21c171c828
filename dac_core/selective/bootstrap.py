"""F-scores and coverage of several models on the same reports, with intervals from resampling patients."""

from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass
from typing import Literal, NamedTuple, get_args

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy.sparse import csr_array

from dac_core.selective.answers import Answers, Floats
from dac_core.selective.rates import Rate

Measure = Literal["micro_f", "macro_f", "rare_f", "coverage", "retained_accuracy", "risk_area"]
MEASURES: tuple[Measure, ...] = get_args(Measure)
RESAMPLES = 1000
METHOD_VERSION = 1  # Draws are cached on disk, so any change to their values must raise this.

_CELLS_AT_ONCE = 500_000


class Estimate(NamedTuple):
    """A value with its 95% interval. All are NaN where nothing could be measured."""

    value: float
    low: float
    high: float

    @property
    def sign(self) -> int:
        """Of a difference: 1 or -1 when the interval is clear of zero, and else 0."""
        return int(self.low > 0) - int(self.high < 0)


@dataclass(frozen=True)
class Resampled:
    """For each model, shape (measures, 1 + resamples): the reports as they are, then each resample."""

    draws: Mapping[str, Floats]
    rates: Mapping[str, Mapping[Measure, Rate]]  # ``rates_of`` each model

    def estimate(self, model: str, measure: Measure) -> Estimate:
        value, low, high = _estimate(self.draws[model][MEASURES.index(measure)], lowest=0)
        rate = self.rates[model].get(measure)
        if rate and rate.total:
            # Every resample of five right answers is all right, which would pass for certainty.
            low, high = min(rate.interval[0], low), max(rate.interval[1], high)
        return Estimate(value, low, high)

    def difference(self, model: str, other: str, measure: Measure) -> Estimate:
        return difference(self.draws[model], self.draws[other], measure)


def difference(draws: Floats, other: Floats, measure: Measure) -> Estimate:
    """Paired: each resample is the same patients for both, also where they were drawn in separate calls."""
    return _estimate((draws - other)[MEASURES.index(measure)], lowest=-1)


def rates_of(answers: Answers) -> dict[Measure, Rate]:
    """The measures that are shares of reports."""
    return {
        "micro_f": Rate.of(answers.correct),
        "coverage": Rate.of(answers.retained),
        "retained_accuracy": Rate.of(answers.correct[answers.retained]),
    }


def resample(
    answers: Mapping[str, Answers],
    patients: pd.Series,
    tuning_patients: pd.Series,
    *,
    rare: Collection[str] = (),
    resamples: int = RESAMPLES,
) -> Resampled:
    """All models have the same reports, in the order of the patients. ``rare`` names the classes of "rare_f".

    A macro average is over the classes that occur among the true labels, which are the same for every model. Each
    resample sets its thresholds anew on resampled tuning patients, since much of a coverage is luck in that choice.
    """
    tallies = {model: _Tally(given, rare) for model, given in answers.items()}
    step = max(_CELLS_AT_ONCE // max(len(patients), len(tuning_patients)), 1)
    batches = zip(_copies(patients, resamples, step, 0), _copies(tuning_patients, resamples, step, 1), strict=True)
    parts = [[tally.measure(*copies) for tally in tallies.values()] for copies in batches]
    draws = dict(zip(tallies, np.concatenate(parts, axis=2), strict=True))
    return Resampled(draws, {model: rates_of(given) for model, given in answers.items()})


def _copies(patients: pd.Series, resamples: int, step: int, seed: int) -> Iterator[Floats]:
    """How often each report counts, shape (reports, some resamples). First of all, once each."""
    numbers, distinct = pd.factorize(patients)
    random, count = np.random.default_rng(seed), len(distinct)
    yield np.ones((len(numbers), 1))
    for done in range(0, resamples, step):
        draws = [random.integers(count, size=count) for _ in range(min(step, resamples - done))]
        yield np.stack([np.bincount(drawn, minlength=count) for drawn in draws], axis=1, dtype=np.float64)[numbers]


class _Tally:
    def __init__(self, answers: Answers, rare: Collection[str]) -> None:
        truth, classes = pd.factorize(answers.truth)
        self.answers, self.correct = answers, answers.correct
        self.rare = classes.isin(rare)
        self.true = _membership(truth, len(classes))
        self.predicted = _membership(classes.get_indexer(pd.Index(answers.predicted)), len(classes))
        self.right = _membership(np.where(self.correct, truth, -1), len(classes))
        confidence = answers.confidence.to_numpy()
        self.order = np.argsort(-confidence)
        self.ends = np.flatnonzero(np.diff(confidence[self.order], append=-np.inf))

    def measure(self, copies: Floats, tuning_copies: Floats) -> Floats:
        total, retained = copies.sum(axis=0), copies * self.answers.retained_under(tuning_copies)
        true, right = self.true @ copies, self.right @ copies
        f, present = 2 * right / np.maximum(true + self.predicted @ copies, 1), true > 0
        with np.errstate(invalid="ignore"):  # With no rare class or no retained report, NaN is the answer.
            measured = {
                "micro_f": right.sum(axis=0) / total,
                "macro_f": f.sum(axis=0) / present.sum(axis=0),
                "rare_f": f[self.rare].sum(axis=0) / present[self.rare].sum(axis=0),
                "coverage": retained.sum(axis=0) / total,
                "retained_accuracy": retained[self.correct].sum(axis=0) / retained.sum(axis=0),
                "risk_area": self._summed_risk(copies[self.order]) / total,
            }
        return np.array([measured[measure] for measure in MEASURES])

    def _summed_risk(self, ranked: Floats) -> Floats:
        coded = np.cumsum(ranked, axis=0)[self.ends]
        errors = np.cumsum(ranked * ~self.correct[self.order, None], axis=0)[self.ends]
        return np.asarray((np.diff(coded, axis=0, prepend=0) * errors / np.maximum(coded, 1)).sum(axis=0))


def _membership(classes: NDArray[np.intp], count: int) -> csr_array:
    """Shape (classes, reports). A report of class -1 belongs to none."""
    reports = np.flatnonzero(classes >= 0)
    return csr_array((np.ones(len(reports)), (classes[reports], reports)), shape=(count, len(classes)))


def _estimate(draws: Floats, *, lowest: float) -> Estimate:
    value, others = draws[0], draws[1:][~np.isnan(draws[1:])]
    if not len(others):
        return Estimate(float(value), np.nan, np.nan)
    low, high = np.quantile(others, [0.025, 0.975])
    # A resample loses some of the rarest classes, which lifts a macro average: stretch the interval by that bias.
    bias = others.mean() - value
    return Estimate(float(value), float(max(low - max(bias, 0), lowest)), float(min(high - min(bias, 0), 1)))
