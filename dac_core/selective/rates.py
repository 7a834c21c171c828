"""A rate with its denominator and its exact interval."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy.special import betaincinv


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
