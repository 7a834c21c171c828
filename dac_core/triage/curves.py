"""How well a score puts the errors last, and whether a confidence means what it says."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy.special import ndtri

from dac_core.selective.ranking import Ranking, accuracy_curve
from dac_core.selective.rates import exact_interval
from dac_core.selective.scores import SCORE_TITLES, ScoreName, all_of, sureness
from dac_core.triage.patients import patient_numbers
from dac_core.triage.scored import ScoredReports

_BINS = 10
_TAILS = (0.025, 0.975)
# With this many patients among the errors, and as many among the rest, resampled areas are as good as normal.
_ENOUGH_FOR_NORMAL = 1000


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


def coverage_curve(
    scored: ScoredReports, tasks: Sequence[str], score: ScoreName, *, held: pd.Series | None = None
) -> pd.DataFrame:
    """The ``accuracy_curve`` of the reports with a label for each task. Those ``held`` are never retained."""
    labelled = all_of(scored.labelled, tasks)
    retainable = labelled & all_of(scored.answerable, tasks)
    if held is not None:
        retainable &= ~held
    sure = sureness(score, scored.scores.joint(score, tasks)[retainable].to_numpy())
    curve = accuracy_curve(sure, all_of(scored.correct, tasks)[retainable].to_numpy(), int(labelled.sum()))
    return curve.assign(threshold=sureness(score, curve["threshold"]))
