import doctest

import numpy as np
import pandas as pd
import pytest

from dac_core import DacError, certify_scores
from dac_core.selective import any_model


def test_the_example_runs():
    assert tuple(doctest.testmod(any_model)) == (0, 6)


def test_the_promise_holds_and_most_of_the_room_is_taken():
    random, coverages = np.random.default_rng(0), []
    for _ in range(300):
        scores = random.random(1500)
        # The true accuracy is 90% at a coverage of one half.
        found = certify_scores(scores, random.random(1500) > 0.4 * (1 - scores), accuracy=0.9, confidence=0.9)
        coverages.append(0 if found.threshold is None else 1 - found.threshold)
    assert np.mean(np.array(coverages) > 0.5) <= 0.1
    assert np.mean(coverages) > 0.35


def test_out_of_reach_gives_no_threshold_and_an_accuracy_that_is_within_reach():
    scores, correct = pd.Series(np.arange(400), index=np.arange(400)[::-1]), [1, 1, 1, 0] * 100
    found = certify_scores(scores, correct)
    assert (found.threshold, found.coverage) == (None, 0)
    settled = certify_scores(scores, correct, accuracy=found.best_accuracy)
    assert settled.coverage == (scores >= settled.threshold).mean() > 0


@pytest.mark.parametrize(("count", "certified"), [(0, False), (1, False), (58, False), (80, True)])
def test_a_faultless_model_needs_about_80_reports(count, certified):
    assert (certify_scores([0.9] * count, [True] * count).threshold == 0.9) == certified


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (([1, 2], [True]), "one value a report"),
        (([[0.1, 0.9]], [True]), "each row's largest"),
        (([1, np.nan], [True, True]), "Score 1"),
        (([1, 2], [True, None]), "none missing"),
        (([1, 2], ["C50", "C34"]), "true or false"),
        (([1, 2], [0, 2]), "true or false"),
        (([1, 2], [0, 1], 95), "between 0 and 1"),
    ],
)
def test_wrong_input_is_refused(arguments, message):
    with pytest.raises(DacError, match=message):
        certify_scores(*arguments)
