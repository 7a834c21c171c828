"""Simulations in which the true accuracy at every threshold is known, with planted faults that they must catch."""

import numpy as np
import pandas as pd
import pytest
from scipy.special import bdtr
from scipy.stats import binom

from dac_core.selective.sequence import Ladder, Sample, Tally, loosest_passing
from dac_core.triage.certification import Certificate, Goal, _admit_sites, certify
from dac_core.triage.patients import draw_one_a_patient

ACCURACY = CONFIDENCE = 0.9
GOAL = Goal(("site",), ACCURACY, CONFIDENCE, score="confidence")
RUNS, PATIENTS = 3000, 200
# 11.3%: were the guarantee exactly as stated, one simulation in a hundred would have more false promises.
ALLOWED = binom.ppf(0.99, RUNS, 1 - CONFIDENCE)
JUST_TOO_OFTEN = 0.1001


def false_promises(top=JUST_TOO_OFTEN, slope=0.0, *, choose=loosest_passing, samples=None):
    """The chance of an error is ``top`` for the surest report, and grows by ``slope`` to the least sure."""
    random = np.random.default_rng(1)

    def sample():
        sure = random.random(PATIENTS)
        return Sample.of(sure, random.random(PATIENTS) < top + slope * (1 - sure), PATIENTS)

    # The guarantee holds whatever the tuning reports are, so each of their ladders can serve many runs.
    ladders = [Ladder.of(sample()) for _ in range(50)]
    count = 0
    for run, calibration in enumerate(samples or (sample() for _ in range(RUNS))):
        ladder = ladders[run % len(ladders)]
        place = choose(ladder, calibration.tally(ladder.thresholds), ACCURACY, CONFIDENCE)
        count += place is not None and top + slope * (1 - ladder.thresholds[place]) / 2 > 1 - ACCURACY
    return count


@pytest.mark.parametrize(("top", "slope"), [(JUST_TOO_OFTEN, 0), (0.0, 0.4), (0.07, 0.1), (0.2, -0.19)])
def test_the_sequence_errs_no_more_often_than_its_confidence_allows(top, slope):
    assert false_promises(top, slope) <= ALLOWED


def test_the_simulation_catches_a_sequence_that_goes_on_after_a_failure():
    def loosest_of_all(ladder, tally, accuracy, confidence):
        return max(np.flatnonzero(tally.p_values(accuracy) <= 1 - confidence), default=None)

    assert false_promises(choose=loosest_of_all) > ALLOWED


def test_the_simulation_catches_a_p_value_that_is_one_error_short(monkeypatch):
    monkeypatch.setattr(Tally, "p_values", lambda t, accuracy: bdtr(np.maximum(t.wrong - 1, 0), t.coded, 1 - accuracy))
    assert false_promises() > ALLOWED


@pytest.mark.parametrize(
    "copies", [lambda wrong: 2, lambda wrong: np.where(wrong, 1, 2)], ids=["alike", "easy have more"]
)
def test_one_report_a_patient_keeps_the_guarantee_and_all_of_them_would_break_it(make_scored, copies):
    random = np.random.default_rng(2)
    sure, wrong = random.random(RUNS * PATIENTS), random.random(RUNS * PATIENTS) < JUST_TOO_OFTEN
    patients = np.repeat(np.arange(len(sure)), copies(wrong))
    drawn = draw_one_a_patient(make_scored({"site": ["C50"] * len(patients)}, patient_id=patients))

    def failures(chosen):
        runs = np.split(chosen, np.searchsorted(chosen, np.arange(1, RUNS) * PATIENTS))
        return false_promises(samples=[Sample.of(sure[run], wrong[run], len(run)) for run in runs])

    assert failures(np.sort(patients[drawn])) <= ALLOWED < failures(patients)


def test_sites_met_once_cannot_dilute_the_errors_of_a_common_one():
    """New reports almost never have one of those sites again, so the true accuracy in scope is the common site's."""
    random, count = np.random.default_rng(4), RUNS * PATIENTS
    rare = random.random(count) < 0.2
    sure, wrong = random.random(count), ~rare & (random.random(count) < JUST_TOO_OFTEN)
    drawn = pd.DataFrame({"site": np.where(rare, np.arange(1, count + 1), 0), "wrong": wrong, "open": True})

    def failures(counted):
        runs = (run[counted[run]] for run in np.split(np.arange(count), RUNS))
        return false_promises(samples=[Sample.of(sure[run], wrong[run], PATIENTS) for run in runs])

    assert failures(~_admit_sites(drawn, {0})[1].to_numpy()) <= ALLOWED < failures(np.full(count, True))


@pytest.mark.parametrize("copies", [None, lambda wrong: np.where(wrong, 1, 3)], ids=["one report a patient", "several"])
def test_a_policy_is_the_simulated_sequence_and_takes_most_of_the_room_that_there_is(simulate, copies):
    def drawn(scored):
        one = scored.take(~scored.reports["patient_id"].duplicated())
        return Sample.of(one.scores.confidence["site"].to_numpy(), ~one.correct["site"].to_numpy(), len(one))

    random, coverages = np.random.default_rng(3), []
    for _ in range(12):
        # The true accuracy is 90% at a coverage of 0.89.
        tuning, calibration = (simulate(random, 700, lambda c: 0.8 * (1 - c) ** 4, copies) for _ in "ab")
        result, ladder = certify(tuning, calibration, GOAL), Ladder.of(drawn(tuning))
        place = loosest_passing(ladder, drawn(calibration).tally(ladder.thresholds), ACCURACY, CONFIDENCE)
        assert isinstance(result, Certificate)
        assert result.threshold == ladder.thresholds[place]
        coverages.append(1 - result.threshold)
    assert 0.8 < np.mean(coverages) < 0.89
