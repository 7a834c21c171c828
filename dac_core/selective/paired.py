"""Models compared on the same reports: measures with intervals from resampling patients, and an exact paired test."""

from collections.abc import Collection, Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy.sparse import csr_array
from scipy.special import bdtr

from dac_core.selective.ranking import Ranking
from dac_core.selective.rates import Rate

Floats = NDArray[np.float64]

MEASURES = ("micro_f", "macro_f", "rare_f", "coverage", "retained_accuracy", "risk_area")
_CELLS_AT_ONCE = 500_000

SIGNIFICANT = 0.05


class Estimate(NamedTuple):
    """A value with its 95% interval. All are NaN where nothing could be measured."""

    value: float
    low: float
    high: float

    @property
    def sign(self) -> int:
        """Of a difference: 1 or -1 when the interval is clear of zero, and else 0."""
        return int(self.low > 0) - int(self.high < 0)


@dataclass(frozen=True, eq=False)
class ModelResult:
    """One model on one task. Both tables have patient_id, truth, predicted, correct, confidence and fold.

    Each fold's threshold is the loosest at which its ``tuning`` rows reach the ``target`` accuracy. Resamples are
    seeded, so models that were judged on the same rows get the same ones, and their differences are paired.
    """

    judged: pd.DataFrame
    tuning: pd.DataFrame
    target: float
    rare: Collection[str] = ()  # the classes of "rare_f"
    resamples: int = 1000

    @cached_property
    def rates(self) -> dict[str, Rate]:
        """The measures that are shares of reports."""
        correct, retained = self.judged["correct"], self._retained(np.ones((len(self.tuning), 1)))[:, 0]
        flags = {"micro_f": correct, "coverage": retained, "retained_accuracy": correct[retained]}
        return {measure: Rate.of(values) for measure, values in flags.items()}

    def estimate(self, measure: str) -> Estimate:
        value, low, high = _estimate(self._draws[measure], lowest=0)
        if (rate := self.rates.get(measure)) and rate.total:
            # Every resample of five right answers is all right, which would pass for certainty.
            low, high = min(rate.interval[0], low), max(rate.interval[1], high)
        return Estimate(value, low, high)

    def difference(self, other: "ModelResult", measure: str) -> Estimate:
        return _estimate(self._draws[measure] - other._draws[measure], lowest=-1)

    @cached_property
    def _draws(self) -> dict[str, Floats]:
        """Each measure on the rows as they are, then on each resample. A macro average is over the true classes."""
        truth, classes = pd.factorize(self.judged["truth"])
        correct, rare = self.judged["correct"].to_numpy(), classes.isin(self.rare)
        coded = classes.get_indexer(pd.Index(self.judged["predicted"]))
        members = [_membership(one, len(classes)) for one in (truth, coded, np.where(correct, truth, -1))]
        ranking, parts = Ranking.of(self.judged["confidence"].to_numpy(), ~correct), []
        # Thresholds are set anew on resampled tuning patients, since much of a coverage is luck in that choice.
        for copies, tuning_copies in zip(self._copies(self.judged, 0), self._copies(self.tuning, 1), strict=True):
            true, predicted, right = (one @ copies for one in members)
            f, retained = 2 * right / np.maximum(true + predicted, 1), copies * self._retained(tuning_copies)
            with np.errstate(invalid="ignore"):  # With no rare class or no retained report, NaN is the answer.
                measured = {
                    "micro_f": right.sum(axis=0) / copies.sum(axis=0),
                    "macro_f": f.sum(axis=0) / (true > 0).sum(axis=0),
                    "rare_f": f[rare].sum(axis=0) / (true[rare] > 0).sum(axis=0),
                    "coverage": retained.sum(axis=0) / copies.sum(axis=0),
                    "retained_accuracy": retained[correct].sum(axis=0) / retained.sum(axis=0),
                    "risk_area": ranking.areas(copies),
                }
            parts.append(measured)
        return {measure: np.concatenate([part[measure] for part in parts]) for measure in MEASURES}

    def _copies(self, rows: pd.DataFrame, seed: int) -> Iterator[Floats]:
        """How often each row counts, shape (rows, some resamples). First of all, once each."""
        numbers, distinct = pd.factorize(rows["patient_id"])
        random, count = np.random.default_rng(seed), len(distinct)
        step = max(_CELLS_AT_ONCE // max(len(self.judged), len(self.tuning)), 1)
        yield np.ones((len(rows), 1))
        for done in range(0, self.resamples, step):
            draws = [random.integers(count, size=count) for _ in range(min(step, self.resamples - done))]
            yield np.stack([np.bincount(one, minlength=count) for one in draws], axis=1, dtype=np.float64)[numbers]

    def _retained(self, copies: Floats) -> NDArray[np.bool_]:
        """Shape (judged rows, columns), when each tuning row counts as often as a column of ``copies`` says."""
        confidence, correct, fold = (self.tuning[name].to_numpy() for name in ("confidence", "correct", "fold"))
        thresholds = [
            loosest_thresholds(confidence[fold == one], correct[fold == one], copies[fold == one], self.target)
            for one in range(self.judged["fold"].max() + 1)
        ]
        return np.asarray(self.judged["confidence"].to_numpy()[:, None] >= np.array(thresholds)[self.judged["fold"]])


def loosest_thresholds(confidence: Floats, correct: NDArray[np.bool_], copies: Floats, accuracy: float) -> Floats:
    """For each column of ``copies``, the lowest confidence from which up the accuracy is reached; else infinity."""
    ranking = Ranking.of(confidence, ~correct)
    order, ends = ranking.order, ranking.ends
    kept, right = (np.cumsum(counts[order], axis=0)[ends] for counts in (copies, copies * correct[:, None]))
    reached = (right / np.maximum(kept, 1) >= accuracy) & (np.diff(kept, axis=0, prepend=0) > 0)
    return np.asarray(np.where(reached, confidence[order][ends, None], np.inf).min(axis=0, initial=np.inf))


def _membership(classes: NDArray[np.intp], count: int) -> csr_array:
    """Shape (classes, rows). A row of class -1 belongs to none."""
    rows = np.flatnonzero(classes >= 0)
    return csr_array((np.ones(len(rows)), (classes[rows], rows)), shape=(count, len(classes)))


def _estimate(draws: Floats, *, lowest: float) -> Estimate:
    value, others = draws[0], draws[1:][~np.isnan(draws[1:])]
    if not len(others):
        return Estimate(float(value), np.nan, np.nan)
    low, high = np.quantile(others, [0.025, 0.975])
    # A resample loses some of the rarest classes, which lifts a macro average: stretch the interval by that bias.
    bias = others.mean() - value
    return Estimate(float(value), float(max(low - max(bias, 0), lowest)), float(min(high - min(bias, 0), 1)))


class Changes(NamedTuple):
    reports: int
    fixed: int  # right now, and wrong with the other model
    broken: int
    p: float

    @property
    def sign(self) -> int:
        """1 for more fixed than chance explains, -1 for more broken, and else 0."""
        return int(np.sign(self.fixed - self.broken)) if self.p < SIGNIFICANT else 0


def changes(outcomes: pd.DataFrame) -> Changes:
    """McNemar's exact test, two-sided. A patient's reports are alike, so each patient counts once, by their balance.

    Each report has its ``patient_id``, and the flags ``correct`` for the one model and ``before`` for the other.
    """
    gains = outcomes["correct"].to_numpy(dtype=int) - outcomes["before"].to_numpy(dtype=int)
    balances = np.bincount(pd.factorize(outcomes["patient_id"])[0], gains)
    better, worse = int((balances > 0).sum()), int((balances < 0).sum())
    p = min(2 * float(bdtr(min(better, worse), better + worse, 0.5)), 1.0)
    fixed, broken = int((gains > 0).sum()), int((gains < 0).sum())
    # A few patients with many reports can turn the reports' balance against the patients'.
    return Changes(len(gains), fixed, broken, p if (better - worse) * (fixed - broken) > 0 else 1.0)


def changes_by(outcomes: pd.DataFrame, column: str) -> pd.DataFrame:
    """``Changes`` in each group, worst first. ``p_holm`` allows for the number of groups in which anything changed."""
    rows = {group: changes(some) for group, some in outcomes.groupby(column)}
    table = pd.DataFrame(list(rows.values()), index=list(rows), columns=Changes._fields).sort_values("p", kind="stable")
    tested = table["p"][table["fixed"] + table["broken"] > 0]
    holm = (tested * np.arange(len(tested), 0, -1)).cummax().clip(upper=1)
    table = table.assign(net=table["fixed"] - table["broken"], p_holm=holm.reindex(table.index, fill_value=1.0))
    return table.sort_values(["net", "broken"], ascending=[True, False], kind="stable")
