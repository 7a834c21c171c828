"""What certifying would give, by running its procedure on samples that are drawn like the tuning reports."""

import numpy as np

from dac_core.selective.sequence import Ladder, p_values

_DRAWS = 400


def forecast_threshold(ladder: Ladder, accuracy: float, confidence: float, patients: int) -> tuple[float, float]:
    """The chance that so many calibration ``patients`` certify the accuracy, and the median threshold where they do.

    The same input gives the same forecast.
    """
    tuning, random = ladder.tuning, np.random.default_rng(0)
    start = ladder.start(accuracy, confidence, patients)
    steps = np.diff(tuning.coded[start:], prepend=0)
    risks = np.diff(ladder.expected_wrong[start:], prepend=0) / steps
    # The tuning reports only estimate the error rate, so each draw takes another that they leave plausible.
    seen = ladder.expected_wrong[start]
    risks = np.clip(risks + (random.gamma(seen + 0.5, size=(_DRAWS, 1)) - seen) / steps[0], 0, 1)
    shares = np.append(steps, tuning.patients - steps.sum()) / tuning.patients
    coded = random.multinomial(patients, shares, _DRAWS)[:, :-1]
    p = p_values(random.binomial(coded, risks).cumsum(axis=1), coded.cumsum(axis=1), accuracy)
    passed = np.logical_and.accumulate(p <= 1 - confidence, axis=1).sum(axis=1)
    if not passed.any():
        return 0.0, np.inf
    return float(np.mean(passed > 0)), float(ladder.thresholds[start + int(np.median(passed[passed > 0])) - 1])
