"""What a model says of each report, before any threshold."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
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
            return 1 / (1 / self.confidence + np.exp(self.margin.clip(upper=50)))
        return self.margin if score == "margin" else self.confidence

    def joint(self, score: ScoreName, tasks: Sequence[str]) -> pd.Series:
        """One score for several tasks: their worst margin, or the product of their probabilities."""
        values = self.values(score)[list(tasks)]
        return values.max(axis=1) if score == "margin" else values.prod(axis=1)

    def take(self, rows: Any) -> "Scores":
        """The reports picked by a boolean mask or by index labels, which they keep."""
        return Scores(self.predicted.loc[rows], self.confidence.loc[rows], self.margin.loc[rows])


def sureness(score: ScoreName, values: Any) -> Any:
    """Scores or thresholds turned so that higher is surer. Its own inverse."""
    return -values if score == "margin" else values


def sites_of(codes: pd.DataFrame) -> pd.Series:
    """The site that each row of codes stands for; empty where the tasks don't tell."""
    if "site" in codes:
        return codes["site"]
    if "subsite" in codes:
        return codes["subsite"].str.replace(r"\..*", "", regex=True)
    return pd.Series("", index=codes.index, dtype=str)


@dataclass(frozen=True)
class ScoredReports:
    """Reports without their text, and what one model makes of them. All tables share an index.

    ``reports`` has the keys, metadata and any labels ("" where missing), and ``word_count``, ``unknown_share`` and
    ``unusable``: why no task can be answered whatever the thresholds, or "".
    """

    reports: pd.DataFrame
    scores: Scores
    untrained: pd.DataFrame  # training had no label for the task at the predicted site

    @property
    def tasks(self) -> tuple[str, ...]:
        return self.scores.tasks

    def __len__(self) -> int:
        return len(self.reports)

    @cached_property
    def labels(self) -> pd.DataFrame:
        return self.reports.reindex(columns=list(self.tasks), fill_value="").astype(str)

    @cached_property
    def labelled(self) -> pd.DataFrame:
        return self.labels != ""

    @cached_property
    def correct(self) -> pd.DataFrame:
        """False where the label is missing, and where it is a class that training never saw."""
        return self.scores.predicted == self.labels

    @cached_property
    def true_sites(self) -> pd.Series:
        return sites_of(self.labels)

    def take(self, rows: Any) -> "ScoredReports":
        return ScoredReports(self.reports.loc[rows], self.scores.take(rows), self.untrained.loc[rows])
