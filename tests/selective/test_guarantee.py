"""Simulations in which the true accuracy at every threshold is known."""

from dataclasses import replace

import numpy as np
import pytest
from scipy.stats import binom

from dac_core.selective.certification import Certificate, Goal, certify
from dac_core.selective.sequence import Ladder, Sample, loosest_passing

GOAL = Goal(("site",), accuracy=0.9, confidence=0.9, score="confidence")


def line(top, slope):
    """A risk that grows as confidence falls, and the true error rate above a threshold."""
    return (lambda confidence: top + slope * (1 - confidence)), (lambda threshold: top + slope * (1 - threshold) / 2)


def too_many(runs):
    """More failures than this would happen once in a thousand, were the guarantee exactly as stated."""
    return binom.ppf(0.999, runs, 1 - GOAL.confidence)


@pytest.mark.parametrize(("top", "slope"), [(0.101, 0), (0.0, 0.4), (0.07, 0.1), (0.2, -0.19)])
def test_the_sequence_errs_no_more_often_than_its_confidence_allows(top, slope):
    random, runs = np.random.default_rng(1), 1000
    risk, true_risk = line(top, slope)

    def sample():
        sure = random.random(400)
        return Sample.of(sure, random.random(400) < risk(sure), 400)

    failures = 0
    for _ in range(runs):
        ladder = Ladder.of(sample())
        place = loosest_passing(ladder, sample().tally(ladder.thresholds), GOAL.accuracy, GOAL.confidence)
        failures += place is not None and true_risk(ladder.thresholds[place]) > 0.1
    assert failures <= runs * (1 - GOAL.confidence)


@pytest.mark.parametrize(
    "copies",
    [None, lambda wrong: 8, lambda wrong: np.where(wrong, 1, 4)],
    ids=["one report a patient", "eight like reports", "easy patients have more reports"],
)
def test_a_target_just_out_of_reach_is_rarely_certified(simulate, copies):
    random, runs = np.random.default_rng(2), 80
    risk, _ = line(0.101, 0)
    tuning = simulate(random, 200, risk, copies)
    results = [certify(tuning, simulate(random, 200, risk, copies), GOAL) for _ in range(runs)]
    assert sum(isinstance(result, Certificate) for result in results) <= too_many(runs)


def test_counting_every_report_of_a_patient_would_break_the_guarantee(simulate):
    random, runs = np.random.default_rng(2), 20
    risk, _ = line(0.101, 0)

    def anonymous():
        scored = simulate(random, 200, risk, lambda wrong: np.where(wrong, 1, 4))
        return replace(scored, reports=scored.reports.drop(columns="patient_id"))

    assert sum(isinstance(certify(anonymous(), anonymous(), GOAL), Certificate) for _ in range(runs)) > too_many(runs)


@pytest.mark.parametrize("copies", [None, lambda wrong: 3], ids=["one report a patient", "three"])
def test_it_certifies_most_of_the_room_that_there_is(simulate, copies):
    random = np.random.default_rng(3)
    # The true accuracy is 90% at a coverage of 0.89.
    results = [
        certify(*(simulate(random, 700, lambda c: 0.8 * (1 - c) ** 4, copies) for _ in "ab"), GOAL) for _ in range(20)
    ]
    assert all(isinstance(result, Certificate) for result in results)
    assert 0.8 < np.mean([1 - result.threshold for result in results]) < 0.89


def test_sites_met_once_cannot_dilute_the_errors_of_a_common_one(make_scored):
    """New reports almost never have one of those sites again, so the true accuracy in scope is the common site's."""
    random, runs = np.random.default_rng(4), 40

    def reports():
        rare = random.random(400) < 0.5
        sites = np.where(rare, random.integers(10**9, size=400).astype(str), "C50")
        wrong = ~rare & (random.random(400) < 0.11)
        return make_scored({"site": sites}, site=np.where(wrong, "C34", sites))

    assert sum(isinstance(certify(reports(), reports(), GOAL), Certificate) for _ in range(runs)) <= too_many(runs)
