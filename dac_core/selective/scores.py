"""What a model says of each report, before any threshold."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy.special import softmax


@dataclass(frozen=True)
class Scores:
    """Three tables of one shape: a row a report, a column a task."""

    predicted: pd.DataFrame  # the best real class
    confidence: pd.DataFrame  # its probability among the real classes alone
    margin: pd.DataFrame  # the abstain logit less the best class's logit

    @classmethod
    def from_logits(cls, logits: Mapping[str, NDArray[Any]], classes: Mapping[str, Sequence[str]]) -> "Scores":
        """``logits`` has shape (reports, classes + 1) for each task, with abstain last."""
        real = {task: values[:, :-1].astype(np.float64) for task, values in logits.items()}
        return cls(
            pd.DataFrame({task: np.asarray(classes[task])[real[task].argmax(axis=1)] for task in real}, dtype=str),
            pd.DataFrame({task: softmax(real[task], axis=1).max(axis=1) for task in real}),
            pd.DataFrame({task: logits[task][:, -1] - real[task].max(axis=1) for task in real}),
        )

    @property
    def tasks(self) -> tuple[str, ...]:
        return tuple(self.predicted.columns)

    def __len__(self) -> int:
        return len(self.predicted)

    def take(self, rows: Any) -> "Scores":
        """The reports picked by a boolean mask or by index labels, which they keep."""
        return Scores(self.predicted.loc[rows], self.confidence.loc[rows], self.margin.loc[rows])
