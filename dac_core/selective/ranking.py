"""How well a score puts the errors last, and whether a confidence means what it says."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy.special import ndtri

from dac_core.selective.patients import patient_numbers
from dac_core.selective.rates import exact_interval
from dac_core.selective.scores import SCORE_TITLES, ScoredReports, all_of, sureness

_BINS = 10
_TAILS = (0.025, 0.975)
# With this many patients among the errors, and as many among the rest, resampled areas are as good as normal.
_ENOUGH_FOR_NORMAL = 1000


@dataclass(frozen=True)
class Ranking:
    """Reports in the order of a score, surest first."""

    order: NDArray[np.intp]
    wrong: NDArray[np.bool_]  # in that order
    ends: NDArray[np.intp]  # the last place of each run of equal scores, which no threshold can part

    @classmethod
    def of(cls, sure: NDArray[np.float64], wrong: NDArray[np.bool_]) -> "Ranking":
        order = np.argsort(-sure)
        return cls(order, wrong[order], np.flatnonzero(np.diff(sure[order], append=-np.inf)))

    @property
    def area(self) -> float:
        """The area under the risk-coverage curve: the error rate among the coded, averaged over all coverages."""
        return float(self.areas(np.ones((len(self.order), 1)))[0])

    def areas(self, copies: NDArray[Any]) -> NDArray[np.float64]:
        """The area for each column of ``copies``, which says how often each report counts: (reports, resamples)."""
        ranked = copies[self.order]
        coded, errors = (np.cumsum(counts, axis=0)[self.ends] for counts in (ranked, ranked * self.wrong[:, None]))
        return np.asarray((np.diff(coded, axis=0, prepend=0) * errors / np.maximum(coded, 1)).sum(axis=0) / coded[-1])

    def standard_error(self, patients: NDArray[np.intp]) -> float:
        """By the delta method, from how the area changes as each patient counts for more."""
        coded = self.ends + 1
        sizes, risks = np.diff(coded, prepend=0), np.cumsum(self.wrong)[self.ends] / coded
        # A report adds its own run's risk, and moves the risk of every run from there on.
        reach, dilution = (np.cumsum(steps[::-1])[::-1] for steps in (sizes / coded, sizes * risks / coded))
        slopes = np.repeat(risks - dilution, sizes) + self.wrong * np.repeat(reach, sizes)
        return float(np.linalg.norm(np.bincount(patients[self.order], slopes - slopes.mean())) / len(slopes))


def risk_areas(scored: ScoredReports, tasks: Sequence[str], *, resamples: int = 400, seed: int = 0) -> pd.DataFrame:
    """A row a score: area, and low and high of its 95% interval over patients. Empty without labels."""
    judged = _judged(scored, tasks)
    if not judged.any():
        return pd.DataFrame(columns=["area", "low", "high"], dtype=float)
    wrong = ~all_of(scored.correct, tasks).to_numpy()[judged]
    sure = {score: sureness(score, scored.scores.joint(score, tasks).to_numpy()[judged]) for score in SCORE_TITLES}
    rankings = [Ranking.of(values, wrong) for values in sure.values()]
    patients = pd.factorize(patient_numbers(scored)[judged])[0]
    whole = np.array([ranked.area for ranked in rankings])
    if min(len(pd.unique(patients[side])) for side in (wrong, ~wrong)) >= _ENOUGH_FOR_NORMAL:
        errors = [ranked.standard_error(patients) for ranked in rankings]
        low, high = np.clip(whole + np.outer(ndtri(_TAILS), errors), 0, 1)
    else:
        low, high = np.quantile(_resampled_areas(rankings, patients, resamples, seed), _TAILS, axis=0)
    return pd.DataFrame({"area": whole, "low": low, "high": high}, index=list(sure))


def _resampled_areas(
    rankings: Sequence[Ranking], patients: NDArray[np.intp], resamples: int, seed: int
) -> list[list[float]]:
    random, count = np.random.default_rng(seed), patients.max() + 1
    areas = []
    for _ in range(resamples):
        copies = np.bincount(random.integers(count, size=count), minlength=count)[patients]
        areas.append([ranked.areas(copies[:, None])[0] for ranked in rankings])
    return areas


def reliability(scored: ScoredReports, tasks: Sequence[str]) -> pd.DataFrame:
    """A row for each tenth of confidence that has reports: reports, their mean confidence, accuracy, low and high."""
    judged = _judged(scored, tasks)
    confidence = scored.scores.joint("confidence", tasks).to_numpy()[judged]
    bins = np.minimum((confidence * _BINS).astype(int), _BINS - 1)
    reports = np.bincount(bins)
    filled = reports > 0
    right = np.bincount(bins, all_of(scored.correct, tasks).to_numpy()[judged])[filled]
    stated, reports = np.bincount(bins, confidence)[filled], reports[filled]
    low, high = exact_interval(right, reports)
    return pd.DataFrame(
        {"reports": reports, "confidence": stated / reports, "accuracy": right / reports, "low": low, "high": high}
    )


def overconfidence(table: pd.DataFrame) -> float:
    """By how much the mean confidence of a ``reliability`` table exceeds its accuracy."""
    return float(np.average(table["confidence"] - table["accuracy"], weights=table["reports"]))


def _judged(scored: ScoredReports, tasks: Sequence[str]) -> NDArray[np.bool_]:
    return (all_of(scored.labelled, tasks) & all_of(scored.answerable, tasks)).to_numpy(dtype=bool)
