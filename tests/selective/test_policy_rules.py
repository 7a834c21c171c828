import pandas as pd

from dac_core.selective.scores import Scores
from dac_core.triage.outcomes import triage
from dac_core.triage.policy import Policy, Scope
from dac_core.triage.scored import ScoredReports

BENIGN = "not reportable"


def triaged():
    codes = pd.DataFrame({"site": [BENIGN, BENIGN, "C50"], "histology": [BENIGN, "8140", "8500"]})
    ones = pd.DataFrame(1.0, index=codes.index, columns=codes.columns)
    scored = ScoredReports(pd.DataFrame({"unusable": [""] * 3}), Scores(codes, ones, -ones), ones < 0)
    return triage(scored, Policy("signed", ("site",), scope=Scope((BENIGN, "C50"))))


def test_a_report_is_reportable_in_all_fields_or_in_none():
    assert triaged().held_reason.tolist() == ["", "contradiction: not reportable in some fields only", ""]


def test_adding_a_task_to_the_policys_never_frees_a_report():
    assert triaged().answered(["site", "histology"]).tolist() == [True, False, True]
