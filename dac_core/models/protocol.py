"""What every model offers, and the one way in which its logits become scores."""

from collections.abc import Mapping, Sequence
from typing import Any, Protocol

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy.special import softmax

from dac_core.selective.scores import Scores

ABSTAIN = "abstain"
NEVER = 20.0  # logits below the mean class, which leave an abstain probability of at most 2e-9

Classes = Mapping[str, Sequence[str]]
Logits = NDArray[np.floating[Any]]  # (reports, classes + 1), with abstain last


class Model(Protocol):
    @property
    def classes(self) -> Classes:
        """Each task's codes, in the order of its logits."""

    def text_logits(self, texts: Sequence[str]) -> Mapping[str, Logits]:
        """Each task's logits, with a row for each text."""


def never_abstaining(real: NDArray[np.floating[Any]]) -> Logits:
    """Logits of the classes alone, with an abstain column that never wins."""
    return np.hstack([real, real.mean(axis=1, keepdims=True) - NEVER])


def class_probabilities(logits: Logits) -> NDArray[np.float64]:
    """Among the real classes alone, shape (reports, classes)."""
    probabilities: NDArray[np.float64] = softmax(logits[:, :-1].astype(np.float64), axis=1)
    return probabilities


def scores_from_logits(logits: Mapping[str, Logits], classes: Classes, index: "pd.Index[Any] | None" = None) -> Scores:
    predicted, confidence, margin = {}, {}, {}
    for task, values in logits.items():
        real = values[:, :-1]
        predicted[task] = pd.array(list(classes[task]), dtype="str").take(real.argmax(axis=1))
        confidence[task] = class_probabilities(values).max(axis=1)
        margin[task] = values[:, -1] - real.max(axis=1).astype(np.float64)
    return Scores(*(pd.DataFrame(part, index=index) for part in (predicted, confidence, margin)))


def score_texts(model: Model, texts: pd.Series) -> Scores:
    """Scores under the index of ``texts``."""
    return scores_from_logits(model.text_logits(texts.tolist()), model.classes, texts.index)
