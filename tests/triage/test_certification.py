from dataclasses import replace

import numpy as np
import pytest
from scipy.stats import binomtest

from dac_core.errors import InputError
from dac_core.selective.sequence import _error_curve
from dac_core.triage.certification import Certificate, Goal, Shortfall, certify
from dac_core.triage.outcomes import triage
from dac_core.triage.patients import draw_one_a_patient

SITE = Goal(("site",))


def risk(confidence):
    return 0.01 + 0.5 * (1 - confidence) ** 3


@pytest.fixture
def halves(simulate):
    random = np.random.default_rng(0)
    return simulate(random, 800, risk), simulate(random, 800, risk)


@pytest.fixture
def messy(make_scored):
    """Several reports a tumor, contradictions, rare sites, empty reports and missing labels."""

    def reports(seed, count=1500):
        random = np.random.default_rng(seed)
        patients = random.integers(count * 2, size=count)
        site = np.where(patients % 40 == 0, np.char.add("C", (patients % 70 + 10).astype(str)), "C50")
        site = np.where(random.random(count) < 0.03, "C34", site)
        subsite = np.char.add(np.where(random.random(count) < 0.05, "C61", site), ".9")
        sure = random.random(count) ** 0.2
        label = np.where(random.random(count) < risk(sure) * 3, "C80", site)
        return make_scored(
            {"site": site, "subsite": subsite},
            confidence={"site": sure, "subsite": random.uniform(0.9, 1, count)},
            margin={"site": (-5 * sure + random.normal(size=count) / 5).astype(np.float32)},
            site=np.where(random.random(count) < 0.1, "", label),
            subsite=subsite,
            patient_id=patients.astype(str),
            tumor_id="1",
            unusable=random.random(count) < 0.02,
        )

    return reports


@pytest.mark.parametrize("score", ["margin", "confidence", "combined"])
def test_the_evidence_counts_exactly_what_the_policy_codes(messy, score):
    calibration = messy(1)
    found = certify(messy(0), calibration, Goal(("subsite", "site"), accuracy=0.92, score=score))
    evidence = found.evidence
    drawn = list(evidence.rows)
    coded = triage(calibration, found.policy("saved")).auto_coded.loc[drawn]
    assert calibration.reports.loc[drawn, "patient_id"].is_unique
    assert 0 < evidence.coded == coded.sum() < evidence.patients
    assert evidence.wrong == (coded & ~calibration.correct["site"].loc[drawn]).sum()
    expected = binomtest(evidence.wrong, evidence.coded - evidence.uncounted, 0.08, alternative="less").pvalue
    assert evidence.p_value == pytest.approx(expected)
    assert evidence.p_value <= 0.05


def test_it_takes_59_faultless_reports_to_certify_95_percent(make_scored):
    def perfect(count):
        return make_scored({"site": ["C50"] * count}, site="C50")

    assert isinstance(certify(perfect(100), perfect(59), SITE), Certificate)
    shortfall = certify(perfect(100), perfect(58), SITE)
    assert (shortfall.patients, shortfall.best_accuracy) == (58, 0.949)
    # Nine chances in ten need room for two errors, which takes 124 reports, and not for three, which take 153.
    assert 124 <= 58 + shortfall.more_patients < 153


def test_the_best_accuracy_certifies_and_the_next_one_up_does_not(halves):
    best = certify(*halves, replace(SITE, accuracy=0.999)).best_accuracy
    assert isinstance(certify(*halves, replace(SITE, accuracy=best)), Certificate)
    assert isinstance(certify(*halves, replace(SITE, accuracy=best + 0.001)), Shortfall)


def test_the_forecast_of_more_labels_usually_suffices(simulate):
    random, goal = np.random.default_rng(5), replace(SITE, accuracy=0.97, score="confidence")
    outcomes = []
    for _ in range(20):
        tuning, plenty = simulate(random, 800, risk), simulate(random, 5000, risk)
        first = certify(tuning, plenty.take(plenty.reports.index < 150), goal)
        if isinstance(first, Shortfall) and first.more_patients:
            second = certify(tuning, plenty.take(plenty.reports.index < 150 + first.more_patients), goal)
            outcomes.append(isinstance(second, Certificate))
    assert len(outcomes) > 10
    assert np.mean(outcomes) >= 0.85


def test_no_number_of_labels_is_promised_to_a_model_that_errs_too_often(simulate):
    random = np.random.default_rng(0)
    halves = [simulate(random, 800, lambda confidence: 0.25) for _ in range(2)]
    assert certify(*halves, SITE).more_patients is None


