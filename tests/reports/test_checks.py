import pandas as pd
import pytest

from dac_core.reports.training_set import training_warnings


def sound_reports():
    return pd.DataFrame({"text": "mass at C5 level, 85000123", "site": ["C50", "C34", "not reportable"] * 400})


def test_sound_reports_give_no_warning():
    assert training_warnings(sound_reports(), ["site"]) == []


@pytest.mark.parametrize(
    ("change", "warning"),
    [
        (lambda reports: reports[:300], "too few reports for a dependable model: 300"),
        (lambda reports: reports.replace("C34", "c50"), "differ only in case"),
        (
            lambda reports: reports.assign(site=["C18", *reports.site[1:]]),
            "them well: 1 of 4 for site",
        ),
        (lambda reports: reports.assign(text="coded as c50.9"), "written in the text of 400 of 800 reports for site"),
        (lambda reports: reports.assign(site="not reportable"), "only one code"),
    ],
)
def test_each_weakness_gives_its_own_warning(change, warning):
    [given] = training_warnings(change(sound_reports()), ["site"])
    assert warning in given


def test_a_histology_is_found_in_its_snomed_form():
    reports = pd.DataFrame({"text": ["M-85003", "case 185003"], "histology": ["8500", "8500"]})
    assert "written in the text of 1 of 2" in " ".join(training_warnings(reports, ["histology"]))
