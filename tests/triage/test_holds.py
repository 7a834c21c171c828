from dataclasses import replace

import pandas as pd
import pytest

from dac_core.diagnosis.fit import judge_fit
from dac_core.diagnosis.summary import summarize
from dac_core.triage.checks import text_holds
from dac_core.triage.holds import Hold
from dac_core.triage.outcomes import triage
from dac_core.triage.policy import Policy
from dac_core.triage.scored import Screen

DUCTAL = "Left breast: Invasive ductal carcinoma."
LATE_ADDENDUM = DUCTAL + " Gross: " + "tissue " * 100 + "\nAddendum: HER2 is negative."


@pytest.fixture
def holds_of(make_scored):
    def holds(text, max_words=None, **codes):
        scored = make_scored({task: [code] for task, code in (codes or {"site": ""}).items()})
        scored = replace(scored, screen=Screen(max_words, False, lambda rows: summarize([text])))
        return triage(scored, Policy.own(scored.tasks)).holds_of(0)

    return holds


@pytest.mark.parametrize(
    ("text", "codes", "rule"),
    [
        ("Colon: Tubular adenoma.", {"site": "C18"}, Hold.SET_ASIDE),
        ("Clinical history: Colon cancer.", {}, Hold.ONLY_HISTORY),
        ("Lung: Possible carcinoma.", {}, Hold.MAY_NOT_BE_REPORTABLE),
        (DUCTAL + "\nAddendum: Amended to lobular carcinoma.", {"histology": "8520"}, Hold.AMENDED),
        (DUCTAL + " Colon: Adenocarcinoma.", {}, Hold.SEVERAL_TUMORS),
        ("Liver: Metastatic adenocarcinoma of colonic origin.", {"site": "C18"}, Hold.ONLY_METASTASIS),
        (DUCTAL, {"site": "C34"}, Hold.OTHER_SITE),
        (DUCTAL, {"site": "C50", "subsite": "C34.1"}, Hold.OTHER_SITE),
        (DUCTAL, {"site": "not reportable"}, Hold.OTHER_SITE),
        (DUCTAL, {"histology": "8520"}, Hold.OTHER_HISTOLOGY),
        ("Adrenal: Adrenocortical carcinoma.", {"histology": "8310"}, Hold.OTHER_HISTOLOGY),
        ("Lung: Adenocarcinoma.", {"histology": "8070"}, Hold.OTHER_HISTOLOGY),
        ("Breast: DCIS.", {"histology": "8500", "behavior": "3"}, Hold.OTHER_BEHAVIOR),
        ("Positive for malignant cells.", {"site": "C50", "histology": "9440"}, Hold.IMPOSSIBLE_PAIR),
    ],
)
def test_each_rule_holds_its_kind_and_says_why(holds_of, text, codes, rule):
    first = holds_of(text, **codes)[0]
    assert (first.hold, first.evidence[-1]) == (rule, ".")


@pytest.mark.parametrize(
    ("text", "codes"),
    [
        (DUCTAL, {"site": "C50", "subsite": "C50.4", "histology": "8500", "behavior": "3"}),
        (DUCTAL, {"site": "", "histology": ""}),
        (DUCTAL, {"histology": "8010"}),
        ("Colon: Adenocarcinoma.", {"site": "C19", "histology": "8480"}),
        ("Prostate: Acinar adenocarcinoma.", {"histology": "8550"}),
        ("Pancreas: Ductal adenocarcinoma.", {"histology": "8140"}),
        ("Bladder: Invasive papillary urothelial carcinoma.", {"histology": "8120"}),
        ("Kidney: Clear cell renal cell carcinoma.", {"histology": "8312"}),
        ("Adrenal: Pheochromocytoma.", {"behavior": "0"}),
    ],
)
def test_codes_that_fit_the_text_are_not_held(holds_of, text, codes):
    assert holds_of(text, **codes) == []


def test_an_addendum_is_held_only_if_the_model_stops_before_it(holds_of):
    held = [[one.hold for one in holds_of(LATE_ADDENDUM, limit)] for limit in (100, 200, None)]
    assert held == [[Hold.ADDENDUM_UNREAD], [], []]
    assert holds_of(DUCTAL + " Gross: " + "tissue " * 100, 100) == []


def test_the_evidence_names_both_codes(holds_of):
    assert holds_of(DUCTAL, site="C34")[0].evidence.startswith("The text states C50 Breast, but the model gives C34 ")


def test_rows_are_matched_by_position_and_survive_parquet(tmp_path):
    summarize(pd.Series([DUCTAL, DUCTAL], index=[7, 7])).to_parquet(tmp_path / "summaries.parquet")
    held = text_holds(pd.read_parquet(tmp_path / "summaries.parquet"), pd.DataFrame({"site": ["C50", "C34"]}), None)
    assert list(held[Hold.OTHER_SITE].items()) == [(7, False), (7, True)]


def test_no_reports():
    assert all(held.empty for held in text_holds(summarize([]), pd.DataFrame(), None).values())


@pytest.mark.parametrize(
    ("text", "labels", "why"),
    [
        (DUCTAL, {"site": "C50", "histology": "8500"}, ""),
        (DUCTAL, {"urgency": "high"}, "not cancer codes"),
        (DUCTAL, {"site": "ward 3"}, "not cancer codes"),
        ("Biopsia de la mama con carcinoma ductal.", {"site": "C50"}, "not in English"),
        ("Left knee: torn ligament.", {"site": "C50"}, "recognized in only 0%"),
        (DUCTAL, {"site": "C34"}, "contradicts the labels"),
        (DUCTAL, {"site": "not reportable"}, "None of the study's reports"),
    ],
)
def test_a_study_s_labels_tell_whether_the_reader_fits_it(text, labels, why):
    fit = judge_fit(summarize([text] * 3), pd.DataFrame([labels] * 3))
    assert fit.fits == (not why)
    assert why in fit.why
