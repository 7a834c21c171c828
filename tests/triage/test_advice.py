from collections import Counter
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from dac_core.reasons.advice import Forecaster, advise
from dac_core.reasons.causes.precedents import Precedents
from dac_core.reasons.rule_proposals import propose_rules
from dac_core.reports.coding_rules import CodingRule
from dac_core.selective.sequence import Sample, accuracy_at_coverage
from dac_core.triage.certification import Certificate, Goal, Shortfall, certify, forecast
from dac_core.triage.outcomes import triage
from dac_core.views.advice import outlook_sentence

SITE = Goal(("site",), score="confidence")


def risk(confidence):
    return 0.25 * (1 - confidence) ** 2


def test_a_forecast_is_borne_out(simulate):
    random, found = np.random.default_rng(0), []
    for _ in range(12):
        tuning, calibration = simulate(random, 3000, risk), simulate(random, 3000, risk)
        found.append((forecast(tuning, SITE, 3000), certify(tuning, calibration, SITE).evidence.coverage.value))
    assert min(expected.chance for expected, _ in found) > 0.95
    assert abs(np.mean([expected.coded - result for expected, result in found])) < 0.03
    assert not forecast(simulate(random, 3000, lambda confidence: 0.08), SITE, 3000).is_likely


def test_an_accuracy_at_a_coverage_is_seldom_overstated():
    random, false = np.random.default_rng(0), []
    for _ in range(600):
        sure = random.random(300)
        sample = Sample.of(sure, random.random(300) < risk(sure), 300)
        threshold, accuracy = accuracy_at_coverage(sample, sample, 0.75, 0.9)
        assert (sure >= threshold).sum() == 225
        false.append(1 - risk(threshold) / 3 < accuracy)
    assert 0.02 < np.mean(false) <= 0.1


def test_a_goal_of_coverage_gets_the_best_accuracy_or_the_reason_why_not(simulate):
    random = np.random.default_rng(0)
    tuning, calibration = simulate(random, 800, risk), simulate(random, 800, risk)
    found = certify(tuning, calibration, replace(SITE, accuracy=0.8, coverage=0.9))
    assert (found.evidence.coded, found.goal.coverage) == (720, None)
    assert found.retest(calibration).p_value <= 0.05
    stricter = replace(found, goal=replace(found.goal, accuracy=found.goal.accuracy + 0.001))
    assert stricter.retest(calibration).p_value > 0.05
    assert certify(tuning, calibration, replace(SITE, coverage=0.9)).best_accuracy == found.goal.accuracy
    held = replace(calibration, reports=calibration.reports.assign(unusable=np.arange(800) % 4 == 0))
    shortfall = certify(tuning, held, replace(SITE, accuracy=0.8, coverage=0.9))
    assert (type(shortfall), shortfall.best_accuracy, shortfall.most_coded) == (Shortfall, None, 0.75)


@pytest.fixture
def registry(make_scored):
    """Histology is harder than site. At C61 the model is sure and often wrong, and so it is at one small lab."""

    def reports(seed, count=3000):
        random = np.random.default_rng(seed)
        sites, sure = random.choice(["C50", "C34", "C61"], count, p=[0.5, 0.42, 0.08]), random.random(count)
        labs = random.choice(["North", "South", "Bay"], count, p=[0.48, 0.48, 0.04])
        wrong = random.random(count) < risk(sure) / 2 + 0.25 * (sites == "C61") + 0.4 * (labs == "Bay")
        codes, labels = {"site": sites, "histology": ["8140"] * count}, np.where(wrong, "8550", "8140")
        return make_scored(codes, confidence={"histology": sure}, site=sites, histology=labels, registry=labs)

    return reports


def test_advice_is_ranked_by_its_gain_and_its_forecasts_come_true(registry):
    tuning, calibration, goal = registry(0), registry(1), Goal(("site", "histology"), 0.94, score="confidence")
    active = certify(tuning, calibration, goal)
    forecaster = Forecaster(lambda rules: tuning, lambda goal: 3000, (), active, 0)
    coded = forecaster.coded(active.policy(""))
    advice = advise(forecaster, goal, coded, ())
    assert [one.freed for one in advice] == sorted((one.freed for one in advice), reverse=True)
    assert {(one.kind, one.subject) for one in advice if one.kind != "label-more"} == {
        ("drop-item", "histology"),
        ("leave-out-site", "C61"),
        ("leave-out-lab", "Bay"),
        ("lower-target", ""),
    }
    results = []
    for one in advice:
        more = int(one.subject) if one.kind == "label-more" else 0
        labelled = calibration.joined(registry(2, more).renumbered(range(3000, 3000 + more))) if more else calibration
        results.append(forecaster.coded(certify(tuning, labelled, one.forecast.goal).policy("")))
    assert all(result > coded for one, result in zip(advice, results, strict=True) if one.freed > 0.1)
    assert np.mean([abs(coded + one.freed - result) for one, result in zip(advice, results, strict=True)]) < 0.05


