"""What a model says of each report, before any threshold."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property, reduce
from typing import Any, Literal

import numpy as np
import pandas as pd

ScoreName = Literal["margin", "confidence", "combined"]

SCORE_TITLES: dict[ScoreName, str] = {"margin": "Abstain margin", "confidence": "Confidence", "combined": "Combined"}


@dataclass(frozen=True)
class Scores:
    """Three tables of one shape: a row a report, a column a task."""

    predicted: pd.DataFrame  # the best real class
    confidence: pd.DataFrame  # its probability among the real classes alone
    margin: pd.DataFrame  # the abstain logit less the best class's logit

    @property
    def tasks(self) -> tuple[str, ...]:
        return tuple(self.predicted.columns)

    def __len__(self) -> int:
        return len(self.predicted)

    def values(self, score: ScoreName) -> pd.DataFrame:
        """One score for every task. The combined one is the best class's probability with abstain among the classes."""
        if score == "combined":
            return self._combined
        return self._exact_margin if score == "margin" else self.confidence

    @cached_property
    def _exact_margin(self) -> pd.DataFrame:
        # Against stored float32 margins, NumPy would round a threshold before comparing.
        return self.margin.astype(np.float64)

    @cached_property
    def _combined(self) -> pd.DataFrame:
        return 1 / (1 / self.confidence + np.exp(self._exact_margin.clip(upper=50)))

    def joint(self, score: ScoreName, tasks: Sequence[str]) -> pd.Series:
        """One score for several tasks: their worst margin, or the product of their probabilities."""
        values = self.values(score)
        # In the model's order of tasks, since a product's last digit depends on the order.
        columns = [values[task].to_numpy() for task in sorted(tasks, key=self.tasks.index)]
        return pd.Series(reduce(np.maximum if score == "margin" else np.multiply, columns), index=values.index)

    def take(self, rows: Any) -> "Scores":
        """The reports picked by a boolean mask or by index labels, which they keep."""
        return Scores(self.predicted.loc[rows], self.confidence.loc[rows], self.margin.loc[rows])


def all_of(flags: pd.DataFrame, tasks: Sequence[str]) -> pd.Series:
    """Whether each report's flags are true for all of the tasks."""
    return pd.Series(np.logical_and.reduce([flags[task].to_numpy(dtype=bool) for task in tasks]), index=flags.index)


def sureness(score: ScoreName, values: Any) -> Any:
    """Scores or thresholds turned so that higher is surer. Its own inverse."""
    return -values if score == "margin" else values
