"""What a model says of each report, before any threshold."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property, reduce
from typing import Any, Literal

import numpy as np
import pandas as pd

from dac_core.selective.contradictions import Contradictions, find_contradictions, site_of_subsite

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


def sites_of(codes: pd.DataFrame) -> pd.Series:
    """The site that each row of codes stands for; empty where the tasks don't tell."""
    if "site" in codes:
        return codes["site"]
    if "subsite" in codes:
        return site_of_subsite(codes["subsite"])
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
    unproven: Mapping[str, str] = field(default_factory=dict)  # why the model's own rule holds some tasks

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

    @cached_property
    def predicted_sites(self) -> pd.Series:
        return sites_of(self.scores.predicted)

    @cached_property
    def answerable(self) -> pd.DataFrame:
        """False where no threshold would make the model answer."""
        usable = (self.reports["unusable"] == "").to_numpy()
        return pd.DataFrame({task: ~self.untrained[task] & usable for task in self.tasks})

    @cached_property
    def contradictions(self) -> Contradictions:
        """Among these reports alone: decide before taking some of a tumor's reports, not after."""
        return find_contradictions(self.scores.predicted, self.answerable, self.reports)

    def column(self, name: str) -> pd.Series:
        """A column of ``reports``, blank if they have none of that name."""
        return self.reports[name] if name in self.reports else pd.Series("", index=self.reports.index, dtype=str)

    def take(self, rows: Any) -> "ScoredReports":
        return ScoredReports(self.reports.loc[rows], self.scores.take(rows), self.untrained.loc[rows], self.unproven)
