from dataclasses import replace
from itertools import pairwise

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from dac_core.reasons.causes.catalogue import REASONS
from dac_core.selective.rates import Rate
from dac_core.selective.scores import SCORE_TITLES, sureness
from dac_core.triage.curves import coverage_curve
from dac_core.triage.evaluation import performance
from dac_core.triage.holds import MEANINGS, Hold
from dac_core.triage.outcomes import destinations, triage
from dac_core.triage.policy import Policy, Scope


def saved(*tasks, sites=("C18", "C34", "C50"), registry=None):
    return Policy("saved", tasks, "confidence", joint_threshold=0.5, scope=Scope(sites, registry))


def test_the_models_own_rule_abstains_at_a_margin_above_zero(make_scored):
    scored = make_scored({"site": ["C50"] * 3, "grade": ["1"] * 3}, margin={"grade": [-1, 0, 0.1]})
    triaged = triage(scored, Policy.own(scored.tasks))
    assert triaged.auto_coded.tolist() == [True, True, False]
    assert triaged.held_reason.tolist() == ["", "", "abstained on grade"]


def test_a_joint_shortfall_is_laid_on_the_weakest_task(make_scored):
    scored = make_scored({"site": ["C50"] * 2, "grade": ["1"] * 2}, confidence={"site": [0.6, 0.9], "grade": 0.7})
    triaged = triage(scored, saved("site", "grade"))
    assert triaged.held_reason.tolist() == ["abstained on site", ""]
    assert triaged.item_outcomes("grade").tolist() == ["held by another task", "unlabelled"]


def test_contradictions_are_held_under_a_saved_policy_only(make_scored):
    scored = make_scored(
        {
            "site": ["C50", "C50", "C18", "C18"],
            "subsite": ["C50.9", "C34.1", "C18.7", "C18.7"],
            "laterality": ["2", "2", "5", "0"],
        }
    )
    site_alone = triage(scored, saved("site"))
    assert (site_alone.auto_coded[2], site_alone.abstained.at[2, "laterality"]) == (True, True)
    assert triage(scored, saved("site", "laterality")).held_reason.tolist() == [
        "",
        "contradiction: the subsite lies outside the site",
        "contradiction: the site can't have this laterality",
        "",
    ]
    assert triage(scored, Policy.own(scored.tasks)).auto_coded.all()


def test_a_task_that_was_never_trained_at_a_site_contradicts_nothing(make_scored):
    scored = make_scored({"site": ["C50"], "subsite": ["C34.1"]}, untrained={"subsite": True})
    assert triage(scored, saved("site")).auto_coded.all()
    assert triage(scored, saved("site", "subsite")).held_reason[0] == "no training labels for subsite at C50"


@pytest.mark.parametrize(
    ("keys", "coded"),
    [
        ({"patient_id": ["a", "a", "a"], "tumor_id": ["1", "1", "1"]}, [False, False, False]),
        ({"patient_id": ["a", "a", "a"], "tumor_id": ["1", "1", "2"]}, [True, True, True]),
        ({"patient_id": ["a", "b", "b"], "tumor_id": ["1", "1", "1"]}, [True, False, False]),
        ({"patient_id": ["a", "a", "a"], "tumor_id": ["", "", ""]}, [True, True, True]),
        ({"patient_id": ["a", "a", "a"]}, [True, True, True]),
        ({"patient_id": "a", "tumor_id": "1", "unusable": [False, False, True]}, [True, True, False]),
    ],
)
def test_reports_of_one_tumor_that_disagree_are_all_held(make_scored, keys, coded):
    scored = make_scored({"site": ["C50", "C50", "C34"], "grade": ["1", "2", "3"]}, **keys)
    assert triage(scored, saved("site")).auto_coded.tolist() == coded


def test_reports_outside_the_scope_are_held_with_every_reason(make_scored):
    scored = make_scored(
        {"site": ["C50", "C74", "C50", "C74"]}, confidence={"site": [1, 1, 1, 0.1]}, registry=["", "A", "C", "B"]
    )
    site, registry = "the site is outside the policy's scope", "the policy's scope is the registry A only"
    triaged = triage(scored, saved("site", registry="A"))
    assert triaged.held_reason.tolist() == ["", site, registry, f"abstained on site; {site}; {registry}"]
    assert triaged.item_outcomes("site").tolist() == ["unlabelled", "abstained", "abstained", "abstained"]


def test_no_reports_give_no_decisions(make_scored):
    scored = make_scored({"site": [], "subsite": [], "laterality": []}, patient_id="a", tumor_id="1")
    assert triage(scored, saved("site")).held_reason.empty


def test_performance_counts_the_labelled_reports_and_the_rules(make_scored):
    scored = make_scored({"site": ["C50", "C50", "C74", "C50"]}, site=["C50", "C34", "C74", ""])
    measured = performance(triage(scored, saved("site")), ["site"])
    assert (measured.accuracy, measured.coverage, measured.retained_accuracy) == (Rate(2, 3), Rate(2, 3), Rate(1, 2))


def test_each_point_of_a_curve_is_what_its_threshold_decides(make_scored):
    scored = make_scored({"site": ["C50"] * 4}, margin={"site": [-2, 1, -2, 3]}, site=["C50", "C50", "C34", "C34"])
    curve = coverage_curve(scored, ["site"], "margin")
    assert curve["retained"].tolist() == [2, 3, 4]
    for point in curve.itertuples():
        measured = performance(triage(scored, Policy("", ("site",), thresholds={"site": point.threshold})), ["site"])
        assert (measured.coverage.value, measured.retained_accuracy.value) == (point.coverage, point.accuracy)


