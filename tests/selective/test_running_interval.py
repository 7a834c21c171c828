import numpy as np
import pytest
from scipy.stats import betabinom, binom

from dac_core.selective.rates import exact_interval, running_interval

LOOKS = 400


def chance_of_ever_missing(interval, rate):
    """Exactly, with a look after every report: the chance of each count is carried on only while the interval holds."""
    chances = np.ones(1)
    for total in range(1, LOOKS + 1):
        chances = np.convolve(chances, [1 - rate, rate])
        for count in np.flatnonzero(chances > 1e-7):
            low, high = interval(count, total)
            chances[count] *= low <= rate <= high
    return 1 - chances.sum()


@pytest.mark.parametrize("rate", [0.9, 0.97])
def test_it_holds_at_every_look_where_the_usual_interval_does_not(rate):
    assert 0.01 < chance_of_ever_missing(running_interval, rate) <= 0.05
    assert chance_of_ever_missing(exact_interval, rate) > 0.15


def test_its_ends_are_twenty_times_less_likely_than_the_mixture():
    for end in running_interval(190, 200):
        assert betabinom.pmf(190, 200, 4.5, 0.5) / binom.pmf(190, 200, end) == pytest.approx(20)


def test_it_reaches_the_edges_only_without_a_miss_or_a_hit():
    assert running_interval(0, 0) == (0, 1)
    assert (running_interval(50, 50)[1], running_interval(0, 50)[0]) == (1, 0)
    assert 0.9 < running_interval(50, 50)[0] < exact_interval(50, 50)[0]
