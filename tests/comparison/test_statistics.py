from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from scipy.stats import binomtest
from sklearn.metrics import confusion_matrix, f1_score

from dac_core.selective.paired import ModelResult, changes, changes_by, loosest_thresholds
from dac_core.selective.ranking import Ranking
from dac_core.selective.rates import Rate
from dac_core.views.comparison import MOST_CODES, confusion_chart, confusions, measures_table, verdict

HALF_SURE = pd.DataFrame({"confidence": [0.5], "correct": [True], "fold": [0], "patient_id": [0]})


def result(truth, predicted, confidence=None, *, tuning=HALF_SURE, reports_a_patient=1):
    judged = pd.DataFrame({"truth": truth, "predicted": predicted}).astype(str)
    judged["confidence"] = np.linspace(1, 0, len(truth)) if confidence is None else confidence
    judged["correct"], judged["fold"] = judged["truth"] == judged["predicted"], 0
    return ModelResult(judged.assign(patient_id=judged.index // reports_a_patient), tuning, 0.9, resamples=200)


def noisy(random, truth):
    guesses = np.where(random.random(len(truth)) < 0.3, random.integers(truth.max() + 3, size=len(truth)), truth)
    return result(truth, guesses, random.random(len(truth)).round(1))


def test_the_measures_agree_with_scikit_learn():
    random = np.random.default_rng(0)
    found = replace(noisy(random, random.geometric(0.25, 300)), rare=["7", "8", "9"])
    given, classes = found.judged, sorted(set(found.judged.truth))
    expected = {
        "micro_f": f1_score(given.truth, given.predicted, average="micro"),
        "macro_f": f1_score(given.truth, given.predicted, average="macro", labels=classes),
        "rare_f": f1_score(given.truth, given.predicted, average="macro", labels=found.rare),
        "coverage": (given.confidence >= 0.5).mean(),
        "retained_accuracy": given.correct[given.confidence >= 0.5].mean(),
        "risk_area": Ranking.of(given.confidence.to_numpy(), ~given.correct.to_numpy()).area,
    }
    assert {name: found.estimate(name).value for name in expected} == pytest.approx(expected)
    every = sorted({*classes, *given.predicted})
    shares = confusions(given).pivot_table("share", "truth", "predicted").reindex(index=every, columns=every).fillna(0)
    assert shares.to_numpy() == pytest.approx(confusion_matrix(given.truth, given.predicted, normalize="true"))


def test_copies_of_a_patients_report_do_not_narrow_an_interval():
    random = np.random.default_rng(0)
    once = noisy(random, random.integers(3, size=200))
    copied = [once.judged[name].to_numpy().repeat(9) for name in ("truth", "predicted")]
    single, as_strangers = once.estimate("macro_f"), result(*copied).estimate("macro_f")
    assert result(*copied, reports_a_patient=9).estimate("macro_f") == pytest.approx(single)
    assert as_strangers.high - as_strangers.low < (single.high - single.low) / 2


def test_intervals_hold_the_true_scores_about_95_times_in_100():
    random = np.random.default_rng(0)

    def sample(size):
        return noisy(random, np.minimum(random.geometric(0.3, size), 8))

    population = replace(sample(60_000), resamples=0)
    true = {name: population.estimate(name).value for name in ("micro_f", "macro_f")}
    samples = (sample(300) for _ in range(150))
    held = [[one.estimate(name).low <= true[name] <= one.estimate(name).high for name in true] for one in samples]
    assert np.mean(held, axis=0) == pytest.approx(0.95, abs=0.04)


def test_pairing_shows_a_small_gain_that_overlapping_intervals_hide():
    truth, wrong = np.zeros(400, dtype=int), np.arange(400) % 2
    better, worse = result(truth, np.where(np.arange(400) < 24, 0, wrong)), result(truth, wrong)
    assert better.estimate("micro_f").low < worse.estimate("micro_f").high
    assert better.difference(worse, "micro_f").value == pytest.approx(0.03)
    pairs = (better, worse), (worse, better), (better, better)
    assert [one.difference(other, "micro_f").sign for one, other in pairs] == [1, -1, 0]
    table = measures_table({"linear": better, "svm": worse}, "svm")
    assert "+3.0 better" in table
    assert "worse" not in table  # A lower risk is better too.


def test_one_report_of_a_rare_class_is_no_clear_gain_in_macro_f():
    truth = [0] * 50 + [1] * 50 + [2]
    assert result(truth, truth).difference(result(truth, [*truth[:-1], 0]), "macro_f").sign == 0


def test_a_few_right_answers_are_no_certainty_and_nothing_measured_is_nan():
    found = result([1] * 5, [1] * 5, [0.1] * 5)
    assert found.estimate("micro_f") == (1, *Rate(5, 5).interval)
    assert np.isnan([*found.estimate("retained_accuracy"), *found.estimate("rare_f")]).all()


@pytest.mark.parametrize(("accuracy", "threshold"), [(1, 0.9), (0.75, 0.6), (0.7, 0.6), (0.5, 0.5)])
def test_the_threshold_is_the_loosest_that_reaches_the_accuracy_and_keeps_ties_together(accuracy, threshold):
    confidence, correct = np.array([0.9, 0.8, 0.8, 0.6, 0.5]), np.array([True, True, False, True, False])
    assert loosest_thresholds(confidence, correct, np.ones((5, 1)), accuracy) == [threshold]


def test_an_accuracy_out_of_reach_retains_nothing():
    assert loosest_thresholds(np.array([0.9, 0.8]), np.array([False, True]), np.ones((2, 1)), 0.9) == [np.inf]
    assert loosest_thresholds(np.array([]), np.array([], dtype=bool), np.ones((0, 1)), 0.9) == [np.inf]


def test_counting_a_tuning_report_several_times_is_the_same_as_repeating_it():
    random = np.random.default_rng(0)
    confidence, copies = random.random(40).round(1), random.poisson(1, (40, 30))
    correct = random.random(40) < confidence
    repeated = [
        loosest_thresholds(confidence.repeat(times), correct.repeat(times), np.ones((times.sum(), 1)), 0.8)[0]
        for times in copies.T
    ]
    assert loosest_thresholds(confidence, correct, copies, 0.8).tolist() == repeated


def test_luck_in_the_threshold_does_not_make_one_of_two_equal_models_clearly_better():
    random = np.random.default_rng(0)

    def model():
        confidence = random.uniform(0.6, 1, 1300)
        correct = random.random(1300) < confidence
        tuning = pd.DataFrame({"confidence": confidence, "correct": correct, "fold": 0, "patient_id": range(1300)})
        return replace(result([True] * 1000, correct[300:], confidence[300:], tuning=tuning[:300]), resamples=100)

    assert np.mean([model().difference(model(), "coverage").sign != 0 for _ in range(60)]) <= 0.1


def test_a_matrix_of_100_classes_narrows_to_the_confused_ones_and_its_rows_still_add_up():
    truth = np.repeat(np.arange(100), 10)
    predicted = np.where(np.arange(1000) % 10 == 0, (truth + 1) % 100, truth)
    predicted[truth == 77] = 42
    shares = confusion_chart(confusions(result(truth, predicted).judged), str).data.groupby("truth")["share"].sum()
    assert shares.tolist() == pytest.approx([1] * MOST_CODES)
    assert "77" in shares


def outcomes(fixed, broken, same):
    flags = np.repeat([[True, False], [False, True], [True, True]], [fixed, broken, same], axis=0)
    return pd.DataFrame(flags, columns=["correct", "before"]).assign(patient_id=range(len(flags)))


def test_the_paired_test_is_mcnemars_exact_one_and_counts_a_patient_once():
    assert changes(outcomes(14, 4, 30)) == (48, 14, 4, pytest.approx(binomtest(4, 18).pvalue))
    assert [changes(outcomes(*counts, 9)).sign for counts in ((14, 4), (4, 14), (5, 0), (0, 0))] == [1, -1, 0, 0]
    twice = outcomes(14, 4, 30).assign(patient_id=np.arange(48) // 2)
    assert changes(twice).p == pytest.approx(binomtest(2, 9).pvalue)


def test_groups_come_worst_first_and_their_tests_allow_for_each_other():
    table = changes_by(outcomes(6, 8, 5).assign(site=np.repeat(["a", "b", "c"], [6, 8, 5])), "site")
    assert table["net"].to_dict() == {"b": -8, "c": 0, "a": 6}
    assert table["p_holm"].tolist() == pytest.approx([2 * 2 / 2**8, 1, 2 / 2**6])


def test_the_verdict_names_every_clear_difference_and_losses_first():
    assert verdict("study:best", {"svm": {"site": 1, "grade": -1, "behavior": 0}, "linear": {"grade": -1}}) == (
        "Model best is right **less** often than the SVM on 400 terms on grade; than the linear model on grade. "
        "It is right **more** often than the SVM on 400 terms on site."
    )
    assert "too close to call between the linear model and the SVM" in verdict("linear", {"svm": {"site": 0}})
