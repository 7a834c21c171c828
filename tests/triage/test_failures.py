from dataclasses import replace

import numpy as np
import pytest
from scipy.stats import binomtest, ks_2samp

from dac_core.selective.ranking import Ranking
from dac_core.selective.rates import Rate
from dac_core.triage import curves
from dac_core.triage.breakdown import breakdown, groupings, pool_small_groups
from dac_core.triage.curves import overconfidence, reliability, risk_areas
from dac_core.triage.drift import measure_drift
from dac_core.triage.evaluation import Workload, workload
from dac_core.triage.outcomes import triage
from dac_core.triage.policy import Policy, Scope

OWN = Policy.own(["site"])


def test_groups_come_worst_first_with_exact_intervals(make_scored):
    scored = make_scored(
        {"site": ["C50", "C50", "C50", "C50", "C61", "C50", "C50"]},
        margin={"site": [-1, -1, -1, 1, 1, -1, -1]},
        site=["C50", "C50", "C34", "C74", "C61", "C61", ""],
        year="2020",
    )
    assert list(groupings(scored)) == ["site", "year"]
    triaged = triage(scored, OWN)
    table = breakdown(triaged, ["site"], scored.true_sites)
    assert table["coverage"].to_dict() == {"C74": 0, "C61": 0.5, "C50": 1, "C34": 1}
    assert list(table.index) == ["C74", "C61", "C50", "C34"]
    assert table.loc["C61", ["coverage_low", "coverage_high"]].tolist() == pytest.approx(
        binomtest(1, 2).proportion_ci()
    )
    assert list(breakdown(triaged, ["site"], scored.true_sites, worst="accuracy").index) == [
        "C61",
        "C34",
        "C50",
        "C74",
    ]


def test_small_groups_share_the_last_row_however_badly_they_do(make_scored):
    scored = make_scored({"site": ["C50"] * 22}, site=["C50"] * 10 + ["C18"] * 10 + ["C34", "C61"])
    table = breakdown(triage(scored, OWN), ["site"], scored.true_sites, worst="accuracy")
    shown = pool_small_groups(table, "accuracy", most=1)[["coded", "right"]]
    assert list(shown.T.to_dict("list").items()) == [("C18", [10, 0]), ("2 small groups together", [2, 0])]


def test_the_area_is_the_mean_risk_and_ties_are_not_parted():
    wrong = np.array([False, True, False, True])
    assert Ranking.of(np.array([4.0, 3, 2, 1]), wrong).area == pytest.approx((0 + 1 / 2 + 1 / 3 + 2 / 4) / 4)
    assert Ranking.of(np.ones(4), wrong).area == 0.5


def test_the_areas_interval_holds_the_truth_and_resamples_patients(simulate):
    def areas(copies):
        scored = simulate(np.random.default_rng(0), 500, lambda confidence: 0.4 * (1 - confidence), copies)
        return risk_areas(scored, ["site"], resamples=100).loc["confidence"]

    single = areas(None)
    assert single["low"] < 0.1 < single["high"]
    assert areas(lambda wrong: 5).tolist() == pytest.approx(single.tolist())


@pytest.mark.parametrize("copies", [None, lambda wrong: np.where(wrong, 3, 1)])
def test_on_many_patients_the_areas_interval_is_that_of_resampling(simulate, monkeypatch, copies):
    scored = simulate(np.random.default_rng(0), 5500, lambda confidence: 0.4 * (1 - confidence), copies)
    at_once = risk_areas(scored, ["site"], resamples=1)  # All margins tie, and no two confidences do.
    monkeypatch.setattr(curves, "_ENOUGH_FOR_NORMAL", np.inf)
    resampled = risk_areas(scored, ["site"], resamples=2000)
    widths = resampled["high"] - resampled["low"]
    assert (at_once - resampled).abs().div(widths, axis=0).to_numpy().max() < 0.05


