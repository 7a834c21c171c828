"""Which cause a report gets, from facts that are given. No network is needed for that."""

from collections import Counter

import pandas as pd
import pytest

from dac_core.reasons.causes import catalogue
from dac_core.reasons.causes.main_reason import Facts, Reason, Reasoner
from dac_core.reasons.causes.precedents import Precedents
from dac_core.reports.coding_rules import CodingRule
from dac_core.reports.names import CodeNames
from dac_core.selective.rates import Rate
from dac_core.triage.holds import MEANINGS

AGREED, SPLIT = {"8140": 42}, {"8140": 30, "8550": 12}
NAMES = CodeNames.load()


def reasoner(codes, *, certified=True, proposed=()):
    labels = list(Counter(codes).elements())
    training = pd.DataFrame({"code": labels, "site": "C61", "stated_histology": "8140", "reportable": "yes"})
    precedents = Precedents(training, "histology", Counter(labels))
    return Reasoner("histology", NAMES, precedents, True, certified, lambda: proposed, lambda: Rate(84, 107))


def facts(stated="8140", others=None, site="C61", **more):
    return Facts("8140", 0.6, others or {"8550": 0.35}, site, stated, [stated], "carcinoma", (site, stated), **more)


@pytest.mark.parametrize(
    ("codes", "report", "reason", "evidence"),
    [
        (SPLIT, facts(), "rival-codes", "30 as 8140 Adenocarcinoma; 12 as 8550"),
        (SPLIT, facts(others={"8120": 0.3, "8550": 0.05}), "cautious", "right in 84 of 107"),
        (AGREED, facts(), "cautious", "both give 8140"),
        (AGREED, facts()._replace(confidence=0.3), "unexplained", "The text states 8140"),
        (AGREED, facts("8041"), "rare-code", "which no training report has"),
        (AGREED, facts(""), "not-stated", "no more exact type"),
        (AGREED, facts("", observed=[Reason("unclear-diagnosis", "In a comment.")]), "unclear-diagnosis", "comment"),
        (AGREED, facts("", cue=Reason("rival-codes", "It has “glands”.")), "unfamiliar-wording", "glands"),
        (SPLIT, facts(tested=[Reason("rival-codes", "It has “acinar”.")]), "rival-codes", "acinar"),
    ],
)
def test_a_cause_must_fit_this_reports_text_and_the_codes_that_the_model_weighs(codes, report, reason, evidence):
    found = reasoner(codes).why_held(report)
    assert (found.reason, evidence in found.evidence) == (reason, True)


@pytest.mark.parametrize("minority", range(0, 12, 2))
def test_a_reason_names_a_disagreement_exactly_when_the_list_has_it(minority):
    asked = reasoner({"8140": 42 - minority, "8550": minority})
    assert (asked.why_held(facts()).codes == "8140|8550") == (len(asked.precedents.disagreements("C61")) == 1)


def test_a_coding_rule_is_advised_only_where_one_is_proposed():
    proposed = [CodingRule("C61", "histology", "8550", "8140")]
    assert "C61:8550=8140" in reasoner(SPLIT, proposed=proposed).why_held(facts()).action
    assert "rule" not in (reasoner(SPLIT).why_held(facts()).action or catalogue.describe("rival-codes").action)
    both = reasoner(AGREED, proposed=proposed).why_held(facts()._replace(named=["8140", "8550"]))
    assert (both.reason, both.codes, both.action) == ("rival-codes", "", catalogue.CHOOSE_FROM_THE_TEXT)


def test_a_common_code_is_never_one_to_label_more_of():
    found = reasoner(AGREED).why_held(facts(site="C25"))
    assert (found.reason, found.codes, found.action) == ("rare-code", "", "Label more such reports of this site")


def test_a_certified_threshold_is_never_advised_to_be_moved():
    action = reasoner(AGREED).why_held(facts()).action or catalogue.describe("cautious").action
    assert "threshold" not in action
    assert "Certify" in reasoner(AGREED, certified=False).why_held(facts()).action


@pytest.mark.parametrize("reason", ["unread-addendum", "not-final", "amended", "several-tumors"])
def test_a_rule_that_holds_the_report_comes_before_what_its_text_may_also_have(reason):
    hedge = [Reason("hedged", "The report says “favor”.")]
    report = facts(rule=Reason(reason, "A rule."), tested=hedge, observed=hedge)
    assert reasoner(SPLIT).why_held(report).reason == reason


def test_conflicting_codes_are_the_cause_only_where_the_model_is_sure_or_nothing_else_is():
    report = facts(rule=Reason("conflicting-codes", "No such side."))
    found = [reasoner(SPLIT).why_held(report), reasoner(SPLIT).why_held(report._replace(unsure=False))]
    assert [each.reason for each in found] == ["rival-codes", "conflicting-codes"]
    assert reasoner(AGREED).why_held(report).reason == "conflicting-codes"


def test_every_hold_has_a_reason_that_is_described():
    assert {meaning.reason for meaning in MEANINGS.values()} <= {"", *catalogue.REASONS}
