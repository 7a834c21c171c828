"""The mathematics of a certified threshold: Learn then Test, with a fixed sequence of exact binomial tests.

The tuning reports lay out the thresholds and pick the first. The calibration reports then test one after another,
ever looser, until one fails. A threshold that is too loose is certified only if the first such in the sequence passes
its own test, so no correction for the number of thresholds is needed.
"""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy.special import bdtr, expit, ndtri

from dac_core.errors import InputError

Floats = NDArray[np.float64]
Counts = NDArray[np.intp]

_MOST_THRESHOLDS = 500
_CHANCE = 0.9  # of success, when saying how many more labels it would take
_MOST_LABELS = 1_000_000
_DRAWS = 400  # of a forecast


@dataclass(frozen=True)
class Sample:
    """Independent labelled reports that no rule holds, surest first, out of ``patients`` with those held."""

    sure: Floats
    wrong: NDArray[np.bool_]
    patients: int

    @classmethod
    def of(cls, sure: Floats, wrong: NDArray[np.bool_], patients: int) -> "Sample":
        order = np.argsort(-sure, kind="stable")
        return cls(sure[order], wrong[order], patients)

    def tally(self, thresholds: Floats) -> "Tally":
        coded = np.searchsorted(-self.sure, -thresholds, side="right")
        return Tally(coded, np.concatenate([[0], np.cumsum(self.wrong)])[coded], self.patients)


@dataclass(frozen=True)
class Tally:
    """At each threshold, how many reports are coded and how many of them are wrong."""

    coded: Counts
    wrong: Counts
    patients: int

    def p_values(self, accuracy: float) -> Floats:
        return p_values(self.wrong, self.coded, accuracy)


def p_values(wrong: Counts | int, coded: Counts | int, accuracy: float) -> Floats:
    """Of the claim that the true accuracy is below ``accuracy``."""
    return np.asarray(bdtr(wrong, coded, 1 - accuracy))


@dataclass(frozen=True)
class Ladder:
    """The thresholds to test, strictest first, with what the tuning reports expect of them."""

    thresholds: Floats
    tuning: Tally
    expected_wrong: Floats

    @classmethod
    def of(cls, tuning: Sample) -> "Ladder":
        places = np.linspace(0, len(tuning.sure) - 1, min(len(tuning.sure), _MOST_THRESHOLDS)).round().astype(int)
        thresholds = np.unique(tuning.sure[places])[::-1]
        tally = tuning.tally(thresholds)
        # A start chosen on the counts alone chases their noise, and one chosen on a curve alone misses label noise.
        smooth = np.cumsum(_error_curve(tuning.wrong))[tally.coded - 1]
        return cls(thresholds, tally, (tally.wrong + smooth) / 2)

    def start(self, accuracy: float, confidence: float, patients: int) -> int:
        """The threshold most likely to pass on a calibration sample of that many patients."""
        scale = patients / self.tuning.patients
        coded, wrong = self.tuning.coded * scale, self.expected_wrong * scale
        room = ((1 - accuracy) * coded - wrong - 1) / np.sqrt(coded)
        enough = coded >= min(fewest_reports(accuracy, confidence), coded[-1])
        return int(np.argmax(np.where(enough, room, -np.inf)))


def loosest_passing(ladder: Ladder, calibration: Tally, accuracy: float, confidence: float) -> int | None:
    """The place on the ladder of the last threshold before the first failure; None if the start fails."""
    start = ladder.start(accuracy, confidence, calibration.patients)
    failed = calibration.p_values(accuracy)[start:] > 1 - confidence
    passed = int(np.argmax(np.append(failed, True)))
    return start + passed - 1 if passed else None


def best_accuracy(ladder: Ladder, calibration: Tally, below: float, confidence: float) -> float | None:
    """The highest target under ``below``, in steps of 0.1%, that certifies."""
    for thousandths in range(int(np.ceil(round(below * 1000, 6))) - 1, 0, -1):
        if loosest_passing(ladder, calibration, thousandths / 1000, confidence) is not None:
            return thousandths / 1000
    return None


