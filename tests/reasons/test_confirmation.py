import numpy as np
import pandas as pd
import pytest
from scipy import stats

from dac_core.reasons.confirmation import (
    CONTROLS,
    FALSE_DISCOVERY_RATE,
    control_range,
    effect_table,
    match_controls,
    with_verdicts,
)
from dac_core.reasons.discovery import propose


def highlights(*reports):
    """Each report is a list of words, with or without a weight. Words without one are not highlighted."""
    rows = []
    for row, words in enumerate(reports):
        start = 0
        for word, *weight in (item if isinstance(item, tuple) else (item,) for item in words):
            rows += [(row, start, start + len(word), word, value) for value in weight]
            start += len(word) + 1
    return pd.DataFrame(rows, columns=["row", "start", "end", "word", "weight"]).astype({"word": "category"})


def test_neighbours_that_share_the_weight_are_proposed_as_a_phrase():
    report = [("of", 0.01), ("unknown", 0.3), ("primary", 0.4), ("site", 0.2), "and", ("node", 0.3), ("left", -0.5)]
    proposed = propose(highlights(report, report))
    assert proposed[:5] == ["primary", "node", "unknown", "site", "of"]
    assert set(proposed[5:]) == {"unknown primary", "primary site", "unknown primary site"}


def test_a_word_of_one_report_or_of_mostly_negative_weight_is_not_proposed():
    words = highlights([("fluke", 9.0), "x", ("fluke", 9.0), "x", ("mixed", 0.1)], [("mixed", -0.3)])
    assert propose(words) == []
    assert propose(words.iloc[:0]) == []


def test_the_test_and_interval_are_students():
    sample = np.random.default_rng(0).normal(1, 1, 12)
    row = effect_table([sample], [0.3]).iloc[0]
    assert row["p"] == pytest.approx(stats.ttest_1samp(sample, 0.3, alternative="greater").pvalue)
    assert (row["low"], row["high"]) == pytest.approx(stats.ttest_1samp(sample, 0).confidence_interval())


def test_small_steady_effects_are_not_confirmed_however_many_patients_there_are():
    random = np.random.default_rng(0)
    effects = [random.normal(mean, 0.02, 5000) for mean in random.normal(0, 0.05, 400)]
    ranges = [control_range(random.normal(0, 0.05, CONTROLS)) for _ in effects]
    assert with_verdicts(effect_table(effects, np.zeros(400)))["confirmed"].mean() > 0.4
    assert with_verdicts(effect_table(effects, ranges))["confirmed"].mean() <= FALSE_DISCOVERY_RATE


@pytest.mark.parametrize("noise", [stats.norm(), stats.expon(loc=-1)], ids=["normal", "skewed"])
def test_the_false_discovery_rate_holds_for_terms_at_the_very_edge_of_the_range(noise):
    random = np.random.default_rng(0)
    real = np.arange(40) < 8
    false_shares, found = [], []
    for effects in noise.rvs((200, 40, 15), random_state=random) + np.where(real, 2.0, 0.5)[:, None]:
        table = with_verdicts(effect_table(effects, [0.5] * 40).assign(real=real))
        confirmed = table[table["confirmed"]]
        false_shares.append((~confirmed["real"]).sum() / max(len(confirmed), 1))
        found.append(confirmed["real"].sum())
    assert np.mean(false_shares) <= FALSE_DISCOVERY_RATE
    assert np.mean(found) > 7


def test_too_few_patients_or_controls_and_identical_reports_confirm_nothing():
    effects = [[], [5, 6], [5, 6, 7], [5, 5, 5]]
    table = effect_table(effects, [0.1, 0.1, control_range([0.1] * 5), 0.1])
    assert table["p"].isna().tolist() == [True, True, True, False]
    assert not with_verdicts(table)["confirmed"].any()


def test_controls_have_about_the_terms_frequency():
    available = pd.Series(np.geomspace(1, 2000, 3000).round())
    for term, controls in match_controls(pd.Series({-1: 12, -2: 300}), available).items():
        ratios = available[controls] / {-1: 12, -2: 300}[term]
        assert len(controls) == CONTROLS
        assert ratios.between(0.4, 2.5).all()
