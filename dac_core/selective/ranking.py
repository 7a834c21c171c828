"""Reports in the order of a score: their accuracy against coverage, and the area under their risk-coverage curve."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from dac_core.selective.rates import exact_interval

_MOST_POINTS = 200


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
    counts = {"threshold": sure[ranking.order[last]], "retained": retained, "total": total}
    return pd.DataFrame(counts).assign(coverage=retained / max(total, 1), accuracy=right / retained, low=low, high=high)
