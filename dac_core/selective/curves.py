"""Accuracy against coverage, as a threshold moves."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from dac_core.selective.rates import exact_interval
from dac_core.selective.scores import ScoredReports, ScoreName, all_of, sureness


def coverage_curve(scored: ScoredReports, tasks: Sequence[str], score: ScoreName, *, points: int = 200) -> pd.DataFrame:
    """At most ``points`` rows of threshold, retained, total, coverage, accuracy, low and high, strictest first.

    It counts the reports with a label for each task. Those that no threshold would answer are never retained.
    """
    labelled = all_of(scored.labelled, tasks)
    open_to_answer = labelled & all_of(scored.answerable, tasks)
    sure = sureness(score, scored.scores.joint(score, tasks)[open_to_answer].to_numpy())
    order = np.argsort(-sure)
    right = np.cumsum(all_of(scored.correct, tasks)[open_to_answer].to_numpy()[order])
    sure = sure[order]
    # A threshold can't part reports with equal scores.
    last = np.flatnonzero(np.diff(sure, append=-np.inf))
    if len(last) > points:
        last = last[np.linspace(0, len(last) - 1, points).round().astype(int)]
    retained, total = last + 1, int(labelled.sum())
    low, high = exact_interval(right[last], retained)
    return pd.DataFrame(
        {
            "threshold": sureness(score, sure[last]),
            "retained": retained,
            "total": total,
            "coverage": retained / max(total, 1),
            "accuracy": right[last] / retained,
            "low": low,
            "high": high,
        }
    )