def test_reliability_shows_overconfidence(simulate):
    honest = reliability(simulate(np.random.default_rng(0), 5000, lambda confidence: 1 - confidence), ["site"])
    assert honest["accuracy"].to_numpy() == pytest.approx(honest["confidence"].to_numpy(), abs=0.06)
    boastful = reliability(simulate(np.random.default_rng(0), 5000, lambda confidence: 1 - confidence / 2), ["site"])
    assert overconfidence(boastful) == pytest.approx(0.25, abs=0.02)


def test_without_labels_there_is_no_area_and_no_reliability(make_scored):
    scored = make_scored({"site": ["C50"]})
    assert risk_areas(scored, ["site"]).empty
    assert reliability(scored, ["site"]).empty


def test_the_managers_units():
    assert workload(Rate(60, 100), Rate(57, 60), review_minutes=4) == Workload(coded=6000, wrong=300, hours_saved=400)
    assert workload(Rate(0, 100), Rate(0, 0)).held == 10_000


@pytest.fixture
def batch(make_scored):
    random = np.random.default_rng(0)

    def reports(count, power=1, unknown=0.05, words=500, breast=0.5):
        return make_scored(
            {"site": np.where(random.random(count) < breast, "C50", random.choice(["C18", "C34", "C61"], count))},
            margin={"site": random.random(count) ** power},
            unknown_share=random.exponential(unknown, count),
            word_count=random.poisson(words, count),
        )

    return reports


def test_like_batches_rarely_raise_the_alarm(batch):
    assert sum(bool(measure_drift(batch(300), batch(100), OWN).alarms) for _ in range(60)) <= 2


@pytest.mark.parametrize(
    ("change", "signal"),
    [
        ({"power": 3}, "score"),
        ({"unknown": 0.12}, "unknown words"),
        ({"words": 450}, "length"),
        ({"breast": 0.1}, "class mix"),
    ],
)
def test_each_kind_of_drift_raises_its_own_alarm(batch, change, signal):
    assert [check.signal for check in measure_drift(batch(500), batch(200, **change), OWN).alarms] == [signal]


def test_a_tiny_shift_on_many_reports_raises_no_alarm(batch):
    drift = measure_drift(batch(20_000), batch(20_000, power=1.1), OWN)
    assert drift.checks[0].p_value < 1e-6
    assert not drift.alarms


def test_the_distance_and_p_value_are_scipys(batch):
    check = measure_drift(batch(500), batch(400, power=1.2), OWN).checks[0]
    expected = ks_2samp(check.reference, check.new)
    assert check.shift == pytest.approx(expected.statistic)
    assert check.p_value == pytest.approx(expected.pvalue, rel=0.15)


def test_a_few_patients_are_too_few_to_tell_however_many_reports_they_have(batch):
    new = batch(200, words=5)
    new = replace(new, reports=new.reports.assign(patient_id=(np.arange(200) % 5).astype(str)))
    drift = measure_drift(batch(500), new, OWN)
    assert (drift.patients, drift.checks) == (5, ())


def test_reports_outside_the_scope_are_counted_and_not_compared(batch):
    new = batch(300)
    drift = measure_drift(batch(500), new, replace(OWN, scope=Scope(("C50",))))
    assert drift.patients == (new.predicted_sites == "C50").sum() == 300 - drift.outside_scope


def test_the_reference_is_never_compared_with_itself_or_its_patients(batch):
    new = batch(400, power=3)
    new = replace(new, reports=new.reports.assign(patient_id=(np.arange(400) // 2).astype(str)))
    one_of_each = new.take(new.reports.index[::2])
    whole = measure_drift(one_of_each, new, OWN)
    assert (whole.calibrating, whole.patients, whole.checks) == (400, 0, ())
    part = measure_drift(one_of_each.take(one_of_each.reports.index[:150]), new, OWN)
    assert (part.calibrating, part.patients) == (300, 50)