def test_one_labs_forecast_rests_on_its_own_reports(make_scored):
    def reports(count, wrong):
        return make_scored({"site": ["C50"] * count}, site=["C34"] * wrong + ["C50"] * (count - wrong))

    tuning, few = reports(600, 12), reports(8, 1)
    assert certify(tuning, few, SITE).more_patients
    assert certify(tuning, few, replace(SITE, registry="Lakeside")).more_patients is None
    assert certify(tuning, reports(55, 0), replace(SITE, registry="Lakeside")).more_patients


def test_a_few_right_answers_at_the_top_promise_nothing_to_a_lab_whose_others_are_wrong(make_scored):
    def reports(sure, wrong):
        return make_scored({"site": ["C50"] * len(sure)}, confidence={"site": sure}, site=np.where(wrong, "C34", "C50"))

    sure, ranks = np.linspace(1, 0.5, 600), np.arange(600)
    tuning = reports(sure, (ranks > 300) & (ranks % 4 == 0))
    theirs = np.concatenate([ranks[:20], ranks[400:550]])
    lab = reports(sure[theirs], (theirs >= 400) & (theirs % 2 == 0))
    assert certify(tuning, lab, replace(SITE, registry="Lakeside", score="confidence")).more_patients is None


def test_the_logistic_fit_is_scikit_learns():
    from sklearn.linear_model import LogisticRegression

    wrong = np.random.default_rng(0).random(500) < np.linspace(0, 0.5, 500)
    design = np.column_stack([np.ones(500), np.linspace(-2.495, 2.495, 500)])
    fitted = LogisticRegression(C=10, fit_intercept=False, tol=1e-8).fit(design, wrong)
    assert _error_curve(wrong) == pytest.approx(fitted.predict_proba(design)[:, 1], abs=1e-5)


def test_the_score_is_chosen_on_the_tuning_half_alone(halves):
    def swapped(scored):
        scores = scored.scores
        return replace(scored, scores=replace(scores, confidence=1 - scores.confidence, margin=-9 * scores.confidence))

    tuning, calibration = halves
    easy = replace(SITE, accuracy=0.5)
    assert certify(swapped(tuning), swapped(calibration), easy).score == "margin"
    assert certify(tuning, replace(calibration, reports=calibration.reports.assign(site="C50")), easy).score != "margin"


def test_only_given_labels_enter_calibration(halves):
    tuning, calibration = halves
    sources = np.resize(["given", "reviewed", "automatic", ""], len(calibration))
    calibration = replace(calibration, reports=calibration.reports.assign(site_source=sources))
    rows = certify(tuning, calibration, replace(SITE, accuracy=0.8)).evidence.rows
    assert rows == tuple(np.flatnonzero(np.isin(sources, ["given", ""])))


def test_the_scope_is_the_sites_that_calibration_met(make_scored):
    def reports(other):
        sites = ["C50"] * 100 + [other] * 2
        return make_scored({"site": sites}, site=sites)

    found = certify(reports("C34"), reports("C61"), SITE)
    assert found.scope.sites == ("C50", "C61")
    assert found.evidence.uncounted == 1


def test_the_draw_is_even_over_a_patients_reports_and_keeps_when_others_arrive(make_scored):
    scored = make_scored({"site": ["C50"] * 3000}, patient_id=(np.arange(3000) // 3).astype(str))
    drawn = draw_one_a_patient(scored)
    assert sorted(drawn // 3) == list(range(1000))
    assert np.bincount(drawn % 3).min() > 290
    assert set(draw_one_a_patient(scored.take(scored.reports.index < 300))) <= set(drawn)
    assert set(draw_one_a_patient(scored, seed=1)) != set(drawn)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"tasks": ()}, "at least one data item"),
        ({"accuracy": 95}, "between 0 and 1"),
        ({"accuracy": float("nan")}, "between 0 and 1"),
        ({"confidence": 1}, "between 0 and 1"),
        ({"score": "luck"}, "no score named"),
    ],
)
def test_an_impossible_goal_is_refused(options, message):
    with pytest.raises(InputError, match=message):
        replace(SITE, **options)


def test_calibration_without_labels_is_refused(halves, make_scored):
    with pytest.raises(InputError, match="No calibration report has a given label for site"):
        certify(halves[0], make_scored({"site": ["C50"]}), SITE)


def test_a_certificate_is_void_once_the_rules_stop_holding_the_errors(make_scored):
    wrong = np.arange(300) % 5 == 0

    def reports(held):
        return make_scored({"site": ["C50"] * 300}, site=np.where(wrong, "C34", "C50"), unusable=held)

    found = certify(reports(wrong), reports(wrong), Goal(("site",)))
    assert found.retest(reports(wrong)) == found.evidence
    assert found.why_void(found.evidence) == ""
    assert "60 of the 300 calibration reports" in found.why_void(found.retest(reports(False)))
