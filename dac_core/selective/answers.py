"""One model's answers to one task, class by class."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from numpy.typing import NDArray


@dataclass(frozen=True)
class Answers:
    """Series of one index, over labelled reports. A class that training lacked is never predicted, so it is wrong."""

    truth: pd.Series
    predicted: pd.Series
    confidence: pd.Series
    retained: pd.Series  # the confidence reaches a threshold that was taken from other reports

    @property
    def correct(self) -> NDArray[np.bool_]:
        return (self.truth == self.predicted).to_numpy(dtype=bool)


def loosest_threshold(confidence: NDArray[np.float64], correct: NDArray[np.bool_], accuracy: float) -> float:
    """The lowest confidence from which up these reports reach the accuracy; infinite if there is none."""
    order = np.argsort(-confidence)
    ends = np.flatnonzero(np.diff(confidence[order], append=-np.inf))  # A threshold can't part equal scores.
    reached = ends[np.cumsum(correct[order])[ends] / (ends + 1) >= accuracy]
    return float(confidence[order[reached[-1]]]) if len(reached) else np.inf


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
