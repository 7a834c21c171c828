"""One model's answers to one task, class by class."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from dac_core.selective.ranking import Ranking

Floats = NDArray[np.float64]


@dataclass(frozen=True)
class Answers:
    """Series of one index, over labelled reports. A class that training lacked is never predicted, so it is wrong."""

    truth: pd.Series
    predicted: pd.Series
    confidence: pd.Series
    fold: pd.Series
    tuning: pd.DataFrame  # confidence, correct and fold of the other reports, which set each fold's threshold
    accuracy: float  # that a threshold has to reach on those

    @cached_property
    def correct(self) -> NDArray[np.bool_]:
        return (self.truth == self.predicted).to_numpy(dtype=bool)

    @cached_property
    def retained(self) -> NDArray[np.bool_]:
        return self.retained_under(np.ones((len(self.tuning), 1)))[:, 0]

    def retained_under(self, copies: Floats) -> NDArray[np.bool_]:
        """Shape (reports, columns), when each tuning report counts as often as a column of ``copies`` says."""
        confidence, correct, fold = (self.tuning[name].to_numpy() for name in ("confidence", "correct", "fold"))
        thresholds = [
            loosest_thresholds(confidence[fold == one], correct[fold == one], copies[fold == one], self.accuracy)
            for one in range(self.fold.max() + 1)
        ]
        return np.asarray(self.confidence.to_numpy()[:, None] >= np.array(thresholds)[self.fold.to_numpy()])


def loosest_thresholds(confidence: Floats, correct: NDArray[np.bool_], copies: Floats, accuracy: float) -> Floats:
    """For each column of ``copies``, the lowest confidence from which up the accuracy is reached; else infinity."""
    ranking = Ranking.of(confidence, ~correct)
    order, ends = ranking.order, ranking.ends
    kept, right = (np.cumsum(counts[order], axis=0)[ends] for counts in (copies, copies * correct[:, None]))
    reached = (right / np.maximum(kept, 1) >= accuracy) & (np.diff(kept, axis=0, prepend=0) > 0)
    return np.asarray(np.where(reached, confidence[order][ends, None], np.inf).min(axis=0, initial=np.inf))


def class_scores(answers: Answers) -> pd.DataFrame:
    """A row for each true class: its reports, how often it was predicted, how often rightly, and its F."""
    reports = answers.truth.value_counts().sort_index()
    predicted = answers.predicted.value_counts().reindex(reports.index, fill_value=0)
    right = answers.truth[answers.correct].value_counts().reindex(reports.index, fill_value=0)
    columns = {"reports": reports, "predicted": predicted, "right": right, "f": 2 * right / (reports + predicted)}
    return pd.DataFrame(columns).rename_axis("code")


def confusions(answers: Answers) -> pd.DataFrame:
    """A row for each pair that occurs, commonest first: true, predicted, reports, and the true class's total."""
    pairs = pd.DataFrame({"true": answers.truth, "predicted": answers.predicted})
    cells = pairs.groupby(["true", "predicted"]).size().rename("reports").reset_index()
    cells["total"] = cells.groupby("true")["reports"].transform("sum")
    cells["share"] = cells["reports"] / cells["total"]
    return cells.sort_values("reports", ascending=False, kind="stable", ignore_index=True)
