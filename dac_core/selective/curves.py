"""Accuracy against coverage, as a threshold moves."""

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from dac_core.selective.ranking import Ranking
from dac_core.selective.rates import exact_interval

_MOST_POINTS = 200


def accuracy_curve(sure: NDArray[np.float64], correct: NDArray[np.bool_], total: int | None = None) -> pd.DataFrame:
    """Rows of threshold, retained, total, coverage, accuracy, low and high, strictest first. Higher is surer.

    ``total`` also counts reports that no threshold would retain.
    """
    ranking = Ranking.of(sure, ~correct)
    last = ranking.ends
    if len(last) > _MOST_POINTS:
        last = last[np.linspace(0, len(last) - 1, _MOST_POINTS).round().astype(int)]
    retained, right, total = last + 1, np.cumsum(~ranking.wrong)[last], total or len(sure)
    low, high = exact_interval(right, retained)
    return pd.DataFrame(
        {
            "threshold": sure[ranking.order[last]],
            "retained": retained,
            "total": total,
            "coverage": retained / max(total, 1),
            "accuracy": right / retained,
            "low": low,
            "high": high,
        }
    )
