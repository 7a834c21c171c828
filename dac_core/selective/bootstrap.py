"""F-scores and coverage of several models on the same reports, with intervals from resampling patients."""

from collections.abc import Collection, Iterator, Mapping
from typing import Literal, NamedTuple, get_args

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy.sparse import csr_array

from dac_core.selective.answers import Answers, Floats
from dac_core.selective.ranking import Ranking
from dac_core.selective.rates import Rate

Metric = Literal["micro_f", "macro_f", "rare_f", "coverage", "retained_accuracy", "risk_area"]
METRICS: tuple[Metric, ...] = get_args(Metric)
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


def rates_of(answers: Answers) -> dict[Metric, Rate]:
    """The metrics that are shares of reports."""
    return {
        "micro_f": Rate.of(answers.correct),
        "coverage": Rate.of(answers.retained),
        "retained_accuracy": Rate.of(answers.correct[answers.retained]),
    }


def resample(
    answers: Mapping[str, Answers],
    patients: pd.Series,
    *,
    rare: Collection[str] = (),
    resamples: int = RESAMPLES,
) -> dict[str, Floats]:
    """For each model, shape (metrics, 1 + resamples): the reports as they are, then each resample.

    All models have the same reports, and ``patients`` has them by row id. ``rare`` names the classes of "rare_f".
    A macro average is over the classes that occur among the true labels, which are the same for every model. Each
    resample sets its thresholds anew on resampled tuning patients, since much of a coverage is luck in that choice.
    """
    first = next(iter(answers.values()))
    judged, tuning = patients.loc[first.truth.index], patients.loc[first.tuning.index]
    tallies = {model: _Tally(given, rare) for model, given in answers.items()}
    step = max(_CELLS_AT_ONCE // max(len(judged), len(tuning)), 1)
    batches = zip(_copies(judged, resamples, step, 0), _copies(tuning, resamples, step, 1), strict=True)
    parts = [[tally.measure(*copies) for tally in tallies.values()] for copies in batches]
    return dict(zip(tallies, np.concatenate(parts, axis=2), strict=True))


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
        self.ranking = Ranking.of(answers.confidence.to_numpy(), ~self.correct)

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
                "risk_area": self.ranking.areas(copies),
            }
        return np.array([measured[metric] for metric in METRICS])


def _membership(classes: NDArray[np.intp], count: int) -> csr_array:
    """Shape (classes, reports). A report of class -1 belongs to none."""
    reports = np.flatnonzero(classes >= 0)
    return csr_array((np.ones(len(reports)), (classes[reports], reports)), shape=(count, len(classes)))


def estimate_of(draws: Floats, metric: Metric, *, lowest: float) -> Estimate:
    """From one model's ``resample``, or the difference of two."""
    values = draws[METRICS.index(metric)]
    value, others = values[0], values[1:][~np.isnan(values[1:])]
    if not len(others):
        return Estimate(float(value), np.nan, np.nan)
    low, high = np.quantile(others, [0.025, 0.975])
    # A resample loses some of the rarest classes, which lifts a macro average: stretch the interval by that bias.
    bias = others.mean() - value
    return Estimate(float(value), float(max(low - max(bias, 0), lowest)), float(min(high - min(bias, 0), 1)))
