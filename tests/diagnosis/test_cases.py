from pathlib import Path

import pandas as pd
import pytest

from dac_core import read_diagnosis


def cases():
    lines = (Path(__file__).parent / "cases.txt").read_text(encoding="utf-8").splitlines()
    pairs = [line.split(" | ", 1) for line in lines if line and not line.startswith("#")]
    return [(expected, text.encode("ascii", "backslashreplace").decode("unicode_escape")) for expected, text in pairs]


def outcome(text, with_side=False):
    diagnosis = read_diagnosis(text)
    if diagnosis.reportable != "yes":
        return diagnosis.reportable
    main, *others = (tumor for tumor in diagnosis.tumors if tumor.reportable == "yes")
    flags = {main.laterality: with_side, "several": others, "metastatic": main.metastatic, "amended": diagnosis.amended}
    return " ".join([main.site or "?", f"{main.histology}/{main.behavior}", *(flag for flag in flags if flags[flag])])


def test_synthetic_diagnoses():
    results = [(text, expected, outcome(text, expected[-2:] in (" 1", " 2"))) for expected, text in cases()]
    assert len(results) > 200
    assert [result for result in results if result[1] != result[2]] == []


def test_the_shared_feed(shared):
    feed = pd.read_csv(shared / "cases" / "feed.csv", dtype=str, keep_default_na=False)
    for report in feed.itertuples():
        diagnosis = read_diagnosis(report.text)
        tumors = [tumor for tumor in diagnosis.tumors if tumor.reportable == "yes"]
        assert diagnosis.reportable == report.reportable, report.report_id
        for task in ("site", "histology", "behavior", "laterality"):
            assert ";".join(getattr(tumor, task) for tumor in tumors) == getattr(report, task), report.report_id


@pytest.mark.parametrize(
    ("name", "expected"),
    [("txt_colon_no", "no"), ("txt_long_addendum", "C50 8520/3 amended"), ("txt_combining_marks", "C50 8500/3")],
)
def test_the_shared_texts(shared, name, expected):
    assert outcome((shared / "cases" / f"{name}.txt").read_text(encoding="utf-8")) == expected
