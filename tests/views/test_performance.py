import pytest

from dac_core.selective.rates import Rate
from dac_core.views.performance import is_clearly_lower


@pytest.mark.parametrize(
    ("external", "test", "is_lower"),
    [
        (Rate(850, 1000), Rate(960, 1000), True),
        (Rate(960, 1000), Rate(850, 1000), False),
        (Rate(950, 1000), Rate(20, 20), False),  # Twenty reports can't show that the test's accuracy is higher.
        (Rate(0, 0), Rate(20, 20), False),
        (Rate(5, 20), Rate(0, 0), False),
    ],
)
def test_a_drop_in_accuracy_must_stand_clear_of_both_samples_noise(external, test, is_lower):
    assert is_clearly_lower(external, test) == is_lower
