"""A rate with its denominator, and its intervals: an exact one, and one that may be watched while the count grows."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy.special import betaincinv, betaln, xlog1py, xlogy

# Any prior is valid. This one makes the interval narrowest for the accuracies that policies aim at.
_PRIOR = (4.5, 0.5)
_EDGE = 1e-12


def exact_interval(
    count: ArrayLike, total: ArrayLike, confidence: float = 0.95
) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
    """The two-sided Clopper-Pearson interval, element by element; 0 to 1 where the total is zero."""
    hits, misses = np.asarray(count, dtype=float), np.subtract(total, count, dtype=float)
    tail = (1 - confidence) / 2
    low = np.where(hits > 0, betaincinv(np.maximum(hits, 1), misses + 1, tail), 0.0)
    high = np.where(misses > 0, betaincinv(hits + 1, np.maximum(misses, 1), 1 - tail), 1.0)
    return low, high


@dataclass(frozen=True)
class Rate:
    count: int
    total: int

    @classmethod
    def of(cls, flags: Any) -> "Rate":
        """The share of true values."""
        return cls(int(np.count_nonzero(flags)), len(flags))

    @property
    def value(self) -> float:
        return self.count / self.total if self.total else float("nan")

    @property
    def interval(self) -> tuple[float, float]:
        low, high = exact_interval(self.count, self.total)
        return float(low), float(high)

    def as_json(self) -> dict[str, float | None]:
        low, high = self.interval
        value = self.value if self.total else None
        return {"value": value, "low": low, "high": high, "count": self.count, "total": self.total}


def running_interval(count: int, total: int, confidence: float = 0.95) -> tuple[float, float]:
    """Robbins's beta-binomial confidence sequence (1970): with that confidence, it holds the rate at every look.

    It keeps each rate whose likelihood is at least ``1 - confidence`` times the likelihood averaged over the prior.
    """
    from scipy.optimize import brentq  # Slow to import, and every command needs rates.

    misses = total - count
    floor = betaln(_PRIOR[0] + count, _PRIOR[1] + misses) - betaln(*_PRIOR) + xlog1py(1, -confidence)

    def above_floor(rate: float) -> float:
        return float(xlogy(count, rate) + xlog1py(misses, -rate) - floor)

    def end(edge: float) -> float:
        return float(round(edge) if above_floor(edge) >= 0 else brentq(above_floor, edge, count / total))

    return end(_EDGE), end(1 - _EDGE)
