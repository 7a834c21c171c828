"""A certified threshold for any model, from its scores alone."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike, NDArray

from dac_core.errors import InputError
from dac_core.selective.sequence import Floats, Ladder, Sample, best_accuracy, check_shares, loosest_passing

_TUNING_SHARE = 0.25


@dataclass(frozen=True)
class CertifiedThreshold:
    """What ``certify_scores`` found.

    Attributes:
        threshold: Keep an answer whose score is at least this. None if the accuracy is out of reach.
        coverage: The share of the given reports that the threshold keeps.
        best_accuracy: If the accuracy is out of reach, the highest that is not, in steps of 0.1%; else None.
    """

    threshold: float | None
    coverage: float = 0.0
    best_accuracy: float | None = None


def certify_scores(
    scores: ArrayLike, correct: ArrayLike, accuracy: float = 0.95, confidence: float = 0.95
) -> CertifiedThreshold:
    """The loosest threshold at which, with this ``confidence``, at least ``accuracy`` of the kept answers are right.

    A quarter of the reports, drawn at random with a fixed seed, lay out the thresholds. The others test them, ever
    looser, by exact binomial tests, as for a study's policy. A faultless model needs about 80 reports to show 95%.

    The guarantee is void if the model or its score was fitted or chosen on these reports, if several are of one
    patient, or if you keep the best of several calls. It covers only new reports that are drawn like these.

    Args:
        scores: Shape (reports,). How sure the model is of each answer, on any scale where higher is surer.
        correct: Shape (reports,). Whether each answer is right, as booleans or as 0 and 1.
        accuracy: The least share of kept answers that must be right, between 0 and 1.
        confidence: At 0.95, at most one call in twenty promises an accuracy that isn't there.

    Example:
        >>> import numpy as np
        >>> random = np.random.default_rng(0)
        >>> scores = random.random(4000)
        >>> correct = random.random(4000) < scores**0.2
        >>> found = certify_scores(scores, correct, accuracy=0.9)
        >>> bool(correct[scores >= found.threshold].mean() > 0.9)
        True
    """
    check_shares(accuracy=accuracy, confidence=confidence)
    sure, wrong = _checked(scores, correct)
    if len(sure) < 2:
        return CertifiedThreshold(None)
    drawn = np.split(np.random.default_rng(0).permutation(len(sure)), [int(np.ceil(_TUNING_SHARE * len(sure)))])
    tuning, calibration = (Sample.of(sure[part], wrong[part], len(part)) for part in drawn)
    ladder = Ladder.of(tuning)
    tally = calibration.tally(ladder.thresholds)
    place = loosest_passing(ladder, tally, accuracy, confidence)
    if place is None:
        return CertifiedThreshold(None, best_accuracy=best_accuracy(ladder, tally, accuracy, confidence))
    threshold = float(ladder.thresholds[place])
    return CertifiedThreshold(threshold, float(np.mean(sure >= threshold)))


def _checked(scores: ArrayLike, correct: ArrayLike) -> tuple[Floats, NDArray[np.bool_]]:
    try:
        sure, right = np.asarray(scores, dtype=np.float64), np.asarray(correct, dtype=np.float64)
    except (TypeError, ValueError) as error:
        raise InputError("scores must be numbers, and correct must be true or false, with none missing.") from error
    if sure.ndim != 1 or sure.shape != right.shape:
        raise InputError(
            f"scores and correct must each have one value a report, but their shapes are {sure.shape} and "
            f"{right.shape}. Of a table of probabilities, give each row's largest."
        )
    if not np.isfinite(sure).all():
        raise InputError(f"Score {np.argmin(np.isfinite(sure))} (counted from 0) is missing or infinite.")
    if not np.isin(right, (0, 1)).all():
        raise InputError("correct must say whether each answer is right: true or false, with none missing.")
    return sure, right == 0
