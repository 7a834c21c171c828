import pandas as pd
import pytest

from dac_core.diagnosis import holds as rules
from dac_core.diagnosis.fit import judge_fit
from dac_core.diagnosis.holds import explain_holds, holds
from dac_core.diagnosis.summary import summarize

DUCTAL = "Left breast: Invasive ductal carcinoma."
LATE_ADDENDUM = DUCTAL + " Gross: " + "tissue " * 100 + "\nAddendum: HER2 is negative."


def first_rule(text, max_words=None, **codes):
    held = holds(summarize([text]), pd.DataFrame([codes]), max_words=max_words).iloc[0]
    return held.idxmax() if held.any() else ""


@pytest.mark.parametrize(
    ("text", "codes", "rule"),
    [
        ("Colon: Tubular adenoma.", {"site": "C18"}, rules.NOT_REPORTABLE_RULE),
        ("Clinical history: Colon cancer.", {}, rules.ONLY_HISTORY),
        ("Lung: Possible carcinoma.", {}, rules.UNSURE),
        (DUCTAL + "\nAddendum: Amended to lobular carcinoma.", {"histology": "8520"}, rules.AMENDED),
        (DUCTAL + " Colon: Adenocarcinoma.", {}, rules.SEVERAL_TUMORS),
        ("Liver: Metastatic adenocarcinoma of colonic origin.", {"site": "C18"}, rules.ONLY_METASTASIS),
        (DUCTAL, {"site": "C34"}, rules.OTHER_SITE),
        (DUCTAL, {"site": "C50", "subsite": "C34.1"}, rules.OTHER_SITE),
        (DUCTAL, {"site": "not reportable"}, rules.OTHER_SITE),
        (DUCTAL, {"histology": "8520"}, rules.OTHER_HISTOLOGY),
        ("Adrenal: Adrenocortical carcinoma.", {"histology": "8310"}, rules.OTHER_HISTOLOGY),
        ("Lung: Adenocarcinoma.", {"histology": "8070"}, rules.OTHER_HISTOLOGY),
        ("Breast: DCIS.", {"histology": "8500", "behavior": "3"}, rules.OTHER_BEHAVIOR),
        ("Positive for malignant cells.", {"site": "C50", "histology": "9440"}, rules.IMPOSSIBLE_PAIR),
    ],
)
def test_each_rule_holds_its_kind_and_says_why(text, codes, rule):
    assert first_rule(text, **codes) == rule
    assert explain_holds(summarize([text]), pd.DataFrame([codes])).item().endswith(".")


@pytest.mark.parametrize(
    ("text", "codes"),
    [
        (DUCTAL, {"site": "C50", "subsite": "C50.4", "histology": "8500", "behavior": "3"}),
        (DUCTAL, {"site": "", "histology": None}),
        (DUCTAL, {"histology": "8010"}),
        ("Colon: Adenocarcinoma.", {"site": "C19", "histology": "8480"}),
        ("Prostate: Acinar adenocarcinoma.", {"histology": "8550"}),
        ("Pancreas: Ductal adenocarcinoma.", {"histology": "8140"}),
        ("Bladder: Invasive papillary urothelial carcinoma.", {"histology": "8120"}),
        ("Kidney: Clear cell renal cell carcinoma.", {"histology": "8312"}),
        ("Adrenal: Pheochromocytoma.", {"behavior": "0"}),
    ],
)
def test_codes_that_fit_the_text_are_not_held(text, codes):
    assert first_rule(text, **codes) == ""


def test_an_addendum_is_held_only_if_the_model_stops_before_it():
    assert [first_rule(LATE_ADDENDUM, limit) for limit in (100, 200, None)] == [rules.ADDENDUM_UNREAD, "", ""]
    assert first_rule(DUCTAL + " Gross: " + "tissue " * 100, 100) == ""


def test_rows_are_matched_by_position_and_survive_parquet(tmp_path):
    summarize(pd.Series([DUCTAL, DUCTAL], index=[7, 7])).to_parquet(tmp_path / "summaries.parquet")
    said = explain_holds(pd.read_parquet(tmp_path / "summaries.parquet"), pd.DataFrame({"site": ["C50", "C34"]}))
    assert said.index.tolist() == [7, 7]
    assert said.iloc[0] == ""
    assert said.iloc[1].startswith("The text states C50 Breast, but the model gives C34 ")


def test_no_reports():
    assert holds(summarize([]), pd.DataFrame()).empty
    assert explain_holds(summarize([]), pd.DataFrame()).empty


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
