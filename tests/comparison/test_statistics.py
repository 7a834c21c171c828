import numpy as np
import pandas as pd
import pytest
from scipy.stats import binomtest
from sklearn.metrics import confusion_matrix, f1_score

from dac_core.selective import bootstrap
from dac_core.selective.answers import Answers, class_scores, confusions, loosest_thresholds
from dac_core.selective.paired import changes, changes_by
from dac_core.selective.ranking import Ranking
from dac_core.selective.rates import Rate
from dac_core.selective.standings import Standings
from dac_core.views.comparison import verdict
from dac_core.views.confusion import ELSEWHERE, FEW, most_confused, shown_cells

HALF_SURE = pd.DataFrame({"confidence": [0.5], "correct": [True], "fold": [0]}, index=[-1])


def answers(truth, predicted, confidence=None, tuning=HALF_SURE):
    confidence = pd.Series(np.linspace(1, 0, len(truth)) if confidence is None else confidence)
    truth, predicted = (pd.Series(codes).astype(str) for codes in (truth, predicted))
    return Answers(truth, predicted, confidence, pd.Series(0, index=truth.index), tuning, accuracy=0.9)


def resample(models, patients, rare=(), resamples=bootstrap.RESAMPLES):
    tuning = models["a"].tuning.index.to_series()
    draws = bootstrap.resample(models, pd.concat([patients, tuning]), rare=rare, resamples=resamples)
    return Standings("site", patients.to_frame("patient_id"), pd.Series(), models, draws)


def noisy(random, truth, wrong=0.3):
    guesses = random.integers(truth.max() + 3, size=len(truth))
    return answers(
        truth, np.where(random.random(len(truth)) < wrong, guesses, truth), random.random(len(truth)).round(1)
    )


def each_alone(given):
    return pd.Series(range(len(given.truth)))


def test_the_measures_agree_with_scikit_learn():
    random = np.random.default_rng(0)
    given = noisy(random, random.geometric(0.25, 300))
    classes, rare = sorted(set(given.truth)), ["7", "8", "9"]
    resampled = resample({"a": given}, each_alone(given), rare=rare, resamples=10)
    expected = {
        "micro_f": f1_score(given.truth, given.predicted, average="micro"),
        "macro_f": f1_score(given.truth, given.predicted, average="macro", labels=classes),
        "rare_f": f1_score(given.truth, given.predicted, average="macro", labels=rare),
        "coverage": (given.confidence >= 0.5).mean(),
        "retained_accuracy": given.correct[given.confidence >= 0.5].mean(),
        "risk_area": Ranking.of(given.confidence.to_numpy(), ~given.correct).area,
    }
    assert {name: resampled.estimate("a", name).value for name in expected} == pytest.approx(expected)
    by_class = f1_score(given.truth, given.predicted, average=None, labels=classes)
    assert class_scores(given)["f"].to_numpy() == pytest.approx(by_class)
    every = sorted({*classes, *given.predicted})
    shares = confusions(given).pivot_table("share", "true", "predicted").reindex(index=every, columns=every).fillna(0)
    assert shares.to_numpy() == pytest.approx(confusion_matrix(given.truth, given.predicted, normalize="true"))


def test_copies_of_a_patients_report_do_not_narrow_an_interval():
    random = np.random.default_rng(0)
    once = noisy(random, random.integers(3, size=200))
    copied = answers(np.repeat(once.truth.to_numpy(), 9), np.repeat(once.predicted.to_numpy(), 9))
    single = resample({"a": once}, each_alone(once)).estimate("a", "macro_f")
    assert resample({"a": copied}, each_alone(copied) // 9).estimate("a", "macro_f") == pytest.approx(single)
    as_strangers = resample({"a": copied}, each_alone(copied)).estimate("a", "macro_f")
    assert as_strangers.high - as_strangers.low < (single.high - single.low) / 2


def test_intervals_hold_the_true_scores_about_95_times_in_100():
    random = np.random.default_rng(0)

    def sample(size):
        return noisy(random, np.minimum(random.geometric(0.3, size), 8))

    population = sample(60_000)
    true = {"micro_f": population.correct.mean(), "macro_f": class_scores(population)["f"].mean()}
    held = []
    for _ in range(150):
        given = sample(300)
        resampled = resample({"a": given}, each_alone(given), resamples=200)
        held.append(
            [resampled.estimate("a", name).low <= true[name] <= resampled.estimate("a", name).high for name in true]
        )
    assert np.mean(held, axis=0) == pytest.approx(0.95, abs=0.04)


def test_pairing_shows_a_small_gain_that_overlapping_intervals_hide():
    truth, worse = np.zeros(400, dtype=int), np.arange(400) % 2
    better = np.where(np.arange(400) < 24, 0, worse)
    resampled = resample({"a": answers(truth, better), "b": answers(truth, worse)}, pd.Series(range(400)))
    assert resampled.estimate("a", "micro_f").low < resampled.estimate("b", "micro_f").high
    assert resampled.difference("a", "b", "micro_f").value == pytest.approx(0.03)
    assert [resampled.difference(*pair, "micro_f").sign for pair in ("ab", "ba", "aa")] == [1, -1, 0]
    assert resampled.advantage("a", "b") == resampled.advantage("a", "b", "risk_area") == 1


def test_one_report_of_a_rare_class_is_no_clear_gain_in_macro_f():
    truth = [0] * 50 + [1] * 50 + [2]
    pair = {"a": answers(truth, truth), "b": answers(truth, [*truth[:-1], 0])}
    assert resample(pair, each_alone(pair["a"])).difference("a", "b", "macro_f").sign == 0


def test_a_few_right_answers_are_no_certainty_and_nothing_measured_is_nan():
    given = answers([1] * 5, [1] * 5, [0.1] * 5)
    resampled = resample({"a": given}, each_alone(given))
    assert resampled.estimate("a", "micro_f") == (1, *Rate(5, 5).interval)
    assert np.isnan([*resampled.estimate("a", "retained_accuracy"), *resampled.estimate("a", "rare_f")]).all()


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
        tuning = pd.DataFrame({"confidence": confidence[:300], "correct": correct[:300], "fold": 0}, range(-300, 0))
        return answers(np.ones(1000, dtype=bool), correct[300:], confidence[300:], tuning)

    pairs = (resample({"a": model(), "b": model()}, pd.Series(range(1000)), resamples=100) for _ in range(60))
    assert np.mean([pair.difference("a", "b", "coverage").sign != 0 for pair in pairs]) <= 0.1


def test_a_matrix_of_100_classes_narrows_to_the_confused_ones_and_its_rows_still_add_up():
    truth = np.repeat(np.arange(100), 10)
    predicted = np.where(np.arange(1000) % 10 == 0, (truth + 1) % 100, truth)
    predicted[truth == 77] = 42
    cells = confusions(answers(truth, predicted))
    classes = most_confused(cells)
    shown = shown_cells(cells, classes)
    assert len(classes) == FEW
    assert {"77", "42"} <= set(classes)
    assert set(shown["predicted"]) - set(classes) == {ELSEWHERE}
    assert shown.groupby("true")["share"].sum().to_numpy() == pytest.approx(1)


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


def test_the_verdict_names_each_task_once():
    assert verdict("study", "svm", {"svm": {"site": 1, "grade": -1, "behavior": 0}}) == (
        "Compared with the SVM on 400 terms, this study's model is right **more** often on site, and **less** often on "
        "grade. On behavior the two are too close to call."
    )