TASKS = ("site", "histology", "grade")


@given(
    score=st.sampled_from(list(SCORE_TITLES)),
    joint=st.booleans(),
    moved=st.sampled_from(TASKS),
    shares=st.lists(st.floats(0, 1), min_size=3, max_size=3),
)
def test_a_stricter_threshold_never_codes_more_and_moves_no_other_task(make_scored, score, joint, moved, shares):
    random = np.random.default_rng(0)
    scored = make_scored(
        {task: ["C50"] * 200 for task in TASKS},
        confidence={task: random.random(200) ** 0.3 for task in TASKS},
        margin={task: random.normal(-1, 2, 200) for task in TASKS},
    )
    sure = sureness(score, scored.scores.values(score)[moved])
    together, loose, strict = sureness(score, np.quantile(sure, [shares[0], *sorted(shares[1:])]))
    start = Policy("", TASKS[:2], score, joint_threshold=together if joint else None)
    policies = [replace(start, thresholds={moved: threshold}) for threshold in (loose, strict)]
    steps = [triage(scored, policy) for policy in [start] * joint + policies]
    for before, after in pairwise(steps):
        assert (after.auto_coded <= before.auto_coded).all()
        assert (after.abstained[moved] >= before.abstained[moved]).all()
        assert after.abstained.drop(columns=moved).equals(before.abstained.drop(columns=moved))
    loosely, strictly = (triage(scored, replace(start, joint_threshold=limit)) for limit in (loose, strict))
    assert (strictly.abstained >= loosely.abstained).all(axis=None)


def test_abstentions_are_the_models_doubt_and_those_by_a_rule(make_scored):
    scored = make_scored(
        {"site": ["C50"] * 4}, margin={"site": [1, 1, -1, -1]}, site="C50", unusable=[False, True, True, False]
    )
    triaged = triage(scored, Policy.own(scored.tasks))
    measured = performance(triaged, ["site"])
    assert (measured.abstention, measured.by_rule) == (Rate(3, 4), 2)
    assert (triaged.item_outcomes("site") == "abstained").sum() == triaged.abstained["site"].sum() == 3
    assert triaged.doubted["site"].tolist() == [True, False, False, False]


def test_each_report_has_one_destination(make_scored):
    scored = make_scored(
        {"site": ["C50", "C50", "C50", "C50", "C74", "C74"], "grade": "1"},
        confidence={"site": [1, 0.1, 0.1, 0.1, 0.1, 1], "grade": [1, 1, 1, 0.1, 1, 1]},
        unusable=[False] * 5 + [True],
        word_count=[100] * 5 + [0],
    )
    assert list(destinations(triage(scored, saved("site", "grade"))).set_index("why")["reports"].items()) == [
        ("", 1),
        ("unsure of site", 2),
        ("the report has no text", 1),
        ("the site is outside the policy's scope", 1),
        ("unsure of several data items", 1),
    ]


def test_a_report_is_reportable_in_all_fields_or_in_none(make_scored):
    benign = "not reportable"
    scored = make_scored({"site": [benign, benign, "C50"], "histology": [benign, "8140", "8500"]})
    triaged = triage(scored, saved("site", sites=(benign, "C50")))
    assert triaged.held_reason.tolist() == ["", "contradiction: not reportable in some fields only", ""]
    assert triaged.answered(["site", "histology"]).tolist() == [True, False, True]


def test_a_report_that_is_not_current_is_neither_coded_nor_held(make_scored):
    scored = make_scored(
        {"site": ["C50"] * 4}, margin={"site": 1}, status=["withdrawn", "superseded", "preliminary", ""]
    )
    triaged = triage(scored, saved("site"))
    assert triaged.outcome.tolist() == ["not current", "not current", "held", "coded"]
    reasons = [[held.meaning.reason for held in triaged.holds_of(row)] for row in range(4)]
    assert reasons == [["not-current"], ["not-current"], ["not-final"], []]
    assert destinations(triaged).groupby("outcome")["reports"].sum().to_dict() == {
        "coded": 1,
        "held": 1,
        "not current": 2,
    }


def test_a_hold_bears_on_the_items_that_it_concerns(make_scored):
    scored = make_scored({"site": ["C50"], "subsite": ["C34.1"], "histology": ["8500"], "grade": ["1"]})
    abstained = {
        tasks: [task for task in scored.tasks if triage(scored, saved(*tasks)).abstained.at[0, task]]
        for tasks in [("site", "histology"), ("histology",)]
    }
    assert abstained == {("site", "histology"): ["site", "subsite"], ("histology",): ["site", "subsite", "histology"]}


def test_a_void_policy_codes_nothing_and_says_why(make_scored):
    scored, void = make_scored({"site": ["C50"]}), replace(saved("site"), certified=True, void="It fails.")
    triaged = triage(scored, void)
    assert (triaged.outcome[0], triaged.certified_tasks) == ("held", ())
    assert triaged.holds_of(0) == [(Hold.VOID_POLICY, ("site",), "It fails.")]


def test_every_hold_has_a_meaning_and_a_reason_that_is_described():
    assert list(MEANINGS) == list(Hold)
    assert {meaning.reason for meaning in MEANINGS.values()} <= {"", *REASONS}