def accuracy_at_coverage(
    calibration: Sample, counted: Sample, coverage: float, confidence: float
) -> tuple[float, float] | None:
    """The threshold that codes this share, and the best accuracy that the ``counted`` reports show, in steps of 0.1%.

    The threshold lies just above the surest report that is left out. No label plays a part in it, so one test will do.
    None if the rules hold too many reports, or nothing is shown.
    """
    wanted = int(np.ceil(round(coverage * calibration.patients, 6)))
    if wanted > len(calibration.sure):
        return None
    left_out = calibration.sure[calibration.sure < calibration.sure[wanted - 1]]
    threshold = np.nextafter(left_out[0], np.inf) if len(left_out) else calibration.sure[-1]
    tally, targets = counted.tally(np.array([threshold])), np.arange(1, 1000) / 1000
    shown = targets[bdtr(tally.wrong[0], tally.coded[0], 1 - targets) <= 1 - confidence]
    return (float(threshold), float(shown[-1])) if len(shown) else None


def check_shares(**shares: float) -> None:
    for name, value in shares.items():
        if not 0 < value < 1:
            raise InputError(f"The {name} must lie between 0 and 1, such as 0.95, not {value:g}.")


def fewest_reports(accuracy: float, confidence: float) -> int:
    """How many coded reports it takes to certify when none of them is wrong."""
    return int(np.ceil(np.log(1 - confidence) / np.log(accuracy)))


def more_patients_needed(
    ladder: Ladder, calibration: Tally, accuracy: float, confidence: float, *, like_tuning: bool = True
) -> int | None:
    """About how many more labelled patients would certify the target nine times in ten; None if no number would.

    A forecast, not a test. The tuning reports help to estimate the error rate only if the calibration reports are
    drawn ``like_tuning``, which one lab's are not, and don't clearly do worse.
    """
    tuning = ladder.tuning
    seen = (tuning.wrong + calibration.wrong) / (tuning.coded + calibration.coded)
    worse = (calibration.wrong > 0) & (bdtr(np.maximum(calibration.wrong - 1, 0), calibration.coded, seen) > 0.975)
    pooled = ~worse & like_tuning
    coverage = (pooled * tuning.coded + calibration.coded) / (pooled * tuning.patients + calibration.patients)
    known_from = pooled * tuning.coded + calibration.coded + 1
    # One error more, so that a few faultless reports don't pass for a faultless model.
    # The start is chosen where the tuning reports happen to err least, so their count alone would flatter it.
    risk = (pooled * np.maximum(tuning.wrong, ladder.expected_wrong) + calibration.wrong + 1) / known_from
    for more in np.geomspace(10, _MOST_LABELS, 121):
        at = ladder.start(accuracy, confidence, calibration.patients + int(more))
        if known_from[at] <= min(fewest_reports(accuracy, confidence), calibration.patients) / 2:
            continue  # A few right answers at the very top say nothing, where the rest have failed.
        coded = more * coverage[at]
        # The new reports' errors vary by chance, and because the rate itself is an estimate.
        spread = np.sqrt(coded * risk[at] * (1 - risk[at]) * (1 + coded / known_from[at]))
        wrong = np.ceil(coded * risk[at] + ndtri(_CHANCE) * spread)
        total = calibration.coded[at] + int(coded)
        if bdtr(min(calibration.wrong[at] + wrong, total), total, 1 - accuracy) <= 1 - confidence:
            return int(float(f"{more:.2g}"))
    return None


def forecast_threshold(ladder: Ladder, accuracy: float, confidence: float, patients: int) -> tuple[float, float]:
    """The chance that so many calibration ``patients`` certify the accuracy, and the median threshold where they do.

    It runs the procedure on samples that are drawn like the tuning reports. The same input gives the same forecast.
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


def _error_curve(wrong: NDArray[np.bool_]) -> Floats:
    """Each report's chance of being wrong, by a logistic fit on its rank. A light ridge keeps the fit finite."""
    ranks = 5 * ((np.arange(len(wrong)) + 0.5) / len(wrong) - 0.5)
    design, ridge = np.column_stack([np.ones(len(wrong)), ranks]), 0.1
    # Newton's method, because importing scikit-learn would double the time of `dac calibrate`.
    weights = np.zeros(2)
    for _ in range(15):
        chance = expit(design @ weights)
        curvature = (design.T * (chance * (1 - chance))) @ design + ridge * np.eye(2)
        weights += np.linalg.solve(curvature, design.T @ (wrong - chance) - ridge * weights)
    return np.asarray(expit(design @ weights))