def test_gains_that_come_from_certifying_at_all_are_said_to(registry):
    goal = Goal(("site", "histology"), 0.94, score="confidence")
    forecaster = Forecaster(lambda rules: registry(0), lambda goal: 3000, (), None, 0)
    advice = advise(forecaster, goal, 0.1, ())
    assert f"Certifying alone would code about {forecaster.of(goal).coded:.0%}," in outlook_sentence(0.1, 3000, advice)
    assert "Certifying" not in outlook_sentence(0.1, 3000, [one for one in advice if one.kind != "certify"])


def test_the_loosest_threshold_is_not_offered_again_unless_it_is_void(registry):
    goal = Goal(("site", "histology"), 0.94, score="confidence")
    active = certify(registry(0), registry(1), goal)
    forecaster = Forecaster(lambda rules: registry(0), lambda goal: 3000, (), active, 0)
    offered = [{one.kind for one in advise(forecaster, goal, coded, ())} for coded in (0.1, 0)]
    assert ["certify" in kinds for kinds in offered] == [False, True]


def test_a_goal_far_out_of_reach_still_gets_a_target_that_is_not(registry):
    forecaster = Forecaster(lambda rules: registry(0), lambda goal: 3000, (), None, 0)
    advice = advise(forecaster, Goal(("site", "histology"), 0.995, score="confidence"), 0, ())
    [lower] = [one.forecast for one in advice if one.kind == "lower-target"]
    assert lower.goal.accuracy < 0.99
    assert not replace(forecaster, patients=lambda goal: 0).of(SITE).chance


@pytest.mark.parametrize(
    ("known", "left"),
    [
        (("site", "subsite", "histology"), {("site", "histology"), ("subsite",)}),
        (("subsite", "histology"), {("subsite",)}),
    ],
)
def test_no_advice_leaves_a_record_without_its_site(make_scored, known, left):
    codes = {task: [{"site": "C50", "subsite": "C50.9", "histology": "8500"}[task]] * 300 for task in known}
    forecaster = Forecaster(lambda rules: make_scored(codes, **codes), lambda goal: 300, (), None, 0)
    assert {changed.tasks for _, changed in forecaster.fewer_items(Goal(("subsite", "histology")))} == left


def test_a_coverage_is_reached_though_the_test_leaves_out_rare_sites(make_scored):
    sites = [f"C{number}" for number in range(10, 50)] + ["C50"] * 160
    reports = make_scored({"site": sites}, confidence={"site": np.linspace(1, 0.5, 200)}, site=sites)
    found = certify(reports, reports, replace(SITE, accuracy=0.8, coverage=0.9))
    assert (found.evidence.coded, found.evidence.uncounted) == (180, 40)


def test_what_is_left_out_is_held(registry):
    goal = Goal(("site", "histology"), 0.9, without_sites=("C61",), without_labs=("Bay",))
    found = certify(registry(0), registry(1), goal)
    assert isinstance(found, Certificate)
    new = registry(2)
    new = replace(new, reports=new.reports.assign(registry=new.reports["registry"].replace("South", "")))
    coded = new.reports[triage(new, found.policy("")).auto_coded]
    assert (set(coded["site"]), set(coded["registry"])) == ({"C50", "C34"}, {"North"})


def test_an_unreachable_goal_offers_the_items_that_can_be_certified(registry):
    forecaster = Forecaster(lambda rules: registry(0), lambda goal: 3000, (), None, 0)
    assert [one.goal.tasks for one in forecaster.item_sets(Goal(("site", "histology"), 0.99))] == [("site",)]


def precedents(*groups):
    """Each group is a number of reports of the prostate, with the code that their text states, their lab and code."""
    rows = [(stated, lab, code) for count, stated, lab, code in groups for _ in range(count)]
    table = pd.DataFrame(rows, columns=["stated_histology", "lab", "code"]).assign(site="C61", reportable="yes")
    return Precedents(table, "histology", Counter(table["code"]))


@pytest.mark.parametrize(
    ("groups", "proposed"),
    [
        ([(40, "8140", "North", "8140"), (2, "8140", "South", "8140"), (20, "8140", "South", "8550")], True),
        ([(40, "8140", "North", "8140"), (2, "8140", "South", "8140"), (20, "8550", "South", "8550")], False),
        ([(20, "8140", lab, code) for lab in ("North", "South") for code in ("8140", "8140", "8550")], False),
        ([(40, "8140", "", "8140"), (20, "8140", "", "8550")], False),
    ],
    ids=["labs differ", "the text tells", "each lab is mixed", "no labs"],
)
def test_a_rule_is_proposed_only_for_a_habit_of_labs(groups, proposed):
    assert list(propose_rules(precedents(*groups))) == [CodingRule("C61", "histology", "8550", "8140")] * proposed
